"""Prior logits for each word and template, from the word's spelling and vector. They matter most with few examples.

The weights are fixed: learning them did worse, since on the training questions the network soon needs no help.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.forms.learners.alignment import spelling_likeness
from tutee.kinds.forms.learners.beam.grammar import Grammar
from tutee.kinds.forms.learners.beam.transitions import CLOSE, CONSTANTS, FIRST_TEMPLATE

SPELLING, MEANING, NEARBY, ANCHORS, TAKEN = 3.0, 3.0, 3.0, 4.0, 2.0
FORBIDDEN = -1e4


@dataclass(frozen=True)
class Priors:
    grammar: Grammar
    names: Floats  # (templates, half the encoder's width): a unit vector for each template's name.
    anchor_sums: Floats  # (templates, dimensions): the reduced vectors of its anchors in training, added up.

    def of(
        self, words: Sequence[str], centred: Floats, vectors: Floats, own_sums: Floats | None, taken: Floats
    ) -> Floats:
        """Compute the priors as (words + 1, outputs). `own_sums` is a training question's share of `anchor_sums`.

        `taken` is, for a word that starts a known constant, the share of its uses that each template had.
        """
        priors = np.zeros((len(words) + 1, FIRST_TEMPLATE + len(self.names)), np.float32)
        spelling = np.array([self._spelling(word.casefold()) for word in words], np.float32).reshape(taken.shape)
        shallow = centred[:, : self.names.shape[1]]
        meaning = shallow @ self.names.T / (np.sqrt((shallow * shallow).sum(axis=1, keepdims=True)) + 1e-6)
        centres = self._centres if own_sums is None else _centres(self.anchor_sums - own_sums)
        # A goal with a constant is anchored on the constant, so the word for its predicate is some way off.
        nearby = np.minimum(_nearness(len(words)) @ spelling, 1) * self._copying
        priors[:-1, FIRST_TEMPLATE:] = (
            SPELLING * spelling
            + MEANING * np.minimum(np.maximum(meaning, 0), 0.6)
            + NEARBY * nearby
            + ANCHORS * vectors[:-1] @ centres
            + TAKEN * taken
        )
        priors[:-1, CLOSE] = FORBIDDEN
        priors[-1, FIRST_TEMPLATE:] = FORBIDDEN * self._copying
        return priors

    @cached_property
    def _centres(self) -> Floats:
        return _centres(self.anchor_sums)

    @cached_property
    def _copying(self) -> Floats:
        return (self.grammar.table[FIRST_TEMPLATE:, CONSTANTS] > 0).astype(np.float32)

    @cached_property
    def _spelling(self) -> Callable[[str], Floats]:
        templates = self.grammar.templates
        return lru_cache(20_000)(lambda word: np.array([spelling_likeness(word, t) for t in templates], np.float32))


def _centres(sums: Floats) -> Floats:
    centres: Floats = sums.T / (np.linalg.norm(sums, axis=1) + 0.5)
    return centres


@lru_cache(maxsize=64)
def _nearness(words: int) -> Floats:
    distances = abs(np.subtract.outer(np.arange(words), np.arange(words)))
    return np.where(distances, 0.8 ** (distances - 1.0), 0).astype(np.float32)
