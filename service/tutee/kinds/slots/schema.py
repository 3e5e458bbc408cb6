"""Work out what is to be learned from the options and the examples, where no labelling config says so."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from tutee.core.data import Example
from tutee.core.errors import TuteeError
from tutee.core.schema import RELATIONS, SPANS, Question, Schema
from tutee.kinds.slots.value import Choice, Slots

SlotType = Literal["text", "number", "amount", "date", "date-dmy", "date-mdy", "time", "time-12"]


@dataclass(frozen=True)
class SlotsOptions:
    choices: dict[str, list[str]] = field(default_factory=dict)  # Answers by question, which no example need have yet.
    relations: list[str] = field(default_factory=list)  # Types of relation, likewise.
    only: list[str] = field(default_factory=list)  # The targets to learn; empty means all.
    single: list[str] = field(default_factory=list)  # The slots that hold one value in a record,
    several: list[str] = field(default_factory=list)  # and the slots and questions that hold a list.
    types: dict[str, SlotType] = field(default_factory=dict)  # By slot: how its values are normalised.


def inferred_schema(
    given: Schema, options: SlotsOptions, labels: Sequence[str], examples: Sequence[Example[Slots]]
) -> Schema:
    """`given`, with whatever else the options name and the examples have. `labels` are the spans' labels, if named."""
    if given.closed:
        return given
    values = [example.value for example in examples]
    choices: defaultdict[str, list[Choice]] = defaultdict(list)
    for value in values:
        for choice in value.choices:
            choices[choice.asked.question].append(choice)
    questions = {question.name: question for question in given.questions}
    for name in [*options.choices, *sorted(choices)]:
        question = questions.get(name, Question(name, ()))
        questions[name] = _widened(question, options, choices[name])
    types = sorted({relation.label for value in values for relation in value.relations or ()})
    relations = tuple(dict.fromkeys([*given.relations, *options.relations, *types]))
    answerable = tuple(question for question in questions.values() if question.answers)
    marked = bool(labels or relations) or any(value.spans or value.fillers for value in values)
    settled = given.spans and bool(given.questions)
    return _narrowed(Schema(marked or settled or not answerable, relations, answerable), options.only)


def check_only(schema: Schema, only: Sequence[str]) -> None:
    """Raises TuteeError if `only` names a target that the narrowed `schema` lacks."""
    names = [question.name for question in schema.questions]
    names += [name for name, learned in ((SPANS, schema.spans), (RELATIONS, schema.relations)) if learned]
    for name in only:
        if name not in names:
            raise TuteeError(f"--only names {name!r}, which no example has. Name {SPANS}, {RELATIONS} or a question.")


def _widened(question: Question, options: SlotsOptions, choices: Sequence[Choice]) -> Question:
    """Add the answers that are declared or seen. A question takes one if it was given exactly one each time."""
    seen = sorted({answer for choice in choices for answer in choice.answers})
    declared = options.choices.get(question.name, [])
    multiple = (
        question.multiple or question.name in options.several or any(len(choice.answers) != 1 for choice in choices)
    )
    labels = sorted({*(question.span_labels or ()), *(span.label for (_, span), _ in choices if span)})
    return replace(
        question,
        answers=tuple(dict.fromkeys([*question.answers, *declared, *seen])),
        multiple=multiple,
        blank_is_none=multiple,
        span_labels=tuple(labels) or None,
    )


def _narrowed(schema: Schema, only: Sequence[str]) -> Schema:
    """Just the targets that `only` names, and the spans if those depend on them."""
    if not only:
        return schema
    questions = tuple(question for question in schema.questions if question.name in only)
    narrowed = Schema(False, schema.relations if RELATIONS in only else (), questions)
    return replace(narrowed, spans=SPANS in only or narrowed.reads_words)
