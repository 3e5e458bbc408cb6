"""A team that already has Label Studio."""

import json

import pytest

from tests.live.annotator import Annotator
from tests.live.harness import Stack, free_port, until
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_extras

CHOICES = (
    '<Choices name="tone" toName="body"><Choice value="dry"/></Choices><Relations><Relation value="at"/></Relations>'
)
SETTINGS = ("sampling", "model_version", "show_collab_predictions", "evaluate_predictions_automatically")


@pytest.fixture(scope="module")
def annotator():
    return Annotator.for_stock_project()


def settings_of(studio, project):
    remote = studio.call("GET", f"projects/{project}/")
    hooks, backends = (studio.call("GET", path, project=project) for path in ("webhooks/", "ml/"))
    return {name: remote[name] for name in SETTINGS} | {"hooks": hooks, "backends": [b["url"] for b in backends]}


def test_connect_learns_from_what_is_there_and_disconnect_restores(stack, studio, annotator):
    tasks = annotator.tasks(0, 8, labelled=True) + annotator.tasks(8, 24)
    project, ids = studio.make_project(annotator.config(extra=CHOICES), tasks, show_collab_predictions=False)
    theirs = [
        studio.call("POST", "predictions/", {"task": i, "result": [], "model_version": "theirs"}) for i in ids[8:]
    ]
    studio.call("PATCH", f"projects/{project}/", {"model_version": "theirs"})
    before = settings_of(studio, project)

    listed = stack.tutee("connect", project, "--dry-run")
    for expected in (
        "Uncertainty sampling",
        'name="ner"',
        "$posting",
        "8 of 24",
        'name="tone"',
        "relations",
        "'theirs'",
    ):
        assert expected in listed
    assert settings_of(studio, project) == before

    stack.tutee("connect", project)
    report = stack.settled(project, trained_on=8)
    [hook] = settings_of(studio, project)["hooks"]
    assert stack.runtime.token in hook["headers"]["Authorization"]
    assert stack.runtime.secret not in str(hook)
    served = annotator.label_next(studio, project, 6)
    assert served[0]["id"] in report["queue"][:5]
    assert [prediction["model_version"] for prediction in served[0]["predictions"]] == ["tutee-queue"]
    stack.settled(project, trained_on=14)
    assert "FAIL" not in stack.tutee("doctor", project)

    stack.tutee("disconnect", project)
    assert settings_of(studio, project) == before
    assert studio.queue(project) == []
    remaining = {prediction["id"] for prediction in studio.call("GET", "predictions/", project=project)}
    assert remaining > {prediction["id"] for prediction in theirs}
    assert stack.status(project)["state"] == "disconnected"


def test_the_model_page_ends_the_same_way_and_start_training_works(stack, studio, annotator):
    project, _ = studio.make_project(annotator.config(), annotator.tasks(0, 6, labelled=True) + annotator.tasks(6, 14))
    typed = {"auth_method": "BASIC_AUTH", "basic_auth_user": "me", "basic_auth_pass": stack.runtime.secret}
    backend = studio.call("POST", "ml/", {"project": project, "title": "Mine", "url": f"{stack.url}/", **typed})
    until(
        lambda: studio.call("GET", f"projects/{project}/")["model_version"] == "tutee-queue", what=stack.log.read_text
    )
    first = stack.settled(project, trained_on=6)["model"]
    [hook] = studio.call("GET", "webhooks/", project=project)
    assert stack.runtime.token in hook["headers"]["Authorization"]

    for _ in range(10):
        studio.call("POST", f"ml/{backend['id']}/train", {})
    report = stack.wait(project, lambda r: r["model"] > first and r["state"] == "idle" and not r["background"])
    assert report["model"] == first + 1
    assert "othing changed" in stack.tutee("retrain", project, "--wait")

    # The whole pool can be reached, down to its last task.
    assert len(annotator.label_next(studio, project, 100)) == 8
    assert stack.settled(project, trained_on=14)["pool"] == 0


def test_poll_only_finds_every_change_with_no_webhook(stack, studio, annotator):
    labels = ["title", "company"]
    odd = [{"data": {"posting": " "}}]
    project, ids = studio.make_project(annotator.config(labels), annotator.tasks(0, 14) + odd)
    stack.tutee("connect", project, "--poll-only")
    assert settings_of(studio, project)["hooks"] == []
    assert [problem["task"] for problem in stack.settled(project, pool=14)["problems"]] == [ids[-1]]

    def trained():
        return {int(e.document.id): e for e in stack.training_examples(project)}

    texts = list(annotator.answers)
    saved = [studio.submit({"id": i}, annotator.result(text, labels)) for i, text in zip(ids[:6], texts, strict=False)]
    studio.submit({"id": ids[6]}, annotator.result(texts[6], labels), was_cancelled=True)
    assert stack.settled(project, trained_on=6, skipped=1)["pool"] == 7
    assert ids[6] not in studio.queue(project)

    studio.call("PATCH", f"annotations/{saved[0]['id']}/", {"result": []})
    studio.call("DELETE", f"annotations/{saved[1]['id']}/")
    studio.call("DELETE", f"tasks/{ids[2]}/")
    studio.submit({"id": ids[3]}, [])  # The later of two counts,
    studio.call("PATCH", f"annotations/{saved[4]['id']}/", {"ground_truth": True})
    studio.submit({"id": ids[4]}, [])  # unless the other is the ground truth.
    unknown = [
        {"from_name": "ner", "to_name": "body", "type": "labels", "value": {"start": 0, "end": 3, "labels": ["x"]}}
    ]
    studio.call("PATCH", f"annotations/{saved[5]['id']}/", {"result": unknown})
    added = studio.add_tasks(project, annotator.tasks(14, 16))
    report = stack.settled(project, trained_on=3, labelled=3, pool=10, untrained_changes=0)
    assert {task: bool(example.value.spans) for task, example in trained().items()} == {
        ids[0]: False,
        ids[3]: False,
        ids[4]: True,
    }
    assert report["problems"][0]["link"].endswith(f"task={ids[5]}")
    assert set(report["queue"]) == set(studio.queue(project)) == {ids[1], *ids[7:14], *added}

    model = report["model"]
    studio.call("PATCH", f"projects/{project}/", {"label_config": annotator.config([*labels, "skill", "x"])})
    stack.wait(project, lambda r: r["model"] > model and r["state"] == "idle")
    studio.submit({"id": ids[7]}, annotator.result(texts[7], labels))
    stack.settled(project, trained_on=5)
    known = {task: example.known_labels for task, example in trained().items()}
    assert (known[ids[4]], known[ids[5]], known[ids[7]]) == (set(labels), {*labels, "x"}, None)


