"""The training trees as a whole: their weights, whether they have tags enough, and the user's head rules."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated

from tutee.core.data import Example
from tutee.formats.options import FILE_TEXT
from tutee.kinds.trees.value import Tree

UNIT = 1024  # The weight of a person's tree. Weights are whole numbers, so that taking one away is exact.
_ENOUGH_TAGGED_WORDS = 2_000  # To tag any number of other trees; fewer do if they are at least half of all.


@dataclass(frozen=True)
class HeadOptions:
    head_rules: Annotated[str, FILE_TEXT] = ""


def tree_weights(examples: Sequence[Example[Tree]]) -> Counter[Tree]:
    """Each distinct tree's weight, in whole numbers of 1/UNIT."""
    weights: Counter[Tree] = Counter()
    for example in examples:
        if example.weight > 0:
            weights[example.value] += max(round(example.weight * UNIT), 1)
    return weights


def needs_induced_classes(trees: Collection[Tree]) -> bool:
    """Whether too few of the trees have tags to tag the others."""
    tagged = sum(len(tree.words) for tree in trees if tree.is_tagged)
    return tagged < _ENOUGH_TAGGED_WORDS and 2 * tagged < sum(len(tree.words) for tree in trees)


def commonest_root(trees: Collection[Tree]) -> str | None:
    roots = Counter(tree.constituents[-1].label for tree in trees)
    return max(sorted(roots), key=roots.__getitem__, default=None)
