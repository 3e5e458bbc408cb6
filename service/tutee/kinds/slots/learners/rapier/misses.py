"""Estimate how many fillers the rules have missed in a text, which the paper's certainty cannot see.

A word's chance of being in a filler is its share of such uses in the examples. For a new or rare word that share backs
off to how other rare words fared with the same look, after the same word and before the same word.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Offsets
from tutee.kinds.slots.learners.rapier.matching import Doubles, Index
from tutee.kinds.slots.learners.rapier.texts import END, START, TEXTS_KEPT, WORD, Integers, Text

_ITSELF, _AFTER, _BEFORE = range(3)  # What a word's counts are of: its uses, and rare words after it and before it.
_LOOKS = 4  # A word starts with a sign, a small letter, a capital or a digit.
_RARE = 2  # Uses.
_WORD_PRIOR = 0.5  # What the estimate from a word's surroundings counts for, in uses.
_CONTEXT_PRIOR = 3.0
_RECURRING = 2  # The weight of a miss whose word has been in a filler. A second example makes a rule general.


class FillerWords(NamedTuple):
    """Counts of uses in fillers and of all uses, in that order along the last axis."""

    words: Integers  # Their numbers, sorted.
    counts: Doubles  # [word, _ITSELF to _BEFORE]
    looks: Doubles  # [look], of rare words.

    @classmethod
    def learn(cls, index: Index, fillers: Sequence[Sequence[Offsets]], weights: Doubles) -> FillerWords:
        """Count the words of an index, given each text's fillers and its weight."""
        words, numbers, uses = np.unique(index.rows[:, WORD], return_inverse=True, return_counts=True)
        inside, weight = _covered(index, fillers), np.repeat([0.0, *weights], [1, *index.sizes])
        rare = weight * (uses[numbers] <= _RARE)

        def tally(keys: Integers, weighing: Doubles, size: int) -> Doubles:
            return np.stack([np.bincount(keys, weighing * inside, size), np.bincount(keys, weighing, size)], axis=-1)

        counted = (numbers, weight), (np.roll(numbers, 1), rare), (np.roll(numbers, -1), rare)
        counts = np.stack([tally(keys, weighing, len(words)) for keys, weighing in counted], axis=1)
        return cls(words, counts, tally(_looks(index), rare, _LOOKS))

    def misses(self, index: Index, found: Sequence[Sequence[Offsets]]) -> Doubles:
        """For each text of an index, roughly how many fillers it has beside those that were found."""
        numbers = np.searchsorted(self.words, index.rows[:, WORD]).clip(max=len(self.words) - 1)
        counts = self.counts[numbers] * (self.words[numbers] == index.rows[:, WORD])[:, None, None]
        usual = _share(self.looks.sum(axis=0), 0.5, 1)
        odds = _odds(_share(self.looks, usual, _CONTEXT_PRIOR))[_looks(index)]
        for neighbours in (np.roll(counts[:, _AFTER], 1, axis=0), np.roll(counts[:, _BEFORE], -1, axis=0)):
            odds *= _odds(_share(neighbours, usual, _CONTEXT_PRIOR)) / _odds(usual)
        chances = _share(counts[:, _ITSELF], odds / (1 + odds), _WORD_PRIOR)
        # Squared, so that a long text's many small chances do not add up to a miss.
        missed = chances**2 * np.where(counts[:, _ITSELF, 0] > 0, _RECURRING, 1) * ~_covered(index, found)
        missed[index.rows[:, END] <= 0] = 0  # Line breaks and the walls between texts.
        starting = np.maximum(missed - np.roll(missed, 1), 0)  # A run of such words is one filler.
        return np.add.reduceat(starting, index.firsts)

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {f"fillers.{name}": array for name, array in self._asdict().items()}

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]]) -> FillerWords | None:
        return cls(*[arrays[f"fillers.{name}"] for name in cls._fields]) if "fillers.words" in arrays else None


def _covered(index: Index, spans: Sequence[Sequence[Offsets]]) -> NDArray[np.bool_]:
    """For each position, whether its token starts in one of its text's spans."""
    bases = np.cumsum([0, *(len(text.source) + 1 for text in index.texts)])
    edges = [(base + start, base + end) for base, own in zip(bases[:-1], spans, strict=True) for start, end in own]
    starts, ends = np.sort(np.reshape(edges, (-1, 2)), axis=0).T
    places = np.repeat([0, *bases[:-1]], [1, *index.sizes]) + index.rows[:, START]
    inside: NDArray[np.bool_] = np.searchsorted(starts, places, "right") > np.searchsorted(ends, places, "right")
    return inside & (index.rows[:, END] > 0)


def _share(counts: Doubles, prior: Doubles | float, strength: float) -> Doubles:
    return (counts[..., 0] + strength * prior) / (counts[..., 1] + strength)


def _odds(chances: Doubles) -> Doubles:
    return chances / (1 - chances)


def _looks(index: Index) -> Integers:
    return np.concatenate([[0], *map(_looks_of, index.texts)])


@lru_cache(maxsize=TEXTS_KEPT)
def _looks_of(text: Text) -> Integers:
    """The look of each token, and of the wall after the text."""
    initials = [text.source[start] if start >= 0 else " " for start in text.rows[:, START].tolist()]
    return np.array([3 if c.isdigit() else c.isalpha() + c.isupper() for c in [*initials, " "]])
