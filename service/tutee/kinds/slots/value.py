"""The value of the slots kind: everything that is marked on one text, and its parts."""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from tutee.core.data import Part
from tutee.core.schema import answer_label, relation_label

Filler = tuple[str, tuple[str, ...]]  # A slot, and the strings that name one thing that fills it.


class Span(NamedTuple):
    start: int
    end: int
    label: str

    @property
    def part(self) -> Part:
        return Part(self.label, (self.start, self.end))


class Relation(NamedTuple):
    """A typed link from one span to another."""

    source: Span
    target: Span
    label: str

    @property
    def part(self) -> Part:
        return Part(relation_label(self.label), self)


class Asked(NamedTuple):
    """A question, as it is asked of the whole text or of one span."""

    question: str
    span: Span | None = None

    def part(self, answer: str) -> Part:
        return Part(answer_label(self.question, answer), self)


class Choice(NamedTuple):
    """The answers that a question was given. There are none if none applies."""

    asked: Asked
    answers: tuple[str, ...]


@dataclass(frozen=True)
class Slots:
    """Spans, relations and choices, each sorted and distinct. Spans may overlap.

    A filled template has no offsets. Its spans are then every place where one of its fillers occurs, and `fillers`
    keeps the template itself for scoring.

    What nobody was asked is unknown, which is not the same as absent: `relations` is then None, `spans_known` is
    False, or the question has no `Choice`.
    """

    spans: tuple[Span, ...] = ()
    fillers: tuple[Filler, ...] | None = None
    relations: tuple[Relation, ...] | None = None
    choices: tuple[Choice, ...] = ()
    spans_known: bool = True

    @property
    def parts(self) -> list[Part]:
        parts = [Part(label, (start, end)) for start, end, label in self.spans]
        parts += [relation.part for relation in self.relations or ()]
        parts += [asked.part(answer) for asked, answers in self.choices for answer in answers]
        return parts

    @property
    def only_spans(self) -> bool:
        return self.spans_known and self.relations is None and not self.choices

    def answers(self, span: Span | None = None) -> dict[str, tuple[str, ...]]:
        """The answers to each question that was asked of the text, or of `span`."""
        return {asked.question: answers for asked, answers in self.choices if asked.span == span}

    def knows(self, part: Part) -> bool:
        """Whether this value says if `part` is right or wrong."""
        if isinstance(part.place, Relation):
            return self.relations is not None
        if not isinstance(part.place, Asked):
            return self.spans_known
        question, span = part.place
        if span is None or span in self.spans:
            return any(asked == part.place for asked, _ in self.choices)
        return any(asked.question == question for asked, _ in self.choices)  # An answer on a wrong span is wrong.

    def spans_apart(self, relation: Relation) -> int:
        """1 if its ends are neighbours among the spans."""
        return abs(bisect_left(self.spans, relation.source) - bisect_left(self.spans, relation.target))

    def within(self, known_labels: Collection[str]) -> Slots:
        """The value with a blank read as unknown wherever none of the target's labels is known."""

        def is_known(prefix: str) -> bool:
            return any(label.startswith(prefix) for label in known_labels)

        choices = tuple(one for one in self.choices if one.answers or is_known(answer_label(one.asked.question, "")))
        relations = self.relations if self.relations or is_known(relation_label("")) else None
        return replace(self, choices=choices, relations=relations)

    def renamed(self, names: Mapping[str, str]) -> Slots:
        """The value with the parts' labels that are keys of `names` renamed."""

        def new(name: str, prefix: str = "") -> str:
            return names.get(prefix + name, prefix + name).removeprefix(prefix)

        spans = {span: span._replace(label=new(span.label)) for span in self.spans}
        relations = {
            Relation(spans[source], spans[target], new(label, relation_label("")))
            for source, target, label in self.relations or ()
        }
        choices = {
            Asked(question, span and spans[span]): [new(answer, answer_label(question, "")) for answer in answers]
            for (question, span), answers in self.choices
        }
        return replace(
            self,
            spans=tuple(sorted(set(spans.values()))),
            fillers=self.fillers and tuple((new(slot), strings) for slot, strings in self.fillers),
            relations=self.relations and tuple(sorted(relations)),
            choices=sorted_choices(choices),
        )


def sorted_choices(answers: Mapping[Asked, Collection[str]]) -> tuple[Choice, ...]:
    """In the order that `Slots` keeps them in: the text's own first."""
    ordered = sorted(answers, key=lambda asked: (asked.span or (), asked.question))
    return tuple(Choice(asked, tuple(sorted(set(answers[asked])))) for asked in ordered)
