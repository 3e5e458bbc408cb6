"""The tick, which enqueues polls and scheduled retraining.

A schedule's next time is in the store, so a run is neither lost to a restart nor made twice.
"""

import time
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from tutee.core.errors import TuteeError
from tutee.store.database import Store
from tutee.store.schedules import Timetable, advance_schedule, timetables
from tutee.store.work import Job, JobName, enqueue, jobs_of

POLL_SECONDS = 15.0
POLL_ONLY_SECONDS = 1.5  # For a project that has no webhook.


def enqueue_periodic_jobs(store: Store, now: float) -> None:
    """Enqueue the polls, which find whatever no webhook told of, and the retraining whose time has come."""
    with store.session() as db:
        projects = timetables(db)
    for project in projects:
        if now - project.synced_at > (POLL_ONLY_SECONDS if project.poll_only else POLL_SECONDS):
            _poll(store, project.project_id)
        if project.scheduled_at is not None and project.scheduled_at <= now and not project.paused:
            _fire_schedule(store, project, now)


def split_schedule(given: str) -> tuple[str, str | None]:
    """Split a cron expression from the time zone that may follow it."""
    fields = given.split()
    return (" ".join(fields[:5]), fields[5]) if len(fields) == 6 else (" ".join(fields), None)


def next_time(schedule: str, time_zone: str, after: float) -> float:
    """The first moment after `after` at which a schedule fires.

    As in Debian's cron, a time that daylight saving skips runs after the jump; one that it repeats, once.
    """
    try:
        zone = ZoneInfo(time_zone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise TuteeError(f"There is no time zone {time_zone!r}. Use a name such as Europe/Paris or UTC.") from None
    try:
        if len(schedule.split()) != 5:
            raise CronSimError("it needs five fields")
        # In the second pass through a repeated hour, the first times offered can lie in the first pass.
        moments = CronSim(schedule, datetime.fromtimestamp(after, zone))
        return next(moment.timestamp() for moment in moments if moment.timestamp() > after)
    except (CronSimError, StopIteration) as error:
        raise TuteeError(
            f"{schedule!r} is not a cron expression that ever fires ({error}). For 02:30 each night use '30 2 * * *'."
        ) from None


def _poll(store: Store, project_id: int) -> None:
    with store.session() as db:
        rounds = [work for work in jobs_of(db, project_id) if work.job == JobName.ROUND]
        if not any(work.owner or work.given_up or work.is_wanted(time.time()) for work in rounds):
            enqueue(db, Job(project_id, JobName.ROUND))


def _fire_schedule(store: Store, project: Timetable, now: float) -> None:
    """Enqueue one run, however many were missed."""
    with store.changing(project.project_id) as db:
        if advance_schedule(db, project, next_time(project.schedule or "", project.time_zone, now)):
            enqueue(db, Job(project.project_id, JobName.COTRAIN if project.cotrain else JobName.RETRAIN))
            if project.tune:
                enqueue(db, Job(project.project_id, JobName.TUNE))
