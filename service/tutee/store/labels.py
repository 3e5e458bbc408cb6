"""The owner of labels. Each change to what a model would learn goes through here and moves the project's `revision`."""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple, TypedDict

from sqlalchemy import ColumnElement, and_, case, delete, false, func, or_, select
from sqlalchemy.orm import undefer

from tutee.consensus.ballots import LEAD, Ballot
from tutee.core.data import Dispute, Document, Json
from tutee.formats.annotations import Annotation
from tutee.store.database import Transaction, count_rows, in_chunks
from tutee.store.tables.labels import Label, Source, Task, TaskState
from tutee.store.tables.projects import Project
from tutee.store.tasks import document_of, stored_form

_EDITS_MADE = func.coalesce(Label.edits, Label.parts)  # With no suggestion, each part is one.


@dataclass(frozen=True)
class TaskLabel:
    """The label that was read from a task's annotations."""

    annotation: Annotation  # For a shared task, one with nobody's name and with the earliest of the times.
    row: Json
    digest: str
    notices: list[str]
    ballot: Ballot | None = None
    ruling: str | None = None
    disputes: tuple[Dispute, ...] = ()


class StoredLabel(NamedTuple):
    """A labelled task, as training reads it."""

    document: Document
    row: Json
    digest: str
    source: str
    annotator: int | None
    saved_at: float
    disputes: tuple[Dispute, ...] | None


class ExtraLabel(NamedTuple):
    """A label that is not in Label Studio. A machine label's document has its task's id."""

    document: Document
    row: Json
    weight: float
    known_labels: list[str]


class Effort(NamedTuple):
    """What a label took. Each field is None where it is not known, and `edits` where there was no suggestion."""

    edits: int | None = None
    words: int | None = None
    parts: int | None = None
    seconds: float | None = None


class EditRun(TypedDict):
    """A run of `tasks` suggestions that ends at the time `at`, with `labels` labelled so far."""

    labels: int
    at: float
    tasks: int
    edits: float  # Their mean.
    unchanged: float  # The share that was taken as it was, in 0-100.


def revise(project: Project, changes: int) -> None:
    """Count changes that the models have yet to learn."""
    if changes:
        project.revision += changes
        project.revised_at = time.time()


def find_labels(db: Transaction, project_id: int, task_ids: Collection[int]) -> dict[int, Label]:
    """The labels of those of the tasks that have one, by task."""
    mine = select(Label.task_id, Label).where(Label.annotated(project_id)).options(undefer(Label.row))
    found: dict[int, Label] = {}
    for chunk in in_chunks([*task_ids]):
        found.update(db.execute(mine.where(Label.task_id.in_(chunk))).all())  # type: ignore[arg-type]
    return found


def add_label(db: Transaction, project: Project, task_id: int, new: TaskLabel, effort: Effort, bypassed: bool) -> None:
    """Give a task its first label. `effort` and `bypassed` say how it came about, and stay when it is changed."""
    label = Label(project_id=project.id, task_id=task_id, bypassed=bypassed, **effort._asdict())
    change_label(project, label, new, text_changed=True)
    db.add(label)


def change_label(project: Project, label: Label, new: TaskLabel, text_changed: bool) -> None:
    source = Source.CONVERTED if new.annotation.converted else Source.PERSON
    if label.row is None:  # Just migrated. It is still what it was, unless it is now a consensus.
        is_same = new.ballot is None or LEAD in new.ballot.voters
    else:
        is_same = label.row == new.row and (label.ballot is None) == (new.ballot is None)
    if text_changed or not is_same or label.source != source or (label.disputes or ()) != new.disputes:
        label.digest = new.digest
        revise(project, 1)
    label.source, label.row, label.notices = source, new.row, new.notices or None
    label.annotator = new.annotation.annotator
    label.labelled_at, label.saved_at = new.annotation.created_at, new.annotation.updated_at
    label.ballot, label.ruling, label.disputes = new.ballot, new.ruling, new.disputes or None
    label.doubt = new.ballot.doubt(new.ruling or "") if new.ballot else None


def delete_labels(db: Transaction, project: Project, labels: Collection[Label]) -> None:
    for label in labels:
        db.delete(label)
    db.flush()
    revise(project, len(labels))


def stored_labels(db: Transaction, project_id: int) -> list[StoredLabel]:
    """The labels of all tasks but those that are wholly in dispute, oldest first."""
    columns = (Label.row, Label.digest, Label.source, Label.annotator, Label.saved_at, Label.disputes)
    wanted = select(Task.id, Task.document, Task.teacher, *columns).join(Label, Label.its_task())
    rows: Iterable[Any] = db.execute(wanted.where(Label.annotated(project_id)).order_by(Label.labelled_at, Task.id))
    return [StoredLabel(document_of(id_, text, taught), row, *rest) for id_, text, taught, row, *rest in rows if row]


def projects_with_unread_labels(db: Transaction) -> list[int]:
    """A migration copies annotations, but only the kinds can read their values."""
    return list(db.scalars(select(Label.project_id).where(Label.row.is_(None)).distinct()))


def count_labels(db: Transaction, project_id: int, *sources: Source, before: float | None = None) -> int:
    """How many labels have one of these sources, and were made before that time."""
    early = () if before is None else (Label.labelled_at < before,)
    return count_rows(db, Label.project_id == project_id, Label.source.in_(sources), *early)


def digests(db: Transaction, project_id: int) -> dict[int, str]:
    """By task, a digest that changes whenever its label does."""
    return dict(db.execute(select(Label.task_id, Label.digest).where(Label.annotated(project_id))).all())  # type: ignore[arg-type]


