"""What the network sees of a word: the encoder's vector or, without one, hashed spellings of it and its neighbours."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from tutee.core.learner import VECTOR_STEP, Encoder, Floats

Rows = NDArray[Any]  # One for each word: its int8 vector, or the int32 numbers of its features.

_BUCKETS = 1 << 13
_SHAPES = [
    (regex.compile(pattern), mark)
    for pattern, mark in ((r"[\p{Ll}\p{Lo}\p{M}]+", "x"), (r"\p{Lu}+", "X"), (r"\d+", "0"))
]


def input_width(encoder: Encoder | None) -> int:
    return encoder.width if encoder else _BUCKETS


def rows_of(sentences: Sequence[Sequence[str]], encoder: Encoder | None) -> list[Rows]:
    return list(encoder.encode(sentences)) if encoder else [_features(words) for words in sentences]


def input_matrix(rows: Rows, dropout: Floats | None) -> Any:
    """Make the first layer's input: a dense matrix of vectors, or a sparse one of features."""
    if rows.dtype == np.int8:
        return rows * (np.float32(VECTOR_STEP) if dropout is None else dropout * np.float32(VECTOR_STEP))
    from scipy.sparse import csr_array

    values = np.full(rows.shape, 4, np.float32)  # As few features are on, each has to count for more.
    values = values if dropout is None else values * dropout
    row_starts = np.arange(0, rows.size + 1, rows.shape[1])
    return csr_array((values.ravel(), rows.ravel(), row_starts), shape=(len(rows), _BUCKETS))


def _features(words: Sequence[str]) -> Rows:
    own = np.array([_spellings(word) for word in ("", "", *words, "", "")], np.int64)
    columns = [own[2:-2], own[1:-3, :4] * 3, own[3:-1, :4] * 5, own[:-4, :3] * 7, own[4:, :3] * 11]
    return ((np.hstack(columns) >> 4) % _BUCKETS).astype(np.int32)


@lru_cache(maxsize=50_000)
def _spellings(word: str) -> tuple[int, ...]:
    shape, lower = word, word.lower()
    for pattern, mark in _SHAPES:
        shape = pattern.sub(mark, shape)
    spellings = (lower, shape, lower[-2:], lower[-3:], lower[-1:], lower[-4:], lower[:2], lower[:4])
    return tuple([crc32(f"{at}{spelling}".encode(errors="replace")) for at, spelling in enumerate(spellings)])
