"""A team that already has Label Studio."""

import pytest

from tests.live.annotator import Annotator
from tests.live.harness import free_port, until

CHOICES = (
    '<Choices name="tone" toName="body"><Choice value="dry"/></Choices><Relations><Relation value="at"/></Relations>'
)
SETTINGS = ("description", "sampling", "model_version", "show_collab_predictions", "evaluate_predictions_automatically")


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

    stack.tutee("connect", project, "--encoder", "none")
    report = stack.settled(project, trained_on=8)
    [hook] = settings_of(studio, project)["hooks"]
    assert stack.runtime.token in hook["headers"]["Authorization"]
    assert stack.runtime.secret not in str(hook)
    served = annotator.label_next(studio, project, 5)
    assert served[0]["id"] in report["queue"][:5]
    assert [prediction["model_version"] for prediction in served[0]["predictions"]] == ["tutee-queue"]
    stack.settled(project, trained_on=13)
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


def test_retrieving_predictions_adds_none_to_the_queue_or_to_a_task_that_has_one(stack, studio, annotator):
    project, ids = studio.make_project(
        annotator.config(), annotator.tasks(0, 4, labelled=True) + annotator.tasks(4, 30)
    )
    stack.tutee("connect", project, "--encoder", "none")
    stack.settled(project, trained_on=4, pool=26)
    everything = {"selectedItems": {"all": True, "excluded": []}}
    studio.call("POST", "dm/actions", everything, id="retrieve_tasks_predictions", project=project)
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
    ],
)
def test_doctor_names_the_fix(stack, studio, annotator, settings, fix):
    project, _ = studio.make_project(annotator.config(), [])
    settings = {name: value.format(studio=studio.url, unused=free_port()) for name, value in settings.items()}
    finished = stack.run("doctor", project, **settings)
    assert finished.returncode == 1
    assert fix in finished.stdout
    assert studio.call("GET", "ml/", project=project) == studio.call("GET", "webhooks/", project=project) == []


@pytest.mark.acceptance
def test_an_address_that_does_not_work_leaves_the_wiring_as_it_was(stack, studio, annotator):
    project, _ = studio.make_project(annotator.config(), [])
    stack.tutee("connect", project)
    before = settings_of(studio, project)
    assert "cannot reach tutee" in stack.run("connect", project, TUTEE_URL=f"http://127.0.0.1:{free_port()}").stderr
    assert settings_of(studio, project) == before

    stack.tutee("connect", project, TUTEE_URL=f"http://localhost:{stack.port}")
    assert [hook["url"] for hook in settings_of(studio, project)["hooks"]] == [f"http://localhost:{stack.port}/webhook"]
