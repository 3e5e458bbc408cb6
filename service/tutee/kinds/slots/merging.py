"""Building a value from the parts that several people's values have between them.

A relation, or an answer about a span, depends on its spans. Only those who marked the spans have a say in it, and it
goes if they go.
"""

from collections.abc import Iterator, Sequence

from tutee.core.data import Part
from tutee.core.kind import GivenAnswer
from tutee.kinds.slots.value import Asked, Relation, Slots, Span, sorted_choices


def from_parts(parts: Sequence[Part], values: Sequence[Slots]) -> Slots:
    """A question with no answer left is unknown, unless somebody said that none applies."""
    kept = set(parts)
    spans = {span for value in values for span in value.spans if span.part in kept}
    drawn = [value.relations for value in values if value.relations is not None]
    relations = {one for some in drawn for one in some if one.part in kept and spans.issuperset(_spans_under(one.part))}
    answers: dict[Asked, set[str]] = {}
    for asked, given in (choice for value in values for choice in value.choices):
        chosen = [answer for answer in given if asked.part(answer) in kept]
        if (chosen or not given) and (asked.span is None or asked.span in spans):
            answers.setdefault(asked, set()).update(chosen)
    return Slots(
        spans=tuple(sorted(spans)),
        relations=tuple(sorted(relations)) if drawn else None,
        choices=sorted_choices(answers),
        spans_known=any(value.spans_known for value in values),
    )


def has_say(value: Slots, part: Part) -> bool:
    return value.knows(part) and all(span in value.spans for span in _spans_under(part))


def are_rivals(one: Part, other: Part) -> bool:
    """Answers to one question, links between the same two spans, or spans that overlap."""
    match one.place, other.place:
        case Asked(), Asked():
            return one.place == other.place
        case Relation(), Relation():
            return _spans_under(one) == _spans_under(other)
        case (int(start), int(end)), (int(other_start), int(other_end)):
            return start < other_end and other_start < end
    return False


def given_answers(value: Slots) -> Iterator[GivenAnswer]:
    for asked, answers in value.choices:
        yield GivenAnswer(asked.question, asked.span, frozenset(map(asked.part, answers)))


def _spans_under(part: Part) -> set[Span]:
    match part.place:
        case Relation(source, target, _):
            return {source, target}
        case Asked(_, Span() as span):
            return {span}
    return set()
