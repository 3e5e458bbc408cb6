"""The owner of the copies of tasks and of their annotations."""

import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Select, delete, func, insert, select

from tutee.core.data import Document, Json
from tutee.formats.annotations import Annotation
from tutee.store.database import Transaction, count_rows, in_chunks
from tutee.store.tables.labels import AnnotationRecord, Task, TaskState
from tutee.store.tables.projects import Project

_SHARD_CHARACTERS = 100_000  # About ten seconds of encoding.
_ANNOTATION_COLUMNS = [getattr(AnnotationRecord, field.name) for field in fields(Annotation)]


@dataclass(frozen=True)
class TaskCopy:
    """A task as Label Studio has it. Times are by its clock."""

    id: int
    data: Json
    annotations: list[Annotation]  # In order of id.
    created_at: float | None
    updated_at: float


@dataclass(frozen=True)
class TaskReading:
    """What tutee makes of a task."""

    state: TaskState
    document: Document | None = None
    problem: str | None = None


def document_of(name: object, stored: Sequence[Any] | None, teacher: str | None = None) -> Document:
    """A document from the form in which it is stored. A task's answer from its teacher is stored beside that."""
    assert stored is not None, "an unusable task has no document"
    text, tokens, tags, *own = stored
    teacher = own[0] if own else teacher
    return Document(str(name), text, tokens and tuple(map(tuple, tokens)), tags and tuple(tags), teacher)


def stored_form(document: Document) -> list[Any]:
    _, text, tokens, tags, teacher = document
    return [text, tokens and list(map(list, tokens)), tags and list(tags), *([teacher] if teacher else [])]


def find_tasks(db: Transaction, project_id: int, ids: Collection[int]) -> dict[int, Task]:
    """Those of the tasks that are stored, by id."""
    mine = select(Task).where(Task.project_id == project_id).order_by(Task.id)
    return {task.id: task for chunk in in_chunks([*ids]) for task in db.scalars(mine.where(Task.id.in_(chunk)))}


def task_ids(db: Transaction, project_id: int, *states: TaskState) -> list[int]:
    """The ids of the tasks in these states, or of every task, in order."""
    wanted = select(Task.id).where(Task.project_id == project_id, Task.state.in_(states or TaskState))
    return list(db.scalars(wanted.order_by(Task.id)))


def ids_stored_before(
    db: Transaction, project_id: int, moment: float, after: int, last: int | None, annotated: bool
) -> set[int]:
    """The ids in a range whose copies are older than `moment`; if `annotated`, only those with an answer."""
    wanted = select(Task.id).where(Task.project_id == project_id, Task.id > after, Task.stored_at < moment)
    if last is not None:
        wanted = wanted.where(Task.id <= last)
    if annotated:
        wanted = wanted.where(Task.id.in_(_submitted(project_id)))
    return set(db.scalars(wanted))


def load_documents(db: Transaction, project_id: int, ids: Sequence[int]) -> list[Document]:
    """The tasks' documents in the order of `ids`, without those that are gone or have no usable text."""
    mine = select(Task.id, Task.document, Task.teacher).where(Task.project_id == project_id)
    rows = (row for chunk in in_chunks(ids) for row in db.execute(mine.where(Task.id.in_(chunk))))
    found = {task_id: document_of(task_id, stored, teacher) for task_id, stored, teacher in rows if stored}
    return [found[task_id] for task_id in ids if task_id in found]


def shuffled_ids(db: Transaction, project_id: int, *states: TaskState, limit: int | None = None) -> list[int]:
    """The tasks in some states, in the pool's one random order."""
    wanted = select(Task.id).where(Task.project_id == project_id, Task.state.in_(states))
    return list(db.scalars(wanted.order_by(Task.random_key).limit(limit)))


def sample_documents(db: Transaction, project_id: int, count: int, *states: TaskState) -> list[Document]:
    """A random sample of the tasks in some states, which changes little as the pool does."""
    return load_documents(db, project_id, shuffled_ids(db, project_id, *states, limit=count))


def drawn_check_ids(db: Transaction, project_id: int) -> list[int]:
    """The tasks that have been drawn as checks, labelled or not."""
    return list(db.scalars(select(Task.id).where(Task.project_id == project_id, Task.role == "check")))


def load_annotations(db: Transaction, project_id: int, ids: Collection[int]) -> dict[int, list[Annotation]]:
    """Each of the tasks' annotations, in order of id."""
    found: dict[int, list[Annotation]] = {task_id: [] for task_id in ids}
    mine = select(AnnotationRecord.task_id, *_ANNOTATION_COLUMNS).where(AnnotationRecord.project_id == project_id)
    for chunk in in_chunks([*found]):
        rows = db.execute(mine.where(AnnotationRecord.task_id.in_(chunk)).order_by(AnnotationRecord.id))
        for task_id, *values in rows:
            found[task_id].append(Annotation(*values))
    return found


