"""Annotations that vanished from Label Studio. If a restored backup took them, the store has the only copy."""

import time
from collections.abc import Iterable

from sqlalchemy import delete, select, update

from tutee.formats.annotations import Annotation
from tutee.store.database import Transaction, count_rows
from tutee.store.tables.labels import DroppedAnnotation, Task
from tutee.store.tasks import load_annotations


def hold_annotations(db: Transaction, task: Task, annotations: Iterable[Annotation]) -> None:
    """Keep annotations, with their task's data, until it is known why they are gone."""
    about = {"project_id": task.project_id, "task_id": task.id, "data": task.data, "dropped_at": time.time()}
    db.add_all(DroppedAnnotation(**about, annotation=vars(one)) for one in annotations if not one.skipped)


def keep_as_lost(db: Transaction, project_id: int) -> None:
    """Mark all that are held as lost."""
    db.execute(update(DroppedAnnotation).where(DroppedAnnotation.project_id == project_id).values(lost=True))


def delete_returned(db: Transaction, project_id: int) -> None:
    """Delete the lost annotations that Label Studio has again, as after a newer backup was restored."""
    lost = lost_annotations(db, project_id)
    present = load_annotations(db, project_id, {one.task_id for one in lost})
    for one in lost:
        if any(vars(annotation) == one.annotation for annotation in present[one.task_id]):
            db.delete(one)


def discard(db: Transaction, project_id: int, lost: bool, before: float) -> None:
    """Delete the lost ones, or the others, of those that were dropped before a time."""
    mine = (DroppedAnnotation.project_id == project_id, DroppedAnnotation.lost == lost)
    db.execute(delete(DroppedAnnotation).where(*mine, DroppedAnnotation.dropped_at < before))


def count_lost(db: Transaction, project_id: int) -> int:
    return count_rows(db, DroppedAnnotation.project_id == project_id, DroppedAnnotation.lost.is_(True))


def lost_annotations(db: Transaction, project_id: int) -> list[DroppedAnnotation]:
    mine = select(DroppedAnnotation).where(DroppedAnnotation.project_id == project_id, DroppedAnnotation.lost)
    return list(db.scalars(mine.order_by(DroppedAnnotation.task_id, DroppedAnnotation.id)))
