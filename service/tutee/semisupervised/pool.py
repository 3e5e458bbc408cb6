"""The texts that may be taught."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from tutee.core.data import Document
from tutee.training.predicting import fault_of
from tutee.training.trainer import Trainer


def teachable(
    trainer: Trainer[Any],
    candidates: Iterable[Document],
    labelled: Sequence[Document],
    held_out: Sequence[Document],
    most: int,
) -> list[Document]:
    """Pick the first `most` candidates that may be taught.

    They are usable, differ from one another and from the labelled texts, and are not even near-copies of a text that is
    held out for evaluation. Texts are compared by their words, however spaced.
    """
    kind = trainer.kind

    def spelt(document: Document) -> str:
        return " ".join(kind.words(document))

    def near(document: Document) -> set[object]:
        return {kind.near_key(form, trainer.resources) for form in (document, Document("", spelt(document)))}

    seen = set(map(spelt, labelled))
    barred = {key for document in held_out if not fault_of(kind, document) for key in near(document)}
    pool: list[Document] = []
    for document in candidates:
        if len(pool) == most:
            break
        if not fault_of(kind, document) and (text := spelt(document)) not in seen and barred.isdisjoint(near(document)):
            seen.add(text)
            pool.append(document)
    return pool


def shuffled[T](things: Sequence[T], seed: int) -> list[T]:
    return Random(seed).sample(things, len(things))
