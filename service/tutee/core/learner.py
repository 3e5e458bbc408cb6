"""What a learner and its models must do, and what they may draw on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec
import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Example, Json, Part, Prediction
from tutee.core.schema import Schema

Floats = NDArray[np.float32]
Progress = Callable[[int, int], None]  # Called with the units done and their total.

VECTOR_STEP = 1 / 16  # An int8 word vector times this has about zero mean and unit variance in each dimension.


class Encoder(Protocol):
    """Frozen word vectors, cached on disk. A sentence gets the same vectors whatever is encoded beside it."""

    name: str

    @property
    def width(self) -> int:
        """Of a vector. Its first half is from a lower layer, the second from a higher one."""

    def encode(self, sentences: Sequence[Sequence[str]]) -> list[NDArray[np.int8]]:
        """One read-only (words, width) array for each sentence, which can be a whole document."""

    def cached(self, sentences: Sequence[Sequence[str]]) -> list[bool]:
        """Which sentences `encode` would only have to look up."""


class SentenceEncoder(Protocol):
    """Frozen vectors of whole texts, cached on disk."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """A row of length 1 for each text."""

    def cached(self, texts: Sequence[str]) -> list[bool]:
        """Which texts `encode` would only have to look up."""


@dataclass(frozen=True)
class Resources:
    """What a learner may draw on, beside its examples."""

    encoder: Encoder | None = None
    labels: tuple[str, ...] = ()  # The project's label set; empty means whatever the examples have.
    seed: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)  # Those that are not at their defaults, as plain JSON.
    schema: Schema = field(default_factory=Schema)
    sentences: SentenceEncoder | None = None  # For answering questions about a whole text.
    fresh: frozenset[Document] = frozenset()  # In a quick update, the only texts that `previous` has not learned.

    def typed[Options](self, options: type[Options]) -> Options:
        """The options as an instance of the dataclass that declares them."""
        return msgspec.convert(self.options, options)


@dataclass(frozen=True)
class Capabilities:
    """What a learner declares that it can do. tutee reads these, and never a learner's name or class."""

    incremental: bool = False  # `fit` builds on the previous model.
    updates: bool = False  # Given `resources.fresh`, `fit` is quick however many examples there are, and may be rough.
    calibrated: bool = False  # Certainties are probabilities, and not only an order.
    needs_encoder: bool = False  # It is given word vectors, unless the user chooses the encoder `none`.
    slow: bool = False  # `fit` takes too long for every round, so a project runs it off the round's path.
    strong: bool = False  # It is about as accurate as any of its kind, so it teaches the others in co-training.
    rules: bool = False  # Its models are RuleModels.
    zero_shot: Callable[[Resources], bool] = lambda resources: False  # Whether it can suggest with no labels at all.


class Saved(NamedTuple):
    """A model as JSON and plain arrays: never a pickle."""

    meta: Json
    arrays: Mapping[str, NDArray[Any]]
    retraining: frozenset[str] = frozenset()  # The keys of either that only retraining needs. `load` does without them.

    def for_export(self) -> Saved:
        """Leave out what only retraining needs, which can hold the training texts."""
        meta = {key: value for key, value in self.meta.items() if key not in self.retraining}
        return Saved(meta, {key: array for key, array in self.arrays.items() if key not in self.retraining})


class Model[A](Protocol):
    """What a learner makes. It is never changed once made, and is safe to call from several threads."""

    def predict(self, documents: Sequence[Document]) -> list[Prediction[A]]: ...

    def save(self) -> Saved: ...


@runtime_checkable
class RefinesCertainty[A](Protocol):
    """A model whose `predict` gives a paper's certainty, and that has a better one to choose texts by."""

    def predict_refined(self, documents: Sequence[Document]) -> list[Prediction[A]]:
        """The values that `predict` gives, with certainties that tell better which of them are wrong or incomplete."""


def refined_predictions[A](model: Model[A], documents: Sequence[Document]) -> list[Prediction[A]]:
    """Predict with the best certainty that the model has. The strategy `auto` ranks by these."""
    return model.predict_refined(documents) if isinstance(model, RefinesCertainty) else model.predict(documents)


@runtime_checkable
class RuleModel(Protocol):
    """A model made of rules that people can read."""

    def rules(self) -> list[str]:
        """Each rule, with its coverage."""

    def near_misses(self, documents: Sequence[Document]) -> list[bool]:
        """For each text, whether a rule fails on it by only one of its conditions."""


@runtime_checkable
class WeighsLabels(Protocol):
    """A model that can say how likely a given label is, beyond what it would predict itself."""

    def part_chances(self, examples: Sequence[Example[Any]]) -> list[dict[Part, float]]:
        """For each example, the probability of each part of its label, and of any other part that is likely."""


@runtime_checkable
class Screenable(Protocol):
    """A model that can learn to pass over the parts of a text that hold nothing, which spares their encoding."""

    def screened(self, examples: Sequence[Example[Any]], resources: Resources) -> Model[Any]:
        """The model with such a first stage, or as it is if that would save little. `examples` are its own."""


class Learner[A](Protocol):
    """An algorithm that makes models from examples. `tutee.testing.check_learner` checks one."""

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def options(self) -> type[Any]:
        """A frozen dataclass, each field of which is an option. `resources.typed` gives their values."""

    def fit(self, examples: Sequence[Example[A]], previous: Model[A] | None, resources: Resources) -> Model[A]:
        """Learn from all of `examples`. Since `previous` was made, some may have been added, changed or removed."""

    def load(self, saved: Saved, resources: Resources) -> Model[A]:
        """The model that was saved, as good a `previous` as the original."""
