"""The `auto` strategy: the texts that would settle the most doubt in the pool, for the work of reading them.

A text's priority is its expected errors for the work (`acquisition`). The most doubtful texts are often merely odd, so
the batch is chosen among many of them, for how much their doubts resemble the others' (`coverage`). Near-copies of
labelled or chosen texts wait until nothing else is left. With no encoder, or with a rule learner, whose certainty only
gives an order, the batch follows the priorities.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from heapq import nlargest
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from tutee.core.data import Document, Prediction
from tutee.core.learner import refined_predictions
from tutee.selection.acquisition import Acquisition
from tutee.selection.coverage import Coverage, weighs_doubts
from tutee.selection.diversity import Batch
from tutee.selection.random_sampling import random_keys
from tutee.selection.strategy import Choice, Priorities, QueryContext, lowest_first

_AT_ONCE = 1000  # Guesses held in memory.
_CANDIDATES = 600
_CANDIDATE_WORDS = 12_000  # Long texts give fewer candidates,
_FEWEST_CANDIDATES = 2  # but never under so many for each place in the batch.
_TIE_BREAK = 1e-9


class _Scored(NamedTuple):
    document: Document
    guess: Prediction[Any]
    score: float


class Auto:
    def __init__(self, context: QueryContext) -> None:
        self._context = context
        self._kept: dict[Document, _Scored] = {}  # The best so far, which `choose` need not predict again.

    @cached_property
    def _acquisition(self) -> Acquisition:
        return Acquisition(self._context)

    def priorities(self, documents: Sequence[Document]) -> Priorities:
        scores: list[float] = []
        for start in range(0, len(documents), _AT_ONCE):
            scored = self._scored(documents[start : start + _AT_ONCE])
            scores += [one.score for one in scored]
            best = nlargest(_CANDIDATES, [*self._kept.values(), *scored], key=attrgetter("score"))
            self._kept = {one.document: one for one in best}
        return -np.array(scores, np.float64) - _TIE_BREAK * random_keys(documents, self._context.trainer.resources.seed)

    def choose(self, documents: Sequence[Document], priorities: Priorities, size: int) -> list[Choice]:
        batch = Batch(self._context, documents)
        batch.avoid(example.document for example in self._context.examples)
        return batch.filled(self._offers(batch, documents, lowest_first(priorities), size), size)

    def _scored(self, documents: Sequence[Document]) -> list[_Scored]:
        guesses = zip(documents, refined_predictions(self._context.model, documents), strict=True)
        return [_Scored(document, guess, self._acquisition.of(document, guess)) for document, guess in guesses]

    def _offers(self, batch: Batch, documents: Sequence[Document], order: list[int], size: int) -> Iterator[Choice]:
        """Offer the best text, again and again, allowing for what `batch` has taken."""
        positions = self._candidates(batch, documents, order, size)
        texts = [documents[position] for position in positions]
        known = self._kept | {one.document: one for one in self._scored([t for t in texts if t not in self._kept])}
        guesses = [known[text].guess for text in texts]
        coverage = Coverage(self._context, self._acquisition, texts, guesses)
        for best in coverage.best_first():
            taken = len(batch.choices)
            yield Choice(positions[best], self._reason(texts[best], guesses[best]))
            if len(batch.choices) > taken:
                coverage.take(best)
        offered = set(positions)
        yield from (Choice(position, "next in doubt") for position in order if position not in offered)

    def _candidates(self, batch: Batch, documents: Sequence[Document], order: list[int], size: int) -> list[int]:
        """The first texts in order, with one of each set of near-copies: a form letter must not crowd out the rest."""
        trainer = self._context.trainer
        most = _CANDIDATES if weighs_doubts(trainer) else 0
        by_key: dict[Hashable, int] = {}
        words = 0
        for position in filter(batch.lacks, order):
            if len(by_key) >= _FEWEST_CANDIDATES * size and (len(by_key) >= most or words >= _CANDIDATE_WORDS):
                break
            if by_key.setdefault(trainer.kind.near_key(documents[position], trainer.resources), position) == position:
                words += len(trainer.kind.words(documents[position]))
        return list(by_key.values())

    def _reason(self, document: Document, guess: Prediction[Any]) -> str:
        worst = min(guess.parts, key=guess.parts.__getitem__, default=None)
        if worst is None or guess.parts[worst].certainty > 0.95:
            return "the guess may lack something"
        words = " ".join(self._context.trainer.kind.describe(document, worst).split())
        return f"most in doubt: {worst.label} “{words if len(words) <= 60 else words[:59] + '…'}”"
