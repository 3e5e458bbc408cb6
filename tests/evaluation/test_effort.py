import numpy as np
from pytest import approx

from tutee.core.data import Part
from tutee.evaluation.effort import Pace, TimedTask, count_edits, fit_pace


def test_another_label_in_the_same_place_is_one_edit():
    city, name, longer = Part("city", (0, 4)), Part("name", (0, 4)), Part("city", (0, 9))
    assert [count_edits([city], after) for after in ([city], [name], [longer], [], [city, name])] == [0, 1, 2, 1, 1]


def test_a_pace_is_found_in_skewed_times_with_long_breaks():
    rng, true = np.random.default_rng(0), Pace(6, 0.15, 5)
    words, edits = rng.integers(3, 120, 300), rng.poisson(1.5, 300)
    seconds = true.seconds(1, words, edits) * rng.lognormal(0, 0.3, 300)
    seconds[::15] += 3600
    assert fit_pace(list(map(TimedTask, words, edits, seconds, strict=True))) == approx(true, rel=0.2)


def test_tasks_that_are_all_alike_only_scale_the_default_pace():
    assert fit_pace([TimedTask(10, 0, 10.0)] * 20) == approx([2 * seconds for seconds in Pace()], rel=0.01)
