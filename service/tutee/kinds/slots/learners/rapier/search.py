"""Find one rule that generalises a pair of rules.

The search starts from the generalisations of the pairs' fillers, with no context, and specialises outward: in step n it
adds generalisations of the parents' contexts, up to n elements from the filler. A beam keeps the rules of least cost,
which is the information in the rule's Laplace accuracy plus its size for each filler that it gets right.
"""

from collections.abc import Iterable, Iterator, Sequence
from math import log2
from typing import NamedTuple

from tutee.kinds.slots.learners.rapier.generalise import generalise
from tutee.kinds.slots.learners.rapier.matching import Answers, Index
from tutee.kinds.slots.learners.rapier.patterns import EMPTY, WIDEST, Patterns, Rule

BEAM = 6
CONTEXT = 6  # How many elements on each side of a filler are ever looked at.
STEPS_WITHOUT_GAIN = 2
NOISE = 0.7  # A rule is acceptable while (right - wrong) / (right + wrong) is at least this.
SIZE_COST = 0.01
HOPELESS = 30.0  # Past this many more wrong extractions than right ones, they are only estimated.
_BEFORE, _FILLER, _AFTER = range(3)


class Draft(NamedTuple):
    patterns: Patterns
    parents: tuple[Rule, Rule]
    used: tuple[tuple[int, int], ...]  # For each pattern, how many elements of each parent's it stands for.
    wrong_before: float  # Of the draft that it specialises.


class Scored(NamedTuple):
    cost: float
    right: float
    wrong: float
    draft: Draft


def acceptable(right: float, wrong: float) -> bool:
    return right > 0 and right - wrong >= NOISE * (right + wrong)


class Search:
    """The searches for one slot over one set of examples, which share what they have counted."""

    def __init__(self, index: Index, answers: Answers) -> None:
        self._index, self._answers = index, answers
        self._counts: dict[tuple[bytes, ...], list[float]] = {}

    def best_rule(self, pairs: Iterable[tuple[Rule, Rule]]) -> Rule | None:
        drafts = [
            Draft((EMPTY, filler, EMPTY), (first, second), ((0, 0),) * 3, float("inf"))
            for first, second in pairs
            for filler in generalise(first.patterns[_FILLER].elements, second.patterns[_FILLER].elements)
        ]
        # A filler that names its words is precise at once, and would crowd out those that need context to be so.
        beams: dict[tuple[bool, bool], list[Scored]] = {}
        for scored in self._score(drafts):
            named = [bool(element.words) for element in scored.draft.patterns[_FILLER].elements]
            beams.setdefault((any(named), all(named)), []).append(scored)
        met = [scored for beam in beams.values() for scored in self._specialise(beam)]
        found = [scored for scored in met if acceptable(scored.right, scored.wrong)]
        if not found:
            return None
        patterns, (first, second), _, _ = min(found, key=_cost).draft
        return Rule(patterns, first.sources | second.sources, (first, second))

    def _specialise(self, seen: list[Scored]) -> list[Scored]:
        """Every rule met on the way from these."""
        beam, stalled = _best(seen), 0
        for depth in range(1, CONTEXT + 1):
            if stalled == STEPS_WITHOUT_GAIN or (depth > 1 and not beam[0].wrong):
                break
            cost = beam[0].cost
            for side in (_BEFORE, _AFTER):
                longer = self._score([draft for scored in beam for draft in _extend(scored, side, depth)])
                seen += longer
                beam = _best(beam + longer)
            stalled = 0 if beam[0].cost < cost else stalled + 1
        return seen

    def _score(self, drafts: Sequence[Draft]) -> list[Scored]:
        """Those drafts whose new context rules something out."""
        keys = [(before.code, filler.code, after.code) for (before, filler, after), _, _, _ in drafts]
        if new := {key: draft.patterns for key, draft in zip(keys, drafts, strict=True) if key not in self._counts}:
            counts = self._index.count(list(new.values()), self._answers, HOPELESS)
            self._counts.update(zip(new, counts.tolist(), strict=True))
        scored = []
        for key, draft in zip(keys, drafts, strict=True):
            right, wrong = self._counts[key]
            if right and wrong < draft.wrong_before:
                before, filler, after = draft.patterns
                size = SIZE_COST * (before.size + filler.size + after.size)
                scored.append(Scored(size / right - log2((right + 1) / (right + wrong + 2)), right, wrong, draft))
        return scored


def _cost(scored: Scored) -> float:
    return scored.cost


def _best(rules: list[Scored]) -> list[Scored]:
    return sorted(rules, key=_cost)[:BEAM]


def _extend(scored: Scored, side: int, depth: int) -> Iterator[Draft]:
    """Add context up to `depth` elements of both parents, or one fewer of either, which lets them slip into line."""
    if not scored.wrong:
        return
    patterns, parents, used, _ = scored.draft
    first, second = parents[0].patterns[side].elements, parents[1].patterns[side].elements
    first_used, second_used = used[side]
    for ends in ((depth, depth), (depth, depth - 1), (depth - 1, depth)):
        if first_used < ends[0] <= len(first) and second_used < ends[1] <= len(second):
            for piece in generalise(first[first_used : ends[0]], second[second_used : ends[1]]):
                context = patterns[side].then(piece)
                if context.width <= WIDEST and any(element.constrained for element in piece.elements):
                    longer = (context, *patterns[1:]) if side == _BEFORE else (*patterns[:2], context)
                    yield Draft(longer, parents, (*used[:side], ends, *used[side + 1 :]), scored.wrong)
