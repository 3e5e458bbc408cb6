"""A config made ready to run. The live loop, the simulator and the file commands all train through it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example, Problem
from tutee.core.learner import Learner, Model, Progress, Resources, Screenable, SentenceEncoder
from tutee.core.matrix_threads import one_matrix_thread
from tutee.core.options import options_of
from tutee.core.schema import Schema
from tutee.encoders.pretrained import choose_encoder, open_encoder
from tutee.encoders.sentences import open_sentence_encoder
from tutee.encoders.tuned import TunedEncoder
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
class Trainer[A]:
    """A learner with its kind and its resources."""

    config: TrainingConfig  # With the learner and the encoder settled.
    kind: BaseKind[A]
    learner: Learner[A]
    resources: Resources
    tuned: TunedEncoder | None = None  # It stands in for the config's encoder, among the resources.

    def with_tuned(self, tuned: TunedEncoder) -> Trainer[A]:
        """The same learner on a fine-tuned encoder."""
        words = self.resources.encoder and (tuned.words or self.resources.encoder)
        resources = replace(self.resources, encoder=words, sentences=tuned.sentences or self.resources.sentences)
        return replace(self, resources=resources, tuned=tuned)

    @one_matrix_thread
    def fit(self, examples: Sequence[Example[A]], previous: Model[A] | None = None) -> Model[A]:
        """Train on `examples`, building on `previous` if the learner can."""
        earlier = previous if self.learner.capabilities.incremental else None
        rejected = self.kind.rejected(examples, self.resources)
        kept = [example for at, example in enumerate(examples) if at not in rejected]
        return self.kind.fit(self.learner, kept, earlier, self.resources)

    def update(self, examples: Sequence[Example[A]], previous: Model[A], fresh: Iterable[Document]) -> Model[A]:
        """Teach `previous` the `fresh` texts among `examples` quickly. A later `fit` makes up for any short cut."""
        return replace(self, resources=replace(self.resources, fresh=frozenset(fresh))).fit(examples, previous)

    @one_matrix_thread
    def screened(self, model: Model[A], examples: Sequence[Example[A]]) -> Model[A]:
        """The model made ready for texts that it will read once. Rounds read the same ones again, from the cache."""
        return model.screened(examples, self.resources) if isinstance(model, Screenable) else model

    @property
    def zero_shot(self) -> bool:
        """Whether a model that is fitted on no examples has something to suggest."""
        return self._sentences is not None or self.learner.capabilities.zero_shot(self.resources)

    @property
    def _sentences(self) -> SentenceEncoder | None:
        """The sentence encoder, if it is known to be needed."""
        return self.resources.sentences if self.resources.schema.reads_sentences else None

    def passed_over(self, examples: Sequence[Example[A]]) -> list[Problem]:
        """The labels that `fit` will not learn, each under its text's id."""
        limited: list[HasLimits] = [self.kind, self.learner] if isinstance(self.learner, HasLimits) else [self.kind]
        rejected = self.kind.rejected(examples, self.resources)
        return [Problem(examples[at].document.id, reason) for at, reason in rejected.items()] + [
            Problem(one.document.id, note) for one in examples for each in limited for note in each.passed_over(one)
        ]

    def encode(self, documents: Sequence[Document], progress: Progress | None = None) -> None:
        """Fill the encoder's cache ahead of need."""
        if self.resources.encoder or self._sentences:
            for batch in batches((len(document.text) for document in documents), _CHARACTERS_AT_ONCE):
                if self.resources.encoder:
                    self.resources.encoder.encode([self.kind.words(document) for document in documents[batch]])
                if self._sentences:
                    self._sentences.encode([document.text for document in documents[batch]])
                if progress:
                    progress(batch.stop, len(documents))

    def encoded(self, documents: Sequence[Document]) -> list[bool]:
        """Which texts can be predicted without waiting for the encoder."""
        words = texts = [True] * len(documents)
        if self.resources.encoder:
            words = self.resources.encoder.cached([self.kind.words(document) for document in documents])
        if self._sentences:
            texts = self._sentences.cached([document.text for document in documents])
        return [has_words and has_text for has_words, has_text in zip(words, texts, strict=True)]


def make_trainer(
    config: TrainingConfig, sample: Sequence[Document] = (), examples: Sequence[Example[Any]] = ()
) -> Trainer[Any]:
    """Load what a config names. Other learners' options are kept, but unused.

    `sample` settles the encoder `auto`, and `examples` show the questions and relations that are to be learned.
    """
    kind = find_kind(config.kind)
    learner_name = config.learner or kind.default_learner
    return trainer_for(replace(config, learner=learner_name), kind, find_learner(kind, learner_name), sample, examples)


def trainer_for[A](
    config: TrainingConfig,
    kind: BaseKind[A],
    learner: Learner[A],
    sample: Sequence[Document] = (),
    examples: Sequence[Example[A]] = (),
) -> Trainer[A]:
    """As `make_trainer`, for a learner that need not be installed."""
    declared = options_of(kind.options, learner.options)
    options = {
        name: value for name, value in config.options.items() if name in declared and value != declared[name].default
    }
    resources = Resources(None, tuple(config.labels), config.seed, options, Schema.from_json(config.schema))
    schema = kind.schema(resources, examples)
    reads_words = schema.reads_words or (schema.spans and learner.capabilities.needs_encoder)
    encoder = config.encoder if reads_words or schema.reads_sentences else "none"
    if encoder == "auto":
        encoder = choose_encoder([document.text for document in sample])
    words = open_encoder(encoder)  # It checks the name, and loads nothing yet.
    resources = replace(
        resources, encoder=words if reads_words else None, sentences=open_sentence_encoder(encoder), schema=schema
    )
    return Trainer(replace(config, encoder=encoder, schema=schema.to_json()), kind, learner, resources)
