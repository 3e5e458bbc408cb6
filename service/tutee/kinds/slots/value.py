"""The value of the slots kind."""

from dataclasses import dataclass
from typing import NamedTuple

Filler = tuple[str, tuple[str, ...]]  # A slot, and the strings that name one thing that fills it.


class Span(NamedTuple):
    start: int
    end: int
    label: str


@dataclass(frozen=True)
class Slots:
    """Sorted, distinct spans, which may overlap. A span's part is `Part(label, (start, end))`.

    A filled template has no offsets. Its spans are then every place where one of its fillers occurs, and `fillers`
    keeps the template itself for scoring.
    """

    spans: tuple[Span, ...] = ()
    fillers: tuple[Filler, ...] | None = None
