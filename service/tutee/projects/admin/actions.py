"""What the person who leads the labelling can ask of a project.

The command and the dashboard both call these functions. Each returns a sentence, for the user and the audit log.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from tutee.core.errors import TuteeError
from tutee.projects.admin.update import NO_MODEL
from tutee.projects.audit_log import recorded
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.dispatch import BACKGROUND, JOBS, ROUNDS
from tutee.projects.jobs.tuning import CANCELLED
from tutee.projects.loop.window import request_audit
from tutee.projects.machine_labels import abandon_run, withdraw_machine_labels
from tutee.projects.reports.activity import STARTING_SECONDS, job_errors
from tutee.projects.reports.quality import dismiss_issue, restore_issue
from tutee.projects.tuned_encoders import cancel_run, withdraw_tuning
from tutee.store.database import Store, Transaction, change_project, get_project
from tutee.store.heartbeats import alive
from tutee.store.models import awaits_gate, kept_models, pin_model, release_model
from tutee.store.runs import runs_since
from tutee.store.tables.projects import Project
from tutee.store.work import Job, JobName, cancel, enqueue, jobs_of, retry_now
from tutee.training.tuning import check_tunable

_LARGEST_AUDIT = 1000


class Retrained(NamedTuple):
    outcome: str
    held_back: bool  # By the gate, a pin or a pause.


class NotFinished(TuteeError):
    pass


@recorded
def set_paused(store: Store, project_id: int, paused: bool) -> str:
    """Stop or resume training. Resuming also tries the failed jobs again, those that were given up included."""
    with changing(store, project_id) as (db, _):
        change_project(db, project_id, paused=paused)
        if not paused:
            retry_now(db, project_id)
    return "Paused." if paused else "Resumed."


@recorded
def audit(store: Store, project_id: int, count: int) -> str:
    """Put more check tasks at the front of the queue."""
    if not 1 <= count <= _LARGEST_AUDIT:
        raise TuteeError(f"Ask for 1 to {_LARGEST_AUDIT:,} check tasks at a time.")
    with changing(store, project_id) as (db, _):
        queued = request_audit(db, project_id, count)
    if not queued:
        raise TuteeError(f"Project {project_id} has no task left to make a check task of. Import more first.")
    shortfall = " No other task is left." if queued < count else ""
    return f"{queued} more check {'task comes' if queued == 1 else 'tasks come'} next in the queue.{shortfall}"


@recorded
def declare_earlier_random(store: Store, project_id: int, random: bool) -> str:
    """Count the labels from before tutee was connected as check tasks, or stop doing so."""
    with changing(store, project_id) as (db, project):
        change_project(db, project_id, random_before=project.connected_at if random else None)
        enqueue(db, Job(project_id, JobName.EVALUATE))
    return f"Labels from before tutee was connected {'now' if random else 'no longer'} count as check tasks."


@recorded
def dismiss(store: Store, project_id: int, task_id: int) -> str:
    """Take a person's word that a doubted label is right."""
    with changing(store, project_id) as (db, _):
        if not dismiss_issue(db, project_id, task_id):
            raise TuteeError(f"The label of task {task_id} is not in doubt.")
    return f"Task {task_id} is no longer in doubt, unless its label changes."


@recorded
def undismiss(store: Store, project_id: int, task_id: int) -> str:
    """Take a dismissal back."""
    with changing(store, project_id) as (db, _):
        if not restore_issue(db, project_id, task_id):
            raise TuteeError(f"Nobody has said that the label of task {task_id} is right.")
    return f"Task {task_id} is listed again, for as long as its label is in doubt."


@recorded
def pin(store: Store, project_id: int, version: int | None) -> str:
    """Serve one version until it is released: by default, the one before the serving one."""
    with changing(store, project_id) as (db, project):
        if project.corrects:
            raise TuteeError(NO_MODEL)
        pinned = pin_model(db, project_id, version)
    return f"Model {pinned} is pinned, and serves until it is released."


@recorded
def release(store: Store, project_id: int) -> str:
    """Take the pin off."""
    with changing(store, project_id) as (db, _):
        release_model(db, project_id)
    return "Released the pinned model."


@recorded
def request(store: Store, project_id: int, job: JobName = JobName.RETRAIN) -> str:
    """Ask for a background job now."""
    with changing(store, project_id) as (db, project):
        if project.paused:
            raise TuteeError(f"Project {project_id} is paused. Run `tutee resume {project_id}` first.")
        if job != JobName.RETRAIN and project.corrects:
            raise TuteeError(NO_MODEL)
        if job == JobName.TUNE:
            check_tunable(ProjectContext(project).chosen_trainer)
        enqueue(db, Job(project_id, job))
        retry_now(db, project_id)
    return f"Asked for a {job}. It runs in the background."


