"""A small model: a student with no transformer, distilled from the full model and measured beside it.

Both are scored on labels that neither has learned. So for each fold of those labels, a full model is trained without
them and teaches a student of its own: a student of the real model would have learned them at second hand.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError
from tutee.core.learner import Model, Progress
from tutee.core.scoring import Tally
from tutee.evaluation.crossfit import make_folds, predict_labels
from tutee.evaluation.estimate import FEWEST_CHECKS, Interval, interval
from tutee.text.batches import batches
from tutee.training.distillation import distil, small_trainer
from tutee.training.model_info import ModelInfo
from tutee.training.trainer import Trainer
from tutee.training.training_set import copy_key

_MOST_LOSS = 5.0  # Points, by default.
MOST_TEXTS = 20_000  # Of the pool,
_MOST_CHARACTERS = 1_000_000  # and their length: about two minutes of encoding.
_MOST_SCORED = 300
_WITHHELD = 0.25  # The most of the labels that a fold's models go without.


class Comparison(NamedTuple):
    """A student's scores and the full model's, on the same held-out labels."""

    metric: str
    labels: int
    small: Interval
    full: Interval
    targets: dict[str, tuple[float, float]]  # Where several things are learned: the student's score, then the other.

    @property
    def loss(self) -> float:
        """In points. One target's counts by half, so that it cannot hide in the mean of many."""
        return max([self.full.score - self.small.score, *((full - small) / 2 for small, full in self.targets.values())])

    def __str__(self) -> str:
        small, full = (f"{score:.1f} ({low:.1f} to {high:.1f})" for score, low, high in (self.small, self.full))
        each = "; ".join(f"{name} {ours:.1f} against {theirs:.1f}" for name, (ours, theirs) in self.targets.items())
        whole = f"On {self.labels:,} labels that neither had learned, its {self.metric} is {small}"
        return f"{whole}, and the full model's {full}{each and f': {each}'}."


class SmallModel(NamedTuple):
    trainer: Trainer[Any]
    model: Model[Any]
    comparison: Comparison
    pool: int  # The unlabelled texts that it learned from.

    def described(self, info: ModelInfo) -> ModelInfo:
        """What its file says of it, given what the full model's would."""
        _, checks, (score, low, high), full, _ = self.comparison
        about = replace(info, encoder=self.trainer.config.encoder, taught=None, tuned=False)
        return replace(about, score=score, low=low, high=high, checks=checks, full_score=full.score)

    def summary(self) -> str:
        return f"The small model learned from {self.pool:,} unlabelled texts. {self.comparison}"


def make_small_model(
    trainer: Trainer[Any],
    model: Model[Any],
    examples: Sequence[Example[Any]],
    scored: Sequence[Example[Any]],
    pool: Sequence[Document],
    most_loss: float | None = None,
    progress: Progress = lambda done, total: None,
) -> SmallModel:
    """Distil `model`, which was trained on `examples`. Raises if it loses over `most_loss` points on `scored`.

    Of a large `pool`, only the start is used. A tuned encoder must not have learned from `scored`.
    """
    if not trainer.kind.has_small_models:
        raise TuteeError(f"There is no small model of {trainer.kind.name}. Use the full one.")
    if (student := small_trainer(trainer, examples)) is None:
        raise TuteeError("This model runs no transformer, so it is as small as it can be. Use it as it is.")
    most_loss = _MOST_LOSS if most_loss is None else most_loss
    scored = random.Random(trainer.resources.seed).sample(scored, min(len(scored), _MOST_SCORED))
    pool = _worth_encoding(pool, [*examples, *scored])
    folds = make_folds(examples, scored, ceil(min(1, len(scored) / max(len(examples), 1)) / _WITHHELD))
    if interval([trainer.kind.tally(one, one.value, trainer.resources) for one in scored]) is None or not folds:
        raise TuteeError(f"A small model must be measured, which takes {FEWEST_CHECKS} labels with 5 marks among them.")

    def progress_of(turn: int) -> Progress:
        return lambda done, total: progress(turn * total + done, (len(folds) + 1) * total)

    of_small, of_full = [], []
    for turn, (held_out, training) in enumerate(folds):
        full = trainer.fit(training)
        of_full += _tallies(trainer, full, held_out)
        of_small += _tallies(student, distil(full, student, training, pool, progress_of(turn)), held_out)
    comparison = _compare(trainer, of_small, of_full)
    if comparison.loss > most_loss:
        raise TuteeError(
            f"The small model is much worse, so it was not made. {comparison} It had {len(pool):,} unlabelled texts "
            f"to learn from; more may help. To have it anyway, give the command --most-loss {ceil(comparison.loss)}."
        )
    return SmallModel(student, distil(model, student, examples, pool, progress_of(len(folds))), comparison, len(pool))


def pool_sample(pool: Sequence[Document], labels: Sequence[Example[Any]], seed: int) -> list[Document]:
    """A random part of the pool, of the size that a student learns from."""
    return _worth_encoding(random.Random(seed).sample(pool, min(len(pool), MOST_TEXTS)), labels)


def _worth_encoding(pool: Sequence[Document], labels: Sequence[Example[Any]]) -> list[Document]:
    """The first of the distinct texts that have no label."""
    labelled = {copy_key(label.document) for label in labels}
    distinct = list({key: one for one in pool if (key := copy_key(one)) not in labelled}.values())[:MOST_TEXTS]
    return distinct[next(batches((len(document.text) for document in distinct), _MOST_CHARACTERS), slice(0))]


def _tallies(trainer: Trainer[Any], model: Model[Any], labels: Sequence[Example[Any]]) -> list[Tally]:
    predicted = predict_labels(trainer.kind, model, labels)
    return [trainer.kind.tally(label, guess.value, trainer.resources) for label, guess in predicted]


def _compare(trainer: Trainer[Any], of_small: Sequence[Tally], of_full: Sequence[Tally]) -> Comparison:
    small, full = interval(of_small), interval(of_full)
    assert small is not None and full is not None
    ours, theirs = (Tally.total(each).report().get("targets", {}) for each in (of_small, of_full))
    targets = {name: (ours.get(name, {}).get("score", 0.0), row["score"]) for name, row in theirs.items()}
    metric = trainer.resources.schema.metric or trainer.kind.metric
    return Comparison(metric, len(of_small), small, full, targets if len(targets) > 1 else {})
