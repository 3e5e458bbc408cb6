"""Another model's prediction in Label Studio's format, read as a teacher's answer. Its labels can be any."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from tutee.core.data import Json
from tutee.core.errors import Unusable
from tutee.core.label_config import Targets
from tutee.formats.annotations import is_span, quote_of
from tutee.formats.quotes import Quoted, align

_TYPES = ("labels", "choices", "taxonomy", "rating")


def predicted_row(targets: Targets, text: str, result: Sequence[Any]) -> Json:
    """The spans and the answers about the whole text in a `result`. Whatever does not fit the text is dropped."""
    controls, stretches = {control.name: control for control in targets.controls}, targets.stretches(text)
    spans, choices = [], {}
    for item in result:
        if not (isinstance(item, dict) and item.get("type") in _TYPES and isinstance(item.get("value"), dict)):
            continue
        name, value = str(item.get("from_name")), item["value"]
        control = replace(controls.get(name) or replace(targets.main, labels={}), tag=item["type"])
        options = [control.labels.get(one, one) for one in control.chosen_in(value) or () if isinstance(one, str)]
        if "start" not in value:
            choices[name] = options
        elif is_span(item) and item["type"] in ("labels", "taxonomy") and item.get("to_name") in [*stretches]:
            stretch = stretches[item["to_name"]]
            with suppress(Unusable):
                [(start, end)] = align(text[stretch], [Quoted(value["start"], value["end"], quote_of(value))])
                if 0 <= start < end <= len(text[stretch]):
                    place = {"start": stretch.start + start, "end": stretch.start + end}
                    spans += [place | {"label": option} for option in options if option.strip()]
    return {"spans": spans} | ({"choices": choices} if choices else {})
