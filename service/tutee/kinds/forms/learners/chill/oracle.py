"""Parse a training pair to its known form, noting at each step which operator applied and which did not.

Goals are introduced in the order of their words. An implied goal comes as soon as all the variables that it shares
have appeared. A goal is dropped into the nearest of its meta-predicates that is on the stack, and one that comes later
lifts it. So any form can be reached, in a language of any word order.
"""

from collections.abc import Iterator, Sequence

from tutee.kinds.forms.learners.chill.buffer import Entry
from tutee.kinds.forms.learners.chill.lexicon import Span
from tutee.kinds.forms.learners.chill.parser import Action, Lift, Option, Step
from tutee.kinds.forms.learners.chill.state import Place, Variable
from tutee.kinds.forms.learners.names import Match
from tutee.kinds.forms.learners.templates import Goal, Pair, all_goals
from tutee.kinds.forms.terms import Term

Enclosing = tuple[tuple[int, int], ...]  # A goal's meta-predicates and the body of each, innermost first.


class Oracle:
    """The policy that knows the gold form. Goals are numbered as they will lie on the stack."""

    def __init__(self, pair: Pair, spans: Sequence[Span | None], first: set[Term]) -> None:
        goals = list(all_goals(pair.goals))
        order = _order(goals, spans, first)
        self.goals = [goals[index] for index in order]
        self.spans = [spans[index] for index in order]
        numbers = {id(goal): number for number, goal in enumerate(self.goals)}
        self.enclosing = dict(_enclosing(pair.goals, (), numbers))
        self.steps: list[tuple[Step, Option]] = []

    def __call__(self, step: Step) -> Option:
        right = next((option for option in step.options if self._is_right(step, option.action)), step.options[-1])
        self.steps.append((step, right))
        return right

    def _is_right(self, step: Step, action: Action) -> bool:
        stack = step.state.stack
        top = len(stack) - 1
        if isinstance(action, Entry):
            if len(stack) == len(self.goals):
                return False
            goal, span = self.goals[len(stack)], self.spans[len(stack)]
            return (
                action.template.term == goal.template
                and span == ((action.start, action.end) if action.end > action.start else None)
                and (not action.match or action.match.value == goal.constants[0].value)
            )
        if isinstance(action, Match):
            return action[:3] == self.goals[top].constants[len(stack[top].constants)][:3]
        if isinstance(action, Variable):
            owner = action.items[0]
            its_own = self.goals[stack.index(owner)].variables[owner.variables.index(action)]
            return its_own == self.goals[top].variables[len(stack[top].variables)]
        if isinstance(action, Place):
            nearest = next((place for place in self.enclosing[top] if place[0] < top), None)
            return nearest == (stack.index(action.item), action.body)
        return isinstance(action, Lift) and (top, action.into.body) in self.enclosing[stack.index(action.goal)]


def _enclosing(goals: Sequence[Goal], around: Enclosing, numbers: dict[int, int]) -> Iterator[tuple[int, Enclosing]]:
    for goal in goals:
        yield numbers[id(goal)], around
        for index, body in enumerate(goal.bodies):
            yield from _enclosing(body, ((numbers[id(goal)], index), *around), numbers)


def _order(goals: Sequence[Goal], spans: Sequence[Span | None], first: set[Term]) -> list[int]:
    starts = {id(goal): -1 for goal in goals if goal.template in first}
    starts |= {id(goal): span[0] for goal, span in zip(goals, spans, strict=True) if span}

    def place(index: int) -> tuple[int, bool]:
        goal = goals[index]
        if id(goal) in starts:
            return starts[id(goal)], False
        placed = [other for other in goals if id(other) in starts]
        needs = [[other for other in placed if variable in other.variables] for variable in goal.variables]
        needs += [[other for other in all_goals(body) if id(other) in starts] for body in goal.bodies]
        return max([min(starts[id(other)] for other in need) for need in needs if need], default=-1), True

    return sorted(range(len(goals)), key=place)
