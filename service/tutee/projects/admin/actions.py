"""What the person who leads the labelling can ask of a project. The command and the dashboard both call these,
and show the sentence that each returns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from tutee.core.errors import TuteeError
from tutee.projects.jobs.dispatch import BACKGROUND, ROUNDS
from tutee.projects.loop.window import request_audit
from tutee.projects.machine_labels import abandon_run, withdraw_machine_labels
from tutee.projects.reports.quality import dismiss_issue
from tutee.store.database import Store
from tutee.store.heartbeats import alive
from tutee.store.models import awaits_gate, pin_model, release_model
from tutee.store.tables.projects import Project
from tutee.store.tables.work import Run, Work
from tutee.store.work import Job, JobName, enqueue

_LARGEST_AUDIT = 1000


class Retrained(NamedTuple):
    outcome: str
    held_back: bool  # By the gate, a pin or a pause.


class NotFinished(TuteeError):
    pass


def set_paused(store: Store, project_id: int, paused: bool) -> str:
    """A paused project keeps its queue filled from the model that it has, and trains nothing."""
    with _steering(store, project_id) as (_, project):
        project.paused = paused
    return "Paused." if paused else "Resumed."


def audit(store: Store, project_id: int, count: int) -> str:
    if not 1 <= count <= _LARGEST_AUDIT:
        raise TuteeError(f"Ask for 1 to {_LARGEST_AUDIT:,} check tasks at a time.")
    with _steering(store, project_id) as (db, _):
        queued = request_audit(db, project_id, count)
    if not queued:
        raise TuteeError(f"Project {project_id} has no task left to make a check task of. Import more first.")
    shortfall = " No other task is left." if queued < count else ""
    return f"{queued} more check {'task comes' if queued == 1 else 'tasks come'} next in the queue.{shortfall}"


def declare_earlier_random(store: Store, project_id: int, random: bool) -> str:
    """Labels from before tutee was connected count as check tasks if the team says that they were drawn at random."""
    with _steering(store, project_id) as (db, project):
        project.random_before = project.connected_at if random else None
        enqueue(db, Job(project_id, JobName.EVALUATE))
    return f"Labels from before tutee was connected {'now' if random else 'no longer'} count as check tasks."


def dismiss(store: Store, project_id: int, task_id: int) -> str:
    with _steering(store, project_id) as (db, _):
        if not dismiss_issue(db, project_id, task_id):
            raise TuteeError(f"The label of task {task_id} is not in doubt.")
    return f"Task {task_id} is no longer listed, unless its label changes."


def pin(store: Store, project_id: int, version: int | None) -> str:
    """Serve one version until it is released: by default, the one before the serving one."""
    with _steering(store, project_id) as (db, _):
        found = pin_model(db, project_id, version)
    return f"Model {found} is pinned, and serves until it is released."


def release(store: Store, project_id: int) -> str:
    with _steering(store, project_id) as (db, _):
        release_model(db, project_id)
    return "Released."


def request(store: Store, project_id: int, job: str = "retrain") -> str:
    """Ask for a background job now."""
    with _steering(store, project_id) as (db, project):
        if project.paused:
            raise TuteeError(f"Project {project_id} is paused. Run `tutee resume {project_id}` first.")
        enqueue(db, Job(project_id, job))
        db.execute(update(Work).where(Job(project_id, job).row, Work.owner.is_(None)).values(busy_until=0.0))
    return "Asked for. It runs in the background."


def undo_cotraining(store: Store, project_id: int) -> str:
    with _steering(store, project_id) as (db, project):
        abandon_run(db, project_id)
        db.execute(delete(Work).where(Work.project_id == project_id, Work.job == JobName.COTRAIN))
        return f"Withdrew {withdraw_machine_labels(db, project)} machine labels."


def wait_for(store: Store, project_id: int, job: str, since: float, timeout: float | None) -> Retrained:
    """Until the job has run, a round has taken its model over, and the gate has seen that. Raises if any fails."""
    while True:
        with store.session() as db:
            project = db.get_one(Project, project_id)
            runs = db.scalars(
                select(Run).where(Run.project_id == project_id, Run.started_at >= since).order_by(Run.started_at)
            ).all()
            pending = set(db.scalars(select(Work.job).where(Work.project_id == project_id)))
            workers = alive(db)
            at_gate = awaits_gate(db, project)
        if failed := next((run for run in runs if run.error and run.job in (job, "round", "review")), None):
            raise TuteeError(f"The {failed.job} failed. {failed.error}")
        outcome = next((run.outcome for run in reversed(runs) if run.job == job), None)
        if outcome and job not in pending and not at_gate and (project.paused or not project.candidate):
            return Retrained(outcome, held_back=bool(project.candidate) or project.ranker != project.latest)
        if not project.connected or not (workers[BACKGROUND] and workers[ROUNDS]):
            raise TuteeError("No worker is running for this project. Start `tutee up`; the request is kept until then.")
        if timeout is not None and time.time() - since > timeout:
            raise NotFinished(f"It has not finished after {timeout:g} s, and goes on in the background.")
        time.sleep(0.3)


@contextmanager
def _steering(store: Store, project_id: int) -> Iterator[tuple[Session, Project]]:
    if not store.project(project_id).connected:
        raise TuteeError(f"Project {project_id} is disconnected. Run `tutee connect {project_id}`.")
    with store.changing(project_id) as db:
        enqueue(db, Job(project_id, JobName.ROUND))
        yield db, db.get_one(Project, project_id)
