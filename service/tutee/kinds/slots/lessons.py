"""Slots as lessons for an encoder: a tag for each word, the relations of each pair of spans, and the answers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Example
from tutee.core.lessons import Lesson, Lessons, Targets, each_word
from tutee.core.schema import Question, Schema, answer_label, relation_label
from tutee.kinds.slots.classifiers.features import token_ranges
from tutee.kinds.slots.value import Relation, Slots, Span
from tutee.text.tokens import words_of

_MOST_APART = 10  # In spans. Few pairs that lie further apart are related.
_SWAPPED = 0.3  # The share of spans whose words give way to those of another span with the same label.


class _Text(NamedTuple):
    """An example's words, and the first and last word of each span that covers any."""

    example: Example[Slots]
    words: tuple[str, ...]
    places: dict[Span, tuple[int, int]]

    def knows(self, labels: Sequence[str]) -> NDArray[np.bool_]:
        known = self.example.known_labels
        return np.array([known is None or label in known for label in labels], np.bool_)


def slot_lessons(examples: Sequence[Example[Slots]], schema: Schema, rng: np.random.Generator) -> Lessons:
    """One pass over the examples. Each pass swaps other spans, so that a few texts are not simply learned by heart."""
    texts = [text for text in map(_text, examples) if text.words]
    labels = sorted({span.label for text in texts for span in text.places})
    mentions: dict[str, list[tuple[str, ...]]] = {label: [] for label in labels}
    for text in texts:
        for span in _swappable(text):
            first, last = text.places[span]
            mentions[span.label].append(text.words[first : last + 1])
    lessons = Lessons([], [])
    for text in texts:
        whole = (text.example.document.text,)
        text = _with_swaps(text, mentions, rng)
        of_words = [*_tags(text, labels if schema.spans else []), *_relations(text, schema.relations)]
        of_sentence: list[Targets] = []
        for question in schema.questions:
            (of_words if question.on_spans else of_sentence).extend(_answers(text, question))
        if of_words:
            lessons.of_words.append(Lesson(text.words, tuple(of_words), text.example.weight))
        if of_sentence:
            lessons.of_sentences.append(Lesson(whole, tuple(of_sentence), text.example.weight))
    return lessons


def _text(example: Example[Slots]) -> _Text:
    spans = example.value.spans
    ranges = zip(spans, *(ends.tolist() for ends in token_ranges(example.document, spans)), strict=True)
    places = {span: (first, stop - 1) for span, first, stop in ranges if first < stop}
    return _Text(example, words_of(example.document), places)


def _swappable(text: _Text) -> list[Span]:
    """The spans that share no word with another, and whose own words decide no answer."""
    covers = np.zeros(len(text.words), np.int64)
    for first, last in text.places.values():
        covers[first : last + 1] += 1
    answered = {asked.span for asked, _ in text.example.value.choices}
    return [
        span
        for span, (first, last) in text.places.items()
        if covers[first : last + 1].max() == 1 and span not in answered
    ]


def _with_swaps(text: _Text, mentions: dict[str, list[tuple[str, ...]]], rng: np.random.Generator) -> _Text:
    words: list[str] = []
    places, taken = {}, 0
    swapped = {span for span in _swappable(text) if rng.random() < _SWAPPED}
    for span, (first, last) in text.places.items():
        shift = len(words) - taken
        places[span] = first + shift, last + shift
        if span in swapped:
            words += [*text.words[taken:first], *mentions[span.label][rng.integers(len(mentions[span.label]))]]
            places[span], taken = (first + shift, len(words) - 1), last + 1
    return _Text(text.example, (*words, *text.words[taken:]), places)


def _tags(text: _Text, labels: Sequence[str]) -> Iterator[Targets]:
    """Outside, or the first or a later word of a span with some label. Where spans overlap, the shorter wins."""
    if labels and text.example.value.spans_known:
        tags = np.zeros(len(text.words), np.int64)
        for span, (first, last) in sorted(text.places.items(), key=lambda item: item[1][0] - item[1][1]):
            tags[first : last + 1] = 2 * labels.index(span.label) + 2
            tags[first] -= 1
        yield Targets("spans", each_word(len(tags)), tags, np.append(True, text.knows(labels).repeat(2)))


def _relations(text: _Text, types: Sequence[str]) -> Iterator[Targets]:
    """For each pair of spans, its relations from left to right and then the other way."""
    spans, given = list(text.places), text.example.value.relations
    pairs = [(left, right) for at, left in enumerate(spans) for right in spans[at + 1 : at + 1 + _MOST_APART]]
    if types and pairs and given is not None:
        drawn = set(given)
        classes = [[Relation(*ends, name) in drawn for ends in (pair, pair[::-1]) for name in types] for pair in pairs]
        seen_by = [text.places[left] + text.places[right] for left, right in pairs]
        known = np.tile(text.knows([relation_label(name) for name in types]), 2)
        yield Targets("relations", np.array(seen_by), np.array(classes), known)


def _answers(text: _Text, question: Question) -> Iterator[Targets]:
    seen_by, rows = [], []
    for (name, span), answers in text.example.value.choices:
        row = [answer in answers for answer in question.answers]
        is_placed = span in text.places if question.on_spans else span is None
        if name == question.name and is_placed and (any(row) or question.blank_is_none):
            seen_by.append(text.places[span] if span else (0,))
            rows.append(row)
    if rows:
        known = text.knows([answer_label(question.name, answer) for answer in question.answers])
        head = f"question: {question.name}"
        if question.multiple or question.blank_is_none:
            yield Targets(head, np.array(seen_by), np.array(rows), known)
        else:
            yield Targets(head, np.array(seen_by), np.argmax(rows, axis=1), np.ones_like(known))
