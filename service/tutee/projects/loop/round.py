"""The round, which annotators wait for: sync, train if due, rank if need be, publish."""

from tutee.projects.admin.connect import wiring_is_current
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.sweep import start_sweep_if_due
from tutee.projects.loop.publishing import publish
from tutee.projects.loop.ranking import rank
from tutee.projects.loop.training import settle_encoder, train_if_due
from tutee.projects.loop.window import fill_window, window_size
from tutee.projects.machine_labels import tend_machine_labels
from tutee.projects.models import drop_unloadable_models
from tutee.projects.runtime import JobContext
from tutee.projects.sync.reconcile import sync
from tutee.store.tables.queue import Ranking
from tutee.store.work import Job, JobName, enqueue

_HEAD_WINDOWS = 3  # The stored head lasts this many windows, so topping up needs no ranking.


def run_round(job: JobContext) -> str | None:
    with job.stage("sync"):
        remote = sync(job)
        settle_encoder(job)
    drop_unloadable_models(job)
    withdrawn = tend_machine_labels(job)
    trained = train_if_due(job)

    context = ProjectContext(job.project())
    project = context.project
    with job.lease.session() as db:
        size, ranking = window_size(db, context), db.get(Ranking, project.id)
        scanning = project.scan_after is not None  # The pool changes with every page, and is ranked once at the end.
        same_pool = scanning or (ranking and ranking.pool_revision == project.pool_revision)
        filled = ranking and same_pool and ranking.model == project.serving and fill_window(db, context, ranking, size)
    if not ranking or not filled:
        with job.stage("rank"):
            ranking = rank(job, context, _HEAD_WINDOWS * size)
        with job.lease.session() as db:
            fill_window(db, context, ranking, size)
    with job.stage("publish"):
        written = publish(job, context, remote)

    with job.lease.session() as db:
        if not filled and ranking.generation == 1 and not project.serving:
            enqueue(db, Job(project.id, JobName.WARM_UP))
        start_sweep_if_due(db, context, ranking)
        if not wiring_is_current(job.runtime, project):
            enqueue(db, Job(project.id, JobName.ADOPT))
    done = [withdrawn, trained, None if filled else "ranked the pool", f"queued {written} tasks" if written else None]
    return ", ".join(filter(None, done)) or None
