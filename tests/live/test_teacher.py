"""A teacher beside a real Label Studio, with tutee's real processes."""

from tests.projects.rig import CONFIG, TEXTS, answer
from tests.teachers.stand_in import stand_in
from tests.teachers.test_projects import is_prefilled, predicted


def test_a_project_with_another_models_predictions_is_prefilled_from_its_first_task(stack, studio):
    project, _ = studio.make_project(CONFIG, predicted(TEXTS[:20]))
    studio.change_project(project, model_version="theirs")
    stack.tutee("connect", project, "--encoder", "none")
    stack.settled(project, model=1)
    first = studio.next_task(project)
    assert [prediction["model_version"] for prediction in first["predictions"]] == ["tutee-queue"]
    assert is_prefilled(first)
    studio.submit(first, answer(first["data"]["text"]))
    assert stack.settled(project, trained_on=1)["teacher"]["answers"] == 20


def test_up_starts_a_worker_that_asks_the_teacher(stack, studio):
    project, _ = studio.make_project(CONFIG, [{"text": text} for text in TEXTS[:12]])
    with stand_in() as server:
        stack.tutee("connect", project, "--encoder", "none", "--teacher", f"{server.url}/v1")
        stack.wait(project, lambda report: report["teacher"]["answers"] == 12 and report["state"] == "idle")
    assert is_prefilled(studio.next_task(project))
