"""The owner of a corpus that is being corrected: its files, and its tasks' suspicions and places in the queue."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, update
from sqlalchemy.orm import undefer

from tutee.core.suspicion import Suspicion
from tutee.store.database import Transaction, count_rows
from tutee.store.tables.corpora import CorpusFile
from tutee.store.tables.labels import Task, TaskState


class SourceFile(NamedTuple):
    """The columns of a `CorpusFile`."""

    name: str
    in_folder: bool
    encoding: str | None
    numbers: list[int | None]
    data: bytes


class Placed(NamedTuple):
    id: int
    place: int | None
    suspicion: Suspicion | None


def replace_files(db: Transaction, project_id: int, files: Sequence[SourceFile]) -> None:
    db.execute(delete(CorpusFile).where(CorpusFile.project_id == project_id))
    db.add_all(CorpusFile(project_id=project_id, **file._asdict()) for file in files)


def load_files(db: Transaction, project_id: int) -> list[SourceFile]:
    found = db.scalars(select(CorpusFile).where(CorpusFile.project_id == project_id).options(undefer(CorpusFile.data)))
    return sorted(SourceFile(one.name, one.in_folder, one.encoding, one.numbers, one.data) for one in found)


def first_file(db: Transaction, project_id: int) -> CorpusFile | None:
    return db.scalar(select(CorpusFile).where(CorpusFile.project_id == project_id).limit(1))


def all_tasks(db: Transaction, project_id: int) -> Sequence[Task]:
    return db.scalars(select(Task).where(Task.project_id == project_id).order_by(Task.id)).all()


def set_order(db: Transaction, project_id: int, order: Sequence[int], suspicions: Mapping[int, Suspicion]) -> None:
    """Store the tasks' places, and what is held against each. A task that has gone meanwhile is passed over."""
    one_task = update(Task).where(Task.project_id == project_id, Task.id == bindparam("task"))
    rows = [{"task": task, "place": place, "suspicion": suspicions.get(task)} for place, task in enumerate(order)]
    if rows:
        db.connection().execute(one_task, rows)


def forget_suspicions(db: Transaction, project_id: int) -> None:
    db.execute(update(Task).where(Task.project_id == project_id, Task.suspicion.is_not(None)).values(suspicion=None))


def next_in_order(db: Transaction, project_id: int, count: int) -> list[Placed]:
    """The first open tasks. Those that have no place yet come last, in the order of their import."""
    wanted = select(Task.id, Task.place, Task.suspicion).where(Task.of(project_id, TaskState.OPEN))
    return list(map(Placed._make, db.execute(wanted.order_by(Task.place.nulls_last(), Task.id).limit(count))))


def has_unplaced(db: Transaction, project_id: int) -> bool:
    return bool(count_rows(db, Task.of(project_id, TaskState.OPEN), Task.place.is_(None)))


def random_front(db: Transaction, project_id: int, passing: Sequence[int]) -> list[int]:
    """The labelled tasks that come before every open one in the random order, but for the open ones in `passing`."""
    first_open = select(Task.random_key).where(Task.of(project_id, TaskState.OPEN), Task.id.not_in(passing))
    end = db.scalar(first_open.order_by(Task.random_key).limit(1))
    labelled = select(Task.id).where(Task.of(project_id, TaskState.LABELLED))
    return list(db.scalars(labelled if end is None else labelled.where(Task.random_key < end)))


def open_up_to(db: Transaction, project_id: int, task_id: int) -> list[int]:
    """The open tasks in the random order, as far as this one."""
    last = db.get_one(Task, (project_id, task_id)).random_key
    wanted = select(Task.id).where(Task.of(project_id, TaskState.OPEN), Task.random_key <= last)
    return list(db.scalars(wanted.order_by(Task.random_key)))
