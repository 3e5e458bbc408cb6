"""Reading the queue."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from tutee.store.tables.labels import Task
from tutee.store.tables.queue import QueueEntry, Ranking


def live_entries(db: Session, project_id: int) -> list[QueueEntry]:
    """The queue, in order."""
    return list(
        db.scalars(
            select(QueueEntry)
            .join(Task, (Task.project_id == QueueEntry.project_id) & (Task.id == QueueEntry.task_id))
            .join(
                Ranking, (Ranking.project_id == QueueEntry.project_id) & (Ranking.generation == QueueEntry.generation)
            )
            .where(QueueEntry.project_id == project_id, Task.state == "open")
            .order_by(QueueEntry.place)
        )
    )
