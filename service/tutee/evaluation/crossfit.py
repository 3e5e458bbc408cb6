"""Predict labelled texts by cold models that saw neither them nor their near-copies.

The texts are dealt into folds, near-copies together. A fold's model is trained from nothing on every example, from any
source, that is not a near-copy of one of its texts. Dealing goes by order of labelling, so a text stays in its fold as
labels are added.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

from tutee.core.data import Example, Prediction
from tutee.core.errors import Unusable
from tutee.training.predicting import predict_each
from tutee.training.trainer import Trainer

_WITHHELD = 0.06  # Of the examples, from one fold's model: little enough that it is about as good as the serving one.
_FEWEST_FOLDS, _MOST_FOLDS = 2, 10


class Fold(NamedTuple):
    held_out: list[Example[Any]]
    training: list[Example[Any]]

    def predict(self, trainer: Trainer[Any]) -> dict[str, Prediction[Any]]:
        """By document id."""
        documents = [example.document for example in self.held_out]
        outcomes = predict_each(trainer.kind, trainer.fit(self.training), documents)
        return {
            document.id: Prediction(None, 0.0) if isinstance(outcome, Unusable) else outcome
            for document, outcome in zip(documents, outcomes, strict=True)
        }


def make_folds(
    trainer: Trainer[Any], examples: Sequence[Example[Any]], held_out: Sequence[Example[Any]], count: int | None = None
) -> list[Fold]:
    """`held_out` are among `examples`. By default there are as few folds as leave each model nearly all of those."""
    if count is None:
        count = min(_MOST_FOLDS, max(_FEWEST_FOLDS, ceil(len(held_out) / max(len(examples), 1) / _WITHHELD)))
    keys = {example.document: trainer.kind.near_key(example.document, trainer.resources) for example in examples}
    distinct = dict.fromkeys(keys[example.document] for example in held_out)
    fold_of = {key: turn % count for turn, key in enumerate(distinct)}
    return [
        Fold(
            [example for example in held_out if fold_of[keys[example.document]] == fold],
            [example for example in examples if fold_of.get(keys[example.document]) != fold],
        )
        for fold in range(min(count, len(distinct)))
    ]


def predict_folds(trainer: Trainer[Any], folds: Sequence[Fold]) -> dict[str, Prediction[Any]]:
    return {name: prediction for fold in folds for name, prediction in fold.predict(trainer).items()}
