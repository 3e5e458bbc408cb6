"""The training loop: how long the network trains, on which trees, and with what learning rate.

The budget is in words shown to the network, never in seconds, so the same seed gives the same model. It grows more
slowly than the treebank. A warm fit spends what its new trees call for: on them, and on a sample of the old ones.
"""

from collections.abc import Iterator, Sequence
from math import log, sqrt

import numpy as np

from tutee.kinds.trees.learners.span.functions import Variants
from tutee.kinds.trees.learners.span.kernels import adam_step
from tutee.kinds.trees.learners.span.network import Dropout, Instance, Weights, gradients

COLD_RATE, WARM_RATE = 0.0025, 0.0012
DECAY = 0.5
WARM_BUDGET = 45_000  # The least that a warm fit spends, unless a cold one would spend less.
NEW_SHARE = 0.3  # Of a warm fit's budget, if that does not repeat the new trees more than `NEW_PASSES` times.
NEW_PASSES = 20
SPARSE_DROPOUT = 0.3


def train(
    weights: Weights, variants: Variants, new: Sequence[Instance], old: Sequence[Instance], rng: np.random.Generator
) -> None:
    """Train by AdamW, with a short warm-up and a linear decay. `old` is what the weights have learned before."""
    if not (words := _words(new) + _words(old)):
        return
    cold_budget = min(max(500 * words**0.67, 4 * words), 100 * words)
    new_part = _words(new) / words
    budget = min(cold_budget, max(WARM_BUDGET, 2 * new_part * cold_budget))
    on_new = max(new_part * budget, min(NEW_SHARE * budget, NEW_PASSES * _words(new)))
    turns = sorted([*_schedule(new, on_new, rng), *_schedule(old, budget - on_new, rng)], key=lambda turn: turn[0])
    batches = _batches([instance for _, instance in turns], min(0.4 * sqrt(cold_budget), budget / 100))

    dropout = min(max(1.4 - 0.1 * log(words), 0.25), 0.7)  # 0.68 at 60 trees, 0.46 at 500, 0.27 at 3,000.
    is_sparse = turns[0][1].rows.dtype != np.int8
    dropouts = [Dropout(SPARSE_DROPOUT if is_sparse else dropout, rng), Dropout(0.75 * dropout, rng)]
    moments = {name: np.zeros((2, array.size), np.float32) for name, array in weights.items()}
    for step, batch in enumerate(batches, 1):
        progress = step / (len(batches) + 1)
        rate = (WARM_RATE if old else COLD_RATE) * min(10 * progress, (1 - progress) / 0.9)
        for name, gradient in gradients(weights, batch, variants, dropouts).items():
            mean, square = moments[name]
            adam_step(weights[name].reshape(-1), gradient.reshape(-1), mean, square, step, rate, DECAY)


def _words(instances: Sequence[Instance]) -> int:
    return sum(len(instance.rows) for instance in instances)


def _schedule(
    instances: Sequence[Instance], budget: float, rng: np.random.Generator
) -> Iterator[tuple[float, Instance]]:
    """Yield shuffled passes over the trees, of `budget` words in all, each tree with its time from 0 to 1."""
    if instances:
        count = round(len(instances) * budget / _words(instances))
        order = np.concatenate([rng.permutation(len(instances)) for _ in range(count // len(instances) + 1)])
        yield from ((turn / count, instances[at]) for turn, at in enumerate(order[:count].tolist()))


def _batches(instances: Sequence[Instance], words: float) -> list[list[Instance]]:
    batches: list[list[Instance]] = []
    room = 0.0
    for instance in instances:
        if room <= 0:
            batches.append([])
            room = words
        batches[-1].append(instance)
        room -= len(instance.rows)
    return batches
