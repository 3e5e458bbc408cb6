"""Counts of right and wrong parts, which add up over texts to precision, recall and F1."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from tutee.core.data import Json, Part


@dataclass
class Tally:
    """Counts by label. Where a text has one part, right or wrong, F1 is the accuracy."""

    true_positives: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)
    gold: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, gold: Iterable[Part], predicted: Iterable[Part]) -> "Tally":
        gold, predicted = Counter(gold), Counter(predicted)
        return cls(*(Counter(part.label for part in parts.elements()) for parts in (gold & predicted, predicted, gold)))

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.true_positives.update(tally.true_positives)
            total.predicted.update(tally.predicted)
            total.gold.update(tally.gold)
        return total

    def among(self, labels: Container[str] | None) -> "Tally":
        """Without the labels that the annotator could not choose. None keeps all."""
        sides = (self.true_positives, self.predicted, self.gold)
        return self if labels is None else Tally(*(Counter({k: n for k, n in s.items() if k in labels}) for s in sides))

    @property
    def counts(self) -> tuple[int, int, int]:
        return self.true_positives.total(), self.predicted.total(), self.gold.total()

    @property
    def score(self) -> float:
        """F1 in 0-100."""
        return _figures(*self.counts)["score"]

    def report(self) -> Json:
        labels = {
            label: _figures(self.true_positives[label], self.predicted[label], self.gold[label])
            | {"support": self.gold[label]}
            for label in sorted({*self.gold, *self.predicted})
        }
        return {**_figures(*self.counts), "labels": labels}


def _figures(true_positives: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "score": 200 * true_positives / (predicted + gold) if true_positives else 0.0,
        "precision": 100 * true_positives / predicted if true_positives else 0.0,
        "recall": 100 * true_positives / gold if true_positives else 0.0,
    }
