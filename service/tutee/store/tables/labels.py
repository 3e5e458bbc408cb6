"""Tasks and their annotations as Label Studio has them, and the labels that models learn from."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, ForeignKeyConstraint, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from tutee.consensus.ballots import Ballot
from tutee.core.data import Dispute, Json
from tutee.core.suspicion import Suspicion
from tutee.store.tables.base import Base, Typed, project_key

_TAUGHT = text("teacher IS NOT NULL")


class TaskState(StrEnum):
    OPEN = "open"
    LABELLED = "labelled"
    SKIPPED = "skipped"
    UNUSABLE = "unusable"


class Source(StrEnum):
    """Where a label comes from."""

    PERSON = "person"
    CONVERTED = "converted"  # A prediction that was turned into an annotation in bulk.
    GIVEN = "given"  # By --labelled.
    MACHINE = "machine"  # By co-training.
    GOLD = "gold"  # By --gold: a test set, which is never trained on.


@dataclass(frozen=True)
class Addition:
    """When a label joined the labelling config."""

    after: float  # By Label Studio's clock: the last change that tutee saw without it.
    noticed_at: float


@dataclass(frozen=True)
class TargetHistory:
    """What a project remembers of its labelling config's past, in order to read older annotations."""

    learned: list[str] = field(default_factory=list)  # The names of the controls.
    renames: dict[str, str] = field(default_factory=dict)  # From labels' old names to their present ones.
    confirmed: list[str] = field(default_factory=list)  # The old names whose renames the user has declared.
    additions: dict[str, Addition] = field(default_factory=dict)


class Suggestion(NamedTuple):
    """What a task's prediction held from a moment on, by Label Studio's clock."""

    written_at: float
    row: Json | None


def belongs_to_task() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["project_id", "task_id"], ["tasks.project_id", "tasks.id"], ondelete="CASCADE")


class Task(Base):
    __tablename__ = "tasks"
    __table_args__ = (
        Index("tasks_by_state", "project_id", "state", "random_key", "id"),
        Index("tasks_by_shard", "project_id", "shard"),
        Index("tasks_by_role", "project_id", "role", "state"),
        Index("tasks_by_asked", "project_id", "asked"),
        Index("tasks_taught", "project_id", "state", "random_key", sqlite_where=_TAUGHT, postgresql_where=_TAUGHT),
    )
    project_id: Mapped[int] = project_key()
    id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    random_key: Mapped[float]  # Its place in the pool's one random order, in 0-1.
    shard: Mapped[int]
    created_at: Mapped[float | None]  # By Label Studio's clock, like the next. A restored one hands out ids again.
    updated_at: Mapped[float]
    stored_at: Mapped[float]  # When this copy was written.
    state: Mapped[str]  # A TaskState.
    role: Mapped[str | None]  # A Role, once it has been in the queue.
    problem: Mapped[str | None]  # Why it is unusable.
    document: Mapped[list[Any] | None]  # The text, and the user's own tokens.
    data: Mapped[Json]
    suggestions: Mapped[list[Suggestion]] = mapped_column(Typed(list[Suggestion]), default=list)  # The last few.
    teacher: Mapped[str | None]  # Its answer, as a document holds it.
    asked: Mapped[str | None]  # A digest of the text, once the teacher has been asked about it.
    # Of an item of a corpus that is being corrected. Only store/corpora.py writes these.
    place: Mapped[int | None]
    suspicion: Mapped[Suspicion | None] = mapped_column(Typed(Suspicion))

    @classmethod
    def of(cls, project_id: int, state: str) -> ColumnElement[bool]:
        return (cls.project_id == project_id) & (cls.state == state)


class AnnotationRecord(Base):
    """A copy of an annotation. Its columns after the key are the fields of `formats.annotations.Annotation`."""

    __tablename__ = "annotations"
    __table_args__ = (belongs_to_task(), Index("annotations_by_person", "project_id", "annotator", "updated_at"))
    project_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    task_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    result: Mapped[list[Any]]
    annotator: Mapped[int | None]
    created_at: Mapped[float]
    updated_at: Mapped[float]
    lead_time: Mapped[float | None]
    skipped: Mapped[bool]
    ground_truth: Mapped[bool]
    converted: Mapped[bool]
    rejected: Mapped[bool]
    imported: Mapped[bool]
    prefilled: Mapped[bool]


class Label(Base):
    """One value to learn from. A labelled task has one, read from its annotations; others are given or machine-made."""

    __tablename__ = "labels"
    __table_args__ = (
        belongs_to_task(),
        Index("labels_by_task", "project_id", "task_id"),
        Index("labels_by_time", "project_id", "source", "labelled_at"),
        Index("labels_by_doubt", "project_id", "doubt"),
    )
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    task_id: Mapped[int | None] = mapped_column(BigInteger)  # A given label has none.
    source: Mapped[str]  # A Source.
    row: Mapped[Json | None] = mapped_column(
        deferred=True
    )  # The value. Empty only until a migrated store is first opened.

    # Of a label that was read from an annotation. Times are by Label Studio's clock.
    digest: Mapped[str | None]  # Changes with the value and with the text.
    annotator: Mapped[int | None]
    labelled_at: Mapped[float | None]
    saved_at: Mapped[float | None]
    notices: Mapped[list[str] | None] = mapped_column(Typed(list[str]))  # On the regions that were left out.
    edits: Mapped[int | None]  # The parts added to, taken from or relabelled in the suggestion.
    words: Mapped[int | None]  # With the next two, of a label that someone made in the editor, as it first was.
    parts: Mapped[int | None]
    seconds: Mapped[float | None]
    bypassed: Mapped[bool] = mapped_column(default=False)  # Labelled in the editor without having been in the queue.

    # Of a shared task, whose label has no one annotator. Its row is empty if whole values are in dispute.
    doubt: Mapped[float | None]  # See Ballot.doubt.
    ruling: Mapped[str | None]
    ballot: Mapped[Ballot | None] = mapped_column(Typed(Ballot))
    disputes: Mapped[tuple[Dispute, ...] | None] = mapped_column(Typed(tuple[Dispute, ...]))

    # Of a given, a gold or a machine label.
    document: Mapped[list[Any] | None] = mapped_column(deferred=True)
    known_labels: Mapped[list[str] | None] = mapped_column(Typed(list[str]))
    weight: Mapped[float] = mapped_column(default=1.0)

    @classmethod
    def annotated(cls, project_id: int) -> ColumnElement[bool]:
        """The labels of a project's labelled tasks."""
        return (cls.project_id == project_id) & cls.source.in_((Source.PERSON, Source.CONVERTED))

    @classmethod
    def its_task(cls) -> ColumnElement[bool]:
        """The condition on which to join labels and tasks."""
        return (Task.project_id == cls.project_id) & (Task.id == cls.task_id)


class DroppedAnnotation(Base):
    """An annotation that Label Studio no longer has in this form, as a task that can be imported there again.

    It goes once a whole comparison has shown no sign of a restored backup. Otherwise it is `lost`, and is kept.
    """

    __tablename__ = "dropped_annotations"
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    task_id: Mapped[int] = mapped_column(BigInteger)
    dropped_at: Mapped[float]
    lost: Mapped[bool] = mapped_column(default=False)
    data: Mapped[Json]
    annotation: Mapped[Json]
