"""Tasks and their labels."""

from typing import Any

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from tutee.core.data import Json
from tutee.store.tables.base import Base, project_key


class Task(Base):
    __tablename__ = "tasks"
    __table_args__ = (
        Index("tasks_by_state", "project_id", "state", "random_key", "id"),
        Index("tasks_by_shard", "project_id", "shard"),
        Index("tasks_by_role", "project_id", "role", "state"),
    )
    project_id: Mapped[int] = project_key()
    id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    random_key: Mapped[float]  # Its place in the pool's one random order, in 0-1.
    shard: Mapped[int]
    updated_at: Mapped[float]  # By Label Studio's clock.
    stored_at: Mapped[float]
    state: Mapped[str]  # open, labelled, skipped or unusable.
    role: Mapped[str | None]  # check, or chosen once it has been in the queue for another reason.
    problem: Mapped[str | None]

    digest: Mapped[str | None]  # Of the label and its text.
    labelled_at: Mapped[float | None]
    annotator: Mapped[int | None]
    annotation_count: Mapped[int] = mapped_column(default=0)
    by_hand: Mapped[bool] = mapped_column(default=False)  # Not a prediction turned into an annotation in bulk.
    bypassed: Mapped[bool] = mapped_column(default=False)  # Labelled in the editor without having been in the queue.
    edits: Mapped[int | None]  # The parts added to or taken from the suggestion.

    document: Mapped[list[Any] | None]  # The text, and the user's own tokens.
    data: Mapped[Json]
    annotations: Mapped[list[Any]]
    suggestions: Mapped[list[Any]] = mapped_column(default=list)  # The last few: when, and the value as a row.

    @classmethod
    def of(cls, project_id: int, state: str) -> ColumnElement[bool]:
        return (cls.project_id == project_id) & (cls.state == state)


class ExtraExample(Base):
    """A label that is not in Label Studio."""

    __tablename__ = "extra_examples"
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    source: Mapped[str]  # given (by --labelled) or machine (by co-training).
    task_id: Mapped[int | None] = mapped_column(BigInteger)
    weight: Mapped[float]
    known_labels: Mapped[list[Any]]
    document: Mapped[list[Any]]
    row: Mapped[Json]
