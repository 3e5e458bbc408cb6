"""Evaluation: measure a model on the check tasks, put it before the gate, and advise on stopping.

Of the rounds' models only the newest is evaluated, and the job then rests three times as long as it worked; less while
the gate is tripped. A model from a retrain or from co-training does not wait. Nor does a pinned or fallback model,
whose figures are the ones that people see.
"""

from typing import Any

from tutee.core.data import Example
from tutee.core.errors import BadModel
from tutee.evaluation.crossfit import predict_labels
from tutee.evaluation.gate import GateResult, GateVerdict, judge
from tutee.evaluation.label_issues import against_trusted, in_words
from tutee.evaluation.snapshots import PROBE_TEXTS, Snapshot, take_snapshot
from tutee.evaluation.stopping import Advice, History, advise
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.slices import Slice
from tutee.projects.measuring import Measurement, measure
from tutee.projects.models import open_model
from tutee.projects.quality_state import (
    Baseline,
    CheckPredictions,
    Judgement,
    PaceHistory,
    Suspect,
    delete_quality_state,
)
from tutee.projects.runtime import JobContext
from tutee.projects.teacher.state import keep_comparison
from tutee.store import roles
from tutee.store.database import Store, Transaction, get_project
from tutee.store.labels import digests
from tutee.store.models import change_roles, find_model, first_cotrained, model_record, record_evaluation
from tutee.store.state import read_state, write_state
from tutee.store.tables.labels import TaskState
from tutee.store.tables.models import Cause, Evaluation, ModelRecord
from tutee.store.tables.projects import Project
from tutee.store.tasks import count_by_state, sample_documents
from tutee.store.work import Job, JobName, enqueue, failures_of

_REST, _REST_WHILE_TRIPPED = 3.0, 0.5
_TRIES = 3  # At one model, before going on to the newest.
_EXAMINED_SUSPECTS = 500


def evaluate(job: JobContext) -> str | None:
    """Run one slice of the evaluation that is due."""
    with job.lease.session() as db:
        project, turn = get_project(db, job.project_id), Slice(db, job.lease.job)
        record = _due_model(db, job.lease.job, project, turn)
        if record is None:
            return None
        change_roles(db, job.project_id, roles.EvaluationBegan(record.version))
    try:
        with job.stage("review"):
            return _evaluate(job, ProjectContext(project), record, turn)
    except BadModel:  # A round replaces it.
        with job.lease.session() as db:
            change_roles(db, job.project_id, roles.EvaluationEnded(record.version))
        return None


def _due_model(db: Transaction, job: Job, project: Project, turn: Slice) -> ModelRecord | None:
    latest, serving = model_record(db, project.id, project.latest), model_record(db, project.id, project.serving)
    if failures_of(db, job) < _TRIES:
        if project.evaluating:
            return model_record(db, project.id, project.evaluating)
        if serving and serving is not latest and _is_stale(db, project, serving):
            return serving
    if latest is None:  # Every label is gone, or the model was damaged.
        if serving is None:
            delete_quality_state(db, project.id)
        return None
    if not _is_stale(db, project, latest):
        return None
    if (rest := turn.rest_left(_REST_WHILE_TRIPPED if project.fallback else _REST)) > 0:
        enqueue(db, job, rest)
        return None
    return latest


def _is_stale(db: Transaction, project: Project, record: ModelRecord) -> bool:
    """Whether a model has no evaluation, or one from before the check tasks may have changed."""
    evaluation = record.evaluation
    return (
        evaluation is None
        or (evaluation.random_before, evaluation.revision) != (project.random_before, project.trained_revision)
        or read_state(db, project.id, CheckPredictions, str(record.version)) is None
    )


