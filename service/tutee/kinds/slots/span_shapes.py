"""The shapes in which other tools list a text's spans, each brought into tutee's: `start`, `end` and `label`."""

from collections.abc import Iterator
from typing import Any

from tutee.core.data import Json, Offsets
from tutee.formats.columns import whole_number

_STARTS = (
    "start", "startoffset", "begin", "startpos", "startposition", "startchar", "charstart", "startidx", "startindex",
    "beginoffset",
)  # fmt: skip
_ENDS = ("end", "endoffset", "stop", "endpos", "endposition", "endchar", "charend", "endidx", "endindex")
_PAIRS = ("span", "offset", "offsets", "position", "pos", "range")
_LABELS = (
    "label", "labels", "type", "entitytype", "entitygroup", "entitylabel", "tag", "category", "class", "kind", "slot",
    "entity", "name",
)  # fmt: skip
_LISTS = ("spans", "entities", "ents", "annotations", "mentions", "slots", "labels", "ner")  # As keys, no labels.


def holds_spans(value: object) -> bool:
    """Whether a field's value lists spans with their labels, in any shape."""
    if not value or not isinstance(value, list | dict):
        return False
    first = next(_items(value, ""), None)
    return isinstance(first, dict) and "start" in first and first.get("label") is not None


def as_spans(value: Any, text: str = "") -> list[Any]:
    """The spans in a field's value. What has no known shape stays as it is, for the reader to report."""
    return list(_items(value, text))


def _items(value: list[Any] | Json, text: str) -> Iterator[Any]:
    if isinstance(value, dict) and _are_columns(value):
        value = [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]
    if isinstance(value, list):
        for item in value:
            yield from _shaped(item, text)
        return
    for label, given in value.items():  # {"city": span}, {"city": [spans]} or {"city": {"Oslo": [[0, 4]]}}
        if _pair(given) or (isinstance(given, dict) and _place(given)):
            yield from _shaped(given, text, label)
        elif isinstance(given, dict) and all(isinstance(places, list) for places in given.values()):
            for quote, places in given.items():
                yield from (span for place in places for span in _shaped({"span": place, "text": quote}, text, label))
        else:
            for item in given if isinstance(given, list) else [given]:
                yield from _shaped(item, text, label)


def _are_columns(value: Json) -> bool:
    """Whether this is {"start": [...], "end": [...], "label": [...]}, as `datasets` stores a list of objects."""
    sizes = {len(column) if isinstance(column, list) else -1 for column in value.values()}
    names = _keys(value).keys()
    are_cells = len(sizes) == 1 and -1 not in sizes and not names.isdisjoint(_LABELS)
    return are_cells and not names.isdisjoint(_STARTS) and not names.isdisjoint(_ENDS)


def _shaped(item: Any, text: str, label: str | None = None) -> Iterator[Any]:
    if isinstance(item, list) and (span := _from_list(item, text, label)):
        yield span
    elif isinstance(item, dict) and isinstance(item.get("points"), list):  # Dataturks counts the last character in.
        for point in item["points"]:
            place = _pair([point.get("start"), point.get("end")]) if isinstance(point, dict) else None
            yield point | {"start": place[0], "end": place[1] + 1, "label": item.get("label")} if place else item
    elif isinstance(item, dict) and (place := _place(item)):
        keys = _keys(item)
        own = next((keys[name] for name in _LABELS if name in keys), label)
        named = label if label and label.lower() not in _LISTS else own
        named = str(named) if type(named) is int else named
        yield item | {"start": place[0], "end": place[1], "label": named, "text": keys.get("text")}
    else:
        yield item


def _from_list(item: list[Any], text: str, label: str | None) -> Json | None:
    """Read [0, 4, "city"], with the label first or last and perhaps a quote beside it, or [0, 4] under its label."""
    for at in range(3):
        if place := _pair(item[at : at + 2]):
            names = [cell for cell in (*item[at + 2 :], *item[:at], label) if isinstance(cell, str)]
            if len(item) > 3 and len(names) > 1 and names[0] == text[place[0] : place[1]]:
                del names[0]
            return {"start": place[0], "end": place[1], "label": names[0]} if names else None
    return None


def _keys(item: Json) -> Json:
    return {key.strip().lower().replace("_", ""): value for key, value in item.items()}


def _place(item: Json) -> tuple[Any, Any] | None:
    keys = _keys(item)
    start, end = (
        next((whole_number(keys[name]) for name in names if name in keys), None) for names in (_STARTS, _ENDS)
    )
    if start is not None and end is not None:
        return start, end
    if sized := _pair([keys.get("offset", start), keys.get("length")]):
        return sized[0], sum(sized)
    pairs = (keys[name] for name in _PAIRS if isinstance(keys.get(name), list))
    return next(filter(None, (_pair(pair[0] if len(pair) == 1 else pair) for pair in pairs)), None)


def _pair(value: Any) -> Offsets | None:
    if not isinstance(value, list) or len(value) != 2:
        return None
    start, end = map(whole_number, value)
    return (start, end) if type(start) is int and type(end) is int else None
