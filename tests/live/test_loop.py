import json

import pytest

from tests.live.annotator import Annotator
from tests.live.loop import run_main_job
from tutee.core.data import Document
from tutee.projects.models import open_model


@pytest.mark.acceptance
def test_sixty_labels_teach_the_hardest_tasks(loop_stack):
    annotator = Annotator()
    project, suggested = run_main_job(loop_stack, annotator, 60)
    # The tasks served are always the hardest, so the early suggestions are held against later ones for the same texts.
    late, (_, first_model) = suggested[-25:], open_model(loop_stack.runtime.store, project, 1)
    early = first_model.predict([Document("", task["data"]["text"]) for task in late])
    assert annotator.suggestion_f1(late) > annotator.f1(late, [set(guess.value.spans) for guess in early]) + 5


def test_labels_are_served_in_order_and_no_secret_is_logged(loop_stack):
    project, suggested = run_main_job(loop_stack, Annotator(), 10, pool_size=60)
    assert len(suggested) >= 4
    printed = json.loads(loop_stack.tutee("status", project, "--json"))
    assert printed["trained_on"] == 10
    assert "10 labelled" in loop_stack.tutee("status")
    log = loop_stack.log.read_text()
    assert any(json.loads(line).keys() >= {"project", "run"} for line in log.splitlines() if line.startswith("{"))
    for secret in (loop_stack.runtime.secret, loop_stack.runtime.token, loop_stack.studio.login.token):
        assert secret not in log


@pytest.mark.acceptance
def test_a_task_left_open_across_three_rounds_still_submits(stack, studio):
    annotator, colleague = Annotator(), studio.colleague("slow")
    project = stack.new("slots", annotator.pool_file(stack.folder, 120), "--labels", ",".join(annotator.labels))
    annotator.label_next(studio, project, 5)
    first = stack.settled(project, trained_on=5)["model"]
    left_open = colleague.next_task(project)
    assert left_open["predictions"]

    for labelled in (10, 15, 20):
        assert left_open["id"] not in [task["id"] for task in annotator.label_next(studio, project, 5)]
        report = stack.settled(project, trained_on=labelled)
    assert report["model"] >= first + 3

    annotator.label(colleague, left_open)
    stack.settled(project, trained_on=21)  # Less than a batch: the pause brings it in.
