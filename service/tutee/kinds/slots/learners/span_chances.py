"""How likely a span model finds each label on each stretch of a text, beyond the spans that it predicts."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Offsets

LEAST_CHANCE = 0.03  # Below this, a stretch is listed only if it was asked about.


class SpanChances(NamedTuple):
    stretches: list[Offsets]
    labels: tuple[str, ...]
    chances: NDArray[np.float64]  # (stretches, labels)


@runtime_checkable
class WeighsSpans(Protocol):
    def span_chances(self, documents: Sequence[Document], asked: Sequence[Sequence[Offsets]]) -> list[SpanChances]:
        """For each text, the stretches that may be a span and those that are `asked` about."""
