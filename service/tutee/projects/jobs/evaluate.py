"""The review: cross-fit on the check tasks, and from that the estimate, the gate's verdict and when to stop.

Only the newest model is reviewed, and the job then rests three times as long as it worked. A model from a retrain or
from co-training does not wait, and a tripped gate shortens the rest.
"""

from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from tutee.core.data import Example, Json, Prediction
from tutee.core.errors import BadModel
from tutee.core.learner import Model
from tutee.evaluation.crossfit import Fold, make_folds, predict_folds
from tutee.evaluation.estimate import interval
from tutee.evaluation.gate import Verdict, judge
from tutee.evaluation.snapshots import PROBE_TEXTS, Snapshot, take_snapshot
from tutee.evaluation.stopping import Course, advise
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.jobs.slices import SlicedRun
from tutee.projects.models import open_model
from tutee.projects.reports.quality import REVIEW_NOTE
from tutee.projects.runtime import JobContext
from tutee.store.database import Store, count_rows
from tutee.store.labels import check_ids
from tutee.store.notes import read_note, write_note
from tutee.store.tables.labels import Task
from tutee.store.tables.models import ModelRecord
from tutee.store.tables.projects import Note, Project
from tutee.store.tables.work import Work
from tutee.store.tasks import document_of
from tutee.store.work import Job, JobName, enqueue

_REST, _REST_WHILE_TRIPPED = 3.0, 0.5
_TRIES = 3  # At one model, before going on to the newest.
_COURSE_NOTE = "course"


class _Material(NamedTuple):
    labels: list[Example[Any]]
    checks: list[Example[Any]]
    folds: list[Fold]


def review(job: JobContext) -> str | None:
    store = job.runtime.store
    with job.lease.session() as db:
        progress = SlicedRun.load(db, job.lease.job)
        project = db.get_one(Project, job.project_id)
        if not (record := _due_model(db, project, progress)):
            return None
        project.reviewing = record.version
    context = ProjectContext(project)
    try:
        model = open_model(store, project.id, record.version)[1] if record.config_hash == context.config_hash else None
    except BadModel:
        model = None
    if model is None:  # A round is about to replace it.
        with job.lease.session() as db:
            _let_go(db, record)
        return None

    def row_of(label: Example[Any], guess: Prediction[Any]) -> Json | None:
        return None if guess.value is None else context.kind.to_row(label.document, guess.value)

    progress.begin(record.version)
    with job.stage("review"):
        material = _material(store, context, record.trained_on)
        finished = progress.advance(context.trainer, material.folds, row_of, "checks")
        if finished:
            snapshot, estimate = _measure(store, context, record.version, model, material, progress.results["checks"])
    with job.lease.session() as db:
        outcome = _conclude(db, record, snapshot, estimate) if finished else None
        progress.save(db, finished)
    return outcome


def check_predictions(store: Store, context: ProjectContext) -> list[tuple[Example[Any], Prediction[Any]]]:
    """Each check task's label, with the prediction of a model that never saw it. This trains several models."""
    material = _material(store, context)
    predictions = predict_folds(context.trainer, material.folds)
    return [(check, predictions[check.document.id]) for check in material.checks]


def _due_model(db: Session, project: Project, progress: SlicedRun) -> ModelRecord | None:
    if project.reviewing and db.scalars(select(Work.failures).where(progress.job.row)).one() < _TRIES:
        return db.get_one(ModelRecord, (project.id, project.reviewing))
    project.reviewing = None
    if not project.latest:  # Every label is gone, or the model was damaged.
        _serve(db, project, fallback=None)
        project.best = None
        db.execute(delete(Note).where(Note.project_id == project.id, Note.name.in_((REVIEW_NOTE, _COURSE_NOTE))))
        return None
    record = db.get_one(ModelRecord, (project.id, project.latest))
    if record.review and record.review["random_before"] == project.random_before:
        return None
    if (rest := progress.rest_left(_REST_WHILE_TRIPPED if project.fallback else _REST)) > 0:
        enqueue(db, progress.job, rest)
        return None
    return record


def _material(store: Store, context: ProjectContext, count: int | None = None) -> _Material:
    """`count` leaves out the labels that came after the model."""
    with store.session() as db:
        labels = load_labels(db, context)[:count]
        examples = with_extras(db, context, labels)
        names = set(map(str, check_ids(db, context.project)))
    checks = [label for label in labels if label.document.id in names]
    return _Material(labels, checks, make_folds(context.trainer, examples, checks))


