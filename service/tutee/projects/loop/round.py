"""The round, which annotators wait for: sync, train if due, rank if need be, publish."""

from tutee.projects.admin.disconnect import follow_connection
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.round import correcting_round
from tutee.projects.jobs.encode_ahead import encode_ahead_if_due
from tutee.projects.jobs.sweep import start_sweep_if_due
from tutee.projects.loop.demand import inspect_queue, measure_demand
from tutee.projects.loop.publishing import publish
from tutee.projects.loop.ranking import current_ranking, rank
from tutee.projects.loop.training import settle_encoder, train_if_due
from tutee.projects.loop.window import plan_window
from tutee.projects.machine_labels import tend_machine_labels
from tutee.projects.models import drop_damaged_models
from tutee.projects.runtime import JobContext
from tutee.projects.sync.reconcile import sync
from tutee.projects.teacher.job import ask_if_due
from tutee.projects.team.second_opinions import tend_second_opinions
from tutee.store.labels import count_labels
from tutee.store.tables.labels import Source
from tutee.store.work import Job, JobName, enqueue


def run_round(job: JobContext) -> str | None:
    """Bring one project up to date. Returns what that took, or None if it was up to date."""
    with job.stage("sync"):
        remote = sync(job)
        if disconnected := follow_connection(job, remote):
            return disconnected
        settle_encoder(job)
    if job.project().corrects:
        return correcting_round(job, remote)
    dropped = drop_damaged_models(job)
    withdrawn = tend_machine_labels(job)
    trained = train_if_due(job)

    with job.stage("sync"):
        queued = inspect_queue(job, remote)
    context = ProjectContext(job.project())
    project = context.project
    with job.lease.session() as db:
        demand = measure_demand(db, context)
        ranking = current_ranking(db, project)
        planned = ranking is not None and plan_window(db, context, ranking, demand, final=False)
    if ranking is None or not planned:
        with job.stage("rank"):
            ranking = rank(job, context, demand)
        with job.lease.session() as db:
            plan_window(db, context, ranking, demand, final=True)
    with job.stage("publish"):
        written = publish(job, context, remote, queued, demand)
        asked = tend_second_opinions(job, context, remote)

    with job.lease.session() as db:
        if not planned and ranking.generation == 1 and not count_labels(db, project.id, *Source):
            enqueue(db, Job(project.id, JobName.WARM_UP))
        start_sweep_if_due(db, context, ranking)
        ask_if_due(db, context)
        encode_ahead_if_due(db, project, ranked=not planned)
    ranked = None if planned else "ranked the pool"
    done = [dropped, withdrawn, trained, ranked, f"queued {written} tasks" if written else None, asked]
    return ", ".join(filter(None, done)) or None
