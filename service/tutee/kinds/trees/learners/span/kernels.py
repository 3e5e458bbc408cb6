"""The network's inner loops, compiled: the hidden units of spans, their gradients, and the optimiser's step.

Row f of `opens` and `closes` is fencepost f as a span's start and as its end; row f of `means` is the word after it.
"""

import numpy as np

from tutee.core.compiled import fast_kernel
from tutee.core.learner import Floats
from tutee.kinds.trees.learners.span.chart import Indices


@fast_kernel
def score_spans(
    opens: Floats, closes: Floats, means: Floats, lengths: Floats, output: Floats, firsts: Indices, scores: Floats
) -> None:
    """Fill the band `scores`, without ever holding all spans' hidden units."""
    total = np.zeros(len(output), np.float32)
    for sentence in range(len(firsts) - 1):
        last = firsts[sentence + 1] - 1
        for i in range(firsts[sentence], last):
            for unit in range(len(output)):
                total[unit] = 0
            for j in range(i + 1, last + 1):
                share, score = np.float32(1 / (j - i)), np.float32(0)
                for unit in range(len(output)):
                    total[unit] += means[j - 1, unit]
                    value = opens[i, unit] + closes[j, unit] + total[unit] * share + lengths[j - i, unit]
                    score += max(value, np.float32(0)) * output[unit]
                scores[i, j - i] = score


@fast_kernel
def sum_spans(opens: Floats, closes: Floats, means: Floats, lengths: Floats, spans: Indices, sums: Floats) -> None:
    """Put in `sums` the input of the hidden units of the listed spans, each a start and a length."""
    for row in range(len(spans)):
        i, length = spans[row, 0], spans[row, 1]
        share = np.float32(1 / length)
        for unit in range(sums.shape[1]):
            sums[row, unit] = opens[i, unit] + closes[i + length, unit] + lengths[length, unit]
        for word in range(i, i + length):
            for unit in range(sums.shape[1]):
                sums[row, unit] += share * means[word, unit]


@fast_kernel
def backprop_spans(opens: Floats, closes: Floats, means: Floats, lengths: Floats, spans: Indices, sums: Floats) -> None:
    """Add the gradients in `sums` to the other four arrays: the transpose of `sum_spans`."""
    for row in range(len(spans)):
        i, length = spans[row, 0], spans[row, 1]
        share = np.float32(1 / length)
        for unit in range(sums.shape[1]):
            opens[i, unit] += sums[row, unit]
            closes[i + length, unit] += sums[row, unit]
            lengths[length, unit] += sums[row, unit]
        for word in range(i, i + length):
            for unit in range(sums.shape[1]):
                means[word, unit] += share * sums[row, unit]


@fast_kernel
def adam_step(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, step: int, rate: float, decay: float
) -> None:
    step_size, kept = np.float32(rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)), np.float32(1 - rate * decay)
    for at in range(len(weights)):
        grad = gradient[at] + np.float32(1e-12)  # Keeps an idle weight's moments clear of slow, subnormal numbers.
        mean[at] += np.float32(0.1) * (grad - mean[at])
        square[at] += np.float32(0.01) * (grad * grad - square[at])
        weights[at] = kept * weights[at] - step_size * mean[at] / (np.sqrt(square[at]) + np.float32(1e-6))
