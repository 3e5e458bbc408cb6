"""A config made ready to run. The live loop, the simulator and the file commands all train through it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, runtime_checkable

from tutee.core.config import TrainingConfig
from tutee.core.data import A, Document, Example, Problem
from tutee.core.learner import Learner, Model, Progress, Resources
from tutee.core.matrix_threads import one_matrix_thread
from tutee.core.options import options_of
from tutee.encoders.pretrained import choose_encoder, open_encoder
from tutee.kinds import find_kind, find_learner
from tutee.kinds.base import BaseKind
from tutee.text.batches import batches

_CHARACTERS_AT_ONCE = 40_000


@runtime_checkable
class HasLimits(Protocol):
    """A learner that cannot learn from every part of a valid example."""

    def passed_over(self, example: Example[Any]) -> list[str]:
        """A remark for each such part."""


@dataclass(frozen=True)
class Trainer(Generic[A]):
    """A learner with its kind and its resources."""

    config: TrainingConfig  # With the learner and the encoder settled.
    kind: BaseKind[A]
    learner: Learner[A]
    resources: Resources

    @one_matrix_thread
    def fit(self, examples: Sequence[Example[A]], previous: Model[A] | None = None) -> Model[A]:
        """Train on `examples`, building on `previous` if the learner can."""
        return self.learner.fit(examples, previous if self.learner.capabilities.incremental else None, self.resources)

    @property
    def zero_shot(self) -> bool:
        """Whether a model that is fitted on no examples has something to suggest."""
        return self.learner.capabilities.zero_shot(self.resources)

    def passed_over(self, examples: Sequence[Example[A]]) -> list[Problem]:
        """The labels that `fit` will not learn, each under its text's id."""
        if not isinstance(self.learner, HasLimits):
            return []
        return [Problem(one.document.id, remark) for one in examples for remark in self.learner.passed_over(one)]

    def encode(self, documents: Sequence[Document], progress: Progress | None = None) -> None:
        """Fill the encoder's cache ahead of need."""
        if self.resources.encoder:
            for batch in batches((len(document.text) for document in documents), _CHARACTERS_AT_ONCE):
                self.resources.encoder.encode([self.kind.words(document) for document in documents[batch]])
                if progress:
                    progress(batch.stop, len(documents))

    def encoded(self, documents: Sequence[Document]) -> list[bool]:
        """Which texts can be predicted without waiting for the encoder."""
        if not self.resources.encoder:
            return [True] * len(documents)
        return self.resources.encoder.cached([self.kind.words(document) for document in documents])


def make_trainer(config: TrainingConfig, sample: Sequence[Document] = ()) -> Trainer[Any]:
    """Load what a config names. `sample` settles the encoder `auto`. Other learners' options are kept, but unused."""
    kind = find_kind(config.kind)
    learner_name = config.learner or kind.default_learner
    return trainer_for(replace(config, learner=learner_name), kind, find_learner(kind, learner_name), sample)


def trainer_for(
    config: TrainingConfig, kind: BaseKind[A], learner: Learner[A], sample: Sequence[Document] = ()
) -> Trainer[A]:
    """As `make_trainer`, for a learner that need not be installed."""
    encoder = config.encoder if learner.capabilities.needs_encoder else "none"
    if encoder == "auto":
        encoder = choose_encoder([document.text for document in sample])
    declared = options_of(kind.options, learner.options)
    options = {
        name: value for name, value in config.options.items() if name in declared and value != declared[name].default
    }
    resources = Resources(open_encoder(encoder), tuple(config.labels), config.seed, options)
    return Trainer(replace(config, encoder=encoder), kind, learner, resources)
