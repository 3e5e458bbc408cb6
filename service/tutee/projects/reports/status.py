"""What is happening in a project, as `tutee status`, the API and the dashboard all give it. Reads only the store."""

import time
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from tutee.core.data import Json
from tutee.kinds import find_kind
from tutee.projects.jobs.dispatch import BACKGROUND, ROUNDS
from tutee.projects.reports.quality import quality_report
from tutee.projects.reports.queue import queue_report
from tutee.projects.runtime import Runtime
from tutee.projects.sync.warnings import sync_warnings
from tutee.store import labels
from tutee.store.heartbeats import alive
from tutee.store.tables.labels import Source, Task
from tutee.store.tables.models import ModelRecord
from tutee.store.tables.projects import Project
from tutee.store.tables.work import Work
from tutee.store.tasks import unusable_tasks
from tutee.store.work import JobName

_LISTED_PROBLEMS = 200
_RECENT_LABELS, _BYPASSES = 20, 4
_LONG_JOBS = {
    "scan": "Reading every task",
    "sweep": "Encoding and ranking the pool",
    "retrain": "Retraining from cold",
    "review": "Estimating quality",
    "doubt": "Looking for doubtful labels",
    "cotrain": "Co-training",
}
_ABSENT = {
    ROUNDS: "No worker is running rounds, so the queue stands still. Start `tutee up`, or `tutee worker`.",
    BACKGROUND: "No worker is running background jobs. Start `tutee up`, or `tutee worker --queue background`.",
    "scheduler": "The scheduler is not running, so missed labels and schedules wait. Start `tutee scheduler`.",
}


def project_ids(runtime: Runtime) -> list[int]:
    with runtime.store.session() as db:
        return list(db.scalars(select(Project.id).order_by(Project.id)))


def adoption_failures(runtime: Runtime) -> list[str]:
    """Projects that were added on Label Studio's Model page and cannot be taken on."""
    with runtime.store.session() as db:
        failing = select(Work).where(Work.error.is_not(None), Work.project_id.not_in(select(Project.id)))
        return [f"Project {work.project_id} could not be adopted. {work.error}" for work in db.scalars(failing)]


def status(runtime: Runtime, project_id: int) -> Json:
    runtime.store.project(project_id)
    with runtime.store.session() as db:
        # Work first: a job that ends meanwhile then makes the project look busy, never idle with old figures.
        work = db.scalars(select(Work).where(Work.project_id == project_id)).all()
        project, mine = db.get_one(Project, project_id), Task.project_id == project_id
        counts = Counter(dict(db.execute(select(Task.state, func.count()).where(mine).group_by(Task.state)).all()))
        serving = db.get(ModelRecord, (project_id, project.serving)) if project.serving else None
        queue = queue_report(db, project_id, counts["open"])
        unusable = [(task_id, cause) for task_id, cause, _ in unusable_tasks(db, project_id, _LISTED_PROBLEMS)]
        problems = [
            {"task": task_id, "link": runtime.settings.task_link(project_id, task_id), "cause": cause}
            for task_id, cause in (*unusable, *labels.notices(db, project_id, _LISTED_PROBLEMS - len(unusable)))
        ]
        kind, errors = find_kind(project.config["kind"]), _errors(project, work)
        state, summary = _state(project, work, counts, errors)
        return {
            "project": project_id,
            "title": project.title,
            "link": runtime.settings.project_link(project_id),
            "kind": kind.name,
            "metric": kind.metric,
            "learner": project.config["learner"] or kind.default_learner,
            "strategy": project.config["strategy"],
            "encoder": project.encoder,
            "state": state,
            "summary": summary,
            "paused": project.paused,
            "labelled": counts["labelled"],
            "trained_on": serving.trained_on if serving else 0,
            "given": labels.count_labels(db, project_id, Source.GIVEN),
            "untrained_changes": project.revision - max(0, project.trained_revision),
            "pool": counts["open"],
            "ranked": queue.ranked,
            "skipped": counts["skipped"],
            "unusable": counts["unusable"],
            "earlier_labels": labels.count_labels(db, project_id, Source.PERSON, before=project.connected_at),
            "earlier_random": project.random_before is not None,
            "model": project.serving,
            "pinned": project.pinned is not None,
            "queue": queue.tasks,
            "reasons": queue.reasons,
            "taken": queue.taken,
            "problems": problems,
            "errors": errors,
            "warnings": queue.warnings + _warnings(db, project) if project.connected else [],
            "background": _background(project, work, queue.sweep_shards),
            "schedule": project.schedule
            and {"cron": project.schedule, "time_zone": project.time_zone, "next": project.scheduled_at},
            **quality_report(db, runtime.settings, project),
        }


def _errors(project: Project, work: Sequence[Work]) -> list[str]:
    errors = {each.error: f"The {each.job} failed. {each.error}" for each in work if each.error}
    failure = project.training_failure
    return [*errors.values(), *([f"Training failed. {failure['error']}"] if failure else [])]


def _state(project: Project, work: Sequence[Work], counts: Counter[str], errors: list[str]) -> tuple[str, str]:
    round_ = next((each for each in work if each.job == JobName.ROUND), None)
    if not project.connected:
        return "disconnected", "Disconnected. Its labels and models are kept."
    if errors:
        return "failing", "Something is failing. tutee keeps trying."
    if project.paused:
        return "paused", "Paused: the queue is kept full, but nothing is trained."
    if round_ and (round_.owner or (round_.due_at or 0) <= time.time()):
        return "working", "Reading labels and updating the queue."
    if round_:
        return "waiting", "Waiting a moment for more labels before training."
    if not counts["open"]:
        return "idle", "Nothing is left to label." if counts else "Waiting for tasks to be imported."
    return "idle", "Up to date." if project.serving else "Waiting for the first labels; the queue is random until then."


def _warnings(db: Session, project: Project) -> list[str]:
    processes = alive(db)
    warnings = [message for role, message in _ABSENT.items() if not processes[role]]
    warnings += sync_warnings(db, project)
    recent = labels.recent_bypasses(db, project.id, _RECENT_LABELS)
    if sum(recent) >= _BYPASSES:
        warnings.append(
            f"{sum(recent)} of the last {len(recent)} labels bypassed the queue. They are learned, but teach less. "
            "Press Label All Tasks, with no task selected, rather than labelling a filtered tab."
        )
    return warnings


def _background(project: Project, work: Sequence[Work], total: int) -> list[Json]:
    """Each long job that is wanted or running, with its progress where that is known."""
    jobs = Counter(
        each.job for each in work if each.job in _LONG_JOBS and (each.owner or (each.due_at or 0) <= time.time())
    )
    del jobs["scan"]  # Its job is also wanted just in case; the project knows better.
    jobs.update(["scan"] * (project.scan_after is not None))
    return [
        {"job": job, "summary": _LONG_JOBS[job]}
        | ({"done": max(0, total - left), "total": total} if job == "sweep" else {})
        for job, left in jobs.items()
    ]
