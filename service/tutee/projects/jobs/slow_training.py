"""Training a slow learner, on a queue of its own, while the kind's default learner runs the rounds.

Cross-fitting would multiply its cost, so it leaves the oldest check tasks out of training and is measured on those. Its
model serves unless it is clearly worse there than the quick learner's best. The job then rests as long as it worked.

Any learner counts as slow on a tuned encoder. So the encoder stays as it was tuned, while the model on it follows the
labels, and has to pass the gate each time.
"""

from dataclasses import replace

from tutee.evaluation.estimate import FEWEST_CHECKS
from tutee.evaluation.gate import judge_handover
from tutee.evaluation.snapshots import take_snapshot
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.slices import Slice
from tutee.projects.measuring import checks_among, measure
from tutee.projects.models import add_model, open_model, warm_start
from tutee.projects.quality_state import Baseline, Handover
from tutee.projects.runtime import JobContext
from tutee.projects.training_data import TrainingData
from tutee.projects.tuned_encoders import open_tuned, tuned_on
from tutee.store.database import Transaction
from tutee.store.models import change_roles, find_model, kept_models, model_record, record_evaluation
from tutee.store.roles import HandedOver
from tutee.store.state import delete_state, read_state, write_state
from tutee.store.tables.models import Cause, Evaluation, ModelRecord
from tutee.store.work import Job, JobName, enqueue
from tutee.training.training_set import TrainingSet, copy_key

_REST = 1.0
_HELD_OUT_SHARE = 0.2  # Of the examples, at most.


def tend_slow_learner(db: Transaction, context: ProjectContext) -> None:
    """Follow a change of learner: retire the old one's model, and start the new one. Evaluation asks for later runs."""
    project = context.project
    champion = model_record(db, project.id, project.champion)
    if champion and champion.config_hash != context.slow_hash:
        change_roles(db, project.id, HandedOver(None))
        delete_state(db, project.id, Handover)
    if context.slow_hash and project.best and not project.paused and newest_slow_model(db, context) is None:
        enqueue(db, Job(project.id, JobName.SLOW_TRAINING))


def train_slow_learner(job: JobContext) -> str | None:
    context = ProjectContext(job.project())
    store, project, trainer = job.runtime.store, context.project, context.chosen_trainer
    if context.slow_hash is None or project.paused:
        return None
    with job.lease.session() as db:
        turn, newest = Slice(db, job.lease.job), newest_slow_model(db, context)
        last = read_state(db, project.id, Handover)
        if newest and newest.revision != project.revision and (rest := turn.rest_left(_REST)) > 0:
            enqueue(db, job.lease.job, rest)
            return None
    if newest and newest.revision == project.revision:
        # Without a verdict, its run died between training and the gate.
        is_judged = newest.evaluation and newest.evaluation.verdict and last and last.against == project.best
        return None if is_judged else _hand_over(job, newest.version, turn)
    with store.session() as db:
        learned = tuned_on(db, project.id) if context.tuning else None
        data = replace(without_held_out_checks(db, context, TrainingData.load(db, context), learned), tuned_on=learned)
    if not data.examples:
        return None
    if context.tuning:
        trainer = trainer.with_tuned(open_tuned(store, project.id, context.tuning))
    with job.stage("train"):
        model = trainer.fit(data.examples, warm_start(store, project.id, trainer, data))
    with job.lease.session() as db:
        if job.project(db).tuning != project.tuning:  # Its encoder was replaced or withdrawn meanwhile.
            return None
        version = add_model(db, project, (trainer, model), Cause.SLOW, data)
    return _hand_over(job, version, turn)


def newest_slow_model(db: Transaction, context: ProjectContext) -> ModelRecord | None:
    """The newest model of the project's learner and tuned encoder of now."""
    wanted = context.slow_hash, context.tuning and context.tuning.digest
    return next((one for one in kept_models(db, context.project.id) if (one.config_hash, one.tuned) == wanted), None)


def without_held_out_checks(
    db: Transaction, context: ProjectContext, data: TrainingData, learned: TrainingSet | None, for_good: bool = False
) -> TrainingData:
    """Leave out the oldest checks, which the quick learner's best model knows too, and their copies.

    Those that the encoder has `learned` can show nothing. Too few to judge by are left out only if it is `for_good`.
    """
    checks = [one for one in checks_among(db, context, data.labels) if not (learned and learned.has_text(one.document))]
    count = min(len(checks), max(FEWEST_CHECKS, int(_HELD_OUT_SHARE * len(data.examples))), len(data.examples) // 2)
    if count < FEWEST_CHECKS and not for_good:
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
        write_state(db, project.id, Handover(" ".join(summaries), project.best))
        tend_slow_learner(db, ProjectContext(job.project(db)))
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
    best = baseline.snapshot if baseline else None
    result = judge_handover(best, snapshot, str(trainer.config.learner), tuned=trainer.tuned is not None)
    with job.lease.session() as db:
        find_model(db, project.id, version)  # It may have been forgotten meanwhile.
        write_state(db, project.id, measured.predictions, str(version))
        evaluation = Evaluation(measured.estimate, result.verdict, project.random_before, project.trained_revision)
        record_evaluation(db, project.id, version, evaluation)
    return result.tripped, result.summary
