"""Training a slow learner, on a queue of its own, while the kind's default learner runs the rounds.

Cross-fitting would multiply its cost, so it leaves the oldest check tasks out of training and is measured on those. Its
model serves unless it is clearly worse there than the quick learner's best. The job then rests as long as it worked.
"""

from tutee.evaluation.estimate import FEWEST_CHECKS
from tutee.evaluation.gate import judge_handover
from tutee.evaluation.snapshots import take_snapshot
from tutee.projects.context import ProjectContext, config_hash
from tutee.projects.jobs.slices import Slice
from tutee.projects.measuring import checks_among, measure
from tutee.projects.models import add_model, open_model, warm_start
from tutee.projects.quality_state import Baseline, Handover
from tutee.projects.runtime import JobContext
from tutee.projects.training_data import TrainingData
from tutee.store.database import Transaction
from tutee.store.models import change_roles, find_model, kept_models, model_record, record_evaluation
from tutee.store.roles import HandedOver
from tutee.store.state import delete_state, read_state, write_state
from tutee.store.tables.models import Cause, Evaluation, ModelRecord
from tutee.store.work import Job, JobName, enqueue
from tutee.training.training_set import copy_key

_REST = 1.0
_HELD_OUT_SHARE = 0.2  # Of the examples, at most.


def tend_slow_learner(db: Transaction, context: ProjectContext) -> None:
    """Follow a change of learner: retire the old one's model, and start the new one. Evaluation asks for later runs."""
    project, trainer = context.project, context.slow_trainer
    champion = model_record(db, project.id, project.champion)
    if champion and not (trainer and champion.config_hash == config_hash(trainer)):
        change_roles(db, project.id, HandedOver(None))
        delete_state(db, project.id, Handover)
    if trainer and project.best and not project.paused and _newest_model(db, context) is None:
        enqueue(db, Job(project.id, JobName.SLOW_TRAINING))


def train_slow_learner(job: JobContext) -> str | None:
    context = ProjectContext(job.project())
    store, project, trainer = job.runtime.store, context.project, context.slow_trainer
    if trainer is None or project.paused:
        return None
    with job.lease.session() as db:
        turn, newest = Slice(db, job.lease.job), _newest_model(db, context)
        is_current = newest and newest.revision == project.revision
        if not is_current and (rest := turn.rest_left(_REST)) > 0:
            enqueue(db, job.lease.job, rest)
            return None
    if newest and is_current:  # Without a verdict, its run died between training and the gate.
        return None if newest.evaluation and newest.evaluation.verdict else _hand_over(job, newest.version, turn)
    with store.session() as db:
        data = _without_held_out_checks(db, context, TrainingData.load(db, context))
    if not data.examples:
        return None
    with job.stage("train"):
        model = trainer.fit(data.examples, warm_start(store, project.id, trainer, data))
    with job.lease.session() as db:
        version = add_model(db, project, (trainer, model), Cause.SLOW, data)
    return _hand_over(job, version, turn)


def _newest_model(db: Transaction, context: ProjectContext) -> ModelRecord | None:
    wanted = context.slow_trainer and config_hash(context.slow_trainer)
    return next((record for record in kept_models(db, context.project.id) if record.config_hash == wanted), None)


def _without_held_out_checks(db: Transaction, context: ProjectContext, data: TrainingData) -> TrainingData:
    """Leave out the oldest checks, which the quick learner's best model knows too, and their copies."""
    checks = checks_among(db, context, data.labels)
    count = min(len(checks), max(FEWEST_CHECKS, int(_HELD_OUT_SHARE * len(data.examples))))
    if count < FEWEST_CHECKS or 2 * count > len(data.examples):
        return data
    held_out = {copy_key(check.document) for check in checks[:count]}
    return data.without(example for example in data.examples if copy_key(example.document) in held_out)


def _hand_over(job: JobContext, version: int, turn: Slice) -> str:
    """Let the new model serve if it passes the gate; else the one that served so far, if that still does."""
    context = ProjectContext(job.project())
    project = context.project
    summaries: list[str] = []
    champion = None
    for contender in dict.fromkeys(filter(None, (version, project.champion))):
        tripped, summary = _put_before_gate(job, context, contender, turn)
        summaries.append(summary)
        if not tripped:
            champion = contender
            break
    with job.lease.session() as db:
        if champion:
            find_model(db, project.id, champion)  # It may have been forgotten meanwhile.
        change_roles(db, project.id, HandedOver(champion))
        write_state(db, project.id, Handover(" ".join(summaries)))
        tend_slow_learner(db, context)
        turn.end(db)
    return f"trained model {version}, which {'serves' if champion == version else 'the gate holds back'}"


def _put_before_gate(job: JobContext, context: ProjectContext, version: int, turn: Slice) -> tuple[bool, str]:
    """Measure a model and record its evaluation. Returns whether it tripped the gate, and why."""
    store, project = job.runtime.store, context.project
    trainer, model = open_model(store, project.id, version)
    measured = measure(store, context, version, turn)
    with store.session() as db:
        baseline = read_state(db, project.id, Baseline) if project.best else None
        labels = TrainingData.load(db, context).labels
    snapshot = take_snapshot(trainer, version, model, labels, measured.guesses, [], measured.gold)
    result = judge_handover(baseline.snapshot if baseline else None, snapshot, str(trainer.config.learner))
    with job.lease.session() as db:
        find_model(db, project.id, version)  # It may have been forgotten meanwhile.
        write_state(db, project.id, measured.predictions, str(version))
        evaluation = Evaluation(measured.estimate, result.verdict, project.random_before, project.trained_revision)
        record_evaluation(db, project.id, version, evaluation)
    return result.tripped, result.summary