def notices(db: Transaction, project_id: int, limit: int | None = None) -> list[tuple[int, str]]:
    """The tasks whose label lost a region, each with the cause."""
    wanted = select(Task.id, Label.notices).join(Label, Label.its_task()).where(Label.annotated(project_id))
    rows = db.execute(wanted.where(Label.notices.is_not(None)).order_by(Task.id).limit(limit))
    return [(task_id, " ".join(listed or ())) for task_id, listed in rows]


def converted_ids(db: Transaction, project_id: int) -> list[int]:
    """The tasks whose label is a prediction that was turned into an annotation in bulk."""
    converted = (Label.project_id == project_id, Label.source == Source.CONVERTED)
    return list(db.scalars(select(Task.id).join(Label, Label.its_task()).where(*converted).order_by(Task.id)))


def recent_bypasses(db: Transaction, project_id: int, count: int) -> list[bool]:
    """For each of the newest labels, whether it was made outside the queue."""
    newest = select(Label.bypassed).where(Label.annotated(project_id)).order_by(Label.labelled_at.desc())
    return list(db.scalars(newest.limit(count)))


def edit_runs(db: Transaction, project_id: int, most: int, shortest: int) -> list[EditRun]:
    """The labels that had a suggestion, in order, cut into at most so many runs of equal length."""
    labelled = Label.annotated(project_id)
    suggested = db.scalar(select(func.count(Label.edits)).where(labelled)) or 0
    length = max(shortest, ceil(suggested / most))
    order = (Label.labelled_at, Label.task_id)
    number = func.row_number().over(order_by=order).label("number")
    run = ((func.count(Label.edits).over(order_by=order) - 1) // length).label("run")
    rows = select(Label.labelled_at, Label.edits, number, run).where(labelled).subquery().c
    unchanged = func.avg(case((rows.edits == 0, 100), else_=0))
    runs = select(func.max(rows.number), func.max(rows.labelled_at), func.count(), func.avg(rows.edits), unchanged)
    found = db.execute(runs.where(rows.edits.is_not(None)).group_by(rows.run).order_by(rows.run))
    return [
        EditRun(labels=labels, at=at, tasks=tasks, edits=float(edits), unchanged=float(share))
        for labels, at, tasks, edits, share in found
    ]


def latest_timed(db: Transaction, project_id: int, count: int) -> Sequence[Any]:
    """The words, edits and seconds of the newest labels that were timed."""
    timed = select(Label.words, _EDITS_MADE, Label.seconds).where(Label.annotated(project_id), Label.seconds > 0)
    return db.execute(timed.order_by(Label.labelled_at.desc()).limit(count)).all()


def total_effort(db: Transaction, project_id: int) -> tuple[int, ...]:
    """The tasks, words, parts and edits of all the labels that were timed."""
    totals = select(func.count(), *map(func.sum, (Label.words, Label.parts, _EDITS_MADE)))
    return tuple(total or 0 for total in db.execute(totals.where(Label.annotated(project_id), Label.seconds > 0)).one())


def is_check(project: Project) -> ColumnElement[bool]:
    """Joins tasks to people's labels, and keeps those drawn at random, by tutee or by the team's word."""
    declared = Label.labelled_at < project.random_before if project.random_before else false()
    by_person = (Label.project_id == project.id, Label.source == Source.PERSON)
    return and_(Label.its_task(), *by_person, or_(Task.role == "check", declared))


def check_ids(db: Transaction, project: Project) -> list[int]:
    """The check tasks that people have labelled."""
    return list(db.scalars(select(Task.id).where(is_check(project)).order_by(Task.id)))


def extra_labels(db: Transaction, project_id: int, *sources: Source) -> list[ExtraLabel]:
    columns = (Label.id, Label.source, Label.task_id, Label.document, Label.row, Label.weight, Label.known_labels)
    rows: Iterable[Any] = db.execute(
        select(*columns).where(Label.project_id == project_id, Label.source.in_(sources)).order_by(Label.id)
    )
    return [
        ExtraLabel(document_of(task_id or f"{source}-{number}", document), *rest)
        for number, source, task_id, document, *rest in rows
    ]


def replace_extra_labels(db: Transaction, project_id: int, source: Source, labels: Iterable[ExtraLabel]) -> int:
    """Replace the given or the machine labels, and return how many there were. The caller revises the project."""
    old = count_labels(db, project_id, source)
    db.execute(delete(Label).where(Label.project_id == project_id, Label.source == source))
    for document, row, weight, known_labels in labels:
        task_id = int(document.id) if source == Source.MACHINE else None
        label = Label(project_id=project_id, task_id=task_id, source=source, row=row, weight=weight)
        label.document, label.known_labels = stored_form(document), known_labels
        db.add(label)
    return old


def delete_machine_labels(db: Transaction, project_id: int, task_ids: Sequence[int]) -> None:
    """Delete the machine's labels of these tasks."""
    machine = (Label.project_id == project_id, Label.source == Source.MACHINE)
    for chunk in in_chunks(task_ids):
        db.execute(delete(Label).where(*machine, Label.task_id.in_(chunk)))


def delete_outdated_machine_labels(db: Transaction, project_id: int) -> None:
    """Delete the machine's labels of tasks that are no longer open, or have become checks."""
    teachable = select(Task.id).where(Task.of(project_id, TaskState.OPEN), Task.role.is_distinct_from("check"))
    machine = (Label.project_id == project_id, Label.source == Source.MACHINE)
    db.execute(delete(Label).where(*machine, Label.task_id.not_in(teachable)))
