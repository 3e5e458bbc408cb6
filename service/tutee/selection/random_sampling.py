"""The `random` strategy, against which the others are measured."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from tutee.core.data import Document
from tutee.selection.strategy import Choice, Priorities, QueryContext, lowest_first


def random_keys(documents: Sequence[Document], seed: int | str) -> Priorities:
    """A number in 0-1 for each text, which depends only on the text and the seed."""
    names = (f"{seed}\0{document.id}\0{document.text[:100]}" for document in documents)
    digests = b"".join(blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names)
    return np.frombuffer(digests, "<u8").astype(np.float64) / 2.0**64


class RandomSampling:
    def __init__(self, context: QueryContext) -> None:
        self._seed = context.trainer.resources.seed

    def priorities(self, documents: Sequence[Document]) -> Priorities:
        return random_keys(documents, self._seed)

    def choose(self, documents: Sequence[Document], priorities: Priorities, size: int) -> list[Choice]:
        return [Choice(position, "drawn at random") for position in lowest_first(priorities)[:size]]