@recorded
def undo_cotraining(store: Store, project_id: int) -> str:
    """End any co-training, and withdraw the labels that it made."""
    with changing(store, project_id) as (db, project):
        abandon_run(db, project_id)
        cancel(db, project_id, JobName.COTRAIN)
        return f"Withdrew {withdraw_machine_labels(db, project)} machine labels."


@recorded
def cancel_tuning(store: Store, project_id: int) -> str:
    """Stop a fine-tuning that is waiting or under way. What an earlier one made stays."""
    with changing(store, project_id) as (db, _):
        return "Cancelled the tuning." if cancel_run(db, project_id) else "No tuning was under way."


@recorded
def undo_tuning(store: Store, project_id: int) -> str:
    """Stop any fine-tuning, and delete the tuned encoders with their models."""
    with changing(store, project_id) as (db, project):
        cancel_run(db, project_id)
        done = f"Withdrew {withdraw_tuning(db, project_id)} tuned models."
        return (
            f"{done} The schedule tunes again; `tutee connect {project_id} --no-tune` ends that."
            if project.tune
            else done
        )


def wait_for(store: Store, project_id: int, job: JobName, since: float, timeout: float | None) -> Retrained:
    """Wait until the job has run, a round has taken its model over, and the gate has seen that. Raises if any fails."""
    while not (retrained := _retrained(store, project_id, job, since)):
        if timeout is not None and time.time() - since > timeout:
            raise NotFinished(f"It has not finished after {timeout:g} s, and goes on in the background.")
        time.sleep(0.3)
    return retrained


def _retrained(store: Store, project_id: int, job: JobName, since: float) -> Retrained | None:
    """What came of a job, or None while that is open."""
    involved = (job, JobName.ROUND, JobName.EVALUATE, *[JobName.SLOW_TRAINING] * (job == JobName.TUNE))
    with store.session() as db:
        # The jobs first, so that the project and the runs already show what any job that has ended did.
        jobs = [work for work in jobs_of(db, project_id) if work.job in involved]
        project = get_project(db, project_id)
        runs = [run for run in runs_since(db, project_id, since) if run.job in involved]
        at_gate = awaits_gate(db, project)
        workers = alive(db)
        tuned = _tuned_verdict(db, project) if job == JobName.TUNE else None
    if failed := next((run for run in runs if run.error), None):
        raise TuteeError(f"The {failed.job} failed. {failed.error}")
    if given_up := [work for work in jobs if work.given_up]:
        raise TuteeError(job_errors(project, given_up)[0])
    outcome = next((run.outcome for run in reversed(runs) if run.job == job), None)
    is_pending = any(work.job == job for work in jobs)
    awaits_round = project.candidate is not None and not project.paused
    if job == JobName.TUNE:
        if outcome in (None, CANCELLED) and not is_pending:
            raise TuteeError("The tuning was cancelled.")
        if outcome and not is_pending and tuned:
            return Retrained(f"{outcome}{tuned.outcome}", tuned.held_back)
    elif outcome and not (is_pending or awaits_round or at_gate):
        return Retrained(outcome, held_back=project.candidate is not None or project.ranker != project.latest)
    is_taken = workers[JOBS[job].queue] or time.time() - since < STARTING_SECONDS
    if not (project.connected and workers[BACKGROUND] and workers[ROUNDS] and is_taken):
        raise TuteeError("No worker is running for this project. Start `tutee up`; the request is kept until then.")
    return None


def _tuned_verdict(db: Transaction, project: Project) -> Retrained | None:
    """What the gate has made of the project's tuned encoder, or None while that is open."""
    context = ProjectContext(project)
    if context.tuning is None:
        return Retrained("", held_back=True)
    fitted = [record for record in kept_models(db, project.id) if record.tuned == context.tuning.digest]
    if any(record.version == project.serving for record in fitted):
        return Retrained(f", and model {project.serving} serves on it", held_back=False)
    is_fitting = any(work.job == JobName.SLOW_TRAINING and work.owner for work in jobs_of(db, project.id))
    return Retrained("", held_back=True) if fitted and fitted[0].evaluation and not is_fitting else None


@contextmanager
def changing(store: Store, project_id: int) -> Iterator[tuple[Transaction, Project]]:
    """A transaction that has a connected project to itself. A round follows it."""
    with store.changing(project_id) as db:
        project = get_project(db, project_id)
        if not project.connected:
            raise TuteeError(f"Project {project_id} is disconnected. Run `tutee connect {project_id}`.")
        enqueue(db, Job(project_id, JobName.ROUND))
        yield db, project
