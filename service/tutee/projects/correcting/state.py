"""The state documents of a project that corrects a corpus."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple


@dataclass(frozen=True)
class Search:
    """How far the search has come."""

    NAME: ClassVar[str] = "corpus search"
    VERSION: ClassVar[int] = 1
    corrected: int = 0  # Items, at its last run.
    folds: int | None = None  # None until the items have been compared.
    done: int = 0

    @property
    def is_finished(self) -> bool:
        return self.folds is not None and self.done >= self.folds


class Review(NamedTuple):
    digest: str  # Of the task's label.
    corrected: bool


@dataclass(frozen=True)
class Reviews:
    """The items that people have looked at, by task, in the order in which they did."""

    NAME: ClassVar[str] = "corpus reviews"
    VERSION: ClassVar[int] = 1
    revision: int = 0
    tasks: list[tuple[int, Review]] = field(default_factory=list)

    @property
    def corrected(self) -> int:
        return sum(review.corrected for _, review in self.tasks)
