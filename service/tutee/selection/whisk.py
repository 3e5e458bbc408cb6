"""The `whisk` strategy (Soderland 1999), for rule learners.

The pool falls into texts that a rule covers, near misses of a rule, and texts that no rule covers. A batch takes a
random text of each class in turn. A text that is both covered and a near miss (of another rule) counts as a near miss.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import cast

from tutee.core.data import Document
from tutee.core.learner import RuleModel
from tutee.selection.diversity import Batch
from tutee.selection.random_sampling import random_keys
from tutee.selection.strategy import Choice, Priorities, QueryContext, lowest_first

_NEAR_MISS = "a near miss of a rule"
_UNCOVERED = "covered by no rule"
_COVERED = "covered by a rule"
_SORTED_INTO_CLASSES = 300


class Whisk:
    def __init__(self, context: QueryContext) -> None:
        self._context = context

    def priorities(self, documents: Sequence[Document]) -> Priorities:
        return random_keys(documents, f"{self._context.trainer.resources.seed} {len(self._context.examples)}")

    def choose(self, documents: Sequence[Document], priorities: Priorities, size: int) -> list[Choice]:
        model, kind = self._context.model, self._context.trainer.kind
        positions = lowest_first(priorities)[: max(size, _SORTED_INTO_CLASSES)]
        sample = [documents[position] for position in positions]
        classes: dict[str, list[Choice]] = {_NEAR_MISS: [], _UNCOVERED: [], _COVERED: []}
        near_misses = cast(RuleModel, model).near_misses(sample)
        for position, guess, near in zip(positions, model.predict(sample), near_misses, strict=True):
            if near:
                reason = _NEAR_MISS
            elif guess.value is not None and kind.parts(documents[position], guess.value):
                reason = _COVERED
            else:
                reason = _UNCOVERED
            classes[reason].append(Choice(position, reason))
        in_turn = (choice for turn in zip_longest(*classes.values()) for choice in turn if choice)
        return Batch(self._context, documents).filled(in_turn, size)
