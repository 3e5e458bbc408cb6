"""Weigh a teacher's spans with the span model's own.

A candidate is a stretch that either of them might mark. It takes one label or none, by the model's odds that it is a
span, the model's odds of each label, and how the teacher stands to it: it marks just that stretch, an overlapping
one, or nothing there. Cues learn what each of the teacher's labels means, and how the team draws a span's edges.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from math import log
from typing import NamedTuple
from unicodedata import category

import numpy as np

from tutee.core.data import Document, Evidence, Example, Offsets, Prediction
from tutee.core.learner import Model
from tutee.core.schema import SPANS
from tutee.kinds.slots.learners.span_chances import SpanChances, WeighsSpans
from tutee.kinds.slots.teaching.meanings import Meanings
from tutee.kinds.slots.teaching.reading import teacher_value
from tutee.kinds.slots.teaching.stacking import Cases, Cue, Doubles, Stacker, Takes, fit_stacker
from tutee.kinds.slots.value import Slots, Span

SAME, OVERLAPS, SILENT = range(3)

# For each way that the teacher can stand, the slopes of: the model's log odds of a span, its log chance of the label,
# the teacher meaning that label, the model's chance of the likeliest overlapping rival, and a constant.
_ALONE = np.array([[1.0, 1.0, 0.0, 0.0, 0.0]] * 3)  # They give the model's own probabilities.
_TRUSTING = np.array([[0.6, 0.45, 3.3, -1.5, 0.5], [0.8, 0.8, 1.2, 0.0, -1.8], [0.9, 1.0, 0.0, 0.0, -0.3]])
_SPREADS = np.array([[0.25, 0.4, 2.4, 1.0, 2.5], [0.25, 0.3, 2.0, 0.5, 1.5], [0.15, 0.15, 0.0, 0.0, 0.8]])
_CONFUSION_SPREAD, _LABEL_SPREAD, _SILENCE_SPREAD, _EDGE_SPREAD = 0.5, 0.4, 0.7, 2.4  # Of the cues' weights.
_LEAST_SPAN, _LEAST_LABEL = 1e-2, 1e-2  # The model's smaller chances count as these.
_MARKED_FROM = 0.35  # F1 is best below a half.
_FEWEST_SPANS = 10  # Among the labels, before a teacher can be found useless.
_CHANCE, _POOLED = 0.25, 8  # A share of hits; and how many spans the teacher's overall share counts for in a label's.
_LONGEST_EDGE = 3  # Characters. A longer difference from the teacher's edge is known by its shape alone.


class Candidates(NamedTuple):
    """One text's."""

    stretches: list[Offsets]
    rivals: list[list[int]]  # For each, the others that overlap it.
    is_backed: list[bool]  # Whether the teacher marks anything there.
    own: Doubles  # (stretches, labels): the span model's chances.
    cases: Cases


@dataclass(frozen=True)
class SpanTrust:
    labels: tuple[str, ...]
    overlapping: list[tuple[str, str]]  # The labels that did so in the examples, in both orders.
    stacker: Stacker

    def predict(self, found: Sequence[Candidates]) -> list[Prediction[Slots]]:
        probabilities = self.stacker.probabilities(_joined([each.cases for each in found], len(self.labels)))
        by_text = np.split(probabilities, np.cumsum([len(each.stretches) for each in found[:-1]], dtype=np.int64))
        return list(map(self._decide, found, by_text, strict=True))

    def _decide(self, candidates: Candidates, probabilities: Doubles) -> Prediction[Slots]:
        """Mark the likeliest candidates that fit together. The certainty is that of all these decisions."""
        chosen: dict[Span, Evidence] = {}
        label_of: dict[int, str] = {}  # By row, of those chosen.
        certainty = 1.0
        best, columns = probabilities.max(axis=1).tolist(), probabilities.argmax(axis=1).tolist()
        for row in sorted(range(len(best)), key=best.__getitem__, reverse=True):
            span = Span(*candidates.stretches[row], self.labels[columns[row]])
            taken = (label_of[rival] for rival in candidates.rivals[row] if rival in label_of)
            if any((span.label, other) not in self.overlapping for other in taken):
                continue
            if best[row] < _MARKED_FROM:
                certainty *= 1 - float(probabilities[row].sum())
                continue
            own = candidates.own[row]
            is_theirs = candidates.is_backed[row] and own[columns[row]] < _MARKED_FROM / 2
            chosen[span], label_of[row] = Evidence(best[row], "from the teacher" if is_theirs else ""), span.label
            certainty *= best[row]
            for column in np.flatnonzero(own > 0.5) if self.overlapping else ():  # A stretch with several labels.
                if (span.label, self.labels[column]) in self.overlapping:
                    chosen.setdefault(span._replace(label=self.labels[column]), Evidence(float(own[column])))
        spans = tuple(sorted(chosen))
        return Prediction(Slots(spans), certainty, {span.part: chosen[span] for span in spans})


