"""What is happening in a project, as `tutee status`, the API and the dashboard all give it. Reads only the store."""

from typing import TypedDict

from tutee.core.errors import TuteeError
from tutee.core.settings import Settings
from tutee.kinds import find_kind
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.report import CorrectionReport, correction_report
from tutee.projects.reports.activity import (
    BackgroundJob,
    State,
    background_jobs,
    job_errors,
    missing_processes,
    state_of,
)
from tutee.projects.reports.quality import QualityReport, TaskLink, quality_report
from tutee.projects.reports.queue import queue_report
from tutee.projects.runtime import Runtime
from tutee.projects.sync.warnings import sync_warnings
from tutee.projects.teacher.report import TeacherReport, teacher_report
from tutee.projects.team.report import team_warnings
from tutee.store import labels
from tutee.store.database import Transaction, get_project, project_ids
from tutee.store.models import model_record
from tutee.store.tables.labels import Source, TaskState
from tutee.store.tables.projects import Project
from tutee.store.tasks import count_by_state, unusable_tasks
from tutee.store.work import failed_adoptions, jobs_of

_LISTED_PROBLEMS = 200
_RECENT_LABELS = 20
_MANY_BYPASSES = 4  # Of the recent labels.


class TaskProblem(TaskLink):
    cause: str


class Schedule(TypedDict):
    cron: str
    time_zone: str
    next: float


class Status(QualityReport):
    """The keys are public, and docs/api.md explains them."""

    project: int
    title: str
    link: str
    kind: str
    metric: str
    learner: str  # The serving model's; until there is one, the chosen learner.
    chosen_learner: str
    strategy: str
    encoder: str | None
    schedule: Schedule | None
    teacher: TeacherReport | None

    state: State
    summary: str
    paused: bool
    errors: list[str]
    given_up: list[str]  # The jobs that are no longer tried.
    warnings: list[str]
    background: list[BackgroundJob]

    labelled: int
    pool: int
    skipped: int
    unusable: int
    problems: list[TaskProblem]
    given: int
    earlier_labels: int
    earlier_random: bool

    model: int | None
    pinned: bool
    tuned: bool  # Whether the serving model has a fine-tuned encoder.
    trained_on: int
    untrained_changes: int

    ranked: int
    queue: list[int]
    reasons: list[str]
    taken: int

    correcting: CorrectionReport | None


def all_statuses(runtime: Runtime) -> list[Status]:
    with runtime.store.session() as db:
        return [_status(db, runtime.settings, project_id) for project_id in project_ids(db)]


def status(runtime: Runtime, project_id: int) -> Status:
    with runtime.store.session() as db:
        return _status(db, runtime.settings, project_id)


def adoption_failures(runtime: Runtime) -> list[str]:
    """A sentence for each project that was added on Label Studio's Model page and cannot be taken on."""
    with runtime.store.session() as db:
        return [f"Project {work.project_id} could not be adopted. {work.error}" for work in failed_adoptions(db)]


def _status(db: Transaction, settings: Settings, project_id: int) -> Status:
    # The jobs first: one that ends meanwhile then makes the project look busy, never idle with old figures.
    jobs = jobs_of(db, project_id)
    project = get_project(db, project_id)
    counts = count_by_state(db, project_id)
    open_tasks = counts[TaskState.OPEN]
    serving = model_record(db, project_id, project.serving)
    queue = queue_report(db, project_id, open_tasks)
    kind = find_kind(project.config["kind"])
    chosen_learner = project.config["learner"] or kind.default_learner
    correcting = correction_report(db, project, open_tasks)
    state, summary = state_of(project, jobs, open_tasks, counts.total(), correcting)
    quality = quality_report(db, settings, project, open_tasks)
    if correcting:
        quality["time"] = None
        quality["estimate_summary"] = correcting["summary"]
        quality["stopping"] |= {"advice": correcting["advice"], "summary": correcting["advice_summary"]}
    warnings = sync_warnings(db, project)  # A restore can both lose annotations and disconnect.
    teacher = teacher_report(db, project)
    if project.connected:
        warnings = queue.warnings + missing_processes(db, jobs) + warnings + _bypasses(db, project_id)
        warnings += team_warnings(db, project_id)
        warnings += [teacher["warning"]] if teacher and teacher["warning"] else []
    return {
        "project": project_id,
        "title": project.title,
        "link": settings.project_link(project_id),
        "kind": kind.name,
        "metric": _metric(project) or kind.metric,
        "learner": serving.learner if serving and serving.learner else chosen_learner,
        "chosen_learner": chosen_learner,
        "strategy": project.config["strategy"],
        "encoder": project.encoder,
        "schedule": _schedule(project),
        "teacher": teacher,
        "state": state,
        "summary": summary,
        "paused": project.paused,
        "errors": job_errors(project, jobs),
        "given_up": sorted({work.job for work in jobs if work.given_up}),
        "warnings": warnings,
        "background": background_jobs(db, project, jobs, queue.sweep_shards),
        "labelled": counts[TaskState.LABELLED],
        "pool": open_tasks,
        "skipped": counts[TaskState.SKIPPED],
        "unusable": counts[TaskState.UNUSABLE],
        "problems": _problems(db, settings, project_id),
        "given": labels.count_labels(db, project_id, Source.GIVEN),
        "earlier_labels": labels.count_labels(db, project_id, Source.PERSON, before=project.connected_at),
        "earlier_random": project.random_before is not None,
        "model": project.serving,
        "pinned": project.pinned is not None,
        "tuned": bool(serving and serving.tuned),
        "trained_on": serving.trained_on if serving else 0,
        "untrained_changes": 0 if correcting else project.revision - max(0, project.trained_revision),
        "ranked": queue.ranked,
        "queue": queue.tasks,
        "reasons": queue.reasons,
        "taken": queue.taken,
        "correcting": correcting,
        **quality,
    }


def _metric(project: Project) -> str | None:
    """What the project's score is called, where that is not its kind's usual metric."""
    try:
        return ProjectContext(project).targets.schema.metric
    except TuteeError:  # Its config has nothing to learn, which is among its errors.
        return None


def _schedule(project: Project) -> Schedule | None:
    if project.schedule is None or project.scheduled_at is None:
        return None
    return Schedule(cron=project.schedule, time_zone=project.time_zone, next=project.scheduled_at)


def _problems(db: Transaction, settings: Settings, project_id: int) -> list[TaskProblem]:
    """The unusable tasks, and then those whose label lost a region."""
    unusable = [(task_id, cause) for task_id, cause, _ in unusable_tasks(db, project_id, _LISTED_PROBLEMS)]
    incomplete = labels.notices(db, project_id, _LISTED_PROBLEMS - len(unusable))
    return [
        TaskProblem(task=task_id, link=settings.task_link(project_id, task_id), cause=cause)
        for task_id, cause in (*unusable, *incomplete)
    ]


def _bypasses(db: Transaction, project_id: int) -> list[str]:
    """A warning if people have been labelling outside the queue."""
    recent = labels.recent_bypasses(db, project_id, _RECENT_LABELS)
    if sum(recent) < _MANY_BYPASSES:
        return []
    return [
        f"{sum(recent)} of the last {len(recent)} labels bypassed the queue. They are learned, but teach less. "
        "Press Label All Tasks, with no task selected, rather than labelling a filtered tab."
    ]
