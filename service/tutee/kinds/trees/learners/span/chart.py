"""The compiled charts, over trees whose nodes have any number of children.

A batch of sentences lies on one line of fenceposts: sentence s runs from `firsts[s]` to `firsts[s + 1] - 1`. A band
holds a number for every span, at [its first fencepost, its length].

A span is an *item* (a word, or a constituent) or a *run* of two or more items. A run is its first item and then an item
or a run, so each tree is derived in just one way. The whole sentence is always a constituent.
"""

import numpy as np
from numpy.typing import NDArray

from tutee.core.compiled import fast_kernel, kernel
from tutee.core.learner import Floats

LONGEST = 120  # Words in one chart, whose cost is cubic.
_HIGHEST_SCORE = 8  # Odds of 3,000 to 1. With more, the sums over that many words could leave a double's range.

Indices = NDArray[np.int64]


@kernel
def best_spans(gains: Floats, firsts: Indices, chosen: NDArray[np.bool_], totals: NDArray[np.float64]) -> None:
    """CKY. Marks in the band `chosen` each sentence's nested spans of the greatest total gain."""
    size = gains.shape[1]
    starting, ending = np.zeros((size, size)), np.zeros((size, size))  # The same totals, by start and by end.
    cuts = np.zeros((size, size), np.int64)
    stack = np.zeros((size + 1, 2), np.int64)
    for sentence in range(len(firsts) - 1):
        first, n = firsts[sentence], firsts[sentence + 1] - firsts[sentence] - 1
        for length in range(1, n + 1):
            for i in range(n - length + 1):
                j, best = i + length, 0.0
                cuts[i, j] = i + 1
                for k in range(i + 1, j):
                    if starting[i, k] + ending[j, k] > best:
                        best, cuts[i, j] = starting[i, k] + ending[j, k], k
                starting[i, j] = ending[j, i] = best + max(gains[first + i, length], 0.0)
        totals[sentence] = starting[0, n]
        stack[0, 0], stack[0, 1], height = 0, n, 1
        while height:
            height -= 1
            i, j = stack[height, 0], stack[height, 1]
            chosen[first + i, j - i] = gains[first + i, j - i] > 0 or j - i == n
            if j - i > 1:
                stack[height, 1] = stack[height + 1, 0] = cuts[i, j]
                stack[height + 1, 1] = j
                height += 2


@fast_kernel
def _inside_outside(odds: Floats, firsts: Indices, best: NDArray[np.float64], probs: Floats) -> None:
    size = odds.shape[1]
    item, run, either = np.zeros((size, size)), np.zeros((size, size)), np.zeros((size, size))  # `either` is by end.
    item_out, either_out = np.zeros((size, size)), np.zeros((size, size))
    for sentence in range(len(firsts) - 1):
        first, n = firsts[sentence], firsts[sentence + 1] - firsts[sentence] - 1
        word = np.exp(-best[sentence] / n)  # Scales the best tree to 1, which spares working in logarithms.
        for length in range(1, n + 1):
            for i in range(n - length + 1):
                j, total = i + length, 0.0
                for k in range(i + 1, j):
                    total += item[i, k] * either[j, k]
                weight = 1.0 if length == n else odds[first + i, length]
                run[i, j] = total
                item[i, j] = word * (1 + weight) if length == 1 else weight * total
                either[j, i] = item[i, j] + total
                item_out[i, j] = either_out[j, i] = 0.0
        item_out[0, n] = 1 / item[0, n]
        for length in range(n, 0, -1):
            for i in range(n - length + 1):
                j = i + length
                as_item = (item_out[i, j] + either_out[j, i]) * (1.0 if length == n else odds[first + i, length])
                probs[first + i, length] = as_item * (word if length == 1 else run[i, j])
                as_run = as_item + either_out[j, i]
                for k in range(i + 1, j):
                    item_out[i, k] += as_run * either[j, k]
                    either_out[j, k] += as_run * item[i, k]
        probs[first, n] = 1.0


def span_marginals(scores: Floats, firsts: Indices) -> Floats:
    """The band of each span's probability of being a constituent."""
    scores = scores.clip(-40, _HIGHEST_SCORE)
    scores[firsts[:-1], np.diff(firsts) - 1] = 0  # Every tree has the root.
    best = np.zeros(len(firsts) - 1)
    best_spans(scores, firsts, np.zeros(scores.shape, np.bool_), best)
    probs = np.zeros_like(scores)
    _inside_outside(np.exp(scores), firsts, best, probs)
    return probs
