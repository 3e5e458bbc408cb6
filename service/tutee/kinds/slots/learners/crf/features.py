"""Texts as arrays: each token's offsets, word vector and hashed sparse features.

A token has a few attributes (its word, shape, affixes, place in the line), which are cached by text. A feature is an
attribute of a nearby token, or a pair of them; features are cheap, and are made for a batch of texts at a time.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, compress
from typing import NamedTuple
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from tutee.core.compiled import kernel
from tutee.core.data import Document
from tutee.core.learner import Encoder
from tutee.kinds.slots.learners.crf.lattice import Cells, Indices
from tutee.kinds.slots.learners.word_lists import Match, WordLists
from tutee.text.batches import batches
from tutee.text.tokens import offsets_of, words_of

Hashes = NDArray[np.uint32]
Vectors = NDArray[np.int8]

START, END, WORD, SHAPE, PREFIX, SUFFIX, GAP, LINE_HEAD, PLACE, INTRODUCTION, LISTED, NOTHING = range(12)

# Each feature is two (attribute, distance) pairs.
_TEMPLATES = np.array(
    [(NOTHING, 0, NOTHING, 0)]
    + [(WORD, distance, NOTHING, 0) for distance in range(-2, 3)]
    + [(SHAPE, distance, NOTHING, 0) for distance in range(-1, 2)]
    + [(attribute, 0, NOTHING, 0) for attribute in (PREFIX, SUFFIX, LINE_HEAD, PLACE, INTRODUCTION, LISTED)]
    + [(GAP, 0, GAP, 1), (WORD, -1, WORD, 0), (WORD, 0, WORD, 1)]
)
_BATCH_TOKENS = 4096
_SHAPE_MARKS = [(regex.compile(pattern), mark) for pattern, mark in [
    (r"[\p{Ll}\p{M}]+", "x"), (r"\p{Lu}{2,}", "XX"), (r"\p{Lu}", "X"), (r"\d{5,}", "00000"), (r"\d", "0"),
    (r"\p{Han}+", "h"), (r"\p{Hiragana}+", "r"), (r"\p{Katakana}+", "k"), (r"\p{Lo}+", "o"), (r"\p{So}+", "s"),
]]  # fmt: skip


class FeatureBatch(NamedTuple):
    """The features of some texts' tokens, end to end."""

    documents: Sequence[Document]
    bounds: Indices  # Where each text's tokens start, and where the last one's end.
    offsets: Hashes  # (tokens, 2)
    features: Hashes  # (tokens, templates)
    vectors: Vectors  # (tokens, width); the width is 0 without an encoder.
    listed: list[Match]
    read: Cells | None = None  # With a screen, the tokens that it let through. The others have no vectors.


