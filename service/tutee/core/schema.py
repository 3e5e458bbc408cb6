"""What is to be learned from a text: spans, relations between them, and the answers to questions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import msgspec

from tutee.core.data import Json

SPANS, RELATIONS = "spans", "relations"  # The names of these two targets. A question's target has the question's name.
UNTYPED = "related"  # The type of a relation that was drawn without one.


@dataclass(frozen=True)
class Condition:
    """Shows a question only after another has, or has not, been given one of some answers."""

    question: str
    answers: tuple[str, ...] = ()  # Empty means any answer.
    selected: bool = True

    def holds(self, given: Mapping[str, Collection[str]]) -> bool:
        chosen = given.get(self.question, ())
        return self.selected == any(answer in self.answers or not self.answers for answer in chosen)


@dataclass(frozen=True)
class Question:
    name: str
    answers: tuple[str, ...]
    multiple: bool = False
    blank_is_none: bool = False  # Whether leaving it blank says that no answer applies, and not that it was skipped.
    span_labels: tuple[str, ...] | None = None  # It is asked of spans with these labels (empty: any), or of the text.
    conditions: tuple[Condition, ...] = ()
    instruction: str = ""
    hints: Mapping[str, str] = field(default_factory=dict)  # By answer.

    @property
    def on_spans(self) -> bool:
        return self.span_labels is not None

    def asked_of(self, span_label: str) -> bool:
        return self.span_labels is not None and (not self.span_labels or span_label in self.span_labels)

    def shown(self, given: Mapping[str, Collection[str]]) -> bool:
        """Whether it is asked, after these answers to the other questions."""
        return all(condition.holds(given) for condition in self.conditions)


@dataclass(frozen=True)
class Schema:
    spans: bool = True
    relations: tuple[str, ...] = ()  # Their types.
    questions: tuple[Question, ...] = ()
    closed: bool = False  # Whether a labelling config fixes it, so that examples add nothing to it.
    tags: tuple[str, ...] = ()  # Of trees: the parts of speech.
    variants: tuple[str, ...] = ()  # Of trees: the phrase labels with function tags.

    @classmethod
    def from_json(cls, fields: Json) -> Schema:
        return msgspec.convert(fields, cls)

    def to_json(self) -> Json:
        fields: Json = msgspec.json.decode(msgspec.json.encode(self))
        return {} if self == Schema() else fields

    @property
    def reads_sentences(self) -> bool:
        """Whether something is learned from a sentence encoder."""
        return any(not question.on_spans for question in self.questions)

    @property
    def reads_words(self) -> bool:
        """Whether something other than spans is learned from word vectors."""
        return bool(self.relations) or any(question.on_spans for question in self.questions)

    @property
    def metric(self) -> str | None:
        """What the score is called, where it is not the kind's usual one."""
        if self.spans + bool(self.relations) + len(self.questions) > 1:
            return "mean score"
        return "accuracy" if self.questions and not self.questions[0].multiple else None

    @property
    def target_of(self) -> dict[str, str]:
        """The targets of the labels that relations and answers have as parts."""
        answers = {answer_label(one.name, answer): one.name for one in self.questions for answer in one.answers}
        return dict.fromkeys(map(relation_label, self.relations), RELATIONS) | answers

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that relations and answers have as parts, and among an example's known labels."""
        return tuple(self.target_of)


def answer_label(question: str, answer: str) -> str:
    return f"{question}: {answer}"


def relation_label(relation_type: str) -> str:
    return f"relation: {relation_type}"
