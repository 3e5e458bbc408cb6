"""The shapes in which other tools list a text's spans, each brought into tutee's: `start`, `end` and `label`."""

import re
from collections.abc import Iterator
from typing import Any, TypeIs

from tutee.core.data import Json

_STARTS = (
    "start",
    "startoffset",
    "begin",
    "startpos",
    "startchar",
    "charstart",
    "startidx",
    "startindex",
    "beginoffset",
)
_ENDS = ("end", "endoffset", "stop", "endpos", "endchar", "charend", "endidx", "endindex")
_PAIRS = ("span", "offset", "offsets", "position", "pos", "range")
_LABELS = ("label", "labels", "type", "entitytype", "entitygroup", "tag", "category", "class", "slot", "entity", "name")
_WHOLE = re.compile(r"\s*([0-9]{1,15})(\.0*)?\s*")


def holds_spans(value: object) -> bool:
    """Whether a field's value lists spans with their labels, in any shape."""
    if not value or not isinstance(value, list | dict):
        return False
    first = next(_items(value), None)
    return isinstance(first, dict) and "start" in first and first.get("label") is not None


def as_spans(value: Any) -> list[Any]:
    """The spans in a field's value. What has no known shape stays as it is, for the reader to report."""
    return list(_items(value))


def _items(value: list[Any] | Json) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _shaped(item)
        return
    for label, given in value.items():  # {"city": span}, {"city": [spans]} or {"city": {"Oslo": [[0, 4]]}}
        if _is_pair(given) or (isinstance(given, dict) and _place(given)):
            yield from _shaped(given, label)
        elif isinstance(given, dict) and all(isinstance(places, list) for places in given.values()):
            for quote, places in given.items():
                yield from (span for place in places for span in _shaped({"span": place, "text": quote}, label))
        else:
            yield from (
                span for item in (given if isinstance(given, list) else [given]) for span in _shaped(item, label)
            )


def _shaped(item: Any, label: str | None = None) -> Iterator[Any]:
    if isinstance(item, list) and (span := _from_list(item, label)):
        yield span
    elif isinstance(item, dict) and isinstance(item.get("points"), list):  # Dataturks counts the last character in.
        for point in item["points"]:
            fits = isinstance(point, dict) and type(point.get("end")) is int
            yield point | {"end": point["end"] + 1, "label": item.get("label")} if fits else item
    elif isinstance(item, dict) and (place := _place(item)):
        keys = _keys(item)
        named = label or next((keys[name] for name in _LABELS if name in keys), None)
        named = str(named) if type(named) is int else named
        yield item | {"start": place[0], "end": place[1], "label": named, "text": keys.get("text")}
    else:
        yield item


def _from_list(item: list[Any], label: str | None) -> Json | None:
    """Read [0, 4, "city"], with the label first or last, or [0, 4] under its label."""
    if len(item) >= 3 and isinstance(item[2], str) and _is_pair(list(map(_number, item[:2]))):
        return {"start": _number(item[0]), "end": _number(item[1]), "label": item[2]}
    numbers = [member for member in item if type(member) is int]
    names: list[str | None] = [member for member in item if isinstance(member, str)] or [label]
    if len(numbers) != 2 or len(names) != 1:
        return None
    return {"start": numbers[0], "end": numbers[1], "label": names[0]}


def _keys(item: Json) -> Json:
    return {key.strip().lower().replace("_", ""): value for key, value in item.items()}


def _place(item: Json) -> tuple[Any, Any] | None:
    keys = _keys(item)
    start, end = (next((_number(keys[name]) for name in names if name in keys), None) for names in (_STARTS, _ENDS))
    if start is not None and end is not None:
        return start, end
    for pair in (keys.get(name) for name in _PAIRS):
        pair = pair[0] if isinstance(pair, list) and len(pair) == 1 else pair
        if _is_pair(pair):
            return pair[0], pair[1]
    return None


def _is_pair(value: Any) -> TypeIs[list[int]]:
    return isinstance(value, list) and len(value) == 2 and all(type(number) is int for number in value)


def _number(value: Any) -> Any:
    """Read a whole number, which spreadsheets and data frames may have turned from 7 into "7" or 7.0."""
    whole = isinstance(value, str | float) and _WHOLE.fullmatch(str(value))
    return int(whole[1]) if whole else value
