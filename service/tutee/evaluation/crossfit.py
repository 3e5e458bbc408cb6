"""Cross-fitting: predict labelled texts by models that were trained without them.

The texts are dealt into folds, copies of one text together. A fold's model is trained from cold on every other example,
from any source. Near-copies, such as invoices that differ in their numbers, stay in training: a text from the pool has
those among the labels just as often as a check task does.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

from tutee.core.data import Example, Prediction
from tutee.core.errors import Unusable
from tutee.core.learner import Model
from tutee.kinds.base import BaseKind
from tutee.training.predicting import predict_each
from tutee.training.trainer import Trainer
from tutee.training.training_set import copy_key

_WITHHELD = 0.06  # Of the examples, from one fold's model: little enough that it is about as good as the serving one.
_FEWEST_FOLDS, _MOST_FOLDS = 2, 10

Predicted = tuple[Example[Any], Prediction[Any]]  # A label, and a model's prediction of its text.


class Fold(NamedTuple):
    held_out: list[Example[Any]]
    training: list[Example[Any]]

    def predict(self, trainer: Trainer[Any]) -> list[Predicted]:
        """Train the fold's model, and predict the held-out texts with it."""
        return predict_labels(trainer.kind, trainer.fit(self.training), self.held_out)


def make_folds(
    examples: Sequence[Example[Any]], held_out: Sequence[Example[Any]], count: int | None = None
) -> list[Fold]:
    """Deal `held_out` into folds: by default, as few as leave each model nearly all of `examples`.

    A fold that would have nothing to train on says nothing about any model, and is left out.
    """
    if count is None:
        count = min(_MOST_FOLDS, max(_FEWEST_FOLDS, ceil(len(held_out) / max(len(examples), 1) / _WITHHELD)))
    keys = {example.document: copy_key(example.document) for example in (*examples, *held_out)}
    distinct = dict.fromkeys(keys[example.document] for example in held_out)
    fold_of = {key: turn % count for turn, key in enumerate(distinct)}
    folds = (
        Fold(
            [example for example in held_out if fold_of[keys[example.document]] == fold],
            [example for example in examples if fold_of.get(keys[example.document]) != fold],
        )
        for fold in range(min(count, len(distinct)))
    )
    return [fold for fold in folds if fold.training]


def predict_folds(trainer: Trainer[Any], folds: Sequence[Fold]) -> list[Predicted]:
    return [predicted for fold in folds for predicted in fold.predict(trainer)]


def predict_labels(kind: BaseKind[Any], model: Model[Any], labels: Sequence[Example[Any]]) -> list[Predicted]:
    """Pair each label with the model's prediction. A text that the model cannot take gets one with no value."""
    outcomes = predict_each(kind, model, [label.document for label in labels])
    return [
        (label, Prediction(None, 0.0) if isinstance(outcome, Unusable) else outcome)
        for label, outcome in zip(labels, outcomes, strict=True)
    ]
