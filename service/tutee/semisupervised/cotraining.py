"""Co-training (Blum and Mitchell 1998; for parsers, Steedman et al. 2003), over the learner interface.

Both learners start from people's labels. Each round draws a cache of unlabelled texts, both models label and score it,
a selection method picks what each teaches the other, and both retrain, building on their last models. A learner without
a partner teaches itself. Once the pool has been gone through it is drawn again, and a text's new label, or the lack
of one, replaces the old.

A student gains only where its teacher is right and it is not: little from a partner that makes the same mistakes, and
less than nothing from a much weaker one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tutee.core.data import Document, Example, Prediction
from tutee.core.learner import Model
from tutee.core.scoring import Tally
from tutee.kinds.base import BaseKind
from tutee.semisupervised.methods import METHODS, check_method, select
from tutee.semisupervised.settings import CotrainingSettings
from tutee.training.predicting import predict_each
from tutee.training.trainer import Trainer

type Guesses[A] = Sequence[Sequence[Prediction[A]]]  # For each learner, for each text.


@dataclass(frozen=True)
class State[A]:
    """After so many rounds: each learner's model, and the machine labels that it has been taught."""

    round: int
    models: Sequence[Model[A]]
    taught: Sequence[Mapping[Document, A]]


@dataclass(frozen=True)
class Cotraining[A]:
    """The steps of a run, each from one `State` to the next."""

    trainers: Sequence[Trainer[A]]  # One or two. The first is the one whose model is wanted.
    labelled: Sequence[Example[A]]
    settings: CotrainingSettings

    def __post_init__(self) -> None:
        check_method(self.settings.select, len(self.trainers))

    @property
    def kind(self) -> BaseKind[A]:
        return self.trainers[0].kind

    def start(self) -> State[A]:
        return State(0, [trainer.fit(self.labelled) for trainer in self.trainers], [{} for _ in self.trainers])

    def run_round(self, state: State[A], pool: Sequence[Document]) -> State[A]:
        cache = [pool[at] for at in drawn(len(pool), self.settings.cache, state.round)]
        method = METHODS[self.settings.select]
        if self.settings.one_way and len(state.models) > 1 and not (method.compares or method.by_the_surer):
            unasked: list[Prediction[A]] = [Prediction(None, 0.0)] * len(cache)
            return self.teach(state, cache, [unasked, guess(self.kind, state.models[1], cache)])
        return self.teach(state, cache, [guess(self.kind, model, cache) for model in state.models])

    def teach(self, state: State[A], cache: Sequence[Document], guesses: Guesses[A]) -> State[A]:
        """Finish a round whose cache is labelled: select each student's labels, and retrain it."""
        models, taught = list(state.models), list(state.taught)
        redrawn = set(cache)
        agreed = np.array(agreements(self.kind, cache, guesses))
        certainties = np.array([[one.certainty for one in own] for own in guesses], np.float64)
        last = state.round + 1 == self.settings.rounds  # The partner would have nobody left to teach.
        for student, trainer in enumerate(self.trainers[: 1 if last or self.settings.one_way else None]):
            kept = {document: value for document, value in taught[student].items() if document not in redrawn}
            taught[student] = kept | {
                cache[at]: value
                for at, teacher in select(self.settings, student, certainties, agreed).items()
                if (value := guesses[teacher][at].value) is not None
            }
            if taught[student] != state.taught[student]:
                models[student] = trainer.fit([*self.examples(taught[student]), *self.labelled], models[student])
        return State(state.round + 1, models, taught)

    def examples(self, taught: Mapping[Document, A]) -> list[Example[A]]:
        return [Example(document, value, self.settings.weight) for document, value in taught.items()]


def drawn(pool: int, cache: int, rounds_done: int) -> list[int]:
    """The positions in the pool of the next round's cache."""
    size = min(cache, pool)
    return [(rounds_done * size + offset) % pool for offset in range(size)]


def guess[A](kind: BaseKind[A], model: Model[A], documents: Sequence[Document]) -> list[Prediction[A]]:
    """Predict each text. One with no answer gets a certainty of 0."""
    outcomes = predict_each(kind, model, documents)
    return [one if isinstance(one, Prediction) and one.value is not None else Prediction(None, 0.0) for one in outcomes]


def agreements[A](kind: BaseKind[A], documents: Sequence[Document], guesses: Guesses[A]) -> list[float]:
    """For each text, the F1 in 0-1 between the learners' labels. Two empty labels agree; two missing ones do not."""

    def between(document: Document, one: A | None, other: A | None) -> float:
        if one is None or other is None:
            return 0.0
        true_positives, predicted, gold = Tally.of(kind.parts(document, one), kind.parts(document, other)).counts
        return 2 * true_positives / (predicted + gold) if predicted + gold else 1.0

    rows = zip(documents, guesses[0], guesses[-1], strict=True)
    return [between(document, one.value, other.value) for document, one, other in rows]
