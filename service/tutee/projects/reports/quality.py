"""The quality report: what evaluation has found about a project, for its status. Reads only the store.

Scores and shares are in 0-100. Each `summary`, `reason` and `label` is plain text, which may quote users' words.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import TypedDict

from tutee.core.data import Json
from tutee.core.settings import Settings
from tutee.evaluation.estimate import FEWEST_CHECKS, FIRM_CHECKS, LabelScore
from tutee.evaluation.gate import GateVerdict
from tutee.evaluation.label_issues import IssueCause
from tutee.evaluation.stopping import NOTHING_LEFT, Advice, Recommendation
from tutee.projects.quality_state import Handover, Judgement, LabelIssues, ListedIssue
from tutee.projects.reports.time_saved import TimeReport, time_report
from tutee.store.database import Transaction
from tutee.store.dismissals import add_dismissal, list_dismissals, remove_dismissal
from tutee.store.labels import EditRun, check_ids, count_labels, edit_runs, find_labels
from tutee.store.models import evaluated_models, model_record
from tutee.store.state import read_state
from tutee.store.tables.labels import Label, Source
from tutee.store.tables.models import Cause, Dismissal, ModelRecord
from tutee.store.tables.projects import Project
from tutee.store.work import Job, JobName, enqueue

LISTED_ISSUES = 100
_LISTED_SUSPECTS = 200
_GOLD = " The checks are the texts of the gold file."
_EDIT_POINTS, _LABELS_A_POINT = 30, 10


class TaskLink(TypedDict):
    task: int
    link: str


class EstimateReport(TypedDict):
    model: int
    learner: str | None
    serving: bool  # False while a newer model of the rounds serves, and waits for its own evaluation.
    rough: bool  # Whether it rests on fewer checks than a firm figure needs.
    score: float
    low: float  # With `high`, the 95% interval.
    high: float
    checks: int
    precision: float | None
    recall: float | None
    labels: dict[str, LabelScore]
    targets: Json
    unfamiliar: float | None  # The score on the checks with no near-copy among the labels, where many have one.


class CurvePoint(TypedDict):
    model: int
    labels: int
    score: float
    low: float
    high: float
    checks: int


class StoppingReport(TypedDict):
    """The fields of `evaluation.stopping.Advice`."""

    advice: Recommendation
    summary: str
    churn: float | None
    slope: float | None
    gain: float | None


class SuspectReport(TaskLink):
    annotator: int | None  # Label Studio's id of the user.
    label: str
    reason: str


class GateReport(TypedDict):
    verdict: GateVerdict
    summary: str
    model: int | None
    against: int | None
    suspects: list[SuspectReport]  # Once tripped: the labels that came in between, the most suspect first.


class IssueReport(TaskLink):
    cause: IssueCause
    reason: str
    other: TaskLink | None  # The near-copy.


class DismissalReport(TaskLink):
    reason: str  # Empty once the label would not be listed anyway.
    at: float


class QualityReport(TypedDict):
    estimate: EstimateReport | None
    estimate_summary: str  # The estimate in a sentence, or why there is none and what to do.
    checks: int  # How many check tasks people have labelled,
    checks_needed: int  # and how many more a firm estimate needs.
    curve: list[CurvePoint]  # Of the rounds' models, oldest first.
    edits: list[EditRun]
    time: TimeReport | None
    stopping: StoppingReport
    gate: GateReport
    doubts: list[IssueReport]  # The worst first.
    dismissed: list[DismissalReport]  # The newest first.


def quality_report(db: Transaction, settings: Settings, project: Project, open_tasks: int) -> QualityReport:
    def link(task_id: int) -> TaskLink:
        return {"task": task_id, "link": settings.task_link(project.id, task_id)}

    gold = count_labels(db, project.id, Source.GOLD)
    checks = gold or len(check_ids(db, project))
    evaluated = evaluated_models(db, project.id) if checks >= FEWEST_CHECKS else []
    estimate = _estimate(db, project, evaluated)
    judgement = read_state(db, project.id, Judgement)
    advice = _advice(judgement, open_tasks)
    issues, dismissals = _issues(db, project.id)
    reasons = {issue.task: issue.reason for issue in issues}
    return {
        "estimate": estimate,
        "estimate_summary": _estimate_summary(project, estimate, checks) + (_GOLD if gold else ""),
        "checks": checks,
        "checks_needed": max(0, FIRM_CHECKS - checks),
        "curve": _curve(evaluated),
        "edits": edit_runs(db, project.id, _EDIT_POINTS, _LABELS_A_POINT),
        "time": time_report(db, project.id),
        "stopping": StoppingReport(**asdict(advice)),  # type: ignore[typeddict-item]
        "gate": _gate(db, project, judgement, link),
        "doubts": [
            IssueReport(
                **link(each.task), cause=each.cause, reason=each.reason, other=link(each.other) if each.other else None
            )
            for each in issues
            if not is_dismissed(each, dismissals)
        ][:LISTED_ISSUES],
        "dismissed": [
            DismissalReport(**link(task_id), reason=reasons.get(task_id, ""), at=dismissal.dismissed_at)
            for task_id, dismissal in dismissals.items()
        ],
    }


def open_issues(db: Transaction, project_id: int) -> list[ListedIssue]:
    """The issues that stand and are not dismissed, the worst first."""
    issues, dismissals = _issues(db, project_id)
    return [issue for issue in issues if not is_dismissed(issue, dismissals)]


def dismiss_issue(db: Transaction, project_id: int, task_id: int) -> bool:
    """Stop listing a label until it, or its near-copy's, changes. False if it has no issue."""
    for issue in _issues(db, project_id)[0]:
        if issue.task == task_id and issue.digest:
            add_dismissal(db, project_id, task_id, issue.digest, issue.other_digest)
            return True
    return False


