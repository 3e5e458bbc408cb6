"""The Label Studio that tutee starts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.projects.rig import CONFIG, answer, tasks
from tutee.label_studio.names import QUEUE


def test_submits_with_drafts_wait_for_another_writer(studio):
    client = studio.client()
    project, ids = studio.make_project(CONFIG, tasks(0, 12))
    with closing(studio.open_database()) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)

    def label(task):
        draft = studio.save_draft({"id": task}, answer("Fly to Oslo soon"))
        studio.submit({"id": task}, [], draft_id=draft["id"])

    def publish(task):
        client.create_prediction(task, result=[], score=0.5, model_version=QUEUE)

    with ThreadPoolExecutor(8) as threads:
        for write in [threads.submit(action, task) for task in ids for action in (label, publish)]:
            write.result()
    written = [(len(task["annotations"]), len(task["predictions"])) for task in client.tasks(project, ids)]
    assert written == [(1, 1)] * len(ids)
