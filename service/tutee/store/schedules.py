"""What the tick needs to know of the projects: when each is next polled and retrained."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select, update

from tutee.store.database import Transaction, changed_rows
from tutee.store.tables.projects import Project


class Timetable(NamedTuple):
    project_id: int
    poll_only: bool
    synced_at: float
    paused: bool
    schedule: str | None
    time_zone: str
    scheduled_at: float | None
    cotrain: bool
    tune: bool


_TIMETABLES = (  # Built once, since the tick runs it every second.
    select(Project.id, *(getattr(Project, name) for name in Timetable._fields[1:]))
    .where(Project.connected)
    .order_by(Project.id)
)


def timetables(db: Transaction) -> Sequence[Timetable]:
    """One for each connected project."""
    return [Timetable(*row) for row in db.execute(_TIMETABLES)]


def advance_schedule(db: Transaction, timetable: Timetable, next_at: float) -> bool:
    """Set the time of a project's next retrain. False if another process has changed it since it was read."""
    unchanged = update(Project).where(
        Project.id == timetable.project_id, Project.scheduled_at == timetable.scheduled_at
    )
    return changed_rows(db, unchanged.values(scheduled_at=next_at)) > 0


def is_connected(db: Transaction, project_id: int) -> bool:
    return bool(db.scalar(select(Project.connected).where(Project.id == project_id)))