def hash_of(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


@lru_cache(maxsize=100_000)
def _word_attributes(word: str) -> bytes:
    """The columns WORD to SUFFIX."""
    lower, shape = word.casefold(), word
    for pattern, mark in _SHAPE_MARKS:
        shape = pattern.sub(mark, shape)
    return struct.pack("4I", *map(hash_of, (lower, shape, lower[:3], lower[-3:])))


@kernel
def _add_layout(table: Hashes, characters: Hashes) -> None:
    """Fill in the layout columns. A gap is nothing, spaces, a line break or an empty line; places grow coarser.

    A word's introduction is the head of the line where it was first seen, as "Speaker" is for a name that comes again.
    """
    reached, head = 0, 0
    first_seen = np.zeros((len(table) * 4 + 1, 2), np.uint32)  # By word hash; a rare collision forgets a word.
    for t in range(len(table)):
        breaks = 0 if t else 2
        for position in range(reached, table[t, START]):
            breaks += characters[position] == 10
        if breaks:
            head = table[t, WORD]
        table[t, GAP] = 1 + min(breaks, 2) if breaks else table[t, START] > reached
        table[t, LINE_HEAD] = head
        table[t, PLACE] = np.log2(t + 4.0) * 2
        slot = table[t, WORD] % len(first_seen)
        if first_seen[slot, 0] == table[t, WORD]:
            table[t, INTRODUCTION] = first_seen[slot, 1]
        else:
            first_seen[slot, 0], first_seen[slot, 1] = table[t, WORD], head
        reached = table[t, END]


def _attributes(document: Document) -> Hashes:
    words = words_of(document)
    table = np.zeros((len(words), NOTHING + 1), np.uint32)
    table[:, :WORD] = np.fromiter(chain.from_iterable(offsets_of(document)), np.uint32).reshape(-1, 2)
    table[:, WORD:GAP] = np.frombuffer(b"".join(map(_word_attributes, words)), np.uint32).reshape(-1, 4)
    _add_layout(table, np.frombuffer(document.text.encode("utf-32-le", "surrogatepass"), np.uint32))
    return table


# Two sizes of cache bound the memory, whatever the texts' lengths: about 50 MB each when full.
_of_sentence = lru_cache(maxsize=30_000)(_attributes)
_of_page = lru_cache(maxsize=2_000)(_attributes)


def attributes(document: Document) -> Hashes:
    size = len(document.text)
    return (_of_sentence if size <= 300 else _of_page if size <= 20_000 else _attributes)(document)


@kernel
def _combine(table: Hashes, bounds: Indices, templates: Indices, features: Hashes) -> None:
    for text in range(len(bounds) - 1):
        start, end = bounds[text], bounds[text + 1]
        for t in range(start, end):
            for template in range(len(templates)):
                mixed = template + 1
                for column in (0, 2):
                    there = t + templates[template, column + 1]
                    value = table[there, templates[template, column]] if start <= there < end else 0xFFFF
                    mixed = ((mixed * 0x01000193 ^ value) & 0xFFFFFFFF) * 0x2C1B3C6D & 0xFFFFFFFF
                    mixed ^= mixed >> 15
                features[t, template] = mixed


@kernel
def _blend(words: Vectors, blended: Vectors) -> None:
    """Each word's vector, with its two neighbours' upper halves added into its lower half.

    That tells a span's edges from its middle nearly as well as a vector twice as wide. The neighbours' dimensions
    are shifted by one and by two, so that the three hardly disturb one another.
    """
    half = words.shape[1] // 2
    nobody = np.zeros(half, np.int8)
    for t in range(len(words)):
        own, out = words[t], blended[t]
        before = words[t - 1, half + 1 :] if t else nobody
        after = words[t + 1, half + 2 :] if t + 1 < len(words) else nobody
        for d in range(len(own)):
            out[d] = own[d]
        for d in range(half - 2):
            mixed = np.int16(np.int16(10 * own[d] + 6 * (before[d] + after[d]) + 8) >> 4)
            out[d] = min(max(mixed, np.int16(-127)), np.int16(127))


def batch_slices(documents: Sequence[Document]) -> Iterator[slice]:
    """Stretches of `documents` that make a batch each: small enough to stay in the processor's cache."""
    return batches((len(words_of(document)) + 1 for document in documents), _BATCH_TOKENS)


def make_batch(
    documents: Sequence[Document],
    encoder: Encoder | None,
    lists: WordLists,
    screen: Callable[[FeatureBatch], Cells] | None = None,
) -> FeatureBatch:
    """`screen` picks the passages to encode. A text's are joined, since alone they get much worse vectors."""
    tables = [attributes(document) for document in documents]
    sentences = [words_of(document) for document in documents]
    bounds = np.cumsum([0, *map(len, tables)])
    table = np.concatenate(tables)
    listed = lists.find(sentences)
    for first, last, name in listed:
        table[first, LISTED] ^= hash_of(f"first {name}")
        table[first + 1 : last + 1, LISTED] ^= hash_of(f"later {name}")
    features = np.empty((len(table), len(_TEMPLATES)), np.uint32)
    _combine(table, bounds, _TEMPLATES, features)
    batch = FeatureBatch(documents, bounds, table[:, :WORD], features, np.empty((len(table), 0), np.int8), listed)
    if encoder is None:
        return batch
    if screen is None:
        return batch._replace(vectors=_vectors(sentences, encoder))
    read = screen(batch)
    abridged = [
        tuple(compress(words, read[start : start + len(words)]))
        for words, start in zip(sentences, bounds, strict=False)
    ]
    vectors = np.zeros((len(table), encoder.width), np.int8)
    vectors[read] = _vectors(abridged, encoder)
    return batch._replace(vectors=vectors, read=read)


def _vectors(sentences: Sequence[Sequence[str]], encoder: Encoder) -> Vectors:
    starts = list(accumulate(map(len, sentences), initial=0))
    vectors = np.empty((starts[-1], encoder.width), np.int8)
    for start, words in zip(starts, encoder.encode(sentences), strict=False):
        _blend(words, vectors[start : start + len(words)])
    return vectors
