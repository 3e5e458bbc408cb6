"""Reading the queue."""

from sqlalchemy import select, update

from tutee.store.database import Transaction
from tutee.store.tables.labels import Task
from tutee.store.tables.projects import Project
from tutee.store.tables.queue import QueueEntry, Ranking


def live_entries(db: Transaction, project_id: int) -> list[QueueEntry]:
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


def invalidate_ranking(db: Transaction, project_id: int) -> None:
    """Have the next round rank the pool again. A new serving model does that by itself."""
    db.execute(update(Project).where(Project.id == project_id).values(pool_revision=Project.pool_revision + 1))