def restore_issue(db: Transaction, project_id: int, task_id: int) -> bool:
    """Undo a dismissal. False if there was none."""
    enqueue(db, Job(project_id, JobName.LABEL_ISSUES))
    return remove_dismissal(db, project_id, task_id)


def is_dismissed(issue: ListedIssue, dismissals: Mapping[int, Dismissal]) -> bool:
    dismissal = dismissals.get(issue.task)
    return dismissal is not None and (dismissal.digest, dismissal.other_digest) == (issue.digest, issue.other_digest)


def _issues(db: Transaction, project_id: int) -> tuple[list[ListedIssue], dict[int, Dismissal]]:
    """The issues and the dismissals that still stand. Each goes as soon as its label is mended or deleted."""
    stored, dismissals = read_state(db, project_id, LabelIssues), list_dismissals(db, project_id)
    issues = stored.issues if stored else []
    tasks = {task_id for issue in issues for task_id in (issue.task, issue.other) if task_id} | dismissals.keys()
    digests: dict[int | None, str | None] = {
        task_id: label.digest for task_id, label in find_labels(db, project_id, tasks).items()
    }
    return (
        [
            each
            for each in issues
            if (each.digest, each.other_digest) == (digests.get(each.task), digests.get(each.other))
        ],
        {task_id: dismissal for task_id, dismissal in dismissals.items() if dismissal.digest == digests.get(task_id)},
    )


def _advice(judgement: Judgement | None, open_tasks: int) -> Advice:
    """The last evaluation's advice, unless the pool has since run out or been filled again."""
    if judgement is None:
        return Advice(Recommendation.UNKNOWN, "Too early to say.")
    if not open_tasks:
        return NOTHING_LEFT
    if judgement.stopping == NOTHING_LEFT:
        return Advice(Recommendation.UNKNOWN, "Tasks have been added. Advice follows once some of them are labelled.")
    return judgement.stopping


def _estimate(db: Transaction, project: Project, evaluated: list[ModelRecord]) -> EstimateReport | None:
    """The serving model's estimate. Rounds outrun evaluation, so for their newest model an earlier one stands in."""
    serving = model_record(db, project.id, project.serving)
    if serving is None or not evaluated:
        return None
    record = serving
    if serving.estimate is None and serving.version not in (project.pinned, project.fallback, project.champion):
        earlier = (
            each
            for each in reversed(evaluated)
            if each.version < serving.version and each.config_hash == serving.config_hash and each.estimate
        )
        record = next(earlier, serving)
    if (estimate := record.estimate) is None:
        return None
    report: EstimateReport = EstimateReport(
        model=record.version,
        learner=record.learner,
        serving=record is serving,
        rough=estimate.checks < FIRM_CHECKS,
        **asdict(estimate),  # type: ignore[typeddict-item]
    )
    return report


def _estimate_summary(project: Project, estimate: EstimateReport | None, checks: int) -> str:
    audit = f"Keep labelling, or queue more with `tutee audit {project.id} {max(1, FIRM_CHECKS - checks)}`."
    if estimate is None:
        if checks < FEWEST_CHECKS:
            return f"Too few check tasks for a figure: {checks} of {FEWEST_CHECKS} are labelled. {audit}"
        model = f"Model {project.serving} has" if project.serving else "There is"
        return f"{model} no figure yet. One follows an evaluation, if enough check tasks can be scored."
    summary = (
        f"Model {estimate['model']} scores {'roughly' if estimate['rough'] else 'about'} {estimate['score']:.1f}, and "
        f"between {estimate['low']:.1f} and {estimate['high']:.1f} with 95% confidence, from {estimate['checks']} "
        "check tasks."
    )
    if not estimate["serving"]:
        summary += f" Model {project.serving} serves now, and has not been evaluated yet."
    if estimate["unfamiliar"] is not None:
        summary += f" On the checks with no near-copy among the labels, it scores {estimate['unfamiliar']:.1f}."
    if checks < FIRM_CHECKS:
        summary += f" This is a rough figure: a firm one takes {FIRM_CHECKS} check tasks. {audit}"
    return summary


def _curve(evaluated: list[ModelRecord]) -> list[CurvePoint]:
    return [
        CurvePoint(
            model=record.version,
            labels=record.trained_on,
            score=estimate.score,
            low=estimate.low,
            high=estimate.high,
            checks=estimate.checks,
        )
        for record in evaluated
        if (estimate := record.estimate) and record.cause != Cause.SLOW
    ]


def _gate(
    db: Transaction, project: Project, judgement: Judgement | None, link: Callable[[int], TaskLink]
) -> GateReport:
    if judgement is None:
        summary = "The gate has not seen a model yet."
        return GateReport(verdict=GateVerdict.SKIPPED, summary=summary, model=None, against=None, suspects=[])
    handover = read_state(db, project.id, Handover)
    listed = judgement.suspects[:_LISTED_SUSPECTS]
    labels: dict[int, Label] = find_labels(db, project.id, [suspect.task for suspect in listed])
    return GateReport(
        verdict=judgement.verdict,
        summary=f"{judgement.summary} {handover.summary}" if handover else judgement.summary,
        model=judgement.model,
        against=judgement.against,
        suspects=[
            SuspectReport(**link(each.task), annotator=label.annotator, label=each.label, reason=each.reason)
            for each in listed
            if (label := labels.get(each.task)) and each.digest in (None, label.digest)
        ],
    )
