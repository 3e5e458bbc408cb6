"""The round, which annotators wait for: sync, train if due, rank if need be, publish."""

from tutee.projects.admin.connect import wiring_is_current
from tutee.projects.context import Setup
from tutee.projects.jobs.sweep import start_sweep_if_due
from tutee.projects.loop.publishing import publish
from tutee.projects.loop.ranking import rank
from tutee.projects.loop.training import settle_encoder, train_if_due
from tutee.projects.loop.window import fill_window, window_size
from tutee.projects.machine_labels import tend_machine_labels
from tutee.projects.models import drop_unloadable_models
from tutee.projects.runtime import Running
from tutee.projects.sync.reconcile import sync
from tutee.store.tables import Ranking
from tutee.store.work import Job, want

_HEAD_WINDOWS = 3  # The stored head lasts this many windows, so topping up needs no ranking.


def run_round(running: Running) -> str | None:
    with running.stage("sync"):
        remote = sync(running)
        settle_encoder(running)
    drop_unloadable_models(running)
    withdrawn = tend_machine_labels(running)
    trained = train_if_due(running)

    setup = Setup(running.project())
    project = setup.project
    with running.lease.session() as db:
        size, ranking = window_size(db, setup), db.get(Ranking, project.id)
        scanning = project.scan_after is not None  # The pool changes with every page, and is ranked once at the end.
        same_pool = scanning or (ranking and ranking.pool_revision == project.pool_revision)
        filled = ranking and same_pool and ranking.model == project.serving and fill_window(db, setup, ranking, size)
    if not ranking or not filled:
        with running.stage("rank"):
            ranking = rank(running, setup, _HEAD_WINDOWS * size)
        with running.lease.session() as db:
            fill_window(db, setup, ranking, size)
    with running.stage("publish"):
        written = publish(running, setup, remote)

    with running.lease.session() as db:
        if not filled and ranking.generation == 1 and not project.serving:
            want(db, Job(project.id, "warm-up"))
        start_sweep_if_due(db, setup, ranking)
        if not wiring_is_current(running.runtime, project):
            want(db, Job(project.id, "adopt"))
    done = [withdrawn, trained, None if filled else "ranked the pool", f"queued {written} tasks" if written else None]
    return ", ".join(filter(None, done)) or None
