"""The pairs of spans that might be related, and their features, for many texts at once.

A pair is two spans of one text, the earlier on the left. Its dense features are the mean word vectors of each span and
of the words between them, and the vector of the word before the right span. Its sparse features are the words between,
with each span among them read as its label, the words next to the two spans, their distance, and how many rivals each
has.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tutee.core.compiled import fast_kernel
from tutee.core.data import Document
from tutee.core.learner import Encoder, Floats
from tutee.kinds.slots.classifiers.features import (
    BUCKETS,
    Features,
    Indices,
    Sparse,
    hash_of,
    token_ranges,
    word_vectors,
)
from tutee.kinds.slots.value import Span
from tutee.text.tokens import words_of

_MOST_BETWEEN = 30  # Tokens that are read between two spans: the first and the last half of this many.
_DISTANCE_STEPS = 10
_TRAIT_WEIGHT, _WORD_WEIGHT = 0.35, 0.7
_BLOCK_WEIGHTS = np.array([1, 1.4, 0.7, 1], np.float32)  # The left span, all between, the last word there, the right.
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
        self._vectors = np.concatenate(word_vectors(documents, encoder))

    def between(self, left_label: str, right_label: str) -> Indices:
        """The numbers of the pairs that have these labels."""
        if left_label not in self.label_names or right_label not in self.label_names:
            return np.empty(0, np.int64)
        left, right = self.label_names.index(left_label), self.label_names.index(right_label)
        return np.flatnonzero((self.labels[self.left] == left) & (self.labels[self.right] == right))

    def features(self, pairs: Indices) -> Features:
        left, right = self.left[pairs], self.right[pairs]
        starts, stops = self._stops[left], np.maximum(self._firsts[right], self._stops[left])
        vectors = np.empty((len(pairs), len(_BLOCK_WEIGHTS), self._vectors.shape[1]), np.float32)
        lead_in = np.maximum(self._firsts[right] - 1, self._bounds[self.texts[right]])
        firsts = np.stack([self._firsts[left], starts, lead_in, self._firsts[right]], axis=1)
        ends = np.stack([self._stops[left], stops, self._firsts[right], self._stops[right]], axis=1)
        _pool(self._vectors, firsts, ends, _BLOCK_WEIGHTS, vectors)
        return Features(vectors.reshape(len(pairs), -1), self._grams(left, right, starts, stops))

    def _grams(self, left: Indices, right: Indices, starts: Indices, stops: Indices) -> Sparse:
        """A row has the pair's traits, and then the words between its spans."""
        lengths = (stops - starts).clip(max=_MOST_BETWEEN)
        rows, tokens = _ranges(starts, lengths)
        places = tokens - starts[rows]
        tokens += np.where(places < _MOST_BETWEEN // 2, 0, (stops - starts - lengths)[rows])
        traits = self._traits(left, right, starts, stops)
        bounds = np.append(0, np.cumsum(len(traits) + lengths))
        columns, weights = np.empty(bounds[-1], np.int64), np.full(bounds[-1], _TRAIT_WEIGHT, np.float32)
        for number, values in enumerate(traits):
            columns[bounds[:-1] + number] = _mixed(number, *values)
        of_words = bounds[rows] + len(traits) + places
        columns[of_words], weights[of_words] = self._words[tokens], _WORD_WEIGHT / np.sqrt(lengths[rows])
        return csr_array((weights, columns, bounds), (len(left), BUCKETS))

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
        alike_before = np.pad(np.cumsum(self.labels[:, None] == np.unique(self.labels), axis=0), ((1, 0), (0, 0)))
        first_span, next_text = self.texts.searchsorted(texts), self.texts.searchsorted(texts, "right")
        for label in (self.labels[left], self.labels[right]):
            traits.append((alike_before[right, label] > alike_before[left + 1, label],))
            traits.append(((alike_before[next_text, label] - alike_before[first_span, label]).clip(max=3),))
        return traits


@fast_kernel
def _pool(vectors: NDArray[np.int8], firsts: Indices, stops: Indices, lengths: Floats, pooled: Floats) -> None:
    """Sum the vectors of each stretch of tokens, scaled to its block's length. Long stretches lose their middle."""
    for row in range(len(pooled)):
        for block in range(len(lengths)):
            total, first, stop = pooled[row, block], firsts[row, block], stops[row, block]
            total[:] = 0
            for step in range(min(stop - first, _MOST_BETWEEN)):
                vector = vectors[first + step if step < _MOST_BETWEEN // 2 else stop - 1 - step + _MOST_BETWEEN // 2]
                for d in range(len(total)):
                    total[d] += vector[d]
            squares = np.float32(1e-9)
            for d in range(len(total)):
                squares += total[d] * total[d]
            total *= lengths[block] / np.sqrt(squares)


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
