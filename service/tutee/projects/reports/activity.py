"""What a project's jobs are doing, and what is wrong with them or with the processes that run them."""

import time
from collections.abc import Sequence
from enum import StrEnum
from typing import NotRequired, TypedDict

from tutee.projects.correcting.report import CorrectionReport
from tutee.projects.jobs.dispatch import BACKGROUND, JOBS, ON_DEMAND, ROUNDS
from tutee.projects.tuned_encoders import TuningRun
from tutee.store.database import Transaction
from tutee.store.heartbeats import SCHEDULER, alive
from tutee.store.state import read_state
from tutee.store.tables.projects import Project
from tutee.store.tables.work import Work
from tutee.store.work import JobName

_LONG_JOBS = {
    JobName.SCAN: "Reading every task",
    JobName.SWEEP: "Encoding and ranking the pool",
    JobName.REFIT: "Refitting the model on all labels",
    JobName.RETRAIN: "Retraining from cold",
    JobName.SLOW_TRAINING: "Training the slow or tuned model",
    JobName.TUNE: "Fine-tuning",
    JobName.ENCODE: "Preparing the tuned model's suggestions",
    JobName.EVALUATE: "Estimating quality",
    JobName.LABEL_ISSUES: "Looking for doubtful labels",
    JobName.SEARCH: "Looking for the likeliest errors",
    JobName.TEACHER: "Asking the teacher",
    JobName.TEAM: "Comparing the annotators",
    JobName.STANDING: "Trying a change to a person's standing",
    JobName.COTRAIN: "Co-training",
    JobName.EXPORT: "Making an export",
    JobName.FILL: "Filling in the pool for an export",
}
_ABSENT = {
    ROUNDS: "No worker is running rounds, so the queue stands still. Start `tutee up`, or `tutee worker`.",
    BACKGROUND: "No worker is running background jobs. Start `tutee up`, or `tutee worker --queue background`.",
    SCHEDULER: "The scheduler is not running, so missed labels and schedules wait. Start `tutee scheduler`.",
}
STARTING_SECONDS = 30  # For a worker that is started on demand.


class State(StrEnum):
    IDLE = "idle"
    WORKING = "working"
    WAITING = "waiting"
    PAUSED = "paused"
    FAILING = "failing"
    DISCONNECTED = "disconnected"


class BackgroundJob(TypedDict):
    job: str
    summary: str
    done: NotRequired[int]  # With `total`, for a sweep its shards, and for fine-tuning per cent.
    total: NotRequired[int]


def job_errors(project: Project, jobs: Sequence[Work]) -> list[str]:
    """A sentence for each distinct failure, since many jobs can fail for one cause."""
    by_cause = {}
    for work in sorted(jobs, key=lambda work: (work.given_up, work.job == JobName.ROUND)):
        if work.given_up:
            by_cause[work.error] = (
                f"The {work.job} failed {work.crashes} times in a row, and is no longer tried. {work.error} "
                f"Run `tutee resume {project.id}` to try it again."
            )
        elif work.error:
            by_cause[work.error] = f"The {work.job} failed. {work.error}"
    errors = list(by_cause.values())
    if project.training_failure:
        errors.append(f"Training failed. {project.training_failure['error']}")
    return errors


def state_of(
    project: Project, jobs: Sequence[Work], open_tasks: int, all_tasks: int, correcting: CorrectionReport | None
) -> tuple[State, str]:
    """A project's state, and the same in words."""
    round_ = next((work for work in jobs if work.job == JobName.ROUND), None)
    if not project.connected:
        return State.DISCONNECTED, "Disconnected. Its labels and models are kept."
    if any(work.given_up for work in jobs):
        return State.FAILING, "A job has been given up."
    if job_errors(project, jobs):
        return State.FAILING, "Something is failing. tutee keeps trying."
    if project.paused:
        return State.PAUSED, "Paused: the queue is kept full, but nothing is trained."
    if round_ and _is_active(round_):
        return State.WORKING, "Reading labels and updating the queue."
    if round_:
        return State.WAITING, "Waiting a moment for more labels before training."
    if not all_tasks:
        return State.IDLE, "Waiting for tasks to be imported."
    if not open_tasks:
        return State.IDLE, "Nothing is left to label."
    if correcting and correcting["searching"]:
        return State.IDLE, "The queue is open, and its order improves until the search for errors has ended."
    if not project.serving and not correcting:
        return State.IDLE, "Waiting for the first labels; the queue is random until then."
    if project.pinned:
        return State.IDLE, f"Up to date. Model {project.pinned} is pinned."
    if project.fallback:
        return State.IDLE, f"Up to date, but the gate keeps model {project.fallback} in service."
    return State.IDLE, "Up to date."


def missing_processes(db: Transaction, jobs: Sequence[Work]) -> list[str]:
    """A warning for each process that is needed and is not running."""
    processes = alive(db)
    warnings = [message for role, message in _ABSENT.items() if not processes[role]]
    overdue = [work for work in jobs if work.is_wanted(time.time() - STARTING_SECONDS)]
    for queue in ON_DEMAND:
        if not processes[queue] and any(JOBS[work.job].queue == queue for work in overdue):
            warnings.append(f"A job is waiting that no worker takes. Start `tutee worker --queue {queue}`.")
    return warnings


def background_jobs(db: Transaction, project: Project, jobs: Sequence[Work], sweep_shards: int) -> list[BackgroundJob]:
    """Each long job that is wanted or running, with its progress where that is known."""
    active = [work.job for work in jobs if _is_active(work) and work.job != JobName.SCAN]
    if project.scan_after is not None:  # A scan's job is also wanted just in case, so the project knows better.
        active.append(JobName.SCAN)
    listed = []
    for name, summary in _LONG_JOBS.items():
        if name in active:
            job = BackgroundJob(job=name.value, summary=summary)
            if name == JobName.SWEEP:
                job.update({"done": max(0, sweep_shards - active.count(name)), "total": sweep_shards})
            if name == JobName.TUNE and (run := read_state(db, project.id, TuningRun)):
                job.update({"summary": run.stage, "done": run.per_cent, "total": 100})
            listed.append(job)
    return listed


def _is_active(work: Work) -> bool:
    return work.owner is not None or work.is_wanted(time.time())
