"""Between a value and the `result` of a prediction or an annotation.

A result is a flat list of items. Those about one region share its id: its labels, and the answers that it was given.
Relations point at those ids.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tutee.core.data import Document, Evidence, Json, Part, Prediction
from tutee.core.errors import Unusable
from tutee.core.label_config import Control, Targets
from tutee.core.schema import UNTYPED, Question
from tutee.kinds.slots.spans import checked_offsets, trimmed, without_snapped_marks
from tutee.kinds.slots.value import Asked, Choice, Relation, Slots, Span, sorted_choices

Regions = Mapping[str, Sequence[Span]]  # By id. A region with several labels is several spans.


def to_result(targets: Targets, document: Document, prediction: Prediction[Slots]) -> list[Json]:
    """Write a prediction as a result, with only what the config has a control and an option for."""
    value, stretches = prediction.value or Slots(), targets.stretches(document.text)

    def item(control: Control, options: Sequence[str], parts: Sequence[Part], region: Json) -> Json:
        certainty, reason = min(prediction.parts.get(part, Evidence(prediction.certainty)) for part in parts)
        return {
            "id": region.get("id", f"q{len(result)}"),
            "from_name": control.name,
            "to_name": control.to_name,
            "type": control.type,
            "score": round(float(certainty), 4),
            "value": region.get("value", {}) | control.value_with(options),
        } | ({"meta": {"text": [reason]}} if reason else {})

    result: list[Json] = []
    regions: dict[Span, Json] = {}
    markers = [(control, control.stored_as) for control in targets.controls if control.marks_spans]
    for span in value.spans:
        for control, stored_as in markers:
            shift, stop = stretches[control.to_name].start, stretches[control.to_name].stop
            if span not in regions and span.label in stored_as and shift <= span.start and span.end <= stop:
                place = {"start": span.start - shift, "end": span.end - shift}
                place_and_text = place | {"text": document.text[span.start : span.end]}
                regions[span] = {"id": f"s{len(result)}", "to_name": control.to_name, "value": place_and_text}
                result.append(item(control, [stored_as[span.label]], [span.part], regions[span]))

    asking = {control.name: control for control in targets.controls if control.asks}
    for asked, answers in value.choices:
        control_asking, region = asking.get(asked.question), regions.get(asked.span) if asked.span else {}
        if control_asking is None or region is None or control_asking.has("perregion") != bool(region):
            continue
        stored_as = control_asking.stored_as
        offered = [answer for answer in answers if answer in stored_as]
        if offered and region.get("to_name") in (None, control_asking.to_name):
            result.append(
                item(control_asking, [*map(stored_as.__getitem__, offered)], [*map(asked.part, offered)], region)
            )
    return result + _relation_items(targets, value.relations or (), regions)


def from_result(targets: Targets, document: Document, result: Sequence[Json]) -> Slots:
    """Read the value in a result. Raises Unusable."""
    if not isinstance(result, list | tuple) or not all(isinstance(item, dict) for item in result):
        raise Unusable("Its result is not a list of regions.")
    stretches = targets.stretches(document.text)
    regions: defaultdict[str, list[Span]] = defaultdict(list)
    for control in targets.controls:
        for item in _items_of(control, result) if control.marks_spans else ():
            regions[_region_id(item)] += _spans(control, document, stretches[control.to_name], item.get("value"))
    spans = tuple(sorted({span for some in regions.values() for span in some}))
    relations = _relations(targets, result, regions) if targets.schema.relations else None
    return Slots(spans, None, relations, _choices(targets, result, regions), targets.schema.spans)


def _items_of(control: Control, result: Sequence[Json]) -> list[Json]:
    return [item for item in result if item.get("from_name") == control.name]


def _region_id(item: Json) -> str:
    """The id of an item's region. Where an import has none, items that cover the same words share one."""
    value = item["value"] if isinstance(item.get("value"), dict) else {}
    return str(item.get("id") or (item.get("to_name"), value.get("start"), value.get("end")))


