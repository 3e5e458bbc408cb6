"""Measuring a stored model on the project's check tasks.

A check that the model has not learned is predicted by the model itself. The others are cross-fitted on the model's own
examples, which takes a quick learner on a frozen encoder, and that nearly all of those examples are still as they
were. The predictions are kept, so that measuring again costs only the new checks.

A teacher may have answered every check and little of the pool. The figures stand for the pool, so they count its
answers on no greater a share of the checks.
"""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

from tutee.core.data import Example, Prediction
from tutee.core.scoring import Tally
from tutee.evaluation.crossfit import make_folds, predict_labels
from tutee.evaluation.estimate import Estimate, interval, make_estimate
from tutee.evaluation.teacher_worth import Worth, like_the_pool, teacher_worth, twin_of
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_gold, load_labels
from tutee.projects.jobs.slices import Slice
from tutee.projects.models import open_model
from tutee.projects.quality_state import CheckPrediction, CheckPredictions
from tutee.projects.training_data import TrainingData
from tutee.store.database import Store, Transaction
from tutee.store.labels import check_ids
from tutee.store.models import find_model
from tutee.store.state import read_state
from tutee.store.tables.labels import TaskState
from tutee.store.tables.models import ModelRecord
from tutee.store.tasks import sample_documents
from tutee.store.teacher_answers import answered_share
from tutee.training.training_set import TrainingSet

_POOL_SAMPLE = 400
_STILL_THERE = 0.95  # Of a model's examples.


@dataclass(frozen=True)
class Measurement:
    predictions: CheckPredictions
    guesses: dict[str, Any]  # The predicted value of each check that has one, by id.
    estimate: Estimate | None
    labels: list[Example[Any]]  # The labels that the model learned.
    is_outdated: bool  # Whether many of its examples have since been changed or deleted.
    gold: list[Example[Any]]  # The checks, if they are a gold file's.
    worth: Worth | None  # Of the teacher, if it has answered enough of them.


def measure(
    store: Store, context: ProjectContext, version: int, turn: Slice, distrusted: Container[str] = ()
) -> Measurement:
    """Predict the checks, but for the `distrusted` ones. If the slice is cut short, only `predictions` is of use."""
    trainer, model = open_model(store, context.project.id, version)
    kind = trainer.kind
    with store.session() as db:
        data = TrainingData.load(db, context)
        learned = training_set_of(find_model(db, context.project.id, version), data)
        checks = [check for check in checks_among(db, context, data.labels) if check.document.id not in distrusted]
        predictions = read_state(db, context.project.id, CheckPredictions, str(version)) or CheckPredictions()
        gold = load_gold(db, context)
        pool = sample_documents(db, context.project.id, _POOL_SAMPLE, TaskState.OPEN)
        share = answered_share(db, context.project.id)
    own = data.within(learned)
    outdated = is_outdated(own, learned)

    twins = {check: twin_of(check) for check in checks if check.document.teacher}
    wanted = [*checks, *twins.values()]
    done = {check.document.id for check in wanted if predictions.get(check.document)}
    seen = [check for check in checks if learned.has_text(check.document)]
    unseen = [check for check in wanted if not learned.has_text(check.document) and check.document.id not in done]
    folds = [] if outdated or trainer.learner.capabilities.slow or trainer.tuned else make_folds(own.examples, seen)
    for fold in folds:
        fold.held_out.extend([twins[check] for check in fold.held_out if check in twins])
    for check, prediction in (*predict_labels(kind, model, unseen), *turn.predict(trainer, folds, done)):
        predictions.by_task[check.document.id] = CheckPrediction.of(kind, check.document, prediction)

    guesses = {
        check.document.id: _renamed_value(context, found, check)
        for check in wanted
        if (found := predictions.get(check.document))
    }
    guessed = [check for check in checks if check.document.id in guesses]
    values = [guesses[check.document.id] for check in like_the_pool(guessed, share)]
    estimate = make_estimate(trainer, guessed, values, (example.document for example in own.examples), pool)
    worth = teacher_worth(trainer, checks, data.examples, guesses) if twins and not turn.cut_short else None
    of_checks = {check.document.id: guesses[check.document.id] for check in guessed}
    return Measurement(predictions, of_checks, estimate, own.labels, outdated, gold, worth)


def checks_among(db: Transaction, context: ProjectContext, labels: list[Example[Any]]) -> list[Example[Any]]:
    """The labels of the check tasks, or in their place the team's gold file."""
    if gold := load_gold(db, context):
        return gold
    ids = set(check_ids(db, context.project))
    return [label for label in labels if int(label.document.id) in ids]


def kept_precision(store: Store, context: ProjectContext, version: int | None, least: float) -> str:
    """Say in a sentence how many of a model's values with at least this certainty are right."""
    project, kind = context.project, context.kind
    with store.session() as db:
        predictions = read_state(db, project.id, CheckPredictions, str(version))
        checks = like_the_pool(checks_among(db, context, load_labels(db, context)), answered_share(db, project.id))
    if predictions is None and version:
        return f"Model {version} has not been evaluated yet, so the precision of those kept is not known."
    renames = context.history.renames
    tallies = []
    for check in checks:
        if predictions and (predicted := predictions.get(check.document)):
            tally = kind.tally(check, _renamed_value(context, predicted, check), context.trainer.resources)
            is_perfect = len(set(tally.counts)) == 1  # Equivalent forms may be written differently.
            wanted = kind.to_cells(check.document, Prediction(check.value, 1.0))
            cells = {renames.get(column, column): entries for column, entries in predicted.cells.items()}
            verdicts = [
                is_perfect or value in dict(wanted.get(column, ()))
                for column, entries in cells.items()
                for value, certainty in entries
                if certainty >= least and (check.known_labels is None or column in (*check.known_labels, *wanted))
            ]
            kept = Counter(values=len(verdicts))
            tallies.append(Tally(Counter(values=sum(verdicts)), kept, kept))  # The score of these is the precision.
    if not (bounds := interval(tallies)):
        return f"There are too few check tasks to tell the rest's precision; see `tutee audit {project.id} N`."
    return (
        f"The precision of those kept is about {bounds.score:.1f}% ({bounds.low:.1f} to {bounds.high:.1f} with 95% "
        f"confidence), for model {version} on {len(tallies):,} check tasks."
    )


def _renamed_value(context: ProjectContext, predicted: CheckPrediction, check: Example[Any]) -> Any:
    return context.renamed(Prediction(predicted.value(context.kind, check.document), 1.0)).value


def is_outdated(own: TrainingData, learned: TrainingSet) -> bool:
    """Whether `own`, what is left of a model's examples, is too little for a model trained on it to stand for that."""
    return len(own.examples) < _STILL_THERE * len(learned.fingerprints)


def training_set_of(record: ModelRecord, data: TrainingData) -> TrainingSet:
    """What a model learned. A model of store format 1 is taken to have learned the oldest labels."""
    if record.training_set is not None:
        return TrainingSet.from_bytes(record.training_set)
    return data.without(data.labels[record.trained_on :]).training_set
