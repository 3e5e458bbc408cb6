from collections import Counter
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.core.scoring import Tally
from tutee.evaluation.estimate import FEWEST_CHECKS, interval, make_estimate
from tutee.kinds.slots.value import Slots, Span
from tutee.training.trainer import make_trainer


def tally(true_positives, predicted, gold):
    return Tally(*(Counter(city=int(count)) for count in (true_positives, predicted, gold)))


RIGHT, WRONG = tally(1, 1, 1), tally(0, 1, 1)
tasks = st.tuples(st.integers(0, 6), st.integers(0, 3), st.integers(1, 3)).map(
    lambda drawn: tally(drawn[0], drawn[0] + drawn[1], drawn[0] + drawn[2])
)


def test_too_few_tasks_or_too_little_in_them_give_no_figure():
    assert interval([tally(3, 4, 4)] * (FEWEST_CHECKS - 1)) is None
    assert interval([Tally()] * 100 + [RIGHT]) is None
    assert interval([tally(3, 4, 4)] * FEWEST_CHECKS).score == 75


@given(st.lists(tasks, min_size=FEWEST_CHECKS, max_size=30))
def test_the_interval_holds_the_score_and_narrows_with_more_checks(tallies):
    score, low, high = interval(tallies)
    assert score == pytest.approx(Tally.total(tallies).score)
    assert 0 <= low <= score <= high <= 100
    more = interval(tallies * 3)
    assert 0 < more.high - more.low < high - low


@pytest.mark.parametrize("checks", [10, 30])
@pytest.mark.parametrize("accuracy", [0.3, 0.5, 0.8, 0.95, 1.0])
def test_the_interval_covers_a_known_accuracy(checks, accuracy):
    covered = 0.0
    for right in range(checks + 1):
        _, low, high = interval([RIGHT] * right + [WRONG] * (checks - right))
        if low <= 100 * accuracy <= high:
            covered += comb(checks, right) * accuracy**right * (1 - accuracy) ** (checks - right)
    assert covered >= 0.93


def test_the_interval_covers_the_f1_of_texts_whose_parts_fail_together():
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 30, 2000)
    pool = [tally(rng.binomial(size, rng.beta(2, 0.6)), size, size) for size in sizes]
    truth = Tally.total(pool).score
    intervals = [interval([pool[at] for at in rng.integers(len(pool), size=14)]) for _ in range(200)]
    assert np.mean([low <= truth <= high for _, low, high in intervals]) >= 0.92


def estimate_of(copied, pool=()):
    """Of 30 checks, the last five are guessed wrong, and the first `copied` have a near-copy among the labels."""
    texts = [f"To {'x' * (number + 1)}" for number in range(30)]
    checks = [Example(Document("", text), Slots((Span(3, len(text), "city"),))) for text in texts]
    guesses = [check.value for check in checks[:25]] + [Slots((Span(0, 2, "city"),))] * 5
    learned = [check.document for check in checks] + [Document("", f"{text} 1") for text in texts[:copied]]
    trainer = make_trainer(TrainingConfig("slots", encoder="none"))
    return make_estimate(trainer, checks, guesses, learned, [Document("", f"{texts[at]} 2") for at in pool])


def test_checks_without_a_near_copy_get_a_score_of_their_own_where_many_have_one():
    assert (estimate_of(copied=20).unfamiliar, estimate_of(copied=2).unfamiliar) == (50, None)


def test_the_upper_bound_allows_for_the_pools_copies_of_a_check_that_no_other_label_teaches():
    plain, allowed = estimate_of(copied=0), estimate_of(copied=0, pool=range(25, 30))
    assert (allowed.score, allowed.low, allowed.high) == (plain.score, plain.low, 100)
    assert plain.high == estimate_of(copied=30, pool=range(30)).high < 96


def test_many_spans_do_not_make_the_mean_with_a_question_look_surer_than_it_is():
    counts = Counter({"city": 50, "topic=jobs": 1})
    both = Tally(counts, counts, counts, target_of={"topic=jobs": "topic"})
    assert interval([RIGHT] * 10).low < interval([both] * 10).low < 90 < interval([tally(51, 51, 51)] * 10).low