def _options(control: Control, value: Json) -> list[str]:
    """The names of the options in an item's value."""
    chosen = control.chosen_in(value) or []
    for option in chosen:
        if not isinstance(option, str) or option not in control.stored_as:
            raise Unusable(
                f"The label {option!r:.60} is not in the labelling config. Add it there, or rename the span."
            )
    return [control.labels.get(option, option) for option in chosen]


def _spans(control: Control, document: Document, stretch: slice, value: object) -> tuple[Span, ...]:
    if not isinstance(value, dict):
        raise Unusable("A region has no value.")
    own_text = Document(document.id, document.text[stretch])
    start, end = checked_offsets(own_text, value.get("start"), value.get("end"))
    if control.object_attributes.get("granularity") == "word":
        end = without_snapped_marks(own_text.text, start, end)
    if not (labels := _options(control, value)):
        raise Unusable(f"The region {own_text.text[start:end][:60]!r} has no label. Give it one, or remove it.")
    return trimmed(document, [Span(stretch.start + start, stretch.start + end, label) for label in labels])


def _choices(targets: Targets, result: Sequence[Json], regions: Regions) -> tuple[Choice, ...]:
    controls = {control.name: control for control in targets.controls if control.asks}
    answers: defaultdict[Asked, set[str]] = defaultdict(set)
    for question in targets.schema.questions:
        for item in _items_of(controls[question.name], result):
            if not isinstance(item.get("value"), dict):
                raise Unusable(f"The answer to {question.name!r} has no value.")
            if options := _options(controls[question.name], item["value"]):
                for asked in _asked_of(question, regions.get(_region_id(item), ())):
                    answers[asked].update(options)
    given: defaultdict[Span | None, dict[str, set[str]]] = defaultdict(dict)
    for (name, span), options_given in answers.items():
        given[span][name] = options_given
    spans = [span for some in regions.values() for span in some]
    for question in targets.schema.questions:
        for asked in _asked_of(question, spans) if question.blank_is_none else ():
            if question.shown(given[None] | given[asked.span]):
                answers.setdefault(asked, set())
    return sorted_choices(answers)


def _asked_of(question: Question, spans: Sequence[Span]) -> list[Asked]:
    if not question.on_spans:
        return [Asked(question.name)]
    return [Asked(question.name, span) for span in spans if question.asked_of(span.label)]


def _relations(targets: Targets, result: Sequence[Json], regions: Regions) -> tuple[Relation, ...]:
    """Read the relations. One whose end is not a span that is learned is left out with that end."""
    control = next(control for control in targets.controls if control.type == "relation")
    unnamed = control.labels.values() if len(control.labels) == 1 else [UNTYPED]  # A lone type needs no choosing.
    relations = set()
    for item in result:
        ends = regions.get(str(item.get("from_id"))), regions.get(str(item.get("to_id")))
        if item.get("type") == "relation" and ends[0] and ends[1]:
            source, target = min(ends[0]), min(ends[1])
            for label in _options(control, item) or unnamed:
                if item.get("direction") != "left":
                    relations.add(Relation(source, target, label))
                if item.get("direction") in ("left", "bi"):
                    relations.add(Relation(target, source, label))
    return tuple(sorted(relations))


def _relation_items(targets: Targets, relations: Sequence[Relation], regions: Mapping[Span, Json]) -> list[Json]:
    """Write the relations. The editor keeps one arrow from a region to another, with all of its types."""
    types: defaultdict[tuple[Span, Span], list[str]] = defaultdict(list)
    for source, target, label in relations:
        if label in targets.schema.relations and source in regions and target in regions:
            types[source, target].append(label)
    items = []
    for (source, target), labels in types.items():
        both_ways = types.get((target, source)) == labels
        if source < target or not both_ways:
            items.append(
                {
                    "type": "relation",
                    "from_id": regions[source]["id"],
                    "to_id": regions[target]["id"],
                    "direction": "bi" if both_ways else "right",
                    "labels": [label for label in labels if label != UNTYPED],
                }
            )
    return items