def is_useless(examples: Sequence[Example[Slots]]) -> bool:
    """Whether the teacher's spans fall on people's no oftener than chance would have them, whatever their label."""
    hits: Counter[str] = Counter()
    marked: Counter[str] = Counter()
    for example in examples:
        stretches, answer = {span[:2] for span in example.value.spans}, teacher_value(example.document) or Slots()
        marked.update(span.label for span in answer.spans)
        hits.update(span.label for span in answer.spans if span[:2] in stretches)
    if sum(len(example.value.spans) for example in examples) < _FEWEST_SPANS:
        return False
    overall = hits.total() / max(1, marked.total())
    return all((hits[label] + _POOLED * overall) / (marked[label] + _POOLED) < _CHANCE for label in marked)


def fit_span_trust(
    labels: tuple[str, ...],
    held_out: Sequence[tuple[Example[Slots], Candidates]],
    examples: Iterable[Example[Slots]],
    faith: float,
) -> SpanTrust:
    """Fit on candidates from models that had not learned their texts. `faith`, in 0-1, is the teacher's head start."""
    cases = _joined([candidates.cases for _, candidates in held_out], len(labels))
    right, known = np.zeros((2, *cases.measures.shape[:2]), np.bool_)
    row = 0
    for example, candidates in held_out:
        marked = {span[:2]: labels.index(span.label) for span in example.value.spans if span.label in labels}
        offered = [example.known_labels is None or label in example.known_labels for label in labels]
        for stretch in candidates.stretches:
            known[row] = offered
            if stretch in marked:
                right[row, marked[stretch]] = known[row, marked[stretch]] = True
            row += 1
    means = _ALONE + faith * (_TRUSTING - _ALONE)
    stacker = fit_stacker(Takes.ONE_OR_NONE, cases, right, known, means.ravel(), _SPREADS.ravel()).stacker
    overlapping = {
        (spans[at].label, spans[other].label)
        for spans in (example.value.spans for example in examples)
        for at, others in enumerate(_overlapping(spans, spans))
        for other in others
        if other != at
    }
    return SpanTrust(labels, sorted(overlapping), stacker)


def find_candidates(
    model: Model[Slots], documents: Sequence[Document], labels: tuple[str, ...], meanings: Meanings
) -> list[Candidates]:
    answers = [teacher_value(document) or Slots() for document in documents]
    asked = [list(dict.fromkeys(span[:2] for span in answer.spans)) for answer in answers]
    if isinstance(model, WeighsSpans):
        chances = model.span_chances(documents, asked)
    else:
        chances = list(map(_predicted_chances, model.predict(documents), asked, strict=True))
    return [_candidates(*each, labels, meanings) for each in zip(documents, answers, chances, strict=True)]


def _predicted_chances(prediction: Prediction[Slots], asked: Sequence[Offsets]) -> SpanChances:
    """The chances by a model that tells only of the spans that it predicts."""
    spans = prediction.value.spans if prediction.value else ()
    stretches = list(dict.fromkeys([*(span[:2] for span in spans), *asked]))
    labels = tuple(sorted({span.label for span in spans}))
    chances = np.zeros((len(stretches), len(labels)))
    for span in spans:
        certainty = prediction.parts.get(span.part, Evidence(prediction.certainty)).certainty
        chances[stretches.index(span[:2]), labels.index(span.label)] = max(certainty, 0.5)
    return SpanChances(stretches, labels, chances)


