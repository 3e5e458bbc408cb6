"""`auto` for kinds that annotate every word, such as trees, where the work is the number of words.

A text's priority is its expected errors for each word. The most doubtful texts are often merely odd, so the batch is
chosen among many of them for being typical: greedily, each text for how much its doubtful words resemble the doubtful
words of the others, by the encoder's vectors, counting less what the batch already resembles. This is a soft facility
location. Without an encoder the batch follows the priorities.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Protocol, runtime_checkable

import numpy as np

from tutee.core.data import Document, Prediction
from tutee.core.learner import Floats
from tutee.selection.auto import Auto
from tutee.selection.diversity import Batch
from tutee.selection.strategy import Choice, Priorities, QueryContext, Strategy, lowest_first
from tutee.selection.typicality import Typicality

_AT_ONCE = 1000  # Guesses held in memory.
_TASK_COST = 2  # In words.
_CANDIDATES = 14  # For each place in the batch.
_MOST_CANDIDATES = 700
_TARGETS = 2500  # Words drawn, by their doubt, to stand for all the candidates' words.
_DOUBTFUL = 0.15  # The least doubt of a word that stands for its text.
_MOST_DOUBTFUL = 40  # Such words in one text.
_SHARPNESS = 3  # Cosines are raised to this, so that only close likeness counts.
_SATURATION = 4  # How fast a target loses its pull as the batch comes to resemble it.


@runtime_checkable
class AnnotatesEveryWord(Protocol):
    def word_doubts(self, document: Document, prediction: Prediction[Any]) -> Floats:
        """For each of the kind's words, the expected errors that it decides."""


def auto_for(context: QueryContext) -> Strategy:
    """The variant of `auto` that suits what is learned."""
    resources = context.trainer.resources
    if resources.sentences and resources.schema.reads_sentences:
        return Typicality(context)
    return (Coverage if isinstance(context.trainer.kind, AnnotatesEveryWord) else Auto)(context)


class Coverage(Auto):
    def priorities(self, documents: Sequence[Document]) -> Priorities:
        scores = []
        for start in range(0, len(documents), _AT_ONCE):
            some = documents[start : start + _AT_ONCE]
            for document, guess in zip(some, self._context.model.predict(some), strict=True):
                words = self._context.trainer.kind.words(document)
                errors = 1 - guess.certainty + sum([1 - part.certainty for part in guess.parts.values()])
                scores.append(errors / (len(words) + _TASK_COST) * self._acquisition.plausibility(words))
        return -np.array(scores, np.float64)

    def _offers(
        self, batch: Batch, documents: Sequence[Document], priorities: Priorities, size: int
    ) -> Iterator[Choice]:
        order = lowest_first(priorities)
        kind = self._context.trainer.kind
        positions = list(islice(filter(batch.lacks, order), min(_CANDIDATES * size, _MOST_CANDIDATES)))
        texts = [documents[position] for position in positions]
        guesses = self._context.model.predict(texts)
        likeness = self._likeness(texts, guesses)
        value_per_word = np.array(
            [self._acquisition.plausibility(w) / (len(w) + _TASK_COST) for w in map(kind.words, texts)]
        )
        covered = np.zeros(likeness.shape[1], np.float32)
        waiting = np.ones(len(texts), np.bool_)
        while waiting.any():
            best = int(np.where(waiting, likeness @ np.exp(-_SATURATION * covered) * value_per_word, -1).argmax())
            waiting[best] = False
            taken = len(batch.choices)
            yield Choice(positions[best], self._reason(texts[best], self._acquisition.doubts(guesses[best])))
            if len(batch.choices) > taken:
                covered += likeness[best]
        offered = set(positions)
        yield from (Choice(position, "next in doubt") for position in order if position not in offered)

    def _likeness(self, texts: Sequence[Document], guesses: Sequence[Prediction[Any]]) -> Floats:
        """Texts by targets: how like the target the text's nearest doubtful word is, times that word's doubt."""
        kind, resources = self._context.trainer.kind, self._context.trainer.resources
        assert isinstance(kind, AnnotatesEveryWord)
        doubts = [kind.word_doubts(*pair) for pair in zip(texts, guesses, strict=True)]
        if not resources.encoder or not any(some.any() for some in doubts):
            return np.zeros((len(texts), 0), np.float32)
        vectors = resources.encoder.encode([kind.words(text) for text in texts])
        weights = np.concatenate(doubts).astype(np.float64)
        rng = np.random.default_rng(resources.seed % 2**32)
        count = min(_TARGETS, int(np.count_nonzero(weights)))
        drawn = rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
        targets = _unit(np.concatenate(vectors)[drawn])

        doubtful = [np.argsort(-some)[: np.clip((some > _DOUBTFUL).sum(), 1, _MOST_DOUBTFUL)] for some in doubts]
        likeness = _unit(np.concatenate([rows[at] for rows, at in zip(vectors, doubtful, strict=True)])) @ targets.T
        np.maximum(likeness, 0, out=likeness)
        likeness **= _SHARPNESS
        likeness *= np.concatenate([some[at] for some, at in zip(doubts, doubtful, strict=True)]).clip(0, 1)[:, None]
        nearest = np.array([rows.max(axis=0) for rows in np.split(likeness, np.cumsum([*map(len, doubtful)])[:-1])])
        owners = np.repeat(np.arange(len(texts)), [*map(len, doubts)])[drawn]
        nearest[owners, np.arange(count)] = 0  # Being like itself does not make a text typical.
        return nearest


def _unit(vectors: Any) -> Floats:
    rows: Floats = vectors.astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)
    return rows
