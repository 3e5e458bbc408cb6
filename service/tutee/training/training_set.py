"""Fingerprints of the examples that a model learned, to tell later which of them have been changed or deleted."""

import json
import string
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from tutee.core.data import Document, Example
from tutee.kinds.base import BaseKind

_KEPT_FINGERPRINTS = 20_000
_NOT_ALPHANUMERIC = (string.punctuation + string.whitespace).encode()


class Fingerprint(NamedTuple):
    text: int  # Equal for copies of one text.
    label: int
    by_machine: bool


def copy_key(document: Document) -> int:
    """A key that is equal for texts that differ only in letter case, or in ASCII punctuation or spacing."""
    text = document.text.casefold().encode(errors="replace")
    return _hash(text.translate(None, _NOT_ALPHANUMERIC) or text)


@lru_cache(_KEPT_FINGERPRINTS)  # Every round takes those of all examples.
def fingerprint(kind: BaseKind[Any], example: Example[Any], by_machine: bool = False) -> Fingerprint:
    document = example.document
    content = json.dumps([document.text, kind.to_row(document, example.value)], sort_keys=True)
    return Fingerprint(copy_key(document), _hash(content.encode()), by_machine)


@dataclass(frozen=True)
class TrainingSet:
    fingerprints: frozenset[Fingerprint]

    @classmethod
    def from_bytes(cls, data: bytes) -> TrainingSet:
        rows = np.frombuffer(data, "<u4").reshape(-1, 3).tolist()
        return cls(frozenset(Fingerprint(text, label, bool(by_machine)) for text, label, by_machine in rows))

    def to_bytes(self) -> bytes:
        return np.array(sorted(self.fingerprints), "<u4").tobytes()

    def has_text(self, document: Document) -> bool:
        """Whether it holds this text or a copy of it, with any label."""
        return copy_key(document) in self._texts

    def with_texts_of(self, other: TrainingSet) -> TrainingSet:
        """This set, and the other's examples whose texts it lacks."""
        return TrainingSet(self.fingerprints | {each for each in other.fingerprints if each.text not in self._texts})

    def builds_on(self, earlier: TrainingSet) -> bool:
        """Whether a model of the `earlier` set has learned nothing that has since been taken back.

        A machine label that gives way to a person's does not count, unless all of the machine's are gone.
        """
        withdrawn = earlier.fingerprints - self.fingerprints
        if any(each.by_machine for each in self.fingerprints):
            return all(each.by_machine for each in withdrawn)
        return not withdrawn

    @cached_property
    def _texts(self) -> set[int]:
        return {each.text for each in self.fingerprints}


def _hash(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=4).digest())
