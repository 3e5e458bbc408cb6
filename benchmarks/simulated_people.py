"""Simulated annotators for benchmarks.teams: the public labels, spoiled at random or by habit."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from tutee.core.data import Example
from tutee.kinds.slots.value import Choice, Slots, Span
from tutee.kinds.trees.value import Tree

HONEST = (0.02, 0.10)  # The range of the share of parts that an honest person gets wrong.
CARELESS = 0.4


class Person:
    """Gets each part wrong with a fixed probability. Wrong labels are drawn as often as they occur in the pool."""

    def __init__(self, error_rate: float, pool: Sequence[Example[Any]], random: Random) -> None:
        self._error_rate, self._pool, self._random = error_rate, pool, random

    def label(self, example: Example[Any]) -> Example[Any]:
        value = self._tree(example.value) if isinstance(example.value, Tree) else self._slots(example)
        return replace(example, value=value)

    def _slips(self) -> bool:
        return self._random.random() < self._error_rate

    def _other(self) -> Any:
        return self._random.choice(self._pool).value

    def _slots(self, example: Example[Slots]) -> Slots:
        """A span is left out, mislabelled, or takes in the word before it. A question gets another answer."""
        spans, text = set(), example.document.text
        for span in example.value.spans:
            slip = self._random.choice(["omit", "relabel", "widen"]) if self._slips() else None
            if slip == "relabel":
                span = span._replace(label=self._random.choice(self._other().spans or [span]).label)
            elif slip == "widen":
                start = text[: span.start].rstrip().rfind(" ") + 1
                if not any(start < other.end <= span.start for other in example.value.spans):
                    span = span._replace(start=start)
            if slip != "omit":
                spans.add(span)
        choices = tuple(self._wrong(choice) if self._slips() else choice for choice in example.value.choices)
        return replace(example.value, spans=tuple(sorted(spans)), choices=choices)

    def _wrong(self, choice: Choice) -> Choice:
        while (other := self._other().choices[0]) == choice:
            pass
        return other

    def _tree(self, tree: Tree) -> Tree:
        """A bracket under the root is left out or mislabelled."""
        brackets = []
        for bracket in tree.constituents[:-1]:
            if not self._slips():
                brackets.append(bracket)
            elif self._random.randrange(2):
                brackets.append(bracket._replace(label=self._random.choice(self._other().constituents).label))
        return Tree(tree.words, (*brackets, tree.constituents[-1]))


def with_habits(example: Example[Slots], omitted: str) -> Example[Slots]:
    """As labelled by someone who never marks one label, and leaves out a leading article."""
    spans = []
    for start, end, label in example.value.spans:
        first, _, rest = example.document.text[start:end].partition(" ")
        if label != omitted:
            spans.append(Span(end - len(rest) if rest and first.lower() in ("the", "a", "an") else start, end, label))
    return replace(example, value=Slots(tuple(sorted(spans))))
