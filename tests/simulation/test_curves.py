import numpy as np
from pytest import approx
from scipy import stats

from tutee.simulation.curves import UNAIDED, Curve, leads, margin, paired_p_value, saving
from tutee.simulation.experiment import Point


def curve(*trials, words=10):
    return Curve(
        [[Point(10 * n, words * 10 * n, 4 * n, n, score, 0) for n, score in enumerate(one, 1)] for one in trials]
    )


def test_intervals_and_tests_agree_with_scipy():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 7))
    assert paired_p_value(ours, theirs) == approx(stats.ttest_rel(ours, theirs).pvalue)
    assert margin(ours) == approx(stats.t.interval(0.95, 6, scale=stats.sem(ours))[1])
    assert margin(ours[:1]) is paired_p_value(ours[:1], theirs[:1]) is paired_p_value(ours, ours) is None


def test_the_area_is_a_mean_score():
    assert curve([0, 50, 100], [80, 80, 80]).areas().tolist() == [50, 80]
    assert curve([70]).areas().tolist() == [70]


def test_choosing_long_texts_saves_examples_but_not_words():
    baseline, long_first = curve([50, 60, 70, 80]), curve([50, 70, 90, 90], words=20)
    assert saving(long_first, baseline, "examples")[:2] == (25, 40)
    assert saving(long_first, baseline, "words").share == approx(-0.25)
    assert saving(long_first, baseline, "examples", level=0.75)[:2] == (15, 20)
    assert saving(baseline, long_first, "examples") is None


def test_the_baseline_pays_only_until_it_first_has_its_final_score():
    flat = curve([50, 80, 80, 80])
    assert saving(flat, flat, "examples").share == 0


def test_the_interval_of_a_saving_spans_the_trials():
    saved = saving(curve([50, 80, 90, 90], [50, 70, 80, 90]), curve(*[[50, 60, 70, 80]] * 2), "examples")
    assert saved.interval == (0.25, 0.5) and 0.25 < saved.share < 0.5


def test_the_lead_is_taken_at_equal_cost():
    baseline, long_first = curve([50, 60, 70, 80]), curve([60, 80, 100, 100], words=20)
    assert leads(long_first, baseline, "words") == approx([0])
    assert leads(curve([52, 62, 72, 82], [49, 59, 69, 79]), curve(*[[50, 60, 70, 80]] * 2), "seconds") == approx(
        [2, -1]
    )


def test_what_pre_filling_saves_is_told_apart_from_what_choosing_saves():
    baseline, chosen = curve([50, 60, 70, 80]), curve([50, 80, 90, 90])
    unaided, aided = 2 * 40 + 0.3 * 400 + 3 * 16, 2 * 40 + 0.3 * 400 + 3 * 4
    assert saving(baseline, baseline, "seconds", baseline_cost=UNAIDED)[:2] == approx((aided, unaided))
    assert saving(chosen, baseline, UNAIDED).share == approx(0.5)
    assert saving(chosen, baseline, "seconds", baseline_cost=UNAIDED)[:2] == approx((aided / 2, unaided))
