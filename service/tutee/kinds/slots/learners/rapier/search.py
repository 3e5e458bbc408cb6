"""Find one rule that generalises a pair of rules.

The search starts from the generalisations of the pairs' fillers, with no context, and specialises outward: in step n it
adds generalisations of the parents' contexts, up to n elements from the filler. A beam keeps the rules of least cost,
which is the information in the rule's Laplace accuracy plus its size for each filler that it gets right.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import log2
from typing import NamedTuple

from tutee.kinds.slots.learners.rapier.generalise import generalise
from tutee.kinds.slots.learners.rapier.matching import GoldFillers, Index
from tutee.kinds.slots.learners.rapier.patterns import EMPTY, WIDEST, Patterns, Rule

BEAM = 6
CONTEXT = 6  # How many elements on each side of a filler are ever looked at.
STEPS_WITHOUT_GAIN = 2
NOISE = 0.7  # A rule is acceptable while (right - wrong) / (right + wrong) is at least this.
SIZE_COST = 0.01
HOPELESS = 30.0  # Past this many more wrong extractions than right ones, they are only estimated.
_BEFORE, _FILLER, _AFTER = range(3)


class Candidate(NamedTuple):
    patterns: Patterns
    parents: tuple[Rule, Rule]
    used: tuple[tuple[int, int], ...]  # For each pattern, how many elements of each parent's it stands for.
    wrong_before: float  # Of the candidate that it specialises.


class Scored(NamedTuple):
    cost: float
    right: float
    wrong: float
    candidate: Candidate


def acceptable(right: float, wrong: float) -> bool:
    return right > 0 and right - wrong >= NOISE * (right + wrong)


class Search:
    """The searches for one slot over one set of examples, which share what they have counted."""

    def __init__(self, index: Index, gold: GoldFillers) -> None:
        self._index, self._gold = index, gold
        self._counts: dict[tuple[bytes, ...], list[float]] = {}

    def best_rule(self, pairs: Iterable[tuple[Rule, Rule]]) -> Rule | None:
        candidates = [
            Candidate((EMPTY, filler, EMPTY), (first, second), ((0, 0),) * 3, float("inf"))
            for first, second in pairs
            for filler in generalise(first.patterns[_FILLER].elements, second.patterns[_FILLER].elements)
        ]
        # A filler that names its words is precise at once, and would crowd out those that need context to be so.
        beams: dict[tuple[bool, bool], list[Scored]] = {}
        for scored in self._score(candidates):
            named = [bool(element.words) for element in scored.candidate.patterns[_FILLER].elements]
            beams.setdefault((any(named), all(named)), []).append(scored)
        met = [scored for beam in beams.values() for scored in self._specialise(beam)]
        found = [scored for scored in met if acceptable(scored.right, scored.wrong)]
        if not found:
            return None
        patterns, (first, second), _, _ = min(found, key=_cost).candidate
        return Rule(patterns, first.sources | second.sources, (first, second), is_general=True)

    def _specialise(self, seen: list[Scored]) -> list[Scored]:
        """Add context to these rules under a beam, and return every rule met on the way."""
        beam, stalled = _best(seen), 0
        for depth in range(1, CONTEXT + 1):
            if stalled == STEPS_WITHOUT_GAIN or (depth > 1 and not beam[0].wrong):
                break
            cost = beam[0].cost
            for side in (_BEFORE, _AFTER):
                longer = self._score([candidate for scored in beam for candidate in _extend(scored, side, depth)])
                seen += longer
                beam = _best(beam + longer)
            stalled = 0 if beam[0].cost < cost else stalled + 1
        return seen

    def _score(self, candidates: Sequence[Candidate]) -> list[Scored]:
        """Count and cost the rules, keeping those whose new context rules something out."""
        keys = [(before.code, filler.code, after.code) for (before, filler, after), _, _, _ in candidates]
        if new := {
            key: candidate.patterns for key, candidate in zip(keys, candidates, strict=True) if key not in self._counts
        }:
            counts = self._index.count(list(new.values()), self._gold, HOPELESS)
            self._counts.update(zip(new, counts.tolist(), strict=True))
        scored = []
        for key, candidate in zip(keys, candidates, strict=True):
            right, wrong = self._counts[key]
            if right and wrong < candidate.wrong_before:
                before, filler, after = candidate.patterns
                size = SIZE_COST * (before.size + filler.size + after.size)
                scored.append(Scored(size / right - log2((right + 1) / (right + wrong + 2)), right, wrong, candidate))
        return scored


def _cost(scored: Scored) -> float:
    return scored.cost


def _best(rules: list[Scored]) -> list[Scored]:
    return sorted(rules, key=_cost)[:BEAM]


def _extend(scored: Scored, side: int, depth: int) -> Iterator[Candidate]:
    """Add context up to `depth` elements of both parents, or one fewer of either, which lets them slip into line."""
    if not scored.wrong:
        return
    patterns, parents, used, _ = scored.candidate
    first, second = parents[0].patterns[side].elements, parents[1].patterns[side].elements
    first_used, second_used = used[side]
    for ends in ((depth, depth), (depth, depth - 1), (depth - 1, depth)):
        if first_used < ends[0] <= len(first) and second_used < ends[1] <= len(second):
            for piece in generalise(first[first_used : ends[0]], second[second_used : ends[1]]):
                context = patterns[side].then(piece)
                if context.width <= WIDEST and any(element.constrained for element in piece.elements):
                    longer = (context, *patterns[1:]) if side == _BEFORE else (*patterns[:2], context)
                    yield Candidate(longer, parents, (*used[:side], ends, *used[side + 1 :]), scored.wrong)
