"""The control rules, and the policy that steers the parser by them.

An operator has clauses of its own, and most also share clauses with all operators of their name, which carry what is
learned about one predicate over to the others. An option's confidence is the mean precision of the first clause that
holds in each of the two lists, and the most confident option is applied.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tutee.kinds.forms.learners.chill.background import costs
from tutee.kinds.forms.learners.chill.cases import Cases, Table, Vocabulary
from tutee.kinds.forms.learners.chill.induction import Clause, induce
from tutee.kinds.forms.learners.chill.parser import SHIFT, Option, Step, Stuck
from tutee.kinds.forms.learners.chill.state import Item

Rules = Mapping[str, Sequence[Clause]]  # By head; the most precise clause first.

_SHARED_HEADS = {
    "introduce": "introduce(S,_,X)",
    "fill": "fill(S,_,X)",
    "corefer": "corefer(S,_,X)",
    "new_variable": "new_variable(S,_)",
    "drop": "drop(S,_,X)",
    "lift": "lift(S,_,X)",
    "leave": "leave(S,_,X)",
}
_MIN_SHARED = 2  # Exceptions are left to an operator's own clauses.
_MAX_CASES = 20_000  # For one head, which bounds the time and memory of its induction.
_MAX_GOALS = 200
_OBVIOUS = frozenset({"usual(X)", "latest(X,likely)", "current(X)"})


@lru_cache(maxsize=50_000)
def _heads(operator: str) -> tuple[str, ...]:
    shared = _SHARED_HEADS.get(operator.partition("(")[0])
    return (operator, shared) if shared else (operator,)


def learn_rules(decisions: Iterable[tuple[Step, Option, float]], previous: Rules) -> Rules:
    """Induce the rules. Each decision is a step of a training parse, the right option, and the pair's weight."""
    vocabulary = Vocabulary()
    cases: dict[str, Cases] = defaultdict(Cases)
    for step, right, weight in decisions:
        if len(step.options) == 1:
            continue
        context = vocabulary.numbers(step.context)
        for option in step.options:
            literals = np.concatenate([vocabulary.numbers(option.literals), context]) if option.literals else context
            for head in _heads(option.operator):
                if len(cases[head].weights) < _MAX_CASES:
                    cases[head].add(literals, option is right, weight)
    names = vocabulary.literals()
    rules = {}
    for head in sorted(cases):
        least = _MIN_SHARED if head in _SHARED_HEADS.values() else 0
        rules[head] = induce(Table(cases[head], names, costs), previous.get(head, ()), least)
    return rules


class Decision(NamedTuple):
    """A step with more than one option, as the rules decided it."""

    option: Option
    clause: Clause | None  # The operator's own if one held, else the shared one; None if no option had any.
    confidence: float
    goal: Item | None  # The top of the stack at the time.


class Controller:
    """The policy for one sentence. Where no rule applies it notes how far it got, and takes the obvious option."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.decisions: list[Decision] = []
        self.applied = 0  # Operators, up to the first step at which no rule applied.
        self.unruled: list[Step] = []

    def __call__(self, step: Step) -> Option:
        if len(step.state.stack) > _MAX_GOALS:
            raise Stuck  # Rules can imply goals for ever.
        option = step.options[0] if len(step.options) == 1 else self._decide(step)
        if option.operator == SHIFT and step.state.buffer.is_unseen(step.state.at):
            self.unruled.append(step)  # Nothing in training says that this word can be passed over.
        if option.acts and not self.unruled:
            self.applied += 1
        return option

    def _decide(self, step: Step) -> Option:
        top = step.state.stack[-1] if step.state.stack else None
        decision = max([self._judge(step, option, top) for option in step.options], key=lambda d: d.confidence)
        if not decision.clause:
            self.unruled.append(step)
            obvious = (option for option in step.options if not _OBVIOUS.isdisjoint(option.literals))
            decision = Decision(next(obvious, step.options[-1]), None, 0, top)
        self.decisions.append(decision)
        return decision.option

    def _judge(self, step: Step, option: Option, top: Item | None) -> Decision:
        literals = {*step.context, *option.literals}
        lists = self._lists(option)
        held = []
        for clauses in lists:
            for clause in clauses:
                if clause.body.required <= literals and clause.body.forbidden.isdisjoint(literals):
                    held.append(clause)
                    break
        if not held:
            return Decision(option, None, 0, top)
        return Decision(option, held[0], sum([clause.precision for clause in held]) / len(lists), top)

    def _lists(self, option: Option) -> list[Sequence[Clause]]:
        return [self._rules[head] for head in _heads(option.operator) if head in self._rules]

    def nearly_ruled(self) -> bool:
        """Whether, at a step where no rule applied, one failed by just one of several conditions."""
        return any(
            clause.body.size > 1 and clause.body.failures(literals) == 1
            for step in self.unruled
            for option in step.options
            for literals in [{*step.context, *option.literals}]
            for clauses in self._lists(option)
            for clause in clauses
        )
