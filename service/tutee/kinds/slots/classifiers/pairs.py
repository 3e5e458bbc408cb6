"""The pairs of spans that might be related, and their features, for many texts at once.

A pair is two spans of one text, the earlier on the left. Its dense features are the mean word vectors of each span and
of the words between them. Its sparse features are those words, with each span among them read as its label, the words
next to the two spans, their distance, and how many rivals each has.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tutee.core.data import Document
from tutee.core.learner import Encoder, Floats
from tutee.kinds.slots.classifiers.features import (
    BUCKETS,
    Features,
    Indices,
    hash_of,
    token_ranges,
    unit,
    word_vectors,
)
from tutee.kinds.slots.value import Span
from tutee.text.tokens import words_of

_MOST_BETWEEN = 30  # Tokens that are read between two spans: the first and the last half of this many.
_DISTANCE_STEPS = 10
_TRAIT_WEIGHT, _WORD_WEIGHT = 0.35, 0.7
_NOTHING = BUCKETS


class Pairs:
    """Every two spans of a text that are at most `reach` spans apart. Spans are numbered through all texts."""

    def __init__(self, marked: Sequence[tuple[Document, Sequence[Span]]], encoder: Encoder | None, reach: int) -> None:
        """There must be a text, and each must have spans, in order."""
        documents = [document for document, _ in marked]
        self.spans = [span for _, spans in marked for span in spans]
        self.texts = np.repeat(np.arange(len(marked)), [len(spans) for _, spans in marked])
        names, self.labels = np.unique([span.label for span in self.spans], return_inverse=True)
        self.label_names: list[str] = names.tolist()
        numbers = np.arange(len(self.spans))
        self._rivals = np.bincount(self.texts)[self.texts]
        later = self.texts.searchsorted(self.texts, "right") - numbers - 1
        self.left, self.right = _ranges(numbers + 1, later.clip(max=reach))

        hashes = [_word_hashes(document) for document in documents]
        self._bounds = np.cumsum([0, *map(len, hashes)])
        ranges = np.concatenate([token_ranges(*each) for each in marked], axis=1)
        self._firsts, self._stops = ranges + self._bounds[self.texts]
        owners, inside = _ranges(self._firsts, self._stops - self._firsts)
        self._words = np.concatenate([*hashes, [_NOTHING]])
        self._words[inside] = np.array([hash_of(f"<{name}>") for name in self.label_names])[self.labels[owners]]
        counted = np.ones(len(self._words), np.bool_)  # A span counts as one word.
        counted[inside[inside != self._firsts[owners]]] = False
        self._counted_before = np.append(0, np.cumsum(counted))
        self._commas_before = np.append(0, np.cumsum(self._words == hash_of(",")))
        self._vectors = np.concatenate(word_vectors(documents, encoder)).astype(np.float32)
        self._span_vectors = self._mean_vectors(owners, inside, len(self.spans))

    def between(self, left_label: str, right_label: str) -> Indices:
        """The numbers of the pairs that have these labels."""
        if left_label not in self.label_names or right_label not in self.label_names:
            return np.empty(0, np.int64)
        left, right = self.label_names.index(left_label), self.label_names.index(right_label)
        return np.flatnonzero((self.labels[self.left] == left) & (self.labels[self.right] == right))

    def features(self, pairs: Indices) -> Features:
        """Of pairs that all have the same two labels."""
        left, right = self.left[pairs], self.right[pairs]
        starts, stops = self._stops[left], np.maximum(self._firsts[right], self._stops[left])
        lengths = (stops - starts).clip(max=_MOST_BETWEEN)
        rows, tokens = _ranges(starts, lengths)
        tokens += np.where(tokens - starts[rows] < _MOST_BETWEEN // 2, 0, (stops - starts - lengths)[rows])
        middle = self._mean_vectors(rows, tokens, len(pairs))
        traits = self._traits(left, right, starts, stops)
        hashed = np.stack([_mixed(number, *values) for number, values in enumerate(traits)], axis=1)
        weights = np.append(_WORD_WEIGHT / np.sqrt(lengths[rows]), np.full(hashed.size, _TRAIT_WEIGHT))
        cells = np.append(rows, np.repeat(np.arange(len(pairs)), len(traits))), np.append(self._words[tokens], hashed)
        sparse = csr_array((weights.astype(np.float32), cells), (len(pairs), BUCKETS))
        return Features(np.hstack([self._span_vectors[left], middle, self._span_vectors[right]]), sparse)

    def _traits(self, left: Indices, right: Indices, starts: Indices, stops: Indices) -> list[tuple[Any, ...]]:
        """Each is one feature, made of one or more numbers for each pair."""
        texts = self.texts[left]

        def word(at: Indices, start: Indices, stop: Indices) -> Indices:
            return np.where((start <= at) & (at < stop), self._words.take(at, mode="clip"), _NOTHING)

        first, second, last_but_one, last = (
            word(at, starts, stops) for at in (starts, starts + 1, stops - 2, stops - 1)
        )
        before = word(self._firsts[left] - 1, self._bounds[texts], self._bounds[texts + 1])
        after = word(self._stops[right], self._bounds[texts], self._bounds[texts + 1])
        distance = self._counted_before[stops] - self._counted_before[starts]
        steps = (2 * np.log2(distance + 1)).astype(np.int64).clip(max=_DISTANCE_STEPS)
        phrase = np.where(stops - starts <= 4, _mixed(0, first, second, last_but_one, last), _NOTHING)
        commas = self._commas_before[stops] - self._commas_before[starts]
        traits: list[tuple[Any, ...]] = [
            (steps,),
            ((right - left).clip(max=4),),
            (self._rivals[left].clip(max=6),),
            (commas.clip(max=3),),
            (before,),
            (after,),
            (first,),
            (last,),
            (first, second),
            (last_but_one, last),
            (phrase,),
            *((steps > step,) for step in range(0, _DISTANCE_STEPS, 2)),
        ]
        for end in (left, right):
            alike = self.labels == self.labels[end[0]]
            alike_before = np.cumsum(alike)
            traits.append((alike_before[right - 1] > alike_before[left],))
            traits.append((np.bincount(self.texts, alike)[texts].astype(np.int64).clip(max=3),))
        return traits

    def _mean_vectors(self, rows: Indices, tokens: Indices, count: int) -> Floats:
        bounds = rows.searchsorted(np.arange(count + 1))
        pooling = csr_array((np.ones(len(rows), np.float32), tokens, bounds), (count, len(self._vectors)))
        return unit(pooling @ self._vectors)


@lru_cache(maxsize=20_000)
def _word_hashes(document: Document) -> NDArray[np.int32]:
    return np.array([hash_of(word.casefold()) for word in words_of(document)], np.int32)


def _ranges(starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
    """The members of several ranges, end to end: the number of each one's range, and its own value."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]


def _mixed(number: int, *values: NDArray[Any]) -> Indices:
    mixed = np.full(len(values[0]), number + 1, np.int64)
    for value in values:
        mixed = (mixed * 0x2C1B3C6D + value) % (2**31 - 1)
    return mixed * 0x01000193 % (2**31 - 1) % BUCKETS
