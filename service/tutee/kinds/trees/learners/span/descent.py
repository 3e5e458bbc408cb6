"""How long and on what the network trains, and the descent itself.

Effort is counted in words shown to the network, never in seconds, so the same seed gives the same model. It grows more
slowly than the treebank. A warm fit spends what its new trees call for: on them, and on a sample of the old ones.
"""

from collections.abc import Iterator, Sequence
from math import log, sqrt

import numpy as np

from tutee.kinds.trees.learners.span.kernels import adam_step
from tutee.kinds.trees.learners.span.network import Dropout, Lesson, Weights, gradients

COLD_RATE, WARM_RATE = 0.0025, 0.0012
DECAY = 0.5
WARM_EFFORT = 45_000  # The least that a warm fit spends, unless a cold one would spend less.
NEW_SHARE = 0.3  # Of a warm fit's effort, if that does not repeat the new trees more than `NEW_PASSES` times.
NEW_PASSES = 20
SPARSE_DROPOUT = 0.3


def descend(weights: Weights, new: Sequence[Lesson], old: Sequence[Lesson], random: np.random.Generator) -> None:
    """AdamW, at a rate that rises quickly and then falls to nothing. `old` is what the weights have learned before."""
    if not (words := _words(new) + _words(old)):
        return
    cold_effort = min(max(500 * words**0.67, 4 * words), 100 * words)
    new_part = _words(new) / words
    effort = min(cold_effort, max(WARM_EFFORT, 2 * new_part * cold_effort))
    on_new = max(new_part * effort, min(NEW_SHARE * effort, NEW_PASSES * _words(new)))
    turns = sorted([*_turns(new, on_new, random), *_turns(old, effort - on_new, random)], key=lambda turn: turn[0])
    batches = _batches([lesson for _, lesson in turns], min(0.4 * sqrt(cold_effort), effort / 100))

    dropout = min(max(1.4 - 0.1 * log(words), 0.25), 0.7)  # 0.68 at 60 trees, 0.46 at 500, 0.27 at 3,000.
    is_sparse = turns[0][1].rows.dtype != np.int8
    dropouts = [Dropout(SPARSE_DROPOUT if is_sparse else dropout, random), Dropout(0.75 * dropout, random)]
    moments = {name: np.zeros((2, array.size), np.float32) for name, array in weights.items()}
    for step, batch in enumerate(batches, 1):
        progress = step / (len(batches) + 1)
        rate = (WARM_RATE if old else COLD_RATE) * min(10 * progress, (1 - progress) / 0.9)
        for name, gradient in gradients(weights, batch, dropouts).items():
            mean, square = moments[name]
            adam_step(weights[name].reshape(-1), gradient.reshape(-1), mean, square, step, rate, DECAY)


def _words(lessons: Sequence[Lesson]) -> int:
    return sum(len(lesson.rows) for lesson in lessons)


def _turns(lessons: Sequence[Lesson], effort: float, random: np.random.Generator) -> Iterator[tuple[float, Lesson]]:
    """Shuffled passes over the lessons, each showing with its time in 0-1."""
    if lessons:
        count = round(len(lessons) * effort / _words(lessons))
        order = np.concatenate([random.permutation(len(lessons)) for _ in range(count // len(lessons) + 1)])
        yield from ((turn / count, lessons[at]) for turn, at in enumerate(order[:count].tolist()))


def _batches(lessons: Sequence[Lesson], words: float) -> list[list[Lesson]]:
    batches: list[list[Lesson]] = []
    room = 0.0
    for lesson in lessons:
        if room <= 0:
            batches.append([])
            room = words
        batches[-1].append(lesson)
        room -= len(lesson.rows)
    return batches
