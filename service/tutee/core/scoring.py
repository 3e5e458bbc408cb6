"""Counts of right and wrong parts, which add up over texts to precision, recall and F1, for each target."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from statistics import fmean

from tutee.core.data import Json, Part
from tutee.core.schema import SPANS


@dataclass
class Tally:
    """Counts by label. Where a text has one part, right or wrong, F1 is the accuracy."""

    true_positives: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)
    gold: Counter[str] = field(default_factory=Counter)
    target_of: dict[str, str] = field(default_factory=dict)  # By label. The labels of spans are not listed.
    one_answer: dict[str, bool] = field(default_factory=dict)  # By target: whether each side gave each text just one.

    @classmethod
    def of(cls, gold: Iterable[Part], predicted: Iterable[Part]) -> Tally:
        gold, predicted = Counter(gold), Counter(predicted)
        return cls(_by_label(gold & predicted), _by_label(predicted), _by_label(gold))

    @classmethod
    def total(cls, tallies: Iterable[Tally]) -> Tally:
        total = cls()
        for tally in tallies:
            total.true_positives.update(tally.true_positives)
            total.predicted.update(tally.predicted)
            total.gold.update(tally.gold)
            total.target_of.update(tally.target_of)
            for target, one_answer in tally.one_answer.items():
                total.one_answer[target] = one_answer and total.one_answer.get(target, True)
        return total

    def among(self, labels: Container[str] | None) -> Tally:
        """The counts of these labels alone. None keeps all."""
        if labels is None:
            return self

        def kept(counts: Counter[str]) -> Counter[str]:
            return Counter({label: count for label, count in counts.items() if label in labels})

        return Tally(kept(self.true_positives), kept(self.predicted), kept(self.gold), self.target_of, self.one_answer)

    @property
    def counts(self) -> tuple[int, int, int]:
        """The parts that are right, predicted and gold, of all targets together."""
        return self.true_positives.total(), self.predicted.total(), self.gold.total()

    @property
    def target_counts(self) -> dict[str, tuple[int, int, int]]:
        """The same for each target that has any part."""
        if not self.target_of:
            return {SPANS: self.counts}
        counts: dict[str, list[int]] = {}
        for side, by_label in enumerate((self.true_positives, self.predicted, self.gold)):
            for label, count in by_label.items():
                counts.setdefault(self.target_of.get(label, SPANS), [0, 0, 0])[side] += count
        return {name: (right, predicted, gold) for name, (right, predicted, gold) in counts.items() if predicted + gold}

    @property
    def score(self) -> float:
        """F1 in 0-100. With several targets, the mean of theirs."""
        return fmean([_figures(*counts)["score"] for counts in self.target_counts.values()] or [0.0])

    def report(self) -> Json:
        """The score, precision and recall, and the same by label. With more than spans, also by target."""
        labels = {
            label: _figures(self.true_positives[label], self.predicted[label], self.gold[label])
            | {"support": self.gold[label]}
            for label in sorted({*self.gold, *self.predicted})
        }
        targets: dict[str, Json] = {
            name: {
                "metric": "accuracy" if self.one_answer.get(name) else "F1",
                **_figures(*counts),
                "support": counts[2],
            }
            for name, counts in sorted(self.target_counts.items())
        }
        if targets.keys() <= {SPANS}:
            return {**_figures(*self.counts), "labels": labels}
        means = {name: fmean(row[name] for row in targets.values()) for name in ("score", "precision", "recall")}
        return {**means, "labels": labels, "targets": targets}


def metric_name(report: Json, usual: str) -> str:
    """What the `score` of a report is. `usual` is the kind's own metric."""
    metrics = [target["metric"] for target in report.get("targets", {}).values()] or [usual]
    return str(metrics[0]) if len(metrics) == 1 else "mean score"


def _by_label(parts: Counter[Part]) -> Counter[str]:
    return Counter(part.label for part in parts.elements())


def _figures(true_positives: int, predicted: int, gold: int) -> dict[str, float]:
    return {
        "score": 200 * true_positives / (predicted + gold) if true_positives else 0.0,
        "precision": 100 * true_positives / predicted if true_positives else 0.0,
        "recall": 100 * true_positives / gold if true_positives else 0.0,
    }
