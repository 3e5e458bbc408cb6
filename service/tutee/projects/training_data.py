"""All that a project's next model is trained on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tutee.core.data import Example
from tutee.kinds.base import BaseKind
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_extras, load_gold, load_labels, without_gold
from tutee.store.database import Transaction
from tutee.store.tables.labels import Source
from tutee.training.training_set import Fingerprint, TrainingSet, fingerprint


@dataclass(frozen=True)
class TrainingData:
    kind: BaseKind[Any]
    given: list[Example[Any]]
    machine: list[Example[Any]]
    labels: list[Example[Any]]  # Of the tasks that are labelled in Label Studio, oldest first.
    tuned_on: TrainingSet | None = None  # What the encoder has learned, if that was tuned.

    @classmethod
    def load(cls, db: Transaction, context: ProjectContext) -> TrainingData:
        labels, gold = load_labels(db, context), load_gold(db, context)
        given, machine = (load_extras(db, context, labels, source) for source in (Source.GIVEN, Source.MACHINE))
        return cls(context.kind, without_gold(given, gold), without_gold(machine, gold), without_gold(labels, gold))

    @property
    def examples(self) -> list[Example[Any]]:
        return [*self.given, *self.machine, *self.labels]

    @cached_property
    def training_set(self) -> TrainingSet:
        own = TrainingSet(frozenset(self._fingerprints))
        return own.with_texts_of(self.tuned_on) if self.tuned_on else own

    @cached_property
    def _fingerprints(self) -> list[Fingerprint]:
        """One for each of `examples`."""
        sources = ((self.given, False), (self.machine, True), (self.labels, False))
        return [fingerprint(self.kind, one, by_machine) for examples, by_machine in sources for one in examples]

    def beyond(self, learned: TrainingSet) -> list[Example[Any]]:
        """The examples that a model has not learned."""
        marked = zip(self.examples, self._fingerprints, strict=True)
        return [example for example, mark in marked if mark not in learned.fingerprints]

    def without(self, examples: Iterable[Example[Any]]) -> TrainingData:
        gone = {example.document for example in examples}

        def kept(source: list[Example[Any]]) -> list[Example[Any]]:
            return [one for one in source if one.document not in gone]

        return TrainingData(self.kind, kept(self.given), kept(self.machine), kept(self.labels))

    def within(self, learned: TrainingSet) -> TrainingData:
        """The examples that a model learned, as far as they are still here and unchanged."""

        def kept(examples: list[Example[Any]], by_machine: bool) -> list[Example[Any]]:
            return [one for one in examples if fingerprint(self.kind, one, by_machine) in learned.fingerprints]

        return TrainingData(self.kind, kept(self.given, False), kept(self.machine, True), kept(self.labels, False))
