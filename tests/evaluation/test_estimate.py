from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.evaluation import FEWEST_CHECKS
from tutee.evaluation.estimate import bootstrap, interval

tasks = st.tuples(st.integers(0, 6), st.integers(0, 3), st.integers(1, 3)).map(
    lambda drawn: (drawn[0], drawn[0] + drawn[1], drawn[0] + drawn[2])
)


def test_too_few_tasks_or_too_little_in_them_give_no_figure():
    assert interval([(3, 4, 4)] * (FEWEST_CHECKS - 1)) is None
    assert interval([(0, 0, 0)] * 100 + [(1, 1, 1)]) is None
    assert interval([(3, 4, 4)] * FEWEST_CHECKS)[0] == 75


@given(st.lists(tasks, min_size=FEWEST_CHECKS, max_size=60))
def test_the_interval_holds_the_score_and_is_no_wider_than_the_bootstrap(counts):
    score, low, high = interval(counts)
    right, guessed, wanted = np.array(counts).T
    assert score == pytest.approx(200 * right.sum() / (guessed + wanted).sum())
    assert 0 <= low <= score <= high <= 100
    if np.count_nonzero(right) >= 2:
        assert high - low <= np.ptp(bootstrap(counts)) + 1e-9


def test_the_bootstrap_is_the_obvious_one():
    rng = np.random.default_rng(1)
    counts = np.array([(right, right + rng.integers(2), 4) for right in rng.integers(5, size=40)])
    totals = counts[rng.integers(40, size=(20_000, 40))].sum(axis=1)
    obvious = np.percentile(200 * totals[:, 0] / (totals[:, 1] + totals[:, 2]), [2.5, 97.5])
    assert bootstrap(counts.tolist()) == pytest.approx(obvious, abs=0.7)


@pytest.mark.parametrize("right", [0, 1])
def test_a_sample_with_no_variety_does_not_claim_certainty(right):
    score, low, high = interval([(right, 1, 1)] * 20)
    assert score == 100 * right
    assert high - low == pytest.approx(16.1, abs=0.1)


@pytest.mark.parametrize("accuracy", [0.5, 0.8, 0.95])
def test_the_interval_covers_a_known_accuracy(accuracy):
    covered = 0.0
    for right in range(31):
        _, low, high = interval([(1, 1, 1)] * right + [(0, 1, 1)] * (30 - right))
        covered += (low <= 100 * accuracy <= high) * comb(30, right) * accuracy**right * (1 - accuracy) ** (30 - right)
    assert covered >= 0.9
