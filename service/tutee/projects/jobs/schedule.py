"""Scheduled retraining. The next time is in the store, so a run is neither lost to a restart nor made twice."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from sqlalchemy import select

from tutee.core.errors import TuteeError
from tutee.store.database import Store
from tutee.store.tables.projects import Project
from tutee.store.work import Job, JobName, enqueue


def split_schedule(given: str) -> tuple[str, str | None]:
    """A cron expression, perhaps followed by a time zone."""
    fields = given.split()
    return (" ".join(fields[:5]), fields[5]) if len(fields) == 6 else (" ".join(fields), None)


def next_time(schedule: str, time_zone: str, after: float) -> float:
    """As in Debian's cron, a time that daylight saving skips runs after the jump; one that it repeats, once."""
    try:
        zone = ZoneInfo(time_zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise TuteeError(f"There is no time zone {time_zone!r}. Use a name such as Europe/Paris or UTC.") from None
    try:
        if len(schedule.split()) != 5:
            raise CronSimError("it needs five fields")
        # In the second pass through a repeated hour, the first times offered can lie in the first pass.
        return next(
            t for moment in CronSim(schedule, datetime.fromtimestamp(after, zone)) if (t := moment.timestamp()) > after
        )
    except (CronSimError, StopIteration) as error:
        raise TuteeError(
            f"{schedule!r} is not a cron expression that ever fires ({error}). For 02:30 each night use '30 2 * * *'."
        ) from None


def fire_schedules(store: Store, now: float) -> None:
    """However many runs were missed, one is made."""
    due = select(Project).where(Project.connected, ~Project.paused, Project.scheduled_at <= now)
    with store.session() as db:
        found = db.scalars(due.with_only_columns(Project.id)).all()
    for project_id in found:
        with store.changing(project_id) as db:
            if project := db.scalar(due.where(Project.id == project_id)):  # Unless another tick was first.
                project.scheduled_at = next_time(project.schedule or "", project.time_zone, now)
                enqueue(db, Job(project_id, JobName.COTRAIN if project.cotrain else JobName.RETRAIN))
