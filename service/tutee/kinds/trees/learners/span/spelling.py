"""What a word's spelling says of its tag. The encoder's vectors blur it: they confuse NN with JJ, and NNP with NNPS."""

from collections import Counter
from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.trees.learners.span.chart import Indices

WEIGHT = 0.35  # Beside the network's own scores.


def count_spellings(tagged: Iterable[tuple[str, int]]) -> Indices:
    """Count words by their tags' numbers. Each row is a feature of a spelling, a tag and a count."""
    counts = Counter((feature, tag) for word, tag in tagged for feature in _features(word))
    return np.array([(*pair, count) for pair, count in counts.items()], np.int64).reshape(-1, 3)


class Spellings:
    """The log of how much likelier each tag is, given a word and given its ending."""

    def __init__(self, counts: Indices, tags: int) -> None:
        features, rows = np.unique(counts[:, 0], return_inverse=True)
        self._rows = dict(zip(features.tolist(), range(len(features)), strict=True))
        table = np.zeros((len(features) + 1, tags), np.float32)  # The last row is for features that were not seen.
        table[rows, counts[:, 1]] = counts[:, 2]
        prior = (table.sum(axis=0) + 1) / (table.sum() + tags)
        self._scores: Floats = WEIGHT * np.log((table / prior + 1) / (table.sum(axis=1, keepdims=True) + 1))

    def scores(self, words: Sequence[str]) -> Floats:
        rows = [[self._rows.get(feature, -1) for feature in _features(word)] for word in words]
        summed: Floats = self._scores[rows].sum(axis=1)
        return summed


def _features(word: str) -> tuple[int, int]:
    whole, ending = f"={word}", f"{word[:1].isupper()}{word[-2:].lower()}"
    return crc32(whole.encode(errors="replace")), crc32(ending.encode(errors="replace"))
