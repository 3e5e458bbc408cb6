"""What a grammar makes of one sentence."""

from collections.abc import Mapping
from typing import NamedTuple


class Bracket(NamedTuple):
    start: int
    end: int
    symbol: int
    posterior: float


class Parse(NamedTuple):
    brackets: list[Bracket]  # Children before their parents.
    tags: dict[int, int]  # By position. A word that no fragment covers has none.
    expected: float  # The number of brackets that the right tree is expected to have.
    whole: bool  # Otherwise the brackets are fragments.


def best_cover(scores: Mapping[tuple[int, int], float], size: int) -> list[tuple[int, int]]:
    """The fewest of these spans that cover the words, and of those the best. Words may stay bare, at a price."""
    best: list[tuple[int, float, int]] = [(0, 0.0, 0)]  # To each position: pieces, minus the score, the last's start.
    for end in range(1, size + 1):
        ways = [(best[end - 1][0] + 2, best[end - 1][1], end - 1)]
        ways += [(best[s][0] + 1, best[s][1] - scores[s, end], s) for s in range(end) if (s, end) in scores]
        best.append(min(ways))
    spans, end = [], size
    while end:
        spans.append((best[end][2], end))
        end = best[end][2]
    return [span for span in reversed(spans) if span in scores]
