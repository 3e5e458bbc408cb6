"""A trained model, and the functions that make and use one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from heapq import nsmallest
from itertools import tee
from operator import attrgetter
from pathlib import Path
from typing import Any

from tutee.core import learner
from tutee.core.data import Example, Json
from tutee.core.errors import TuteeError
from tutee.core.kind import PoolItem
from tutee.core.scoring import metric_name
from tutee.evaluation.crossfit import Fold
from tutee.evaluation.estimate import FEWEST_CHECKS
from tutee.evaluation.small_model import make_small_model, pool_sample
from tutee.library.consulting import Consultant
from tutee.library.inputs import Data, Reader, StrPath, name_of, settle_trainer, split_options
from tutee.library.monitor import LOGGING, Monitor
from tutee.library.prediction import Prediction
from tutee.training.distillation import distil
from tutee.training.model_file import read_info, read_model, write_model
from tutee.training.model_info import ModelInfo
from tutee.training.predicting import predict_stream
from tutee.training.trainer import Trainer
from tutee.training.training_set import copy_key
from tutee.training.tuning import check_installed, tune_encoder

_ONE_IN = 5


class Model:
    """A trained model, from `tutee.train` or `tutee.load`. It never changes, and threads may share it."""

    def __init__(self, trainer: Trainer[Any], fitted: learner.Model[Any], info: ModelInfo) -> None:
        self.trainer = trainer
        self.fitted = fitted  # The learner's own model.
        self.info = info

    def predict(self, data: Data, **reading: Any) -> list[Prediction]:
        """A prediction for each row, in order. One for a text that cannot be used has an `error`."""
        return list(self.stream(data, **reading))

    def stream(self, data: Data, *, monitor: Monitor = LOGGING, **reading: Any) -> Iterator[Prediction]:
        """As `predict`, but they are made as they are asked for, and a large file is never held whole."""
        teacher = self._consultant(reading, monitor)
        with Reader(self.trainer.kind, reading, monitor).stream(data) as (items, count):
            if not count:
                monitor.inform(f"{name_of(data)} holds no texts.")
            yield from self._predictions(teacher.items(items), count, monitor)

    def predict_items(self, pool: Sequence[PoolItem], monitor: Monitor = LOGGING) -> Iterator[Prediction]:
        """As `stream`, for texts that have been read already."""
        return self._predictions(pool, len(pool), monitor)

    def _predictions(self, items: Iterable[PoolItem], count: int, monitor: Monitor) -> Iterator[Prediction]:
        pool, ahead = tee(items)
        outcomes = predict_stream(self.trainer.kind, self.fitted, (item.document for item in ahead))
        recorder = self.trainer.kind.recorder(self.trainer.resources, self.fitted)
        with monitor.progress("Predicting") as progress:
            for done, (item, outcome) in enumerate(zip(pool, outcomes, strict=True), 1):
                prediction = Prediction(self.trainer.kind, item, outcome, recorder)
                if prediction.error:
                    monitor.warn(f"Text {prediction.id}: {prediction.error}")
                progress(done, count)
                yield prediction

    def _consultant(self, options: dict[str, Any], monitor: Monitor) -> Consultant:
        """Take the teacher out of a call's options."""
        teacher = Consultant(options, monitor)
        if teacher.choice.is_asked and not self.info.taught:
            raise TuteeError("This model has no use for a teacher. Leave out --teacher, or train the model with it.")
        teacher.open(self.trainer, self.info.labels)
        return teacher

    def rules(self) -> list[str]:
        """A rule learner's rules, each with its coverage."""
        if not isinstance(self.fitted, learner.RuleModel):
            raise TuteeError(
                f"A {self.info.learner} model has no rules. Train with --learner rapier (slots) or chill (forms)."
            )
        return self.fitted.rules()

    def save(self, path: StrPath) -> None:
        """Write the model as one file, which `tutee.load` and the commands read."""
        write_model(Path(path), self.trainer, self.fitted, self.info)

    def __repr__(self) -> str:
        return f"<tutee.Model of {self.info.kind}, by {self.info.learner}>"


