"""The grammar: the elementary trees that training has shown, and the ways in which they may be put together.

Each side of an elementary tree is a small automaton, which takes that side's dependents from the word outwards. Its
state says at which node the latest went, and how many substitution nodes are filled. It may stop once they all are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Json
from tutee.kinds.trees.learners.ltag.extraction import (
    ADJOIN,
    JOIN,
    LEFT,
    RIGHT,
    SISTER,
    SUBSTITUTE,
    Attachment,
    Derivation,
    ElementaryTree,
    SpineNode,
)
from tutee.kinds.trees.learners.symbolic.numbers import Ints, Numbering, Records

BARE = ""  # The root label of a tree that is only its word.


class Step(NamedTuple):
    """A way for one side of an elementary tree to take a dependent."""

    low: int  # It leads from the states low to high - 1,
    high: int
    target: int  # to this one.
    level: int
    operation: int
    first: bool  # Whether the dependent is the first of its sort at that node.
    wanted: str = ""  # The label of the substitution node.


class Automaton(NamedTuple):
    steps: list[Step]
    states: int
    first_final: int


_COMPILED = ("low", "high", "target", "level", "operation")  # The fields of a step that the chart needs.


class Tables(NamedTuple):
    """The grammar as arrays. A *half* is one side of a tree, numbered 2 * tree + side."""

    steps: Records
    first_step: Ints  # [half]
    states: Ints  # [half]
    first_final: Ints  # [half]
    takes: NDArray[np.bool_]  # [step, the dependent's root label]
    roots: Ints  # [tree]: its root label.
    first_node: Ints  # [tree]: where its part of `nodes` starts.
    nodes: Ints  # The labels of each spine, from the word upwards.


@dataclass
class Grammar:
    tags: Numbering[str] = field(default_factory=Numbering)
    labels: Numbering[str] = field(default_factory=lambda: Numbering([BARE]))
    trees: Numbering[ElementaryTree] = field(default_factory=Numbering)
    supertags: Numbering[tuple[int, int]] = field(default_factory=Numbering)  # A tag and a tree.
    adjuncts: set[tuple[str, int, bool, str]] = field(default_factory=set)  # Node, side, whether above it, and root.

    def extended(self, derivations: Sequence[Derivation], tags: Sequence[Sequence[str]]) -> Grammar:
        """A grammar that has these derivations too, and the same numbers for what this one has."""
        grammar = Grammar.from_json(self.to_json())
        for derivation, own_tags in zip(derivations, tags, strict=True):
            grammar.supertags_of(own_tags, derivation.trees)
            for tree, sides in zip(derivation.trees, derivation.attached, strict=True):
                for node in tree:
                    grammar.labels(node.label)
                grammar.adjuncts |= {
                    (tree[level].label, side, operation != SISTER, root_of(derivation.trees[word]))
                    for side in (LEFT, RIGHT)
                    for word, level, operation, _, _ in sides[side]
                    if operation != SUBSTITUTE
                }
        return grammar

    def supertags_of(self, tags: Sequence[str], trees: Sequence[ElementaryTree]) -> Ints:
        return np.array(
            [self.supertags((self.tags(tag), self.trees(tree))) for tag, tree in zip(tags, trees, strict=True)]
        )

    @cached_property
    def automata(self) -> list[Automaton]:
        return [_automaton(tree, side) for tree in self.trees.values for side in (LEFT, RIGHT)]

    @cached_property
    def steps(self) -> list[tuple[str, int, Step]]:
        """The steps of all the automata, each with its node's label and its side."""
        return [
            (self.trees.values[half // 2][step.level].label, half % 2, step)
            for half, automaton in enumerate(self.automata)
            for step in automaton.steps
        ]

    @cached_property
    def tables(self) -> Tables:
        trees, labels = self.trees.values, self.labels
        adjuncts: dict[tuple[str, int, bool], list[int]] = {}
        for node, side, above, root in self.adjuncts:
            adjuncts.setdefault((node, side, above), []).append(labels(root))
        takes = np.zeros((len(self.steps), len(labels.values)), bool)
        for row, (node, side, step) in enumerate(self.steps):
            substitutes = step.operation == SUBSTITUTE
            roots = [labels(step.wanted)] if substitutes else adjuncts.get((node, side, step.operation != SISTER), [])
            takes[row, roots] = True
        return Tables(
            np.array([step[: len(_COMPILED)] for _, _, step in self.steps], [(name, "i8") for name in _COMPILED]),
            np.array([0, *accumulate(len(automaton.steps) for automaton in self.automata)]),
            np.array([automaton.states for automaton in self.automata]),
            np.array([automaton.first_final for automaton in self.automata]),
            takes,
            np.array([labels(root_of(tree)) for tree in trees]),
            np.array([0, *accumulate(map(len, trees))]),
            np.array([labels(node.label) for tree in trees for node in tree]),
        )

    def steps_taken(self, tree: int, side: int, attached: Sequence[Attachment]) -> Iterator[int]:
        """The rows of `steps` by which one side of a tree takes these dependents."""
        half, state = 2 * tree + side, 0
        for attachment in attached:
            row, step = next(
                (row, step)
                for row, step in enumerate(self.automata[half].steps, self.tables.first_step[half])
                if step.low <= state < step.high
                and (step.level, step.operation) == (attachment.level, attachment.operation)
            )
            state = step.target
            yield row

    def to_json(self) -> Json:
        numbered = {name: list(getattr(self, name).values) for name in ("tags", "labels", "trees", "supertags")}
        return numbered | {"adjuncts": sorted(self.adjuncts)}

    @classmethod
    def from_json(cls, saved: Json) -> Grammar:
        trees = [
            tuple([SpineNode(label, tuple(left), tuple(right)) for label, left, right in tree])
            for tree in saved["trees"]
        ]
        return cls(
            Numbering(saved["tags"]),
            Numbering(saved["labels"]),
            Numbering(trees),
            Numbering((tag, tree) for tag, tree in saved["supertags"]),
            {(node, side, above, root) for node, side, above, root in saved["adjuncts"]},
        )


def root_of(tree: ElementaryTree) -> str:
    return tree[-1].label if tree else BARE


def _automaton(tree: ElementaryTree, side: int) -> Automaton:
    """Number the states from the word upwards, so that those with every slot so far filled are a run of the latest."""
    steps: list[Step] = []
    complete, states = 0, 1  # The first state of that run, and the number of states.
    for level, node in enumerate(tree):
        slots = node.right if side == RIGHT else node.left
        for filled in range(len(slots) + 1):
            here = states + filled
            sources = [(here, here + 1, False), *([] if filled else [(complete, here, True)])]
            for low, high, first in sources:
                steps.append(Step(low, high, here, level, SISTER, first))
                steps += [Step(low, high, here + 1, level, SUBSTITUTE, first, slot) for slot in slots[filled:][:1]]
        above = states + len(slots) + 1
        complete = above - 1 if slots else complete
        steps += [Step(complete, above, above, level, ADJOIN, True), Step(above, above + 1, above, level, JOIN, False)]
        if side == RIGHT:
            steps.append(Step(above, above + 1, above, level, ADJOIN, False))
        states = above + 1
    return Automaton(steps, states, complete)
