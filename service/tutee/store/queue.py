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


def has_ranking(db: Transaction, project_id: int) -> bool:
    return db.get(Ranking, project_id) is not None


def note_strays(db: Transaction, project_id: int, task_ids: list[int]) -> None:
    """Give an entry to tasks in Label Studio's queue that have none, so that the round takes them out."""
    for task_id in task_ids:
        if not db.get(QueueEntry, (project_id, task_id)):
            db.add(QueueEntry(project_id=project_id, task_id=task_id, generation=0, place=0, reason=""))
