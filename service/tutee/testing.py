"""Checks for the author of a learner: that it keeps the promises on which tutee relies."""

import json
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example, Prediction
from tutee.core.errors import TuteeError
from tutee.core.learner import Capabilities, Learner, Model, RuleModel, Saved
from tutee.core.matrix_threads import one_matrix_thread
from tutee.core.options import options_of
from tutee.kinds import find_kind, find_learner
from tutee.library.inputs import Data, Reader
from tutee.library.monitor import LOGGING
from tutee.training.configuring import parse_options
from tutee.training.trainer import Trainer, trainer_for

_SAMPLE_SIZE = 16
_ODD_TEXTS = ("x", "Ünseen wörds , 東京 ( and ) 🙂 !")


@one_matrix_thread
def check_learner(
    kind: str, learner: Learner[Any] | str, data: Data | None = None, *, encoder: str = "none", **options: Any
) -> None:
    """Train a learner, or the installed one of that name, a few times. Raise AssertionError with all that is wrong.

    `data` is a few labelled examples, by default from the kind's sample. `options` are the learner's own.
    """
    found = find_kind(kind)
    if isinstance(learner, str):
        learner = find_learner(found, learner)
    faults = list(_declaration_faults(learner))
    if not faults:
        reader = Reader(found, {}, LOGGING)
        examples = reader.examples(data) or reader.examples(found.sample.labelled or found.sample.pool)[:_SAMPLE_SIZE]
        declared = options_of(found.options, learner.options)
        config = TrainingConfig(kind, type(learner).__name__, encoder=encoder)
        config = replace(config, options=parse_options(declared, options, "under test"))
        faults = list(_Checks(trainer_for(config, found, learner), examples).faults())
    if faults:
        raise AssertionError("\n- ".join([f"{type(learner).__name__} is not a sound learner of {kind}:", *faults]))


def _declaration_faults(learner: Any) -> Iterator[str]:
    if isinstance(learner, type):
        yield "It is a class. Give an instance, and point the entry point at one."
    if not isinstance(getattr(learner, "capabilities", None), Capabilities):
        yield "It needs `capabilities`, an instance of tutee.core.learner.Capabilities."
    for method in ("fit", "load"):
        if not callable(getattr(learner, method, None)):
            yield f"It needs the method `{method}`."
    try:
        options_of(learner.options)
    except (AttributeError, TuteeError) as error:
        yield f"It needs `options`, a dataclass or NoOptions. {error}"