def _candidates(
    document: Document, answer: Slots, chances: SpanChances, labels: tuple[str, ...], meanings: Meanings
) -> Candidates:
    stretches, rows = chances.stretches, np.arange(len(chances.stretches))
    own = np.zeros((len(stretches), len(labels)))
    learned = [column for column, label in enumerate(labels) if label in chances.labels]
    own[:, learned] = chances.chances[:, [chances.labels.index(labels[column]) for column in learned]]
    total = own.sum(axis=1, keepdims=True)
    shares = np.full(own.shape, 1 / len(labels))  # The model has nothing against a label that it has never seen.
    shares[:, learned] = (own[:, learned] + 1e-9) / (total + 1e-9 * len(learned))
    total = total.clip(_LEAST_SPAN, 1 - _LEAST_SPAN)

    measures = np.zeros((*own.shape, _ALONE.shape[1]))
    measures[..., 0], measures[..., 1] = np.log(total / (1 - total)), np.log(shares.clip(_LEAST_LABEL))
    rivals = [
        [other for other in others if other != row] for row, others in enumerate(_overlapping(stretches, stretches))
    ]
    totals = total.ravel().tolist()
    measures[..., 3] = np.reshape([max(map(totals.__getitem__, others), default=0) for others in rivals], (-1, 1))
    measures[..., 4] = 1
    stands, cues = [], []
    for row, (stretch, nearest) in enumerate(zip(stretches, _nearest(stretches, answer.spans), strict=True)):
        stands.append(SILENT if nearest is None else SAME if nearest[:2] == stretch else OVERLAPS)
        cues.append(_cues(document.text, stretch, nearest))
        if nearest and (column := meanings.position(SPANS, nearest.label, labels)) is not None:
            measures[row, column, 2] = 1 + log(len(labels)) / 6  # To name one of many says more.
    by_stand = np.zeros((*own.shape, *_ALONE.shape))
    by_stand[rows, :, stands] = measures
    cases = Cases(by_stand.reshape(*own.shape, _ALONE.size), cues)
    return Candidates(stretches, rivals, [stand != SILENT for stand in stands], own, cases)


def _nearest(stretches: Sequence[Offsets], spans: Sequence[Span]) -> list[Span | None]:
    """For each stretch, the span that it shares most with, if any."""

    def share(start: int, end: int, span: Span) -> float:
        return (min(end, span.end) - max(start, span.start)) / (max(end, span.end) - min(start, span.start))

    return [
        max((spans[at] for at in others), key=partial(share, *stretch), default=None)
        for stretch, others in zip(stretches, _overlapping(stretches, spans), strict=True)
    ]


def _overlapping(some: Sequence[Offsets | Span], others: Sequence[Offsets | Span]) -> list[list[int]]:
    """For each of `some`, the positions of the `others` that it overlaps."""
    order = sorted(range(len(others)), key=lambda at: others[at][0])
    starts, longest = [others[at][0] for at in order], max((other[1] - other[0] for other in others), default=0)
    near = (order[bisect_left(starts, one[0] - longest) : bisect_left(starts, one[1])] for one in some)
    return [[at for at in places if others[at][1] > one[0]] for one, places in zip(some, near, strict=True)]


def _cues(text: str, stretch: Offsets, nearest: Span | None) -> list[Cue]:
    if nearest is None:
        return [Cue("silent", 0.0, _SILENCE_SPREAD)]
    start, end = stretch
    meaning = Cue(f"label {nearest.label}", _LABEL_SPREAD, _CONFUSION_SPREAD)
    if nearest[:2] == stretch:
        after = Cue(f"same before {_shape(text[end : end + 1])}", _EDGE_SPREAD / 2, 0.0)
        return [meaning, Cue(f"same {nearest.label}", _LABEL_SPREAD, _LABEL_SPREAD), after]
    edges = [
        f"{side} {'out' if ours < theirs else 'in'} {_shape(text[min(ours, theirs) : max(ours, theirs)])}"
        for side, ours, theirs in (("start", start, nearest.start), ("end", end, nearest.end))
        if ours != theirs
    ]
    overlaps = Cue(f"overlaps {nearest.label}", _LABEL_SPREAD, _LABEL_SPREAD)
    return [meaning, overlaps, Cue(", ".join(edges), _EDGE_SPREAD, 0.0)]


def _shape(piece: str) -> str:
    """A short piece of text itself, and a longer one by the sort of character that it starts with."""
    bare = piece.strip()
    if len(bare) <= _LONGEST_EDGE and not bare.isdigit():
        return bare.lower()
    return f"{category(bare[0])}…"


def _joined(cases: Sequence[Cases], labels: int) -> Cases:
    measures = np.concatenate([np.zeros((0, labels, _ALONE.size)), *(each.measures for each in cases)])
    return Cases(measures, [cues for each in cases for cues in each.cues])
