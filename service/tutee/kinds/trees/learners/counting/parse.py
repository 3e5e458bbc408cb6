"""What a counting grammar must do."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, Self

from tutee.kinds.trees.learners.symbolic.nodes import Branch, Symbol
from tutee.kinds.trees.learners.symbolic.numbers import Ints, Numbering, Records
from tutee.kinds.trees.learners.symbolic.parse import Parse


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