class _Checks:
    """Each check's docstring is the promise that it tests."""

    def __init__(self, trainer: Trainer[Any], examples: Sequence[Example[Any]]) -> None:
        self._trainer = trainer
        self._examples = examples
        self._few = examples[: max(1, len(examples) // 4)]
        self._documents = [example.document for example in self._few] + [Document("", text) for text in _ODD_TEXTS]

    def faults(self) -> Iterator[str]:
        """A line for each promise that is broken. If the first is, the others cannot be tested."""
        if fault := _fault(self.predicts):
            yield fault
            return
        others = (
            self.learns, self.starts_empty, self.repeats, self.predicts_alone, self.round_trips,
            self.keeps_previous, self.forgets, self.ignores_weightless, self.has_rules,
        )  # fmt: skip
        yield from filter(None, map(_fault, others))

    @cached_property
    def _model(self) -> Model[Any]:
        return self._fit(self._examples)

    @cached_property
    def _expected(self) -> list[Prediction[Any]]:
        return self._model.predict(self._documents)

    def predicts(self) -> None:
        """A fitted model must give each text a Prediction, with certainties in 0-1 and only its value's parts."""
        kind = self._trainer.kind
        for document, prediction in zip(self._documents, self._expected, strict=True):
            _require(isinstance(prediction, Prediction), f"got {prediction!r:.60}")
            for certainty in (prediction.certainty, *(evidence.certainty for evidence in prediction.parts.values())):
                _require(0 <= certainty <= 1 + 1e-6, f"a certainty is {certainty}")
            if prediction.value is not None:
                strays = prediction.parts.keys() - set(kind.parts(document, prediction.value))
                _require(not strays, f"the value lacks {strays}")
                kind.from_row(document, json.loads(json.dumps(kind.to_row(document, prediction.value))))
        _require(self._model.predict([]) == [], "no texts must give an empty list")

    def learns(self) -> None:
        """A model must get something right in the examples that it was fitted on."""
        _require(self._right(self._model, self._examples) > 0, "it got nothing right")

    def starts_empty(self) -> None:
        """`fit` must accept no examples, and its model must predict, save and load."""
        empty = self._loaded(self._fit([]).save())
        _require(len(empty.predict(self._documents)) == len(self._documents), "some texts got no prediction")

    def repeats(self) -> None:
        """The same examples must give the same model. Draw random numbers from `resources.seed`."""
        self._require_same(self._fit(self._examples).predict(self._documents))

    def predicts_alone(self) -> None:
        """A text's prediction must not depend on the texts beside it, or on other threads."""
        with ThreadPoolExecutor(2) as threads:
            self._require_same(list(threads.map(lambda one: self._model.predict([one])[0], self._documents)))

    def round_trips(self) -> None:
        """A model must save as JSON and plain arrays, and load as one that predicts the same and can be built on."""
        loaded = self._loaded(self._model.save())
        self._require_same(loaded.predict(self._documents))
        self._fit(self._few, loaded)
        self._require_same(self._loaded(self._model.save().for_export()).predict(self._documents))

    def keeps_previous(self) -> None:
        """`fit` must not change the previous model, which goes on serving."""
        self._fit(self._examples[len(self._few) :], self._model)
        self._require_same(self._model.predict(self._documents))

    def forgets(self) -> None:
        """Examples that have been removed must be forgotten, even by a model that builds on the previous one."""
        self._require_untaught(self._fit([], self._model))

    def ignores_weightless(self) -> None:
        """An example of weight 0 must teach nothing."""
        self._require_untaught(self._fit([replace(example, weight=0.0) for example in self._examples]))

    def has_rules(self) -> None:
        """A learner that declares `rules` must make RuleModels, with `rules` and `near_misses`."""
        if self._trainer.learner.capabilities.rules:
            _require(isinstance(self._model, RuleModel), "its model lacks one of them")

    def _fit(self, examples: Sequence[Example[Any]], previous: Model[Any] | None = None) -> Model[Any]:
        """Call the learner itself, since a Trainer would add whatever the kind learns on its own."""
        learner = self._trainer.learner
        return learner.fit(examples, previous if learner.capabilities.incremental else None, self._trainer.resources)

    def _loaded(self, saved: Saved) -> Model[Any]:
        arrays = {name: np.array(array) for name, array in saved.arrays.items()}
        _require(not any(array.dtype.hasobject for array in arrays.values()), "an array holds Python objects")
        return self._trainer.learner.load(Saved(json.loads(json.dumps(saved.meta)), arrays), self._trainer.resources)

    def _right(self, model: Model[Any], examples: Sequence[Example[Any]]) -> int:
        kind, resources = self._trainer.kind, self._trainer.resources
        guesses = model.predict([example.document for example in examples])
        pairs = zip(examples, guesses, strict=True)
        return sum(kind.tally(example, guess.value, resources).counts[0] for example, guess in pairs)

    def _require_untaught(self, model: Model[Any]) -> None:
        extra = self._right(model, self._few) - self._right(self._fit([]), self._few)
        _require(extra <= 0, f"it still knows {extra} of their parts")

    def _require_same(self, predictions: Sequence[Prediction[Any]]) -> None:
        for document, one, other in zip(self._documents, self._expected, predictions, strict=True):
            same = one.value == other.value and math.isclose(one.certainty, other.certainty, abs_tol=1e-3)
            _require(same, f"the predictions for {document.text[:40]!r} differ")


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise AssertionError(otherwise)


def _fault(check: Callable[[], None]) -> str | None:
    try:
        check()
    except AssertionError as error:
        return f"{check.__doc__} But {error}."
    except Exception as error:  # Whatever the learner raises is a finding, and the other checks go on.
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{check.__doc__} But it raised {error!r} at {place.filename}:{place.lineno}."
    return None
