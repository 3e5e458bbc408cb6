"""Which jobs there are, which are due, and running one under its lease."""

import logging
import time
import uuid
from collections import Counter
from pkgutil import resolve_name
from typing import NamedTuple

from sqlalchemy import exists, select, update

from tutee.core import logs
from tutee.core.errors import TuteeError
from tutee.projects.jobs.schedule import fire_schedules
from tutee.projects.runtime import JobContext, Runtime
from tutee.store.database import Store, StoreError, storable
from tutee.store.heartbeats import alive
from tutee.store.runs import record_run
from tutee.store.tables.projects import Project
from tutee.store.tables.work import Run, Work
from tutee.store.work import Job, JobName, LeaseLost, claim, enqueue, is_due

log = logging.getLogger(__name__)

ROUNDS, BACKGROUND = "rounds", "background"
POLL_SECONDS, POLL_ONLY_SECONDS = 15.0, 1.5
_RESEND_SECONDS = 15.0  # A message that no worker has taken by then may be lost.


class JobType(NamedTuple):
    queue: str
    function: str  # Takes a JobContext. Returns what it did, or None if that is not worth recording.


JOBS: dict[str, JobType] = {
    JobName.ADOPT: JobType(ROUNDS, "tutee.projects.admin.connect:adopt"),
    JobName.ROUND: JobType(ROUNDS, "tutee.projects.loop.round:run_round"),
    JobName.WARM_UP: JobType(BACKGROUND, "tutee.projects.jobs.warm_up:warm_up"),
    JobName.SCAN: JobType(BACKGROUND, "tutee.projects.sync.scan:compare"),
    JobName.SWEEP: JobType(BACKGROUND, "tutee.projects.jobs.sweep:sweep_shard"),
    JobName.RETRAIN: JobType(BACKGROUND, "tutee.projects.jobs.retrain:retrain"),
    JobName.COTRAIN: JobType(BACKGROUND, "tutee.projects.jobs.cotrain:cotrain"),
    JobName.EVALUATE: JobType(BACKGROUND, "tutee.projects.jobs.evaluate:review"),
    JobName.LABEL_ISSUES: JobType(BACKGROUND, "tutee.projects.jobs.label_issues:doubt"),
}


def run_job(runtime: Runtime, job: Job) -> None:
    """Safe to call at any time and any number of times: it does nothing unless the job is due."""
    if not (lease := claim(runtime.store, job)):
        return
    running, run_id, started, outcome, failure = (
        JobContext(runtime, lease),
        uuid.uuid4().hex[:12],
        time.time(),
        None,
        None,
    )
    token = logs.context.set({"project": job.project_id, "job": job.name, "run": run_id})
    try:
        if job.name == JobName.ADOPT or _is_connected(runtime.store, job.project_id):
            outcome = resolve_name(JOBS[job.name].function)(running)
    except LeaseLost as error:
        log.warning("%s", error)
    except Exception as error:
        expected = isinstance(error, TuteeError)
        failure = storable(str(error) if expected else f"It crashed ({error!r}). The worker's log has the details.")
        log.error("The %s failed. %s", job.name, failure, exc_info=not expected)
    try:
        if outcome or failure:
            seconds = time.time() - started
            if outcome:
                log.info("%s in %.1f s.", outcome.capitalize(), seconds)
            with runtime.store.session() as db:
                run = Run(id=run_id, project_id=job.project_id, job=job.name, started_at=started, seconds=seconds)
                run.stages, run.outcome, run.error = running.stages, outcome or "failed", failure or running.error
                record_run(db, run)
    except StoreError as error:
        log.error("%s", error)
    finally:
        logs.context.reset(token)
        lease.release(failure)


def take_due_jobs(store: Store) -> list[Job]:
    """The jobs to send to the workers now. A project has only as many shards under way as there are workers for them,
    so that the background queue stays short and other projects' jobs take turns with its own."""
    now, jobs = time.time(), []
    with store.session() as db:
        sent = Work.sent_at > now - _RESEND_SECONDS
        under_way = db.execute(select(Work.project_id, Work.job).where(sent | (Work.busy_until > now)))
        busy = Counter((project_id, name) for project_id, name in under_way)
        room = max(1, alive(db)[BACKGROUND])
        unsent = (is_due(now), ~sent)
        due = sorted(Job(*row) for row in db.execute(select(Work.project_id, Work.job, Work.part).where(*unsent)))
    for job in due:
        if busy[job[:2]] < room:
            with store.session() as db:
                if db.scalar(update(Work).where(job.row, *unsent).values(sent_at=now).returning(Work.job)):
                    jobs.append(job)
            busy[job[:2]] += 1
    return jobs


def enqueue_periodic_jobs(store: Store) -> None:
    """The tick: polls, which find whatever no webhook told of, and schedules."""
    now = time.time()
    with store.session() as db:
        has_round = exists().where(
            Work.project_id == Project.id, Work.job == JobName.ROUND, (Work.due_at <= now) | Work.owner.is_not(None)
        )
        quiet = select(Project.id, Project.poll_only, Project.synced_at).where(Project.connected, ~has_round)
        for project_id, poll_only, synced_at in db.execute(quiet.order_by(Project.id)).all():
            if now - synced_at > (POLL_ONLY_SECONDS if poll_only else POLL_SECONDS):
                enqueue(db, Job(project_id, JobName.ROUND))
    fire_schedules(store, now)


def _is_connected(store: Store, project_id: int) -> bool:
    with store.session() as db:
        return bool(db.scalar(select(Project.connected).where(Project.id == project_id)))
