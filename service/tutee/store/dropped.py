"""Annotations that vanished from Label Studio. If a restored backup took them, the store has the only copy."""

import time
from collections.abc import Iterable

from sqlalchemy import delete, select, update

from tutee.formats.annotations import Annotation
from tutee.store.database import Transaction, count_rows
from tutee.store.tables.labels import DroppedAnnotation, Task


def hold_annotations(db: Transaction, task: Task, annotations: Iterable[Annotation]) -> None:
    """Keep annotations, with their task's data, until it is known why they are gone."""
    about = {"project_id": task.project_id, "task_id": task.id, "data": task.data, "dropped_at": time.time()}
    db.add_all(DroppedAnnotation(**about, annotation=vars(one)) for one in annotations if not one.skipped)


def keep_as_lost(db: Transaction, project_id: int) -> None:
    db.execute(update(DroppedAnnotation).where(DroppedAnnotation.project_id == project_id).values(lost=True))


def discard(db: Transaction, project_id: int, lost: bool, before: float) -> None:
    """Delete the lost ones, or the others, of those that were dropped before a time."""
    mine = (DroppedAnnotation.project_id == project_id, DroppedAnnotation.lost == lost)
    db.execute(delete(DroppedAnnotation).where(*mine, DroppedAnnotation.dropped_at < before))


def count_lost(db: Transaction, project_id: int) -> int:
    return count_rows(db, DroppedAnnotation.project_id == project_id, DroppedAnnotation.lost.is_(True))


def lost_annotations(db: Transaction, project_id: int) -> list[DroppedAnnotation]:
    mine = select(DroppedAnnotation).where(DroppedAnnotation.project_id == project_id, DroppedAnnotation.lost)
    return list(db.scalars(mine.order_by(DroppedAnnotation.task_id, DroppedAnnotation.id)))
