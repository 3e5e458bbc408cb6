"""What the reviews have found about a project, for its status. Reads only the store."""

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from tutee.core.data import Json
from tutee.core.settings import Settings
from tutee.evaluation import FEWEST_CHECKS
from tutee.store.labels import check_ids
from tutee.store.labels import digests as label_digests
from tutee.store.notes import read_note, write_note
from tutee.store.tables.labels import Label
from tutee.store.tables.models import ModelRecord
from tutee.store.tables.projects import Project

REVIEW_NOTE = "review"  # The last review's `estimate`, `stopping` and `gate`.
DOUBTS_NOTE = "doubts"
_DISMISSED_NOTE = "dismissed doubts"
_LISTED_SUSPECTS = 200
_EDIT_POINTS, _LABELS_A_POINT = 30, 10
_NO_ADVICE = {"advice": "unknown", "summary": "Too early to say.", "churn": None, "slope": None, "gain": None}
_NO_VERDICT = {"verdict": "skipped", "summary": "The gate has not seen a model yet.", "model": None, "against": None}


def findings(db: Session, settings: Settings, project: Project) -> Json:
    """Scores and shares are in 0-100. Each `summary` and `reason` is plain text, which may quote users' words.

    estimate: null while there are too few check tasks, else {score, low, high, checks, precision, recall, model,
        labels: {label: {score, precision, recall, support}}}. `low` to `high` is the 95% interval.
    estimate_summary: the estimate in a sentence, or why there is none and what to do.
    checks: how many check tasks people have labelled.
    checks_needed: how many more an estimate needs; 0 once there are enough.
    curve: [{model, labels, score, low, high, checks}], oldest first, for each reviewed model that has an estimate.
    edits: [{labels, at, tasks, edits, unchanged}], oldest first. Each point is a run of `tasks` suggestions that ends
        at the time `at`, with `labels` labelled so far; `edits` is their mean, `unchanged` the share taken as it was.
    stopping: {advice: unknown | continue | stop, summary, churn, slope, gain}. `churn` is the share of predictions
        that changed of late, `slope` the points gained by the last 100 labels, `gain` those to expect from the next
        100. Each may be null.
    gate: {verdict: skipped | passed | tripped, summary, model, against, suspects: [{task, link}]}. `model` was
        compared with `against`. Once tripped, `suspects` are the labels that came in between, the most doubtful first.
    doubts: [{task, link, cause: contradicted | near-copy | disagreement | passed-over, reason, other}], worst first.
        `other` is the near-copy's {task, link}, or null.
    """

    def linked(task_id: int) -> Json:
        return {"task": task_id, "link": settings.task_link(project.id, task_id)}

    review = read_note(db, project.id, REVIEW_NOTE)
    listed = read_note(db, project.id, DOUBTS_NOTE).get("doubts", [])
    doubts = _still_standing(db, project, undismissed(db, project.id, listed))
    places = {doubt["task"]: place for place, doubt in enumerate(doubts)}
    checks = len(check_ids(db, project))
    needed = max(0, FEWEST_CHECKS - checks)
    estimate = None if needed else review.get("estimate")
    gate = review.get("gate", _NO_VERDICT)
    suspects = sorted(gate.get("suspects", []), key=lambda task_id: places.get(task_id, len(places)))
    return {
        "estimate": estimate,
        "estimate_summary": _estimate_summary(project, estimate, checks, needed),
        "checks": checks,
        "checks_needed": needed,
        "curve": [] if needed else _curve(db, project),
        "edits": _edits(db, project),
        "stopping": review.get("stopping", _NO_ADVICE),
        "gate": gate | {"suspects": [linked(task_id) for task_id in suspects[:_LISTED_SUSPECTS]]},
        "doubts": [
            linked(doubt["task"])
            | {"cause": doubt["cause"], "reason": doubt["reason"], "other": doubt["other"] and linked(doubt["other"])}
            for doubt in doubts
        ],
    }


def dismiss_doubt(db: Session, project_id: int, task_id: int) -> bool:
    """Until its label, or its near-copy's, changes. False if the task is not in doubt."""
    listed = read_note(db, project_id, DOUBTS_NOTE).get("doubts", [])
    doubted = {str(task_id): doubt["digests"] for doubt in listed if doubt["task"] == task_id}
    write_note(db, project_id, _DISMISSED_NOTE, read_note(db, project_id, _DISMISSED_NOTE) | doubted)
    return bool(doubted)


def undismissed(db: Session, project_id: int, doubts: list[Json]) -> list[Json]:
    dismissed = read_note(db, project_id, _DISMISSED_NOTE)
    return [doubt for doubt in doubts if dismissed.get(str(doubt["task"])) != doubt["digests"]]


def _estimate_summary(project: Project, estimate: Json | None, checks: int, needed: int) -> str:
    if estimate:
        return (
            f"About {estimate['score']:.1f}, and between {estimate['low']:.1f} and {estimate['high']:.1f} with 95% "
            f"confidence, from {estimate['checks']} check tasks."
        )
    if needed:
        return (
            f"Too few check tasks for a figure: {checks} of {FEWEST_CHECKS} are labelled. Keep labelling, or queue "
            f"more with `tutee audit {project.id} {needed}`."
        )
    return "There is no figure yet. One follows the next review, if the check tasks hold enough to score."


def _curve(db: Session, project: Project) -> list[Json]:
    rows = db.execute(
        select(ModelRecord.version, ModelRecord.trained_on, ModelRecord.review)
        .where(ModelRecord.project_id == project.id, ModelRecord.review.is_not(None))
        .order_by(ModelRecord.version)
    )
    return [
        {"model": version, "labels": labels} | {key: estimate[key] for key in ("score", "low", "high", "checks")}
        for version, labels, review in rows
        if review and (estimate := review["estimate"])
    ]


def _edits(db: Session, project: Project) -> list[Json]:
    labelled = Label.annotated(project.id)
    suggested = db.scalar(select(func.count(Label.edits)).where(labelled)) or 0
    run = max(_LABELS_A_POINT, -(-suggested // _EDIT_POINTS))
    order = (Label.labelled_at, Label.task_id)
    rows = (
        select(
            Label.labelled_at,
            Label.edits,
            func.row_number().over(order_by=order).label("labels"),
            ((func.count(Label.edits).over(order_by=order) - 1) // run).label("point"),
        )
        .where(labelled)
        .subquery()
    )
    points = db.execute(
        select(
            func.max(rows.c.labels),
            func.max(rows.c.labelled_at),
            func.count(),
            func.avg(rows.c.edits),
            func.avg(case((rows.c.edits == 0, 100), else_=0)),
        )
        .where(rows.c.edits.is_not(None))
        .group_by(rows.c.point)
        .order_by(rows.c.point)
    )
    return [
        {"labels": labels, "at": at, "tasks": tasks, "edits": float(edits), "unchanged": float(unchanged)}
        for labels, at, tasks, edits, unchanged in points
    ]


def _still_standing(db: Session, project: Project, doubts: list[Json]) -> list[Json]:
    """A doubt goes as soon as its label is mended or deleted, without waiting for the next review."""
    digests = label_digests(db, project.id) if doubts else {}
    return [doubt for doubt in doubts if doubt["digests"] == [digests.get(doubt["task"]), digests.get(doubt["other"])]]
