"""A value as a record: a key for every slot, question and type of relation.

Mentions of the same thing become one entry. They are the same if they have one normal form, or are spelled alike but
for case and spacing. In a slot that holds one value, a mention that is part of another, as Quill is of Mara Quill or
3:00 of 3:00 PM, is the same too, and the entry that is likeliest to have a right mention wins.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

from tutee.core.data import Document, Evidence, Example, Json, Part, Prediction
from tutee.core.schema import UNTYPED, Schema, relation_label
from tutee.kinds.slots.normalising import learn_type, normal_form
from tutee.kinds.slots.schema import SlotsOptions, SlotType
from tutee.kinds.slots.value import Asked, Slots, Span

_MOST_EXAMPLES = 300
_MOST_FILLERS = 60  # From which a slot's type is learned.
_FEWEST_TEXTS = 10  # That must fill a slot before it is taken to hold one value,
_NEARLY_ALL = 0.95  # and the share of them that must have just one.
_WORD = re.compile(r"\d+|[^\W\d_]+")


@dataclass(frozen=True)
class SlotShape:
    single: bool = False
    type: SlotType = "text"


class Mention(NamedTuple):
    span: Span
    text: str
    certainty: float = 1.0


def learn_shapes(
    examples: Sequence[Example[Slots]], labels: Sequence[str], options: SlotsOptions
) -> dict[str, SlotShape]:
    """Each slot's shape: as the options declare it, or else as the latest examples show it."""
    filled: defaultdict[str, list[list[Mention]]] = defaultdict(list)
    for example in examples[-_MOST_EXAMPLES:]:
        for label, mentions in _mentions(example.document, example.value.spans, {}, 1.0).items():
            filled[label].append(mentions)
    shapes = {}
    for label in labels or sorted({span.label for example in examples for span in example.value.spans}):
        texts = filled[label]
        slot_type = options.types.get(label) or learn_type([mentions[0].text for mentions in texts[-_MOST_FILLERS:]])
        with_one = sum(len(mentions) == 1 or len(_merged(mentions, slot_type, True)) == 1 for mentions in texts)
        single = len(texts) >= _FEWEST_TEXTS and with_one >= _NEARLY_ALL * len(texts)
        shapes[label] = SlotShape((single or label in options.single) and label not in options.several, slot_type)
    return shapes


def to_record(
    document: Document, prediction: Prediction[Slots], shapes: Mapping[str, SlotShape], schema: Schema
) -> Json:
    """Make the record. A key holds a list of entries, or a single entry or None. What is unknown has no key."""
    value = prediction.value or Slots()

    def certainty(part: Part) -> float:
        return round(float(prediction.parts.get(part, Evidence(prediction.certainty)).certainty), 4)

    record: Json = {}
    mentions = _mentions(document, value.spans, prediction.parts, prediction.certainty)
    for label in {**shapes, **mentions} if value.spans_known else ():
        shape = shapes.get(label) or SlotShape()
        if label not in mentions:
            record[label] = None if shape.single else []
            continue
        groups = _merged(mentions[label], shape.type, shape.single)
        if shape.single:
            likeliest = min(groups, key=lambda group: prod(1 - mention.certainty for mention in group))
            record[label] = _entry(likeliest, shape.type, value)
        else:
            record[label] = [_entry(group, shape.type, value) for group in groups]

    single = {question.name for question in schema.questions if not question.multiple}
    for name, answers in value.answers().items():
        entries = [{"value": answer, "certainty": certainty(Asked(name).part(answer))} for answer in answers]
        one = name in single and len(entries) < 2
        record[f"choices.{name}" if name in record else name] = next(iter(entries), None) if one else entries

    types = [] if value.relations is None else [name for name in schema.relations if name != UNTYPED]
    links: dict[str, dict[tuple[str, str], float]] = {name: {} for name in types}
    for relation in value.relations or ():
        source, target = (document.text[span.start : span.end] for span in (relation.source, relation.target))
        pairs = links.setdefault(relation.label, {})
        pairs[source, target] = max(certainty(relation.part), pairs.get((source, target), 0.0))
    for name, pairs in links.items():
        entries = [{"from": source, "to": target, "certainty": sure} for (source, target), sure in pairs.items()]
        record[relation_label(name)] = entries
    return record


def _mentions(
    document: Document, spans: Iterable[Span], parts: Mapping[Part, Evidence], otherwise: float
) -> dict[str, list[Mention]]:
    mentions: dict[str, list[Mention]] = {}
    for span in spans:
        certainty = parts[span.part].certainty if parts and span.part in parts else otherwise
        mentions.setdefault(span.label, []).append(Mention(span, document.text[span.start : span.end], certainty))
    return mentions


def _merged(mentions: Sequence[Mention], slot_type: SlotType, single: bool) -> list[list[Mention]]:
    """The mentions of each thing, in the order in which the things first occur."""
    alike: dict[str, list[Mention]] = {}
    for mention in mentions:
        form = None if slot_type == "text" else normal_form(mention.text, slot_type)
        key = "".join(mention.text.casefold().split()) if form is None else f"={form}"
        alike.setdefault(key, []).append(mention)
    if not single or len(alike) < 2:
        return list(alike.values())
    things: list[tuple[set[str], list[Mention]]] = []
    words = {key: _words(group, slot_type) for key, group in alike.items()}
    for key in sorted(alike, key=lambda key: (not key.startswith("="), -len(words[key]))):
        # Two normal forms that differ are two things, whatever words they share.
        wholes = (group for whole, group in things if words[key] <= whole and not key.startswith("="))
        if (group := next(wholes, None)) is None:
            things.append((words[key], alike[key]))
        else:
            group += alike[key]
    return sorted(sorted(group) for _, group in things)


def _words(mentions: Sequence[Mention], slot_type: SlotType) -> set[str]:
    words = {word for mention in mentions for word in _WORD.findall(mention.text.casefold())}
    return words - {"00"} if slot_type.startswith("time") else words


def _entry(mentions: Sequence[Mention], slot_type: SlotType, value: Slots) -> Json:
    """Make one entry of a thing's mentions. Its `text` is the surest one's, and of equals the longest."""
    ordered = sorted(mentions, key=lambda mention: (-round(mention.certainty, 2), -len(mention.text)))
    forms: Iterable[Any] = (normal_form(mention.text, slot_type) for mention in ordered)
    form = next((form for form in forms if form is not None), None)
    entry = {
        "value": dict(form) if isinstance(form, dict) else form,
        "text": ordered[0].text,
        "certainty": round(float(max(mention.certainty for mention in mentions)), 4),
        "mentions": [[mention.span.start, mention.span.end] for mention in mentions],
    }
    choices = {name: list(some) for each in reversed(ordered) for name, some in value.answers(each.span).items()}
    return entry | {"choices": choices} if choices else entry
