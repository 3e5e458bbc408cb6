"""The `certainty` strategy: least certain first (Thompson, Califf and Mooney 1999, Figure 1).

For forms it has the filter of their section 4: a question whose words, names aside, are all in a chosen or labelled
one is passed over. The paper never asks about it. Here it waits until nothing else is left, so that people have tasks.
"""

from collections.abc import Sequence

import numpy as np

from tutee.core.data import Document
from tutee.selection.diversity import Batch
from tutee.selection.strategy import Choice, Priorities, QueryContext, lowest_first


class Certainty:
    def __init__(self, context: QueryContext) -> None:
        self._context = context

    def priorities(self, documents: Sequence[Document]) -> Priorities:
        return np.array([prediction.certainty for prediction in self._context.model.predict(documents)], np.float64)

    def choose(self, documents: Sequence[Document], priorities: Priorities, size: int) -> list[Choice]:
        offers = (Choice(position, f"certainty {priorities[position]:.0%}") for position in lowest_first(priorities))
        batch = Batch(self._context, documents)
        batch.avoid_subsets(example.document for example in self._context.examples)
        return batch.filled(offers, size)
