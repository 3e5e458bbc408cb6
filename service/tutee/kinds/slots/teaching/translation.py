"""A teacher's answers put into the project's labels and nothing more, in order to score the teacher itself."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tutee.core.data import Example
from tutee.core.learner import Resources
from tutee.core.schema import SPANS, Schema
from tutee.kinds.slots.teaching.meanings import Meanings, learn_meanings, meetings, options_of, span_labels
from tutee.kinds.slots.teaching.reading import said_to, teacher_value
from tutee.kinds.slots.value import Asked, Slots, Span, sorted_choices


def translated(
    checks: Sequence[Example[Slots]], labels: Sequence[Example[Slots]], resources: Resources
) -> list[tuple[Example[Slots], Slots]]:
    """Each check that the teacher has answered, cut down to the targets that it answered, with that answer.

    What the teacher's labels mean is learned from the other `labels`, so no check vouches for itself.
    """
    schema = resources.schema
    options, met = options_of(schema, span_labels(resources, labels)), meetings(labels, schema)
    own = {example.document: example for example in labels}
    pairs = []
    for check in checks:
        if answer := teacher_value(check.document):
            others = met - meetings([check] if check.document in own else [], schema)
            guess = _translate(answer, schema, options, learn_meanings(others, options))
            asked = {choice.asked for choice in guess.choices}
            gold = check.value if guess.spans_known else Slots(spans_known=False)
            choices = tuple(choice for choice in check.value.choices if choice.asked in asked)
            pairs.append((replace(check, value=replace(gold, relations=None, choices=choices)), guess))
    return pairs


def _translate(answer: Slots, schema: Schema, options: Mapping[str, tuple[str, ...]], meanings: Meanings) -> Slots:
    def meant(target: str, said: Sequence[str]) -> list[str]:
        positions = (meanings.position(target, one, options[target]) for one in said)
        return [options[target][position] for position in positions if position is not None]

    spans = {Span(start, end, label) for start, end, said in answer.spans for label in meant(SPANS, [said])}
    choices = {
        Asked(question.name): meant(question.name, said)
        for question in schema.questions
        if (said := said_to(question, schema, answer)) is not None
    }
    return Slots(tuple(sorted(spans)), None, None, sorted_choices(choices), schema.spans and answer.spans_known)
