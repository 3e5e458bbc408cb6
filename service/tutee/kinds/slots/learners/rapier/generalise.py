"""The generalisations of two patterns.

Where two constraints differ there are two ways up, their disjunction and no constraint at all, since the least general
one alone would never reach a new word. Patterns of one length are generalised element by element. Otherwise equal
elements are paired off, and in between, runs of the longer pattern are grouped against single elements of the shorter
in each possible way; when the ways are too many, one list takes all.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise, product
from math import comb, prod

from tutee.kinds.slots.learners.rapier.patterns import WIDEST, Element, Elements, Pattern

MAX_GROUPINGS = 3
MAX_COMBINATIONS = 8

Alignment = list[tuple[Elements, Elements]]  # Runs of the two patterns that become one element.


@lru_cache(maxsize=20_000)
def generalise(first: Elements, second: Elements) -> tuple[Pattern, ...]:
    """Patterns that each match whatever either of the two matches."""
    found: dict[Elements, None] = {}
    for alignment in _alignments(first, second):
        choices = [_merge(*runs) for runs in alignment]
        if prod(map(len, choices)) <= MAX_COMBINATIONS:
            found.update(dict.fromkeys(product(*choices)))
        else:  # Make the same choice everywhere.
            for rank in range(max(map(len, choices))):
                found[tuple(options[min(rank, len(options) - 1)] for options in choices)] = None
    return tuple(pattern for pattern in map(Pattern.of, found) if pattern.width <= WIDEST)


def _alignments(first: Elements, second: Elements) -> list[Alignment]:
    if len(first) == len(second):
        return [[((one,), (other,)) for one, other in zip(first, second, strict=True)]]
    shorter, longer = sorted((first, second), key=len)
    for at, element in enumerate(shorter):
        if element.constrained and element in longer:
            there = longer.index(element)
            lefts = _alignments(shorter[:at], longer[:there])
            rights = _alignments(shorter[at + 1 :], longer[there + 1 :])
            return [[*left, ((element,), (element,)), *right] for left in lefts for right in rights][:MAX_GROUPINGS]
    if not shorter or comb(len(longer) - 1, len(shorter) - 1) > MAX_GROUPINGS:
        return [[(shorter, longer)]]
    return [
        [((one,), longer[start:end]) for one, (start, end) in zip(shorter, pairwise((0, *cuts, None)), strict=True)]
        for cuts in combinations(range(1, len(longer)), len(shorter) - 1)
    ]


@lru_cache(maxsize=20_000)
def _merge(first: Elements, second: Elements) -> list[Element]:
    """Single elements that match either run, the most specific first."""
    both = first + second
    is_item = len(first) == len(second) == 1 and all(element.least for element in both)
    most = max(sum(element.most for element in run) for run in (first, second))
    classes = -1
    for element in both:
        classes &= element.classes
    alone = not (first and second)
    return [
        Element(words, tags, kept, int(is_item), most)
        for words in _widen([element.words for element in both], alone)
        for kept in ([classes] if words or not classes else [classes, 0])
        for tags in _widen([element.tags for element in both], alone)
    ]


def _widen(constraints: Sequence[frozenset[str]], alone: bool) -> list[frozenset[str]]:
    if not all(constraints):
        return [frozenset()]
    if len(set(constraints)) == 1 and not alone:
        return [constraints[0]]
    return [frozenset[str]().union(*constraints), frozenset()]
