"""`auto` where a question is asked of each text: doubtful texts that are typical of the other doubtful ones.

The most doubtful texts are often merely odd, and an answer to one teaches nothing about any other. So the batch is
chosen greedily among many candidates, each for its own doubt times the doubt of the candidates that it resembles more
than any labelled or chosen text does, by the sentence encoder's vectors. This is a weighted facility location.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from tutee.core.data import Document
from tutee.core.learner import Floats
from tutee.selection.auto import Auto
from tutee.selection.diversity import Batch
from tutee.selection.strategy import Choice, Priorities, lowest_first

_CANDIDATES = 600
_SHARPNESS = 4  # Likeness falls by this many factors of e from a cosine of 1 to one of 0.
_OWN_LIKENESS = 0.3  # Being like itself does little to make a text typical.
_MOST_LABELLED = 3000  # The latest, with which the candidates are compared.


class Typicality(Auto):
    def _offers(
        self, batch: Batch, documents: Sequence[Document], priorities: Priorities, size: int
    ) -> Iterator[Choice]:
        order = lowest_first(priorities)
        positions = list(islice(filter(batch.lacks, order), max(_CANDIDATES, size)))
        doubts = -priorities[positions].astype(np.float32)
        vectors = self._vectors([documents[position] for position in positions])
        labelled = self._vectors([example.document for example in self._context.examples[-_MOST_LABELLED:]])
        likeness = _likeness(vectors, vectors)
        np.fill_diagonal(likeness, _OWN_LIKENESS)
        covered = _likeness(vectors, labelled).max(axis=1, initial=0)
        waiting = np.ones(len(positions), np.bool_)
        while waiting.any():
            gains = np.maximum(likeness - covered, 0) @ doubts * doubts
            best = int(np.where(waiting, gains, -1).argmax())
            waiting[best] = False
            taken = len(batch.choices)
            yield Choice(positions[best], "in doubt, and like many other texts that are")
            if len(batch.choices) > taken:
                covered = np.maximum(covered, likeness[best])
        offered = set(positions)
        yield from (Choice(position, "next in doubt") for position in order if position not in offered)

    def _vectors(self, documents: Sequence[Document]) -> Floats:
        encoder = self._context.trainer.resources.sentences
        assert encoder is not None
        return encoder.encode([document.text for document in documents])


def _likeness(vectors: Floats, others: Floats) -> Floats:
    likeness: Floats = np.exp(_SHARPNESS * (vectors @ others.T - 1))
    return likeness
