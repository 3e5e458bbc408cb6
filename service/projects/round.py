"""The round, which annotators wait for: sync, train if due, rank if need be, publish."""

from service.projects.connecting import wiring_is_current
from service.projects.machine_labels import tend_machine_labels
from service.projects.models import drop_unloadable_models
from service.projects.publishing import publish
from service.projects.ranking import rank
from service.projects.runtime import Running
from service.projects.setup import Setup
from service.projects.sweep import start_sweep_if_due
from service.projects.sync import sync
from service.projects.training import settle_encoder, train_if_due
from service.projects.window import fill_window, window_size
from service.store.tables import Ranking
from service.store.work import Job, want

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
