"""The owner of dismissals: people's decisions that a doubted label is right."""

import time

from sqlalchemy import delete, select

from tutee.store.database import Transaction, changed_rows
from tutee.store.tables.models import Dismissal


def list_dismissals(db: Transaction, project_id: int) -> dict[int, Dismissal]:
    """A project's dismissals by task, the newest first."""
    mine = select(Dismissal).where(Dismissal.project_id == project_id)
    return {row.task_id: row for row in db.scalars(mine.order_by(Dismissal.dismissed_at.desc(), Dismissal.task_id))}


def add_dismissal(db: Transaction, project_id: int, task_id: int, digest: str, other_digest: str | None) -> None:
    digests = {"digest": digest, "other_digest": other_digest}
    db.merge(Dismissal(project_id=project_id, task_id=task_id, dismissed_at=time.time(), **digests))


def remove_dismissal(db: Transaction, project_id: int, task_id: int) -> bool:
    """Undo a dismissal. False if there was none."""
    gone = delete(Dismissal).where(Dismissal.project_id == project_id, Dismissal.task_id == task_id)
    return changed_rows(db, gone) > 0
