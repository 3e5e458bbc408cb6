"""What a strategy must do: score each text by itself, then pick the head of the queue from the scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Example
from tutee.core.learner import Model
from tutee.training.trainer import Trainer

Priorities = NDArray[np.float64]


@dataclass(frozen=True)
class QueryContext:
    """What a strategy chooses with."""

    trainer: Trainer[Any]
    model: Model[Any]
    examples: Sequence[Example[Any]]  # What the model was trained on.


class Choice(NamedTuple):
    """A text that a strategy has picked."""

    position: int  # Among the documents that were offered.
    reason: str  # For the person who leads the labelling.


class Strategy(Protocol):
    """Orders texts by their use to one model. Two that were made from the same context agree, on any host."""

    def priorities(self, documents: Sequence[Document]) -> Priorities:
        """A number for each text, lowest first. It does not depend on the others, so a pool can be scored in shards."""

    def choose(self, documents: Sequence[Document], priorities: Priorities, size: int) -> list[Choice]:
        """`size` texts (all, if there are fewer), most useful first; any prefix is a good batch too."""


def lowest_first(priorities: Priorities) -> list[int]:
    """The positions in order of priority. Ties keep their order."""
    positions: list[int] = np.argsort(priorities, kind="stable").tolist()
    return positions