def _evaluate(job: JobContext, context: ProjectContext, record: ModelRecord, turn: Slice) -> str | None:
    store, project, version = job.runtime.store, context.project, record.version
    with store.session() as db:
        last = read_state(db, project.id, Judgement)
        baseline = _baseline(db, project, record)
    is_older = last is not None and version < last.model
    distrusted = {str(suspect.task) for suspect in last.suspects} if last and is_older else set()
    measured = measure(store, context, version, turn, distrusted)

    earlier = record.evaluation
    verdict = earlier.verdict if earlier else None
    is_judged = earlier and verdict and earlier.random_before == project.random_before
    gated = None
    if not (turn.cut_short or is_older or is_judged or measured.is_outdated or record.cause == Cause.SLOW):
        snapshot = _snapshot(store, context, version, measured)
        result = judge(baseline, snapshot, tripped=bool(project.fallback))
        verdict = result.verdict
        gated = snapshot, result, _suspects(store, context, baseline, result, measured.labels)

    with job.lease.session() as db:
        find_model(db, project.id, version)  # It may have been forgotten meanwhile.
        write_state(db, project.id, measured.predictions, str(version))
        if gated or turn.cut_short:
            turn.end(db)
        else:  # Bringing a figure up to date costs little, and does not end the rest.
            enqueue(db, job.lease.job)
        if turn.cut_short:
            return None
        evaluation = Evaluation(measured.estimate, verdict, project.random_before, project.trained_revision)
        record_evaluation(db, project.id, version, evaluation)
        keep_comparison(db, context, version, measured.worth)
        change_roles(db, project.id, roles.EvaluationEnded(version))
        if gated is None:
            return None if earlier else f"evaluated model {version}"
        _apply_verdict(db, project, record, *gated)
        enqueue(db, Job(project.id, JobName.LABEL_ISSUES))
        if context.slow_hash:
            enqueue(db, Job(project.id, JobName.SLOW_TRAINING))
    return f"evaluated model {version} (gate {verdict})"


def _baseline(db: Transaction, project: Project, record: ModelRecord) -> Snapshot | None:
    """The best model's snapshot, if that is another model of the same config."""
    best, baseline = model_record(db, project.id, project.best), read_state(db, project.id, Baseline)
    if best and baseline and best.version != record.version and best.config_hash == record.config_hash:
        return baseline.snapshot
    return None


def _snapshot(store: Store, context: ProjectContext, version: int, measured: Measurement) -> Snapshot:
    with store.session() as db:
        unlabelled = sample_documents(db, context.project.id, PROBE_TEXTS, TaskState.OPEN)
    trainer, model = open_model(store, context.project.id, version)
    return take_snapshot(trainer, version, model, measured.labels, measured.guesses, unlabelled, measured.gold)


def _suspects(
    store: Store, context: ProjectContext, best: Snapshot | None, result: GateResult, labels: list[Example[Any]]
) -> list[Suspect]:
    """Set the labels that tripped the gate against the best model, which never learned them. The worst come first."""
    if not (best and result.suspects):
        return []
    names = set(result.suspects[-_EXAMINED_SUSPECTS:])
    with store.session() as db:
        digest_of = digests(db, context.project.id)
    try:
        trainer, model = open_model(store, context.project.id, best.model)
    except BadModel:
        return [Suspect(int(name)) for name in result.suspects]
    compared = [
        (label, against_trusted(trainer.kind, label, prediction, best.model, best.score / 100))
        for label, prediction in predict_labels(
            trainer.kind, model, [one for one in labels if one.document.id in names]
        )
    ]
    suspects = []
    for label, comparison in sorted(compared, key=lambda pair: pair[1].agreement):
        task = int(label.document.id)
        suspects.append(Suspect(task, digest_of.get(task), in_words(trainer.kind, label), *comparison[1:]))
    return suspects + [Suspect(int(name)) for name in result.suspects if name not in names]


def _apply_verdict(
    db: Transaction,
    project: Project,
    record: ModelRecord,
    snapshot: Snapshot,
    result: GateResult,
    suspects: list[Suspect],
) -> None:
    summary = result.summary
    if result.tripped:
        change_roles(db, project.id, roles.Tripped())
        if cotrained := first_cotrained(db, project.id, project.best or 0, record.version):
            summary += f" Co-training added the machine's own labels in model {cotrained}, which may be the cause."
    else:
        change_roles(db, project.id, roles.Passed(record.version, result.new_best))
    if result.new_best:
        write_state(db, project.id, Baseline(snapshot))
    against = None if result.verdict == GateVerdict.SKIPPED else project.best
    stopping = _stopping_advice(db, record, snapshot, result.tripped)
    write_state(db, project.id, Judgement(result.verdict, summary, record.version, against, suspects, stopping))


def _stopping_advice(db: Transaction, record: ModelRecord, snapshot: Snapshot, tripped: bool) -> Advice:
    """Add the model to the history of the pace, unless it tripped the gate, and advise on that."""
    kept = read_state(db, record.project_id, PaceHistory)
    history = kept.history if kept and kept.config_hash == record.config_hash else History()
    if not tripped and (longer := history.after(snapshot)) is not history:
        history = longer
        write_state(db, record.project_id, PaceHistory(record.config_hash, history))
    return advise(history, len(snapshot.labels), count_by_state(db, record.project_id)[TaskState.OPEN], tripped)
