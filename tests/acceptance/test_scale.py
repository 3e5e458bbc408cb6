"""Big pools and a whole team, as `benchmarks.live` runs them. Times are printed, and never asserted."""

import json
import subprocess
import sys

import pytest

from tests.conftest import ROOT

pytestmark = [pytest.mark.acceptance, pytest.mark.usefixtures("corpora")]


def figures_of(name):
    printed = subprocess.check_output([sys.executable, "-m", "benchmarks.live", name], cwd=ROOT, text=True)
    print(printed)
    return json.loads(printed)


@pytest.mark.parametrize(("name", "ranked"), [("sentences", 9_700), ("large", 10_000), ("documents", 100)])
def test_a_big_pool_is_ranked_in_bounded_memory(name, ranked):
    figures = figures_of(name)
    assert figures["ranked"] >= ranked
    assert max(figures["peak_memory_mb"]) < 1500


def test_ten_annotators_are_served_from_the_queue_for_half_an_hour():
    figures = figures_of("team")
    assert figures["failed_submits"] == figures.get("told_nothing_is_left", 0) == 0
    assert figures["trained_on"] == figures["submits"]
    assert figures["from_queue"] >= 49 * figures.get("not_from_queue", 0)
    _, early, *_, last = figures["memory_mb_at_each_sixth"]
    assert all(now < 1.25 * then for then, now in zip(early, last, strict=True))
