"""Counts of right and wrong parts, which add up over texts to precision, recall and F1."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from tutee.core.data import Json, Part


@dataclass
class Tally:
    """Counts by label. Where a text has one part, right or wrong, F1 is the accuracy."""

    right: Counter[str] = field(default_factory=Counter)
    guessed: Counter[str] = field(default_factory=Counter)
    wanted: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, wanted: Iterable[Part], guessed: Iterable[Part]) -> "Tally":
        gold, guess = Counter(wanted), Counter(guessed)
        return cls(*(Counter(part.label for part in parts.elements()) for parts in (gold & guess, guess, gold)))

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.right.update(tally.right)
            total.guessed.update(tally.guessed)
            total.wanted.update(tally.wanted)
        return total

    def among(self, labels: Container[str] | None) -> "Tally":
        """Without the labels that the annotator could not choose. None keeps all."""
        sides = (self.right, self.guessed, self.wanted)
        return self if labels is None else Tally(*(Counter({k: n for k, n in s.items() if k in labels}) for s in sides))

    @property
    def counts(self) -> tuple[int, int, int]:
        return self.right.total(), self.guessed.total(), self.wanted.total()

    @property
    def score(self) -> float:
        """F1 in 0-100."""
        return _figures(*self.counts)["score"]

    def report(self) -> Json:
        labels = {
            label: _figures(self.right[label], self.guessed[label], self.wanted[label])
            | {"support": self.wanted[label]}
            for label in sorted({*self.wanted, *self.guessed})
        }
        return {**_figures(*self.counts), "labels": labels}


def _figures(right: int, guessed: int, wanted: int) -> dict[str, float]:
    return {
        "score": 200 * right / (guessed + wanted) if right else 0.0,
        "precision": 100 * right / guessed if right else 0.0,
        "recall": 100 * right / wanted if right else 0.0,
    }
