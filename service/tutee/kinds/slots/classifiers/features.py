"""What the classifiers see of a text or a span: a dense vector from an encoder, and hashed character n-grams."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tutee.core.data import Document
from tutee.core.learner import Encoder, Floats, SentenceEncoder
from tutee.kinds.slots.value import Span
from tutee.text.tokens import offsets_of, words_of

Indices = NDArray[np.int64]
Sparse = Any  # A scipy.sparse.csr_array, which has no type hints.

BUCKETS = 2**20
_GRAM_SIZES = (3, 4, 5)
_MOST_WORDS = 1500  # Of a text, for its n-grams.
_CONTEXT = 4  # Tokens on each side of a span.
_CONTEXT_WEIGHT = 0.8


class Features(NamedTuple):
    """One row for each text or span."""

    vectors: Floats  # Of length 1 or 0. There are no columns without an encoder.
    grams: Sparse  # (rows, BUCKETS), of ones.

    def rows(self, index: Indices) -> Features:
        return Features(self.vectors[index], self.grams[index])


def hash_of(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass")) % BUCKETS


def unit(vectors: Floats) -> Floats:
    """Each row scaled to length 1, unless it is 0."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-9)
    scaled: Floats = vectors / lengths[:, None]
    return scaled


def text_features(documents: Sequence[Document], encoder: SentenceEncoder | None) -> Features:
    texts = [document.text for document in documents]
    vectors = encoder.encode(texts) if encoder else np.zeros((len(texts), 0), np.float32)
    return Features(vectors, _matrix([_text_grams(words_of(document)[:_MOST_WORDS]) for document in documents]))


def span_features(marked: Sequence[tuple[Document, Sequence[Span]]], encoder: Encoder | None) -> Features:
    """For the spans of each text in turn: their own words and label, and the words on either side."""
    vectors = np.zeros((sum(len(spans) for _, spans in marked), word_width(encoder)), np.float32)
    context, grams = np.zeros_like(vectors), list[NDArray[np.int32]]()
    for (document, spans), of_words in zip(marked, word_vectors([each for each, _ in marked], encoder), strict=True):
        words = words_of(document)
        for span, first, stop in zip(spans, *token_ranges(document, spans), strict=True):
            before, after = slice(max(0, first - _CONTEXT), first), slice(stop, stop + _CONTEXT)
            vectors[len(grams)] = of_words[first:stop].sum(axis=0)
            context[len(grams)] = of_words[before].sum(axis=0) + of_words[after].sum(axis=0)
            around = [span.label, *(f"<{word}" for word in words[before]), *(f"{word}>" for word in words[after])]
            grams.append(_distinct(map(_word_grams, [*words[first:stop][:_MOST_WORDS], *around])))
    return Features(unit(unit(vectors) + _CONTEXT_WEIGHT * unit(context)), _matrix(grams))


def word_width(encoder: Encoder | None) -> int:
    return encoder.width - encoder.width // 2 if encoder else 0


def word_vectors(documents: Sequence[Document], encoder: Encoder | None) -> list[NDArray[np.int8]]:
    """The upper half of each word's vector, which knows more of its context."""
    sentences = [words_of(document) for document in documents]
    if encoder is None:
        return [np.zeros((len(words), 0), np.int8) for words in sentences]
    return [vectors[:, encoder.width // 2 :] for vectors in encoder.encode(sentences)]


def token_ranges(document: Document, spans: Sequence[Span]) -> tuple[Indices, Indices]:
    """The first token that each span touches, and the one after its last."""
    starts, ends = _token_edges(document)
    return ends.searchsorted([span.start for span in spans], "right"), starts.searchsorted([span.end for span in spans])


@lru_cache(maxsize=20_000)
def _token_edges(document: Document) -> NDArray[np.int32]:
    return np.fromiter(chain.from_iterable(offsets_of(document)), np.int32).reshape(-1, 2).T


@lru_cache(maxsize=100_000)
def _word_grams(word: str) -> tuple[int, ...]:
    padded = f" {word[:40].casefold()} "
    return tuple(hash_of(padded[at : at + size]) for size in _GRAM_SIZES for at in range(len(padded) - size + 1))


@lru_cache(maxsize=20_000)
def _text_grams(words: tuple[str, ...]) -> NDArray[np.int32]:
    """Pairs of words are among them, which is all that a script without spaces has beyond single characters."""
    pairs = [hash_of(f"{one} {other}".casefold()) for one, other in pairwise(words)]
    return _distinct([pairs, *map(_word_grams, words)])


def _distinct(groups: Iterable[Iterable[int]]) -> NDArray[np.int32]:
    return np.fromiter(set(chain.from_iterable(groups)), np.int32)


def _matrix(rows: Sequence[NDArray[np.int32]]) -> Sparse:
    columns = np.concatenate([np.empty(0, np.int32), *rows])
    bounds = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return csr_array((np.ones(len(columns), np.float32), columns, bounds), (len(rows), BUCKETS))
