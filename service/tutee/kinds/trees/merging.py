"""Building a tree from the brackets that several people's trees have between them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import cast

from tutee.core.data import Offsets, Part
from tutee.kinds.trees.value import Constituent, Tree


def from_parts(parts: Sequence[Part], trees: Sequence[Tree]) -> Tree:
    """Nest brackets that do not cross. A unary chain takes its usual order, and a missing root its usual label."""
    heights = defaultdict(list)
    for tree in trees:
        for span, chain in tree.chains().items():
            for height, label in enumerate(chain, 1):
                heights[Part(label, span)].append(height / (len(chain) + 1))
    ordered = sorted(parts, key=lambda part: (fmean(heights[part]), part.label))
    brackets = [Constituent(*cast("Offsets", part.place), part.label) for part in ordered]

    words = trees[0].words
    if all(bracket[:2] != (0, len(words)) for bracket in brackets):
        roots = Counter(tree.constituents[-1].label for tree in trees)
        brackets.append(Constituent(0, len(words), max(sorted(roots), key=roots.__getitem__)))
    return Tree.from_spans(words, brackets)


def are_rivals(one: Part, other: Part) -> bool:
    """Brackets that cross, or that give the same words another label."""
    (start, end), (other_start, other_end) = sorted(cast("Offsets", part.place) for part in (one, other))
    return one.place == other.place or start < other_start < end < other_end
