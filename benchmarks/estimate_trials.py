"""The simulated projects behind `benchmarks.quality estimate`, with each kind's default learner.

The truth is the model's score on the corpus's test file. Each trial has its own pool and its own check tasks.
"""

from dataclasses import replace
from random import Random
from typing import Any, NamedTuple

from benchmarks.corpora import CORPORA
from benchmarks.geography import facts
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example, Json
from tutee.core.kind import Reading
from tutee.core.scoring import Tally
from tutee.evaluation.crossfit import Predicted, make_folds, predict_folds, predict_labels
from tutee.evaluation.estimate import make_estimate
from tutee.simulation.replay import Plan, replay
from tutee.training.trainer import Trainer, make_trainer

MEASURED_AT = (50, 95, 170)  # Numbers of labels.
_POOL, _FORM_LETTERS = 600, 20


class Source(NamedTuple):
    folder: str
    trials: int
    near_copies: float = 0.0  # The share of the texts that are one of a few form letters, each with its own number.


SOURCES = {
    "restaurant": Source("slots/restaurant", 8),
    "restaurant-copies": Source("slots/restaurant", 16, near_copies=0.6),
    "wsj": Source("trees/wsj", 5),
    "geo880": Source("forms/geo880", 7),
}


def record(name: str, seed: int) -> Json:
    """One trial: at each number of labels, the estimate and the truth."""
    source, rng = SOURCES[name], Random(seed)
    kind, options = source.folder.split("/")[0], {"facts": facts()} if name == "geo880" else {}
    trainer = make_trainer(TrainingConfig(kind, batch=15, encoder="english", seed=seed, options=options))
    train, test = (
        trainer.kind.read_labelled(next((CORPORA / source.folder).glob(f"{split}.*")), Reading()).examples
        for split in ("train", "test")
    )
    pool = rng.sample(train[: 2 * _POOL], _POOL)
    letters = pool[:_FORM_LETTERS]
    pool, test = (
        [_numbered(rng.choice(letters), rng) if rng.random() < source.near_copies else example for example in examples]
        for examples in (pool, test)
    )
    rounds = []
    for round_ in replay(trainer, pool, Plan(MEASURED_AT[-1], bootstrap=5, shortlist=150)):
        if len(round_.labelled) in MEASURED_AT:
            checks = [label for label, is_check in zip(round_.labelled, round_.checks, strict=True) if is_check]
            predicted = predict_folds(trainer, make_folds(round_.labelled, checks))
            learned = {label.document for label in round_.labelled}
            unlabelled = [example.document for example in pool if example.document not in learned][:400]
            guesses = [prediction.value for _, prediction in predicted]
            estimate = make_estimate(trainer, [check for check, _ in predicted], guesses, learned, unlabelled)
            bounds = estimate and (estimate.score, estimate.low, estimate.high)
            truth = Tally.total(_tallies(trainer, predict_labels(trainer.kind, round_.context.model, test))).score
            rounds.append({"labels": len(round_.labelled), "checks": len(checks), "bounds": bounds, "truth": truth})
    return {"rounds": rounds}


def _numbered(letter: Example[Any], rng: Random) -> Example[Any]:
    number = str(rng.randrange(10**8))
    return replace(letter, document=Document(number, f"{letter.document.text} #{number}"))


def _tallies(trainer: Trainer[Any], predicted: list[Predicted]) -> list[Tally]:
    return [trainer.kind.tally(label, prediction.value, trainer.resources) for label, prediction in predicted]
