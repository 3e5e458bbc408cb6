"""The scorer: a layer of rectified units over summed feature embeddings and the word's vector.

The logits of several networks add up to those of one wider network, so an ensemble is scored by the same code.
"""

from typing import NamedTuple

import numpy as np

from tutee.core.compiled import fast_kernel
from tutee.core.learner import Floats
from tutee.kinds.forms.learners.beam.features import Integers

_NEGLIGIBLE = -10.0  # In nats below the best.


class Network(NamedTuple):
    embeddings: Floats  # (features, units)
    projection: Floats  # (dimensions of a word vector, units)
    output: Floats  # (units, outputs)


@fast_kernel
def embed_words(network: Network, rows: Integers, bounds: Integers, vectors: Floats) -> Floats:
    """Compute each word's share of the hidden layer, which is the same at every step."""
    projection = network.projection
    hidden = _embed(network.embeddings, rows, bounds)
    for word in range(len(hidden)):
        for row in range(len(projection)):
            value = vectors[word, row]
            for unit in range(hidden.shape[1]):
                hidden[word, unit] += value * projection[row, unit]
    return hidden


@fast_kernel
def score_step(
    network: Network,
    word_hidden: Floats,
    priors: Floats,
    rows: Integers,
    bounds: Integers,
    words: Integers,
    low: int,
    high: int,
    mask: Floats,
) -> tuple[Floats, Floats]:
    """Return each candidate's hidden units, times `mask`, and its probability for outputs `low` to `high`."""
    output, summed = network.output, _embed(network.embeddings, rows, bounds)
    hidden, logits = summed[1:], np.zeros((len(words), high), np.float32)  # The state's features come first.
    best = np.float32(-1e30)
    for candidate in range(len(words)):
        word = words[candidate]
        for unit in range(len(output)):
            value = hidden[candidate, unit] + summed[0, unit] + word_hidden[word, unit]
            hidden[candidate, unit] = mask[unit] * max(value, np.float32(0))
        if high == low + 1:
            value = np.float32(0)
            for unit in range(len(output)):
                value += hidden[candidate, unit] * output[unit, low]
            logits[candidate, low] = value
        else:
            for unit in range(len(output)):
                value = hidden[candidate, unit]
                if value > 0:
                    for column in range(high):  # Whole rows add up faster than parts of them.
                        logits[candidate, column] += value * output[unit, column]
        for column in range(low, high):
            logits[candidate, column] += priors[word, column]
            best = max(best, logits[candidate, column])
    total = np.float32(0)
    for candidate in range(len(words)):
        for column in range(low, high):
            gap = logits[candidate, column] - best
            logits[candidate, column] = prob = np.exp(gap) if gap > _NEGLIGIBLE else np.float32(0)
            total += prob
    for candidate in range(len(words)):
        for column in range(high):
            logits[candidate, column] /= total
    return hidden, logits


@fast_kernel
def _embed(embeddings: Floats, rows: Integers, bounds: Integers) -> Floats:
    sums = np.zeros((len(bounds) - 1, embeddings.shape[1]), np.float32)
    for group in range(len(sums)):
        for at in range(bounds[group], bounds[group + 1]):
            row = rows[at]
            for unit in range(embeddings.shape[1]):
                sums[group, unit] += embeddings[row, unit]
    return sums
