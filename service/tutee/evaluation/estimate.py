"""The score on the check tasks, with its 95% interval: the percentile bootstrap over the tasks.

A bootstrap knows nothing of mistakes that it has not seen: with none its width is 0. So while fewer than two tasks are
wrong, or right, the interval also takes in Wilson's for the parts counted.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from tutee.evaluation import FEWEST_CHECKS

_Z = 1.96
_RESAMPLES = 4000
_FEWEST_PARTS = 10
_FEWEST_OF_EACH = 2

Counts = Sequence[Sequence[int]]  # For each check task: the parts right, guessed and wanted.


def interval(counts: Counts) -> tuple[float, float, float] | None:
    """The score and its bounds, in 0-100; None if the tasks are too few, or hold too little to score."""
    if len(counts) < FEWEST_CHECKS or sum(wanted for _, _, wanted in counts) < _FEWEST_PARTS:
        return None
    right, guessed, wanted = np.array(counts).T
    parts = float((guessed + wanted).sum() / 2)
    score = float(100 * right.sum() / parts)
    low, high = bootstrap(counts)
    if min(np.count_nonzero(2 * right < guessed + wanted), np.count_nonzero(right)) < _FEWEST_OF_EACH:
        least, most = _wilson(score / 100, parts)
        low, high = max(0.0, min(low, 100 * least)), min(100.0, max(high, 100 * most))
    return score, min(low, score), max(high, score)


def bootstrap(counts: Counts) -> tuple[float, float]:
    """The percentile interval, in 0-100. Tasks with equal counts are drawn together, which bounds the cost."""
    rows, times = np.unique(np.array(counts), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(counts), times / len(counts), _RESAMPLES)
    right, guessed, wanted = (draws @ rows).T
    low, high = np.percentile(200 * right / np.maximum(guessed + wanted, 1), [2.5, 97.5])
    return float(low), float(high)


def _wilson(share: float, trials: float) -> tuple[float, float]:
    pull = _Z**2 / trials
    reach = _Z * sqrt(share * (1 - share) / trials + pull / (4 * trials))
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)