def test_labels_that_bypass_the_queue_are_warned_of_and_bulk_copies_are_no_checks(stack, studio, annotator):
    project, ids = studio.make_project(annotator.config(), annotator.tasks(0, 40))
    stack.tutee("connect", project)
    queue = stack.settled(project, pool=40)["queue"]
    selected = {"selectedItems": {"all": False, "included": queue[:2]}, "model_version": "tutee-queue"}
    studio.call("POST", "dm/actions", selected, id="predictions_to_annotations", project=project)
    report = stack.settled(project, unusable=2)
    assert (report["checks"], report["labelled"]) == (0, 0)

    outside = [
        (i, text) for i, text in zip(ids, annotator.answers, strict=False) if i not in {*queue, *report["queue"]}
    ]
    for task, text in outside[:4]:
        studio.submit({"id": task}, annotator.result(text))
    assert "bypassed the queue" in stack.settled(project, trained_on=4)["warnings"][0]

    # Asking for predictions adds none to a task that has one of tutee's, and none to the queue.
    studio.call(
        "POST",
        "dm/actions",
        {"selectedItems": {"all": True, "excluded": []}},
        id="retrieve_tasks_predictions",
        project=project,
    )
    predicted = [prediction["task"] for prediction in studio.call("GET", "predictions/", project=project)]
    assert sorted(predicted) == ids
    assert studio.queue(project) == stack.settled(project)["queue"]


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"LABEL_STUDIO_API_KEY": "wrong"}, "Copy a token"),
        ({"LABEL_STUDIO_URL": "{studio}/sub"}, "sub-path"),
        ({"TUTEE_URL": "http://127.0.0.1:{unused}"}, "If Label Studio is in a container"),
        ({"TUTEE_SECRET": "another secret"}, "TUTEE_SECRET"),
        ({}, "<Labels>"),
    ],
)
def test_doctor_names_the_fix(stack, studio, annotator, settings, fix):
    config = annotator.config() if settings else f'<View><Text name="body" value="$posting"/>{CHOICES}</View>'
    project, _ = studio.make_project(config, [])
    settings = {name: value.format(studio=studio.url, unused=free_port()) for name, value in settings.items()}
    finished = stack.run("doctor", project, **settings)
    assert finished.returncode == 1
    assert fix in finished.stdout
    assert studio.call("GET", "ml/", project=project) == studio.call("GET", "webhooks/", project=project) == []


def test_a_lost_store_is_noticed(stack, studio, annotator, tmp_path):
    project, _ = studio.make_project(annotator.config(), annotator.tasks(0, 3))
    stack.tutee("connect", project)
    stack.settled(project, pool=3)
    assert "this store does not know it" in Stack(studio, tmp_path).tutee("connect", project, "--dry-run")


def test_an_address_that_does_not_work_leaves_the_wiring_as_it_was(stack, studio, annotator):
    project, _ = studio.make_project(annotator.config(), [])
    stack.tutee("connect", project)
    before = settings_of(studio, project)
    assert "cannot reach tutee" in stack.run("connect", project, TUTEE_URL=f"http://127.0.0.1:{free_port()}").stderr
    assert settings_of(studio, project) == before

    stack.tutee("connect", project, TUTEE_URL=f"http://localhost:{stack.port}")
    assert [hook["url"] for hook in settings_of(studio, project)["hooks"]] == [f"http://localhost:{stack.port}/webhook"]


def test_a_head_start_is_silent_about_slots_that_it_never_uses(stack, annotator, tmp_path):
    spans = [{"start": 0, "end": 5, "label": "title"}, {"start": 16, "end": 21, "label": "town"}]
    (tmp_path / "old.jsonl").write_text(json.dumps({"text": "Baker wanted in Leeds", "spans": spans}))
    options = ["--labels", "title,salary", "--labelled", tmp_path / "old.jsonl", "--json"]
    finished = stack.run("new", "slots", annotator.pool_file(tmp_path, 2), *options)
    assert "never suggested: town" in finished.stderr
    project = json.loads(finished.stdout)["project"]
    assert stack.settled(project, pool=2, given=1)["model"] == 1
    with stack.runtime.store.session() as db:
        [example] = load_extras(db, ProjectContext(stack.runtime.store.project(project)), [])
    assert example.known_labels == {"title", "town"}


def test_a_project_in_chinese_does_not_snap_to_words_even_after_a_label_is_added(stack, studio, tmp_path):
    (tmp_path / "pool.txt").write_text("我们明天去北京开会\n他住在上海", encoding="utf-8")
    project = stack.new("slots", tmp_path / "pool.txt", "--labels", "city", "--encoder", "none")
    stack.tutee("add-label", project, "date")
    config = studio.call("GET", f"projects/{project}/")["label_config"]
    assert 'value="date"' in config
    assert "granularity" not in config
