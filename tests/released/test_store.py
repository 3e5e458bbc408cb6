"""Stores of released versions open whole, on both databases."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.projects.rig import Rig
from tutee.core.settings import Settings
from tutee.label_studio.protocol import BackendSettings
from tutee.projects.jobs.dispatch import run_job
from tutee.projects.reports import details
from tutee.projects.reports.status import status
from tutee.projects.runtime import Runtime
from tutee.store.tasks import load_documents
from tutee.store.work import Job, JobName

FOLDER = Path(__file__).with_name("store-1")
RECORDED = json.loads((FOLDER / "report.json").read_text())


@pytest.fixture(params=["sqlite", "postgresql"])
def runtime(request, tmp_path):
    if request.param == "sqlite":
        url = f"sqlite:///{shutil.copy(FOLDER / 'store.db', tmp_path)}"
    else:
        server = request.getfixturevalue("postgres")
        url, dump = server.new_database(), shutil.copy(FOLDER / "store.dump", server.folder)
        server.client("pg_restore", "--no-owner", "--exit-on-error", "--dbname", url.rpartition("/")[2], dump)
    return Runtime(Settings(tmp_path, url, ""))


def rig_on(home, database_url):
    """The installation, beside a fake Label Studio that is as the real one was."""
    rig = Rig(home, database_url=database_url, url="http://127.0.0.1:43905")
    saved, database = json.loads((FOLDER / "label-studio.json").read_text()), rig.fake.database
    rig.project = rig.fake.add_project({})
    database.projects[1] |= saved["project"]
    database.tasks = {task["id"]: task | {"project": 1, "locks": {}, "drafts": {}} for task in saved["tasks"]}
    database.last_ids.update(tasks=1000, annotations=1000, predictions=1000)
    rig.fake.create_backend(1, BackendSettings(rig.runtime.url, "tutee", rig.runtime.token))
    return rig


def test_the_first_rounds_leave_labels_models_pin_and_queue_whole(runtime, tmp_path):
    with rig_on(tmp_path, runtime.settings.database_url) as rig:
        rig.settle(within=0, only=[JobName.ROUND, JobName.SCAN, JobName.ADOPT])
        rig.tutee("export", 1, "labels", "--out", tmp_path / "labels.jsonl")
        now, then = ((folder / "labels.jsonl").read_text().splitlines() for folder in (tmp_path, FOLDER))
        assert [*map(json.loads, now)] == [*map(json.loads, then)]
        report, keys = rig.status(), ("labelled", "pool", "unusable", "checks", "model", "pinned", "trained_on")
        assert [report[key] for key in keys] == [RECORDED["status"][key] for key in keys]
        assert len(details.models(rig.runtime, 1)) == len(RECORDED["models"])
        assert {*RECORDED["status"]["queue"]} <= {*report["queue"]}
        assert report["queue"] == rig.studio.queue(1)


def test_an_unlabelled_task_is_read_as_this_version_reads_it(tmp_path):
    path = shutil.copy(FOLDER / "store.db", tmp_path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("""UPDATE tasks SET document = '["Another text", null, null]' WHERE id = 24""")
    with rig_on(tmp_path, f"sqlite:///{path}") as rig:
        rig.settle(within=0, only=[JobName.ROUND, JobName.SCAN])
        with rig.store.session() as db:
            assert load_documents(db, 1, [24])[0].text == rig.fake.database.tasks[24]["data"]["posting"]


def test_the_project_its_counts_and_its_queue_are_as_they_were(runtime):
    keys = (
        "title kind learner strategy encoder schedule paused labelled pool skipped unusable given checks "
        "earlier_labels earlier_random model pinned trained_on queue edits"
    )
    report = status(runtime, 1)
    assert {key: report[key] for key in keys.split()} == {key: RECORDED["status"][key] for key in keys.split()}


def test_every_model_is_listed_and_the_serving_one_predicts_what_it_did(runtime):
    for now, then in zip(details.models(runtime, 1), RECORDED["models"], strict=True):
        assert {key: now[key] for key in then} == then
    recorded = json.loads((FOLDER / "predictions.json").read_text())
    predicted = details.predict(runtime, 1, [row["text"] for row in recorded])
    assert [row["spans"] for row in predicted] == [row["spans"] for row in recorded]


def test_figures_verdicts_and_dismissals_are_kept_and_are_the_pinned_models(runtime):
    report, recorded = status(runtime, 1), RECORDED["status"]
    assert [report[key] for key in ("curve", "gate", "stopping", "doubts")] == [
        recorded[key] for key in ("curve", "gate", "stopping", "doubts")
    ]
    pinned = next(point for point in recorded["curve"] if point["model"] == report["model"])
    assert [report["estimate"][key] for key in ("model", "score", "learner")] == [
        pinned["model"],
        pinned["score"],
        "crf",
    ]
    assert [dismissal["task"] for dismissal in report["dismissed"]] == [4]


def test_the_serving_model_gets_the_figures_that_were_not_kept_for_it(runtime):
    before = status(runtime, 1)
    run_job(runtime, Job(1, JobName.EVALUATE))
    after = status(runtime, 1)
    assert after["estimate"]["model"] == before["model"]
    assert before["estimate"]["low"] < after["estimate"]["score"] < before["estimate"]["high"]
    assert after["estimate"]["labels"]["company"]["support"] == 23
    assert after["gate"] == before["gate"]
