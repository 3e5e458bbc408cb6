"""Which jobs there are, which are due, and running one under its lease."""

import logging
import time
import uuid
from collections import Counter
from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple

from tutee.core import logs
from tutee.core.errors import TuteeError
from tutee.core.matrix_threads import one_matrix_thread
from tutee.projects.runtime import JobContext, Runtime
from tutee.store.database import Store, StoreError, storable
from tutee.store.heartbeats import alive
from tutee.store.leases import LeaseLost, claim, end_if_expired
from tutee.store.runs import record_run
from tutee.store.schedules import is_connected
from tutee.store.tables.work import MOST_CRASHES, Run, Work
from tutee.store.work import Job, JobName, all_jobs, due_jobs, mark_sent

log = logging.getLogger(__name__)

ROUNDS = "rounds"  # What annotators wait for.
BACKGROUND = "background"
SLOW = "slow"  # Training that takes so long that it would hold up the background.
TEACHERS = "teachers"  # Asking another model, which may keep its worker waiting.
QUEUES = (ROUNDS, BACKGROUND, SLOW, TEACHERS)
ON_DEMAND = (SLOW, TEACHERS)  # `tutee up` starts their workers when a job first needs them.

TIME_LIMITS = {ROUNDS: 600.0, BACKGROUND: 2 * 3600.0, SLOW: 24 * 3600.0, TEACHERS: 3600.0}  # Without a sign of life.
_RESEND_SECONDS = 15.0  # A message that no worker has taken by then may be lost.


class JobType(NamedTuple):
    queue: str
    function: str  # Takes a JobContext. Returns what it did, or None if that is not worth recording.
    needs_connection: bool = True  # Whether it is skipped for a project that is not connected.


JOBS: dict[str, JobType] = {
    JobName.ADOPT: JobType(ROUNDS, "tutee.projects.admin.connect:adopt", needs_connection=False),
    JobName.ROUND: JobType(ROUNDS, "tutee.projects.loop.round:run_round"),
    JobName.EXPORT: JobType(BACKGROUND, "tutee.projects.reports.downloads:run_export", needs_connection=False),
    JobName.FILL: JobType(BACKGROUND, "tutee.projects.reports.downloads:run_fill", needs_connection=False),
    JobName.WARM_UP: JobType(BACKGROUND, "tutee.projects.jobs.warm_up:warm_up"),
    JobName.SCAN: JobType(BACKGROUND, "tutee.projects.sync.scan:compare"),
    JobName.SWEEP: JobType(BACKGROUND, "tutee.projects.jobs.sweep:sweep_shard"),
    JobName.REFIT: JobType(BACKGROUND, "tutee.projects.jobs.refit:refit"),
    JobName.RETRAIN: JobType(BACKGROUND, "tutee.projects.jobs.retrain:retrain"),
    JobName.COTRAIN: JobType(BACKGROUND, "tutee.projects.jobs.cotrain:cotrain"),
    JobName.EVALUATE: JobType(BACKGROUND, "tutee.projects.jobs.evaluate:evaluate"),
    JobName.LABEL_ISSUES: JobType(BACKGROUND, "tutee.projects.jobs.label_issues:find_label_issues"),
    JobName.TEAM: JobType(BACKGROUND, "tutee.projects.team.job:study_team"),
    JobName.SEARCH: JobType(BACKGROUND, "tutee.projects.correcting.search:search_corpus"),
    JobName.STANDING: JobType(BACKGROUND, "tutee.projects.team.standings:weigh_proposal"),
    JobName.TEACHER: JobType(TEACHERS, "tutee.projects.teacher.job:ask_teacher"),
    JobName.SLOW_TRAINING: JobType(SLOW, "tutee.projects.jobs.slow_training:train_slow_learner"),
    JobName.TUNE: JobType(SLOW, "tutee.projects.jobs.tuning:tune"),
    JobName.ENCODE: JobType(BACKGROUND, "tutee.projects.jobs.encode_ahead:encode_ahead"),
}


def run_job(runtime: Runtime, job: Job, on_hang: Callable[[], None] | None = None) -> None:
    """Run a job if it is due, and record the run. Safe to call at any time and any number of times.

    If the job hangs, `on_hang` is called on another thread, once the job has lost its lease.
    """
    lease = claim(runtime.store, job, TIME_LIMITS[JOBS[job.name].queue], on_hang)
    if lease is None:
        return
    context = JobContext(runtime, lease)
    run = Run(id=uuid.uuid4().hex[:12], project_id=job.project_id, job=job.name, started_at=time.time())
    token = logs.context.set({"project": job.project_id, "job": job.name, "run": run.id})
    outcome, failure = _attempt(context)
    try:
        if outcome or failure:
            run.seconds = time.time() - run.started_at
            run.stages = context.stages
            run.outcome = outcome or "failed"
            run.error = failure or context.error
            if outcome:
                log.info("%s in %.1f s.", outcome.capitalize(), run.seconds)
            with runtime.store.session() as db:
                record_run(db, run)
    except StoreError as error:
        log.error("%s", error)
    finally:
        logs.context.reset(token)
        lease.release(failure)


def _attempt(context: JobContext) -> tuple[str | None, str | None]:
    """Call a job's function. Returns what it did, and why it failed."""
    name = context.lease.job.name
    try:
        with context.runtime.store.session() as db:
            if JOBS[name].needs_connection and not is_connected(db, context.project_id):
                return None, None
        with one_matrix_thread:
            return resolve_name(JOBS[name].function)(context), None
    except LeaseLost as error:
        log.warning("%s", error)
        return None, None
    except Exception as error:
        expected = isinstance(error, TuteeError)
        failure = storable(str(error) if expected else f"It crashed ({error!r}). The worker's log has the details.")
        log.error("The %s failed. %s", name, failure, exc_info=not expected)
        return None, failure


def take_due_jobs(store: Store) -> list[Job]:
    """Choose the jobs to send to the workers now, and mark them as sent.

    A project has only as many shards under way as there are workers for them, so that the background queue stays short
    and other projects' jobs take turns with its own.
    """
    now = time.time()
    with store.session() as db:
        jobs = all_jobs(db)
    if expired := [work for work in jobs if work.owner and work.busy_until <= now]:
        for work in expired:
            with store.session() as db:
                end_if_expired(db, Job.of(work))
        with store.session() as db:
            jobs = all_jobs(db)
    if not any(work.is_wanted(now) for work in jobs):
        return []

    with store.session() as db:
        room = max(1, alive(db)[BACKGROUND])
    under_way = [work for work in jobs if work.busy_until > now or work.sent_at > now - _RESEND_SECONDS]
    shards = Counter((work.project_id, work.job) for work in under_way)
    last_tries = {JOBS[work.job].queue for work in under_way if _is_last_try(work)}
    taken = []
    for work in jobs:
        queue = JOBS[work.job].queue
        if not work.is_wanted(now) or work in under_way or shards[work.project_id, work.job] >= room:
            continue
        if _is_last_try(work):
            if queue in last_tries:
                continue
            last_tries.add(queue)
        with store.session() as db:
            if mark_sent(db, work):
                taken.append(Job.of(work))
        shards[work.project_id, work.job] += 1
    return taken


def _is_last_try(work: Work) -> bool:
    """Jobs that shared a worker die together. Their last tries run one by one, so only the guilty one is given up."""
    return work.crashes == MOST_CRASHES - 1


def queue_depths(store: Store) -> Counter[str]:
    """How many jobs are waiting for a worker of each queue."""
    with store.session() as db:
        return Counter(JOBS[job.name].queue for job in due_jobs(db))