def count_by_state(db: Transaction, project_id: int) -> Counter[str]:
    counts = select(Task.state, func.count()).where(Task.project_id == project_id).group_by(Task.state)
    return Counter(dict(db.execute(counts).all()))


def count_submitted(db: Transaction, project_id: int) -> int:
    """How many annotations are not skips."""
    return count_rows(db, AnnotationRecord.project_id == project_id, ~AnnotationRecord.skipped)


def annotated_ids(db: Transaction, project_id: int, at_least: int = 1) -> list[int]:
    """The tasks that have so many annotations, skips aside."""
    grouped = _submitted(project_id).group_by(AnnotationRecord.task_id).having(func.count() >= at_least)
    return list(db.scalars(grouped.order_by(AnnotationRecord.task_id)))


def unusable_tasks(db: Transaction, project_id: int, limit: int | None = None) -> Iterator[tuple[int, str, bool]]:
    """Each one's id, the cause, and whether someone has answered it. Those come first."""
    answered = Task.id.in_(_submitted(project_id))
    wanted = select(Task.id, Task.problem, answered).where(Task.of(project_id, TaskState.UNUSABLE))
    for task_id, problem, is_answered in db.execute(wanted.order_by(answered.desc(), Task.id).limit(limit)):
        yield task_id, problem or "", is_answered


def add_tasks(
    db: Transaction, project: Project, tasks: Sequence[tuple[TaskCopy, TaskReading]], random_keys: Sequence[float]
) -> None:
    """Store tasks that are new, with their annotations."""
    rows = []
    for (copy, reading), random_key in zip(tasks, random_keys, strict=True):
        place = {"random_key": random_key, "shard": project.characters // _SHARD_CHARACTERS}
        rows.append({"project_id": project.id, "id": copy.id, **place, **_copied(copy), **_read(reading)})
        project.characters += len(reading.document.text) if reading.document else 0
    if rows:
        db.execute(insert(Task).execution_options(render_nulls=True), rows)
    _add_annotations(db, project.id, {copy.id: copy.annotations for copy, _ in tasks})


def set_copy(db: Transaction, task: Task, copy: TaskCopy, annotations_changed: bool) -> None:
    for name, value in _copied(copy).items():
        setattr(task, name, value)
    if annotations_changed:
        its_own = (AnnotationRecord.project_id == task.project_id, AnnotationRecord.task_id == task.id)
        db.execute(delete(AnnotationRecord).where(*its_own))
        _add_annotations(db, task.project_id, {task.id: copy.annotations})


def set_reading(task: Task, reading: TaskReading) -> None:
    columns = _read(reading)
    if columns["document"] != task.document:
        task.suggestions = []  # Their offsets are of the old text.
        task.teacher = task.asked = None
    for name, value in columns.items():
        setattr(task, name, value)


def delete_tasks(db: Transaction, project_id: int, ids: Sequence[int]) -> None:
    """Delete tasks, with their annotations and labels."""
    for chunk in in_chunks(ids):
        db.execute(delete(Task).where(Task.project_id == project_id, Task.id.in_(chunk)))


def mark_synced(project: Project, cursor: float, title: str) -> None:
    """Record that every change up to `cursor`, by Label Studio's clock, has been read."""
    project.cursor, project.synced_at, project.title = cursor, time.time(), title


def set_scan_position(project: Project, after: int | None) -> None:
    """The last id that the scan under way has read; None when there is no scan."""
    project.scan_after = after


def _submitted(project_id: int) -> Select[int]:
    return select(AnnotationRecord.task_id).where(AnnotationRecord.project_id == project_id, ~AnnotationRecord.skipped)


def _copied(copy: TaskCopy) -> Json:
    return {"data": copy.data, "created_at": copy.created_at, "updated_at": copy.updated_at, "stored_at": time.time()}


def _read(reading: TaskReading) -> Json:
    document = reading.document and stored_form(reading.document)
    return {"state": reading.state, "problem": reading.problem, "document": document}


def _add_annotations(db: Transaction, project_id: int, by_task: Mapping[int, Sequence[Annotation]]) -> None:
    rows = [{"project_id": project_id, "task_id": task, **vars(one)} for task, all_ in by_task.items() for one in all_]
    if rows:
        db.execute(insert(AnnotationRecord).execution_options(render_nulls=True), rows)
