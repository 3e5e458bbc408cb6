"""Which end of a sentence to read from.

A parser that never goes back does much better when it meets the thing asked for before what qualifies it. In languages
that put it last, such as Japanese or Turkish, sentences are read from the end: all positions are then counted from
there, and the rest of the learner does not know the difference.
"""

from collections.abc import Sequence
from itertools import combinations

from tutee.kinds.forms.learners.alignment import Anchors
from tutee.kinds.forms.learners.names import Match
from tutee.kinds.forms.learners.templates import Goal, Pair, all_goals

_CLEAR_MAJORITY = 1.5


def reads_backwards(pairs: Sequence[Pair], anchors: Sequence[Anchors]) -> bool:
    """Whether, of two goals, the one further from the form's head mostly has the earlier word."""
    earlier = later = 0
    for pair, own in zip(pairs, anchors, strict=True):
        placed = [(depth, at) for index, depth in _depths(pair).items() if (at := own[index]) is not None]
        for (depth, at), (other_depth, other_at) in combinations(placed, 2):
            agreement = (depth - other_depth) * (at - other_at)
            earlier += agreement < 0
            later += agreement > 0
    return earlier > _CLEAR_MAJORITY * (later + 1)


def _depths(pair: Pair) -> dict[int, int]:
    """Count the shared variables between the first goal and each other; without any, use the written order."""
    goals = list(all_goals(pair.goals))
    depths, reached = {0: 0}, [0]
    for index in reached:
        for other, goal in enumerate(goals):
            if other not in depths and any(variable in goals[index].variables for variable in goal.variables):
                depths[other] = depths[index] + 1
                reached.append(other)
    return depths if len(depths) > 1 else {index: index for index in range(len(goals))}


def mirrored_match(match: Match, length: int) -> Match:
    return match._replace(start=length - match.end, end=length - match.start)


def mirrored(pair: Pair) -> Pair:
    def mirror(goals: Sequence[Goal]) -> list[Goal]:
        return [
            goal._replace(
                constants=[mirrored_match(match, len(pair.words)) for match in goal.constants],
                bodies=[mirror(body) for body in goal.bodies],
            )
            for goal in goals
        ]

    return pair._replace(words=pair.words[::-1], goals=mirror(pair.goals))