def train(
    kind: str,
    data: Data,
    *,
    labelled: Data | None = None,
    pool: Data | None = None,
    small: bool = False,
    most_loss: float | None = None,
    tune: bool = False,
    epochs: int | None = None,
    monitor: Monitor = LOGGING,
    **options: Any,
) -> Model:
    """Train a model on the examples of `data`, and on those of `labelled` too.

    The options are the command's: `learner`, `encoder`, `seed`, `labels`, those for reading, and the learner's own.
    With `tune`, the encoder is fine-tuned first, for `epochs` passes or as many as suit the examples.
    With a `teacher`, and the unlabelled texts of a `pool` to distil it over, the model needs no teacher afterwards.
    With `small`, it is distilled over the pool into a model that runs no transformer. That is refused if it scores
    more than `most_loss` points lower, by default 5.
    """
    if small and pool is None:
        raise TuteeError("A small model learns from unlabelled texts. Give some with --pool.")
    if most_loss is not None and not small:
        raise TuteeError("--most-loss is for a small model. Ask for one with --small.")
    if epochs is not None and not (tune and epochs > 0):
        raise TuteeError("The epochs are those of fine-tuning. Ask for that too, and for one epoch or more.")
    if tune:
        check_installed()
    teacher = Consultant(options, monitor)
    reader, config = split_options(kind, options, monitor)
    examples = reader.examples(labelled) + reader.examples(data)
    trainer = settle_trainer(config, examples, [], monitor)
    unlabelled = [] if pool is None else [item.document for item in reader.pool(pool)]
    teacher.open(trainer, ModelInfo.of(trainer, examples).labels)
    examples = teacher.for_training(examples)
    scored = examples  # For a small model.
    if tune:
        scored, tuned_on = _held_out(examples) if small else ([], examples)
        trainer = trainer.with_tuned(tune_encoder(trainer, tuned_on, monitor.progress, epochs))
    with monitor.progress("Encoding") as progress:
        trainer.encode([example.document for example in examples], progress)
    with monitor.progress("Training"):
        fitted, info = trainer.fit(examples), ModelInfo.of(trainer, examples)
    if small:
        drawn = teacher.documents(pool_sample(unlabelled, examples, trainer.resources.seed), examples)
        with monitor.progress("Distilling") as progress:
            student = make_small_model(trainer, fitted, examples, scored, drawn, most_loss, progress)
        monitor.inform(student.summary())
        return Model(student.trainer, student.model, student.described(info))
    answered = [document for document in teacher.documents(unlabelled, examples) if document.teacher]
    if answered and info.taught:
        with monitor.progress("Distilling") as progress:
            fitted, info = distil(fitted, trainer, examples, answered, progress), replace(info, taught=None)
    elif pool is not None:
        monitor.warn("The pool is not used, as no teacher has answered both its texts and the examples.")
    elif info.taught:
        monitor.inform("The model does best with its teacher's answers. With --pool it would need none.")
    with monitor.progress("Finishing"):
        return Model(trainer, trainer.screened(fitted, examples), info)


def _held_out(examples: list[Example[Any]]) -> Fold:
    """Set some examples aside to measure on, and their copies, since a tuned encoder cannot be cross-fitted."""
    scored = examples[:: max(2, min(_ONE_IN, len(examples) // FEWEST_CHECKS))]
    keys = {copy_key(example.document) for example in scored}
    return Fold(scored, [example for example in examples if copy_key(example.document) not in keys])


def load(path: StrPath) -> Model:
    """Open a model file. Nothing in it is run."""
    return Model(*read_model(Path(path)), read_info(Path(path)))


def predict(model: Model | StrPath, data: Data, **reading: Any) -> list[Prediction]:
    """A prediction for each row of `data`, in order."""
    return as_model(model).predict(data, **reading)


def rank(model: Model | StrPath, data: Data, *, top: int | None = None, **reading: Any) -> list[Prediction]:
    """The predictions for the texts that can be used, least certain first."""
    usable = (prediction for prediction in as_model(model).stream(data, **reading) if not prediction.error)
    certainty = attrgetter("certainty")
    return sorted(usable, key=certainty) if top is None else nsmallest(top, usable, key=certainty)


def evaluate(model: Model | StrPath, data: Data, *, monitor: Monitor = LOGGING, **reading: Any) -> Json:
    """Score a model on labelled data. The result is what `tutee evaluate --json` prints, with scores in 0-100."""
    model = as_model(model)
    kind = model.trainer.kind
    teacher = model._consultant(reading, monitor)
    examples = teacher.examples(Reader(kind, reading, monitor).examples(data))
    predictions = model.predict_items([PoolItem(example.document, {}) for example in examples], monitor)
    report = kind.report(examples, [prediction.value for prediction in predictions], model.trainer.resources)
    return {"metric": metric_name(report, kind.metric), "examples": len(examples)} | report


def as_model(model: Model | StrPath) -> Model:
    return model if isinstance(model, Model) else load(model)
