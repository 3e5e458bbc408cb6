"""What an evaluation keeps of a model, so that later models can be compared with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

from tutee.core.data import Document, Evidence, Example, Part, Prediction
from tutee.core.learner import Model
from tutee.kinds.base import BaseKind
from tutee.training.predicting import predict_each
from tutee.training.trainer import Trainer

PROBE_TEXTS = 400
_PROBE_CHARACTERS = 150_000


class Counts(NamedTuple):
    true_positives: int
    predicted: int
    gold: int


@dataclass(frozen=True)
class Snapshot:
    """Each mapping is by document id."""

    model: int
    labels: dict[str, str]  # The stamp of each label that it was trained on.
    checks: dict[str, Counts]  # By a model that did not learn the check.
    probe: dict[str, dict[str, float]]  # For unlabelled texts: the parts that it predicts, with their certainties.
    by_target: dict[str, dict[str, Counts]] = field(default_factory=dict)  # `checks` by target, if there are several.

    @property
    def score(self) -> float:
        """The F1 over all parts of the checks, in 0-100."""
        parts = sum(counts.predicted + counts.gold for counts in self.checks.values())
        return 200 * sum(counts.true_positives for counts in self.checks.values()) / max(parts, 1)


def take_snapshot(
    trainer: Trainer[Any],
    version: int,
    model: Model[Any],
    labels: Sequence[Example[Any]],
    guesses: Mapping[str, Any],
    unlabelled: Sequence[Document],
    gold: Sequence[Example[Any]] = (),
) -> Snapshot:
    """Record a model's labels, the counts of its `guesses` for the check tasks, and its predictions on a probe.

    The probe is the front of `unlabelled`, which is in the pool's one random order, so it changes little over time.
    The check tasks are among the labels, unless there is a `gold` test set.
    """
    kind = trainer.kind
    tallies = {
        label.document.id: kind.tally(label, guesses[label.document.id], trainer.resources)
        for label in gold or labels
        if label.document.id in guesses
    }
    by_target: dict[str, dict[str, Counts]] = {}
    for name, tally in tallies.items():
        for target, counts in tally.target_counts.items():
            if any(counts):
                by_target.setdefault(target, {})[name] = Counts(*counts)
    return Snapshot(
        version,
        {label.document.id: _stamp(kind, label) for label in labels},
        {name: Counts(*tally.counts) for name, tally in tallies.items()},
        _probe(trainer, model, _front(unlabelled)),
        by_target if len(by_target) > 1 else {},
    )


def certainties(kind: BaseKind[Any], document: Document, prediction: Prediction[Any]) -> dict[Part, float]:
    parts = [] if prediction.value is None else kind.parts(document, prediction.value)
    return {part: float(prediction.parts.get(part, Evidence(prediction.certainty)).certainty) for part in parts}


def _probe(trainer: Trainer[Any], model: Model[Any], documents: Sequence[Document]) -> dict[str, dict[str, float]]:
    """Predict the parts that the metric counts (a whole form, not its goals), so that churn is on the score's scale."""
    kind = trainer.kind
    probe = {}
    counted: dict[str, bool] = {}
    for document, guess in zip(documents, predict_each(kind, model, documents), strict=True):
        if isinstance(guess, Prediction):
            parts = certainties(kind, document, guess)
            if unknown := {part.label for part in parts} - counted.keys():
                scored = kind.tally(Example(document, guess.value), guess.value, trainer.resources).gold
                counted |= {label: label in scored for label in unknown}
            probe[document.id] = {_short(repr(p)): round(sure, 3) for p, sure in parts.items() if counted[p.label]}
    return probe


def _stamp(kind: BaseKind[Any], label: Example[Any]) -> str:
    """A digest that changes when the label or its text does."""
    return _short(repr((label.document.text, kind.to_row(label.document, label.value))))


def _front(documents: Sequence[Document]) -> list[Document]:
    front, room = [], _PROBE_CHARACTERS
    for document in documents[:PROBE_TEXTS]:
        if len(document.text) <= room:
            front.append(document)
            room -= len(document.text)
    return front


def _short(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=5).hexdigest()
