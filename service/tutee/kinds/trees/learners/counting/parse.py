"""What a counting grammar must do, and what it makes of one sentence."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, Self

from tutee.kinds.trees.learners.counting.nodes import Branch, Symbol
from tutee.kinds.trees.learners.counting.tables import Ints, Numbering, Records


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


class WeightedTree(NamedTuple):
    """A tree to count, or with a negative weight to take away."""

    root: Branch
    words: Sequence[str]
    leaves: Records
    weight: int


Parser = Callable[[Sequence[str], Records], Parse]  # From the words and their leaves. For one thread.


class Grammar(Protocol):
    def copy(self) -> Self: ...

    def count(self, trees: Sequence[WeightedTree], symbols: Numbering[Symbol], rules: str) -> None:
        """Count the trees, with the user's head rules. It may change the trees, and add to the symbols."""

    def parser(self, symbols: Sequence[Symbol]) -> Parser:
        """Make a parser for one thread. Counting must be over, with at least one tree counted."""

    def arrays(self) -> dict[str, Ints]: ...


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
