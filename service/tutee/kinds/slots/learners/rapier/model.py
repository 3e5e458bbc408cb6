"""Extraction with learned rules, and the certainty of Thompson, Califf and Mooney (1999, section 6).

A rule's certainty is its right extractions from the examples less five times its wrong ones. A filled slot has the
least certainty among its fillers, an empty slot has the number of examples in which it was empty, and a text has the
sum over its slots. The map to 0-1 is strictly increasing, so it ranks texts as the paper does; it is no probability.
That certainty says nothing of missed fillers, which are most of the errors, so `auto` is given another (`misses`).
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tutee.core.data import Document, Evidence, Part, Prediction
from tutee.core.learner import Saved
from tutee.kinds.slots.learners.rapier.matching import Index
from tutee.kinds.slots.learners.rapier.misses import FillerWords
from tutee.kinds.slots.learners.rapier.patterns import Element, Pattern, Patterns, show
from tutee.kinds.slots.learners.rapier.saving import pack_rules, unpack_rules, without_ancestry
from tutee.kinds.slots.learners.rapier.slot import CountedRule, applied
from tutee.kinds.slots.learners.rapier.texts import START, Lexicon, read
from tutee.kinds.slots.learners.trims import Trims, trimmed
from tutee.kinds.slots.value import Slots, Span

PENALTY = 5
_TEXTS_AT_ONCE = 1_000
_WORDS_IN_A_REASON = 4

Found = tuple[int, int, int]  # An active rule, and the offsets of what it extracts.


class _Active(NamedTuple):
    """A rule as it is applied."""

    label: str
    patterns: Patterns
    right: float
    wrong: float

    @property
    def certainty(self) -> float:
        return self.right - PENALTY * self.wrong

    @property
    def error_rate(self) -> float:
        return (self.wrong + 1) / (self.right + self.wrong + 2)


@dataclass(frozen=True, eq=False)
class RapierModel:
    lexicon: Lexicon
    slots: Mapping[str, Sequence[CountedRule]]
    empty: Mapping[str, float]  # For each slot, the weight of the examples without it.
    overlaps: frozenset[tuple[str, str]]  # The slots that overlap in the examples, both ways round.
    trims: Trims
    weight: float  # Of all the examples.
    filler_words: FillerWords | None  # An exported model has none.

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Slots]]:
        found = (own for index in self._indexes(documents) for own in self._extract(index))
        return [self._prediction(self._choose(own)) for own in found]

    def predict_refined(self, documents: Sequence[Document]) -> list[Prediction[Slots]]:
        """Predict with a certainty that falls with the fillers that are likely to be wrong or missing."""
        if self.filler_words is None:
            return self.predict(documents)
        predictions = []
        for index in self._indexes(documents):
            chosen = list(map(self._choose, self._extract(index)))
            misses = self.filler_words.misses(index, [[span[:2] for span, _ in own] for own in chosen])
            for own, missed in zip(chosen, misses.tolist(), strict=True):
                errors = missed + sum([self._active[rule].error_rate for _, rule in own])
                predictions.append(replace(self._prediction(own), certainty=1 / (1 + errors)))
        return predictions

    def rules(self) -> list[str]:
        by_number = sorted(range(len(self._active)), key=self._numbers.__getitem__)
        return [f"{self._active[rule].label}: {self._describe(rule)}" for rule in by_number]

    def near_misses(self, documents: Sequence[Document]) -> list[bool]:
        """Whether a slot stays empty that a general rule would fill but for the constraints of one element."""
        exact = {label: [counted.rule.patterns for counted in applied(slot)] for label, slot in self.slots.items()}
        relaxed = {
            label: [patterns for rule, _, _ in slot if rule.is_general for patterns in _relax(rule.patterns)]
            for label, slot in self.slots.items()
        }
        misses: list[bool] = []
        for index in self._indexes(documents):
            missed = np.zeros(len(index.texts), bool)
            for label in self.slots:
                nearly, filled = (index.text_at(index.extract(rules[label]).starts) for rules in (relaxed, exact))
                missed[np.setdiff1d(nearly, filled)] = True
            misses += missed.tolist()
        return misses

    def save(self) -> Saved:
        meta = {
            "word_lists": dict(zip(self.lexicon.names, map(list, self.lexicon.phrases), strict=True)),
            "use_tags": self.lexicon.use_tags,
            "slots": {label: pack_rules(without_ancestry(rules)) for label, rules in self.slots.items()},
            "ancestry": {label: pack_rules(rules) for label, rules in self.slots.items()},
            "empty": dict(self.empty),
            "overlaps": sorted(map(list, self.overlaps)),
            "trims": self.trims,
            "weight": self.weight,
        }
        arrays = self.filler_words.arrays() if self.filler_words else {}
        return Saved(meta, arrays, retraining=frozenset({"ancestry", *arrays}))

    @classmethod
    def load(cls, saved: Saved) -> RapierModel:
        meta = saved.meta
        return cls(
            Lexicon.of(meta["word_lists"], meta["use_tags"]),
            {label: unpack_rules(packed) for label, packed in (meta.get("ancestry") or meta["slots"]).items()},
            meta["empty"],
            frozenset((one, other) for one, other in meta["overlaps"]),
            meta["trims"],
            meta["weight"],
            FillerWords.restore(saved.arrays),
        )

    @cached_property
    def _active(self) -> list[_Active]:
        """The rules that are applied, most accurate first."""
        rules = [
            _Active(label, rule.patterns, right, wrong)
            for label, slot in sorted(self.slots.items())
            for rule, right, wrong in applied(slot)
        ]
        return sorted(rules, key=lambda rule: rule.error_rate)

    @cached_property
    def _numbers(self) -> list[int]:
        """What each active rule is called: they are numbered slot by slot, the widest first."""
        order = sorted(range(len(self._active)), key=lambda rule: (self._active[rule].label, -self._active[rule].right))
        return [int(number) + 1 for number in np.argsort(order)]

    @cached_property
    def _evidence(self) -> dict[int, Evidence]:
        return {}  # Filled as rules fire: most never do.

    def _describe(self, rule: int, longest_choice: int | None = None) -> str:
        _, patterns, right, wrong = self._active[rule]
        shown = show(patterns, self.lexicon.names, longest_choice)
        return f"rule {self._numbers[rule]} ({right:g} right, {wrong:g} wrong): {shown}"

    def _indexes(self, documents: Sequence[Document]) -> Iterator[Index]:
        for first in range(0, len(documents), _TEXTS_AT_ONCE):
            yield Index([read(document, self.lexicon) for document in documents[first : first + _TEXTS_AT_ONCE]])

    def _extract(self, index: Index) -> list[list[Found]]:
        """List each text's extractions: by rule, and then the longest first."""
        rules, starts, lengths = index.extract([rule.patterns for rule in self._active])
        owners = index.text_at(starts)
        order = np.lexsort((starts, -lengths, rules, owners))
        rules, owners = rules[order], owners[order]
        firsts, lasts = index.rows[starts[order], START:], index.rows[(starts + lengths - 1)[order], START:]
        found = list(zip(rules.tolist(), firsts[:, 0].tolist(), lasts[:, 1].tolist(), strict=True))
        if self.trims:
            for at, (rule, _, _) in enumerate(found):
                source, label = index.texts[owners[at]].source, self._active[rule].label
                start, end, _ = trimmed(self.trims, source, label, firsts[at].tolist(), lasts[at].tolist())
                found[at] = rule, start, end
        edges = np.searchsorted(owners, np.arange(len(index.texts) + 1)).tolist()
        return [found[first:last] for first, last in pairwise(edges)]

    def _prediction(self, chosen: Sequence[tuple[Span, int]]) -> Prediction[Slots]:
        parts = {}
        filled: dict[str, float] = {}
        for (start, end, label), rule in chosen:
            certainty = self._active[rule].certainty
            filled[label] = min(certainty, filled.get(label, certainty))
            if rule not in self._evidence:
                self._evidence[rule] = Evidence(_squash(certainty / 2), self._describe(rule, _WORDS_IN_A_REASON))
            parts[Part(label, (start, end))] = self._evidence[rule]
        value = Slots(tuple([span for span, _ in chosen]))
        if not (self.weight and self.empty):
            return Prediction(value, 0.0, parts)
        total = sum(self.empty.values()) + sum([least - self.empty[label] for label, least in filled.items()])
        share = total / (self.weight * len(self.empty))  # Near 1 when every slot is borne out by every example.
        return Prediction(value, _squash(4 * share - 2), parts)

    def _choose(self, found: Sequence[Found]) -> list[tuple[Span, int]]:
        """Choose the spans, in order, each with its rule. Where fillers may not overlap, the more accurate wins."""
        chosen = []
        held: list[tuple[str, ...]] = [()] * max([end for _, _, end in found], default=0)  # Each character's slots.
        for rule, start, end in found:
            label, there = self._active[rule].label, held[start:end]
            if not any(there):
                held[start:end] = [(label,)] * (end - start)
            elif all((label, other) in self.overlaps for labels in there for other in labels):
                held[start:end] = [(*labels, label) for labels in there]
            else:
                continue
            chosen.append((Span(start, end, label), rule))
        return sorted(chosen)


def _squash(value: float) -> float:
    """Map a number onto 0-1, strictly increasing, and too slowly to round distinct values together."""
    return 0.5 + 0.5 * value / (1 + abs(value))


def _relax(patterns: Patterns) -> Iterator[Patterns]:
    """Yield the rule without each element's constraints in turn, as long as it still requires two things."""
    required = sum(element.constrained and element.least for pattern in patterns for element in pattern.elements)
    for part, pattern in enumerate(patterns):
        for at, element in enumerate(pattern.elements):
            if element.constrained and required - element.least >= 2:
                free = Element(least=element.least, most=element.most)
                relaxed = list(patterns)
                relaxed[part] = Pattern.of((*pattern.elements[:at], free, *pattern.elements[at + 1 :]))
                yield relaxed[0], relaxed[1], relaxed[2]
