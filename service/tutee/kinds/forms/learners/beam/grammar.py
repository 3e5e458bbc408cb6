"""The templates that training saw, and the conversion between goals and the parser's steps."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tutee.kinds.forms.learners.beam.features import Integers, hashed
from tutee.kinds.forms.learners.beam.transitions import CLOSE, CONSTANT_STEP, FIRST_TEMPLATE, SINGLE, VARIABLE_STEP
from tutee.kinds.forms.learners.names import Match
from tutee.kinds.forms.learners.templates import Goal, Holes, Pair, all_goals
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.terms import Term, Var, nth_variable

Step = tuple[int, int]  # A choice and an output.


@dataclass(frozen=True)
class Grammar:
    templates: Sequence[Term]  # The commonest first. Template i is output FIRST_TEMPLATE + i.
    single: Sequence[bool]  # For the root and then each template: whether its bodies always had one goal.

    @classmethod
    def of(cls, pairs: Sequence[Pair]) -> Grammar:
        goals = [goal for pair in pairs for goal in all_goals(pair.goals)]
        counts = Counter(goal.template for goal in goals)
        templates = [template for template, _ in counts.most_common()]
        several = {goal.template for goal in goals if any(len(body) > 1 for body in goal.bodies)}
        # Of a template that was seen only a few times, nothing is assumed.
        single = [template not in several and counts[template] >= 20 for template in templates]
        return cls(templates, [all(len(pair.goals) == 1 for pair in pairs), *single])

    @cached_property
    def outputs(self) -> dict[Term, int]:
        return {template: output for output, template in enumerate(self.templates, FIRST_TEMPLATE)}

    @cached_property
    def table(self) -> Integers:
        """A row for each output, in the columns KEY to SINGLE."""
        return np.array(self._rows)

    @cached_property
    def _rows(self) -> list[tuple[int, ...]]:
        rows: list[tuple[int, ...]] = [*[(0, 0, 0, 0, 0)] * CLOSE, (hashed("root"), 0, 0, 1, self.single[0])]
        for template, single in zip(self.templates, self.single[1:], strict=True):
            holes = Holes.of(template)
            rows.append((hashed(show(template)), holes.constants, holes.variables, holes.bodies, single))
        return rows

    def steps(
        self, goals: Sequence[Goal], anchors: Sequence[int], null: int, mention: Callable[[Match], int]
    ) -> list[Step]:
        """List the steps that build these goals. `anchors` has one for each of `all_goals`."""
        steps: list[Step] = []
        numbers: dict[Var, int] = {}
        waiting = iter(anchors)

        def add_body(body: Sequence[Goal], parent: int) -> None:
            for goal in body:
                output = self.outputs[goal.template]
                steps.append((next(waiting), output))
                steps.extend((mention(match), CONSTANT_STEP) for match in goal.constants)
                steps.extend((numbers.setdefault(name, len(numbers)), VARIABLE_STEP) for name in goal.variables)
                for inner in goal.bodies:
                    add_body(inner, output)
            if not self._rows[parent][SINGLE]:
                steps.append((null, CLOSE))

        add_body(goals, CLOSE)
        return steps

    def goals(self, steps: Iterator[Step], match: Callable[[int], Match], parent: int = CLOSE) -> list[Goal]:
        """Rebuild the goals from their steps."""
        body = []
        for _, output in steps:
            if output == CLOSE:
                break
            _, constants, variables, bodies, _ = self._rows[output]
            matches = [match(next(steps)[0]) for _ in range(constants)]
            names = [nth_variable(next(steps)[0]) for _ in range(variables)]
            inner = [self.goals(steps, match, output) for _ in range(bodies)]
            body.append(Goal(self.templates[output - FIRST_TEMPLATE], names, matches, inner))
            if self._rows[parent][SINGLE]:
                break
        return body
