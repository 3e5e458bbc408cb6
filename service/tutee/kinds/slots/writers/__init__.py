"""Slots written in other tools' formats."""

from collections.abc import Callable, Sequence
from pathlib import Path

from tutee.core.data import Example
from tutee.kinds.base import Certainties, Written
from tutee.kinds.slots.value import Slots
from tutee.kinds.slots.writers.brat import write_brat
from tutee.kinds.slots.writers.conll import write_conll
from tutee.kinds.slots.writers.docbin import write_docbin
from tutee.kinds.slots.writers.parquet import write_parquet

WRITERS: dict[str, Callable[[Path, Sequence[Example[Slots]], Certainties], Written]] = {
    ".conll": write_conll,
    ".spacy": write_docbin,
    ".parquet": write_parquet,
    ".zip": write_brat,
}
