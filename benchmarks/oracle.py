"""A strategy that has seen the pool's labels. What it saves is about the most that a certainty could."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tutee.core.data import Document, Example
from tutee.selection import make_strategy
from tutee.selection.certainty import Certainty
from tutee.selection.strategy import Priorities, QueryContext
from tutee.simulation.replay import Plan

ORACLE = "oracle"


class MostErrors(Certainty):
    """The texts on which the model really makes the most errors come first."""

    def __init__(self, labels: Mapping[Document, Example[Any]], context: QueryContext) -> None:
        super().__init__(context)
        self._labels = labels

    def priorities(self, documents: Sequence[Document]) -> Priorities:
        trainer, errors = self._context.trainer, []
        for document, guess in zip(documents, self._context.model.predict(documents), strict=True):
            right, predicted, gold = trainer.kind.tally(self._labels[document], guess.value, trainer.resources).counts
            errors.append(predicted + gold - 2 * right)
        return -np.array(errors, np.float64)


def plan_for(strategy: str, pool: Sequence[Example[Any]], budget: int, bootstrap: int) -> Plan:
    """A plan with no check tasks, for a strategy's name or for the oracle."""
    oracle = partial(MostErrors, {example.document: example for example in pool})
    return Plan(budget, bootstrap, checks=False, strategy=oracle if strategy == ORACLE else make_strategy)
