"""Building a tree from the brackets that several people's trees have between them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import cast

from tutee.core.data import Offsets, Part
from tutee.kinds.trees.value import NO_TAG, Constituent, Tree, cross


def from_parts(parts: Sequence[Part], trees: Sequence[Tree]) -> Tree:
    """Nest brackets that do not cross. A unary chain takes its usual order, and a missing root its usual label.

    A word or a phrase gets the tags that most of those who marked any gave it, and none on a tie.
    """
    heights = defaultdict(list)
    for tree in trees:
        for span, chain in tree.chains().items():
            for height, label in enumerate(chain, 1):
                heights[Part(label, span)].append(height / (len(chain) + 1))
    ordered = sorted(parts, key=lambda part: (fmean(heights[part]), part.label))
    functions = defaultdict(list)
    for tree in trees:
        for constituent in tree.constituents if tree.has_functions else ():
            functions[constituent.part].append(constituent.functions)
    brackets = [Constituent(*cast("Offsets", p.place), p.label, _plurality(functions[p], ())) for p in ordered]

    words = trees[0].words
    if all(bracket[:2] != (0, len(words)) for bracket in brackets):
        roots = Counter(tree.constituents[-1].label for tree in trees)
        brackets.append(Constituent(0, len(words), max(sorted(roots), key=roots.__getitem__)))
    columns = zip(*(tree.tags for tree in trees if tree.tags), strict=True)
    tags = [_plurality((tag for tag in column if tag != NO_TAG), NO_TAG) for column in columns]
    return Tree.from_spans(words, brackets, tags)


def _plurality[T](votes: Iterable[T], otherwise: T) -> T:
    """What more people chose than anything else."""
    ranked = Counter(votes).most_common(2)
    return ranked[0][0] if len({count for _, count in ranked}) == len(ranked) > 0 else otherwise


def are_rivals(one: Part, other: Part) -> bool:
    """Brackets that cross, or that give the same words another label."""
    return one.place == other.place or cross(cast("Offsets", one.place), cast("Offsets", other.place))
