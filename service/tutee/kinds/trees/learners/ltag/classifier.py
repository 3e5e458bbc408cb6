"""A maximum-entropy classifier whose classes are made of parts, so that a rare class learns from its like."""

from typing import NamedTuple

import numpy as np

from tutee.core.compiled import fast_kernel
from tutee.core.learner import Floats
from tutee.kinds.trees.learners.ltag.weights import SIZE, Weights, place_of, step
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, jitable, mix

_LEAST_GRADIENT = 0.01  # Smaller ones are dropped, which keeps the table sparse.
MOST_PARTS = 1 << 15  # A part's number is below this.


class Cases(NamedTuple):
    """Words to learn from."""

    keys: Ints  # [word, template]
    classes: Ints
    weights: Doubles


def probabilities(weights: Weights, parts: Ints, keys: Ints) -> Floats:
    """Each word's probability of each class. `parts` has a row of numbers for each class."""
    probs = np.empty((len(keys), len(parts)), np.float32)
    _classify(weights, parts, keys, np.empty(parts.max() + 1, np.float32), probs)
    return probs


def train(weights: Weights, parts: Ints, cases: Cases, order: Ints, rate: float, dropout: float) -> None:
    """Learn from the cases in this order, in which each comes once for every epoch."""
    by_part, probs = np.empty(parts.max() + 1, np.float32), np.empty(len(parts), np.float32)
    _train(weights, parts, cases, order, rate, dropout, by_part, probs)


@jitable
def _softmax(weights: Weights, parts: Ints, keys: Ints, scale: float, by_part: Floats, probs: Floats) -> None:
    """A feature's weights for all the parts lie side by side in the table."""
    for part in range(len(by_part)):
        by_part[part] = 0
    for key in keys:
        row = weights.values[place_of(key) % (SIZE - MOST_PARTS) :]
        for part in range(len(by_part)):
            by_part[part] += row[part]
    best, total = -np.inf, 0.0
    for index in range(len(probs)):
        score = 0.0
        for column in range(parts.shape[1]):
            score += by_part[parts[index, column]]
        probs[index] = scale * score
        best = max(best, probs[index])
    for index in range(len(probs)):
        probs[index] = np.exp(probs[index] - best) if probs[index] > best - 12 else 1e-6
        total += probs[index]
    for index in range(len(probs)):
        probs[index] /= total


@fast_kernel
def _classify(weights: Weights, parts: Ints, keys: Ints, by_part: Floats, probs: Floats) -> None:
    for word in range(len(keys)):
        _softmax(weights, parts, keys[word], 1.0, by_part, probs[word])


@fast_kernel
def _train(
    weights: Weights,
    parts: Ints,
    cases: Cases,
    order: Ints,
    rate: float,
    dropout: float,
    by_part: Floats,
    probs: Floats,
) -> None:
    keys = cases.keys[0].copy()
    for turn, word in enumerate(order):
        kept = 0
        for key in cases.keys[word]:
            keys[kept] = key
            kept += mix(turn, key) & 1023 >= 1024 * dropout
        _softmax(weights, parts, keys[:kept], 1 / (1 - dropout), by_part, probs)
        probs[cases.classes[word]] -= 1
        for part in range(len(by_part)):
            by_part[part] = 0
        for index in range(len(probs)):
            if abs(probs[index]) > _LEAST_GRADIENT / 100:
                for column in range(parts.shape[1]):
                    by_part[parts[index, column]] += probs[index]
        for part in range(len(by_part)):
            if abs(by_part[part]) > _LEAST_GRADIENT:
                for key in keys[:kept]:
                    place = place_of(key) % (SIZE - MOST_PARTS) + part
                    step(weights, place, by_part[part] * cases.weights[word], rate)
