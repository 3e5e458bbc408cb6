"""The `auto` strategy: the texts that would correct the most errors for the work, and not the same errors.

A text's priority is its `AcquisitionScore`: the expected errors in the model's guess, rare labels counting for more,
over the work of checking it, and marked down if it looks like junk. The batch is then built greedily. Each text that
is taken lowers the score of those whose doubts fall on the same labels and words, and near-copies of labelled or
chosen texts wait until nothing else is left. A rule learner's certainty only gives an order, so it stands in for the
errors and the work.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import islice

import numpy as np

from tutee.core.data import Document, Part
from tutee.core.learner import refined_predictions
from tutee.selection.acquisition import AcquisitionScore
from tutee.selection.diversity import Batch
from tutee.selection.random_sampling import random_keys
from tutee.selection.strategy import Choice, Priorities, QueryContext, lowest_first
from tutee.text.tokens import split

Profile = dict[tuple[str, str], float]  # Where a text's doubt falls, as a unit vector over labels and words.

_AT_ONCE = 1000  # Guesses held in memory.
_CANDIDATES = 6  # For each place in the batch.
_OVERLAP_COST = 0.3  # The share of its score that a text loses to one with the very same doubts.
_LABEL_WEIGHT = 0.7
_PARTS_PROFILED = 40
_TIE_BREAK = 1e-9


class Auto:
    def __init__(self, context: QueryContext) -> None:
        self._context = context

    @cached_property
    def _acquisition(self) -> AcquisitionScore:
        return AcquisitionScore(self._context)

    def priorities(self, documents: Sequence[Document]) -> Priorities:
        scores: list[float] = []
        for start in range(0, len(documents), _AT_ONCE):
            some = documents[start : start + _AT_ONCE]
            scores += map(self._acquisition.of, some, refined_predictions(self._context.model, some), strict=True)
        return -np.array(scores, np.float64) - _TIE_BREAK * random_keys(documents, self._context.trainer.resources.seed)

    def choose(self, documents: Sequence[Document], priorities: Priorities, size: int) -> list[Choice]:
        batch = Batch(self._context, documents)
        batch.avoid(example.document for example in self._context.examples)
        return batch.filled(self._offers(batch, documents, priorities, size), size)

    def _offers(
        self, batch: Batch, documents: Sequence[Document], priorities: Priorities, size: int
    ) -> Iterator[Choice]:
        """Offer the best text, again and again, marking the others down for what `batch` has taken."""
        order = lowest_first(priorities)
        candidates = list(islice(filter(batch.lacks, order), _CANDIDATES * size))
        guesses = refined_predictions(self._context.model, [documents[position] for position in candidates])
        doubts = dict(zip(candidates, map(self._acquisition.doubts, guesses), strict=True))
        profiles = {position: self._profile(documents[position], doubts[position]) for position in candidates}
        scores = {position: -float(priorities[position]) for position in candidates}
        while scores:
            best = max(scores, key=scores.__getitem__)
            taken = len(batch.choices)
            del scores[best]
            yield Choice(best, self._reason(documents[best], doubts[best]))
            if len(batch.choices) == taken:  # The batch passed it over.
                continue
            for position in scores:
                shared = profiles[best].keys() & profiles[position].keys()
                overlap = math.fsum(profiles[best][key] * profiles[position][key] for key in shared)
                scores[position] *= 1 - _OVERLAP_COST * overlap
        yield from (Choice(position, "next in doubt") for position in order if position not in doubts)

    def _profile(self, document: Document, doubts: Mapping[Part, float]) -> Profile:
        weights: defaultdict[tuple[str, str], float] = defaultdict(float)
        for part in nlargest(_PARTS_PROFILED, doubts, key=doubts.__getitem__):
            weights["label", part.label] += _LABEL_WEIGHT * doubts[part]
            text = self._context.trainer.kind.describe(document, part).lower()
            words = {text[start:end] for start, end in split(text)}
            for word in words:
                weights["word", word] += doubts[part] / len(words) ** 0.5
        length = math.sqrt(math.fsum(weight * weight for weight in weights.values())) or 1.0
        return {key: weight / length for key, weight in weights.items()}

    def _reason(self, document: Document, doubts: Mapping[Part, float]) -> str:
        worst = max(doubts, key=doubts.__getitem__, default=None)
        if worst is None or doubts[worst] < 0.05:
            return "the guess may lack something"
        words = " ".join(self._context.trainer.kind.describe(document, worst).split())
        return f"most in doubt: {worst.label} “{words if len(words) <= 60 else words[:59] + '…'}”"
