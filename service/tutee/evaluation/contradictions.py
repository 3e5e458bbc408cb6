"""Labels that models trained without them contradict with confidence.

Every label is predicted by one of four cross-fitted models. The most suspect are then held out together from a fifth,
which has more and cleaner labels to learn from, and the two opinions are averaged. An opinion weighs:

- how sure the model is of the surest part that the label lacks, or of its whole guess;
- how far the label departs from the team's habit: a word put under a label that it seldom has, or left out of one that
  it nearly always has;
- whether the label has fewer parts than the guess: people leave things out, and hard texts have more parts than a
  model finds;
- how small the guess is, since a large one has many chances to be wrong.

A mistake that the whole team makes alike is learned, and is not found.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import exp, log
from typing import Any, NamedTuple

from tutee.core.data import Document, Example, Part, Prediction
from tutee.evaluation.crossfit import Fold, make_folds, predict_folds
from tutee.evaluation.label_issues import IssueCause, LabelIssue, contrast, known_parts, words_in
from tutee.evaluation.snapshots import certainties
from tutee.training.trainer import Trainer

_FEWEST_LABELS = 30
_FOLDS = 4
_SUSPECT_SHARE, _MOST_SUSPECTS = 0.16, 200
_SUREST = 0.9998
# What each sort of evidence adds to a contradiction's weight.
_SURENESS = 0.6  # The model is sure.
_HABIT = 0.55  # The label treats a word otherwise than other labels do.
_OMISSION = 2.5  # The label leaves parts out, rather than adding them.
_SIZE = 1.4  # Taken off for a text with more parts than usual.
EVEN_ODDS = 4.5  # The weight at which a label is about as likely wrong as right.
_LISTED_FROM = 4.25  # Most of the lighter contradictions are the models' own errors.
_CONFIDENT = 2 / 3


class Opinion(NamedTuple):
    """What one model says against a label. It has no reason unless it contradicts the label with confidence."""

    weight: float = 0.0
    reason: str = ""


Opinions = Mapping[str, Opinion]  # By document id.


class ContradictionFinder:
    """The folds of a search, and the opinions on what their models predict."""

    def __init__(self, trainer: Trainer[Any], examples: Sequence[Example[Any]], labels: Sequence[Example[Any]]) -> None:
        """Prepare to examine `labels`, which are some of the `examples`."""
        self._kind = trainer.kind
        self._examples = examples
        self._labels = labels if len(examples) >= _FEWEST_LABELS else []
        self._texts_with = Counter(word for label in labels for word in set(words_in(label.document.text)))
        parts = {label.document: self._kind.parts(label.document, label.value) for label in labels}
        self._uses = Counter(use for document, own in parts.items() for use in self._covered(document, own))
        self._usual_size = sum(map(len, parts.values())) / max(len(parts), 1)

    def first_folds(self) -> list[Fold]:
        return make_folds(self._examples, self._labels, _FOLDS)

    def second_folds(self, first: Opinions) -> list[Fold]:
        weights = {name: weight for name, (weight, reason) in first.items() if reason}
        suspects = sorted(
            (label for label in self._labels if label.document.id in weights),
            key=lambda label: -weights[label.document.id],
        )
        count = min(_MOST_SUSPECTS, round(_SUSPECT_SHARE * len(self._examples)))
        return make_folds(self._examples, suspects[:count], 1)

    def opinion(self, label: Example[Any], guess: Prediction[Any]) -> Opinion:
        """Weigh a cross-fitted guess against its label."""
        kind, document = self._kind, label.document
        if guess.value is None:
            return Opinion()
        labelled, predicted = (known_parts(kind, document, value, label) for value in (label.value, guess.value))
        certainty = certainties(kind, document, guess)
        missing, extra = sorted(predicted - labelled, key=lambda part: -certainty[part]), list(labelled - predicted)
        sure = min(_SUREST, certainty[missing[0]] if missing else float(guess.certainty))
        if not (missing or extra) or sure < _CONFIDENT:
            return Opinion()
        weight = (
            -_SURENESS * log(1 - sure)
            + _HABIT * self._surprise(self._covered(document, labelled), self._covered(document, predicted))
            + _OMISSION * log((1 + len(missing)) / (1 + len(extra)))
            - _SIZE * log((1 + predicted.total()) / (1 + self._usual_size))
        )
        difference = contrast(kind, document, extra, "the model has", document, missing)
        reason = f"A model trained without it is {min(sure, 0.99):.0%} sure of another answer: {difference}."
        return Opinion(weight, reason)

    def _covered(self, document: Document, parts: Iterable[Part]) -> set[tuple[str, str]]:
        """Each word of the text, with each label that it is under."""
        words = set(words_in(document.text))
        return {(p.label, word) for p in parts for word in words_in(self._kind.describe(document, p)) if word in words}

    def _surprise(self, labelled: set[tuple[str, str]], predicted: set[tuple[str, str]]) -> float:
        """How odd the label's oddest choice is, by the share of the other texts with that word that have it too."""
        shares = [(self._uses[use] - 0.5) / self._texts_with[use[1]] for use in labelled - predicted]
        shares += [1 - (self._uses[use] + 0.5) / self._texts_with[use[1]] for use in predicted - labelled]
        return -log(min(shares, default=0.5))


def contradictions(first: Opinions, second: Opinions) -> list[LabelIssue]:
    """The labels that both models contradict, and that are at least about as likely wrong as right."""
    weighed = ((name, (first[name].weight + weight) / 2, reason) for name, (weight, reason) in second.items() if reason)
    return [
        LabelIssue(name, 1 / (1 + exp(EVEN_ODDS - weight)), IssueCause.CONTRADICTED, reason)
        for name, weight, reason in weighed
        if weight >= _LISTED_FROM
    ]


def find_contradictions(
    trainer: Trainer[Any], examples: Sequence[Example[Any]], labels: Sequence[Example[Any]]
) -> list[LabelIssue]:
    """Run both stages of a search at one go."""
    finder = ContradictionFinder(trainer, examples, labels)

    def opinions(folds: Sequence[Fold]) -> Opinions:
        return {label.document.id: finder.opinion(label, guess) for label, guess in predict_folds(trainer, folds)}

    first = opinions(finder.first_folds())
    return contradictions(first, opinions(finder.second_folds(first)))
