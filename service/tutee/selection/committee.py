"""The `committee` strategy: first the texts on which several models differ most.

`committee` trains its members on bootstrap samples of the examples (query by bagging: Abe and Mamitsuka 1998);
`committee:A+B` trains one member with each learner named. Each member votes for the parts of its guess. Disagreement
is the entropy of the votes on a part (Dagan and Engelson 1995), summed, over one more than the number of parts.
Members are trained from cold, or they would all lean towards the serving model: a round costs several trainings.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tutee.core.data import Document, Part
from tutee.core.errors import TuteeError
from tutee.core.learner import Model
from tutee.selection.diversity import Batch
from tutee.selection.random_sampling import random_keys
from tutee.selection.strategy import Choice, Priorities, QueryContext, lowest_first
from tutee.training.trainer import Trainer, make_trainer

_RESAMPLED_MEMBERS = 4
_TIE_BREAK = 1e-6


def member_trainers(trainer: Trainer[Any]) -> list[Trainer[Any]]:
    """A trainer for each learner that the strategy's name lists; none for a committee by resampling."""
    _, colon, listed = trainer.config.strategy.partition(":")
    names = list(dict.fromkeys(listed.split("+"))) if colon else []
    if len(names) == 1:
        raise TuteeError(
            f"A committee of learners needs two or more, as in committee:{'+'.join(trainer.kind.learners)}."
        )
    return [make_trainer(replace(trainer.config, learner=name)) for name in names]


def disagreement(guesses: Sequence[Sequence[Part]]) -> float:
    """The vote entropy of the members' guesses: in 0-1, and 0 only if they all have the same parts."""
    shares = [votes / len(guesses) for votes in Counter(part for parts in guesses for part in set(parts)).values()]
    bits = math.fsum(-p * math.log2(p) - (1 - p) * math.log2(1 - p) for p in shares if p < 1)
    return bits / (len(shares) + 1)


class Committee:
    def __init__(self, context: QueryContext) -> None:
        self._context = context

    @cached_property
    def _members(self) -> list[Model[Any]]:
        trainer, examples = self._context.trainer, self._context.examples
        if others := member_trainers(trainer):
            serving = self._context.model
            return [serving if one.learner is trainer.learner else one.fit(examples) for one in others]
        rng = np.random.default_rng([trainer.resources.seed % 2**32, len(examples)])
        members = []
        for _ in range(_RESAMPLED_MEMBERS):
            draws = Counter(rng.choice(len(examples), len(examples)).tolist())
            members.append(
                trainer.fit([replace(examples[n], weight=examples[n].weight * draws[n]) for n in sorted(draws)])
            )
        return members

    def priorities(self, documents: Sequence[Document]) -> Priorities:
        trainer = self._context.trainer
        ballots = [
            [
                # No parse is no agreement, even among members that all have none.
                [Part("", number)] if guess.value is None else trainer.kind.parts(document, guess.value)
                for document, guess in zip(documents, member.predict(documents), strict=True)
            ]
            for number, member in enumerate(self._members)
        ]
        split = np.array([disagreement(guesses) for guesses in zip(*ballots, strict=True)], np.float64)
        return 1 - split - _TIE_BREAK * random_keys(documents, trainer.resources.seed)

    def choose(self, documents: Sequence[Document], priorities: Priorities, size: int) -> list[Choice]:
        offers = (
            Choice(position, f"disagreement {1 - priorities[position]:.0%} in the committee")
            for position in lowest_first(priorities)
        )
        return Batch(self._context, documents).filled(offers, size)
