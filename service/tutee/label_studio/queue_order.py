"""Choose the scores that put Label Studio's queue in a given order, changing as few as possible.

Label Studio serves the lowest score first. The longest run of scores that already rise along the wanted order stays,
and the other tasks are fitted in between. Scores lie in 0-1, but stand for positions on an endless line, so there is
always room in front and behind.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

_SCALE = 1000  # Positions within this of the middle have scores from 0.25 to 0.75.


def scores_in_order(current: Sequence[float | None]) -> list[float]:
    """Rising scores for tasks in the wanted order, given the score that each has, or None if any will do."""
    kept = _longest_rising({index: score for index, score in enumerate(current) if score and 0 < score < 1})
    positions = {index: _position(score) for index, score in kept.items()} or {0: 0.0}
    first, last = min(positions), max(positions)
    for left, right in pairwise(sorted(positions)):
        step = (positions[right] - positions[left]) / (right - left)
        positions |= {index: positions[left] + step * (index - left) for index in range(left + 1, right)}
    positions |= {index: positions[first] - (first - index) for index in range(first)}
    positions |= {index: positions[last] + (index - last) for index in range(last + 1, len(current))}
    scores = [kept.get(index) or _score(positions[index]) for index in range(len(current))]
    if any(earlier >= later for earlier, later in pairwise([0, *scores, 1])):  # A gap has become too narrow to split.
        return scores_in_order([None] * len(current))
    return scores


def _longest_rising(scores: dict[int, float]) -> dict[int, float]:
    """The longest rising subsequence, by patience sorting."""
    ends: list[int] = []  # For each length, the index of the lowest score that ends a run so long.
    previous: dict[int, int | None] = {}
    for index, score in scores.items():
        length = bisect_left(ends, score, key=scores.__getitem__)
        previous[index] = ends[length - 1] if length else None
        ends[length : length + 1] = [index]
    run = {}
    member = ends[-1] if ends else None
    while member is not None:
        run[member] = scores[member]
        member = previous[member]
    return run


def _score(position: float) -> float:
    return 0.5 + math.atan(position / _SCALE) / math.pi


def _position(score: float) -> float:
    return _SCALE * math.tan((score - 0.5) * math.pi)