def _measure(
    store: Store, context: ProjectContext, version: int, model: Model[Any], material: _Material, rows: Json
) -> tuple[Snapshot, Json | None]:
    with store.session() as db:
        is_open = select(Task.id, Task.document).where(Task.of(context.project.id, "open"))
        unlabelled = [document_of(*row) for row in db.execute(is_open.order_by(Task.random_key).limit(PROBE_TEXTS))]
    guesses = {
        check.document.id: (row := rows[check.document.id]) and context.kind.from_row(check.document, row)
        for check in material.checks
    }
    snapshot = take_snapshot(context.trainer, version, model, material.labels, guesses, unlabelled)
    if not (bounds := interval(list(snapshot.checks.values()))):
        return snapshot, None
    report = context.kind.report(material.checks, list(guesses.values()), context.trainer.resources)
    estimate = dict(zip(("score", "low", "high"), bounds, strict=True)) | {"checks": len(guesses), "model": version}
    right, guessed, wanted = map(sum, zip(*snapshot.checks.values(), strict=True))  # The counts behind the score.
    shares = {"precision": 100 * right / max(guessed, 1), "recall": 100 * right / max(wanted, 1)}
    return snapshot, estimate | shares | {"labels": report["labels"]}


def _conclude(db: Session, record: ModelRecord, snapshot: Snapshot, estimate: Json | None) -> str:
    project = db.get_one(Project, record.project_id)
    best = db.get(ModelRecord, (project.id, project.best)) if project.best else None
    comparable = best and best.config_hash == record.config_hash and best.version != record.version and best.evidence
    verdict = judge(Snapshot(**comparable) if comparable else None, snapshot, tripped=bool(project.fallback))
    gate = _gate(db, project, record, verdict)
    _serve(db, project, fallback=project.best if verdict.tripped else None)

    mine = ModelRecord.project_id == project.id
    if verdict.new_best:
        db.execute(update(ModelRecord).where(mine, ModelRecord.version == project.best).values(evidence=None))
        project.best = record.version
    stored = db.get_one(ModelRecord, (project.id, record.version))
    stored.evidence = asdict(snapshot) if verdict.new_best else None
    point = estimate and {key: estimate[key] for key in ("score", "low", "high", "checks")}
    stored.review = {"estimate": point, "verdict": gate["verdict"], "random_before": project.random_before}

    kept = read_note(db, project.id, _COURSE_NOTE)
    course = Course.from_json(kept["course"]) if kept.get("basis") == record.config_hash else Course()
    if not verdict.tripped and (longer := course.after(snapshot)) is not course:
        course = longer
        write_note(db, project.id, _COURSE_NOTE, {"basis": record.config_hash, "course": asdict(course)})
    pool = count_rows(db, Task.of(project.id, "open"))
    stopping = asdict(advise(course, len(snapshot.labels), pool, verdict.tripped))
    write_note(db, project.id, REVIEW_NOTE, {"estimate": estimate, "stopping": stopping, "gate": gate})
    _let_go(db, record)
    enqueue(db, Job(project.id, JobName.LABEL_ISSUES))
    return f"reviewed model {record.version} (gate {gate['verdict']})"


def _gate(db: Session, project: Project, record: ModelRecord, verdict: Verdict) -> Json:
    summary = verdict.summary
    since = (ModelRecord.project_id == project.id, ModelRecord.version.between(project.best or 0, record.version))
    cotrained = select(ModelRecord.version).where(*since, ModelRecord.cause == "cotrain").order_by(ModelRecord.version)
    if verdict.tripped and (version := db.scalar(cotrained.where(ModelRecord.version != project.best))):
        summary += f" Co-training added the machine's own labels in model {version}, which may be the cause."
    return {
        "verdict": verdict.verdict,
        "summary": summary,
        "model": record.version,
        "against": None if verdict.verdict == "skipped" else project.best,
        "suspects": [int(name) for name in verdict.suspects],
    }


def _serve(db: Session, project: Project, fallback: int | None) -> None:
    if project.fallback != fallback:
        project.fallback = fallback
        enqueue(db, Job(project.id, JobName.ROUND))


def _let_go(db: Session, record: ModelRecord) -> None:
    """Unless a round has meanwhile asked for another model to be reviewed."""
    still = (Project.id == record.project_id, Project.reviewing == record.version)
    db.execute(update(Project).where(*still).values(reviewing=None))
