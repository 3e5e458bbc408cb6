"""No Submit fails and nobody is left without a task, as `benchmarks.annotators` runs it. No time is asserted."""

import pytest

from benchmarks import annotators

pytestmark = [pytest.mark.acceptance, pytest.mark.usefixtures("corpora")]


def figures_of(command, folder):
    figures = annotators.run(annotators.parse(command.split()), folder)
    print(figures)
    return figures


def test_none_of_two_thousand_submits_fails_in_the_label_studio_that_tutee_starts(tmp_path):
    figures = figures_of("submits --people 3", tmp_path)
    assert (figures["submits"], figures["failed"]) == (2000, 0)
    assert figures["from_queue"] > 1000


def test_forty_people_get_a_task_at_their_first_request_at_once_and_after_forty_were_postponed(tmp_path):
    figures = figures_of("crowd", tmp_path)
    assert figures["served_at_once"] == figures["served_after_postponing"] == 40
