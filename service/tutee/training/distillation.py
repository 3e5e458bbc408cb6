"""Distillation: a model labels a pool, and a student is trained on those labels and on people's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tutee.core.data import Document, Example
from tutee.core.errors import Unusable
from tutee.core.learner import Model, Progress
from tutee.encoders.pretrained import SOURCES, choose_encoder
from tutee.training.predicting import predict_each
from tutee.training.trainer import Trainer, make_trainer
from tutee.training.training_set import copy_key

_MACHINE_WEIGHT = 0.5  # Of a model's label, beside a person's.


def distil[A](
    model: Model[A],
    student: Trainer[A],
    labels: Sequence[Example[A]],
    pool: Sequence[Document],
    progress: Progress = lambda done, total: None,
) -> Model[A]:
    """Train a student on `labels`, and on what `model` makes of the other texts of the `pool`.

    The model may draw on a teacher's answers to the texts. The student never sees those, so it needs no teacher.
    """
    labelled = {copy_key(example.document) for example in labels}
    documents = list({key: one for one in pool if (key := copy_key(one)) not in labelled}.values())
    examples = []
    for done, (document, guess) in enumerate(zip(documents, predict_each(student.kind, model, documents), strict=True)):
        if not isinstance(guess, Unusable) and guess.value is not None:
            examples.append(Example(document, guess.value, _MACHINE_WEIGHT))
        progress(done + 1, len(documents))
    return student.fit([without_teacher(example) for example in (*examples, *labels)])


def small_trainer(trainer: Trainer[Any], examples: Sequence[Example[Any]]) -> Trainer[Any] | None:
    """The same learner on static word vectors. None if that would be no faster, or its kind has no such models."""
    encoder = trainer.config.encoder
    if not trainer.kind.has_small_models or encoder == "none" or encoder.endswith("-static"):
        return None
    base = encoder if encoder in SOURCES else choose_encoder([example.document.text for example in examples])
    return make_trainer(replace(trainer.config, encoder=f"{base}-static"), examples=examples)


def without_teacher[A](example: Example[A]) -> Example[A]:
    return replace(example, document=example.document._replace(teacher=None))
