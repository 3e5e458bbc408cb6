"""The owner of a teacher's answers, which are kept with their tasks, and of the count of texts that it was sent."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import select, update

from tutee.store.database import Transaction, count_rows, in_chunks
from tutee.store.tables.labels import Label, Task, TaskState
from tutee.store.tables.projects import Project


class Answer(NamedTuple):
    evidence: str | None  # As a document holds it. None if the teacher made no sense of the text.
    asked: str | None = None  # A digest of the text, if the teacher was asked about it.


def set_answer(task: Task, answer: Answer) -> None:
    task.teacher, task.asked = answer


def spend(project: Project, texts: int) -> None:
    project.teacher_spent += texts


def forget_answers(db: Transaction, project: Project) -> None:
    """Delete the answers of the project's last teacher, and begin the budget anew."""
    has_one = Task.teacher.is_not(None) | Task.asked.is_not(None)
    db.execute(update(Task).where(Task.project_id == project.id, has_one).values(teacher=None, asked=None))
    project.teacher_spent = 0


def count_answers(db: Transaction, project_id: int) -> int:
    return count_rows(db, Task.project_id == project_id, Task.teacher.is_not(None))


def answered_share(db: Transaction, project_id: int) -> float:
    """The share of the open tasks that have an answer. It is 1 if none is open."""
    is_open = Task.of(project_id, TaskState.OPEN)
    total = count_rows(db, is_open)
    return count_rows(db, is_open, Task.teacher.is_not(None)) / total if total else 1.0


def answered_among(db: Transaction, project_id: int, ids: Collection[int]) -> set[int]:
    answered = select(Task.id).where(Task.project_id == project_id, Task.teacher.is_not(None))
    return {task_id for chunk in in_chunks([*ids]) for task_id in db.scalars(answered.where(Task.id.in_(chunk)))}


def open_answered(db: Transaction, project_id: int, limit: int | None = None) -> list[int]:
    """The open tasks that have an answer and are no checks, in the pool's random order."""
    wanted = select(Task.id).where(Task.of(project_id, TaskState.OPEN), Task.teacher.is_not(None))
    return list(db.scalars(wanted.where(Task.role.is_distinct_from("check")).order_by(Task.random_key).limit(limit)))


def unasked_among(db: Transaction, project_id: int, ids: Collection[int]) -> list[int]:
    """Those of the tasks that have a text which the teacher has not been asked about, in the order of `ids`."""
    unasked = select(Task.id).where(Task.project_id == project_id, Task.asked.is_(None), Task.document.is_not(None))
    found = {task_id for chunk in in_chunks([*ids]) for task_id in db.scalars(unasked.where(Task.id.in_(chunk)))}
    return [task_id for task_id in ids if task_id in found]


def earlier_answers(db: Transaction, project_id: int, digests: Collection[str]) -> Mapping[str, Answer]:
    """The answers to the texts with these digests, whichever task had them."""
    rows = select(Task.teacher, Task.asked).where(Task.project_id == project_id, Task.asked.in_(digests))
    return {asked: Answer(evidence, asked) for evidence, asked in db.execute(rows) if asked}


def newest_labelled(db: Transaction, project_id: int, count: int) -> list[int]:
    newest = select(Task.id).join(Label, Label.its_task()).where(Label.annotated(project_id))
    return list(db.scalars(newest.order_by(Label.labelled_at.desc(), Task.id).limit(count)))


def last_in_order(db: Transaction, project_id: int, count: int) -> list[int]:
    """The open tasks at the back of the pool's random order, from which no check is drawn. The last comes first."""
    back = select(Task.id).where(Task.of(project_id, TaskState.OPEN)).order_by(Task.random_key.desc())
    return list(db.scalars(back.limit(count)))
