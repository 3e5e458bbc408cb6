"""Labelled rows that other tools wrote, brought into tutee's own shape by looking at the whole file."""

from collections.abc import Sequence
from typing import Any

from tutee.core.data import Json, Problem
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.formats.annotations import quote_of
from tutee.formats.columns import INTENT_NAMES, plain
from tutee.formats.detection import tool_of
from tutee.formats.rows import Row
from tutee.kinds.slots.limits import MAX_CHARACTERS
from tutee.kinds.slots.prodigy import merged_by_text
from tutee.kinds.slots.span_shapes import as_spans, holds_spans
from tutee.kinds.slots.units import in_code_points
from tutee.text.tokens import offsets_of

_NOT_LABELS = ("teacher", "tokens", "parts", "record", "disputed", "predictions", "relations", "meta")
_SAMPLE = 1000  # Rows.
_ENTITY_NAMES = ("entities", "slots", "annotations", "annotation", "mentions")


def in_own_shape(rows: list[Row], reading: Reading, where: str) -> tuple[list[Row], list[Problem]]:
    """The rows with their labels under `spans`, `template` and `choices`, and notices about the file."""
    if all(row.annotations is not None for row in rows):  # Label Studio's are read by the editor.
        return rows, []
    tool = tool_of([row.fields for row in rows], reading)
    if tool == "prodigy":
        rows = merged_by_text(rows)
    elif tool == "doccano" and not _list_spans(rows):
        rows = list(map(_with_listed_classes, rows))
    elif _are_spans(rows):
        rows = _gathered(rows)
    keys = _spans_keys(rows, reading, where)
    rows, unit = in_code_points([_with_own_keys(row, keys) for row in rows])
    rows = [_without_blanks(row) for row in rows]
    notices = [f"Its offsets are read as counting {unit}, since only then do they fit the words."] if unit else []
    if tool == "doccano":
        rows = _without_unopened(rows)
        notices += _doccano_notices(rows, reading)
    return rows, [Problem(where, notice) for notice in notices]


def _are_spans(rows: Sequence[Row]) -> bool:
    """Whether this is a table with a row a span. Offsets fit the words, as numbers of seconds or pages do not."""
    fits = [
        _fits(row, span)
        for row in rows[:_SAMPLE]
        for span in as_spans([row.fields])
        if holds_spans([span]) and type(span["start"]) is type(span["end"]) is int
    ]
    return 10 * sum(fits) > 9 * len(fits) and not _list_spans(rows)


def _fits(row: Row, span: Json) -> bool:
    is_within = span["end"] <= len(row.document.text) <= MAX_CHARACTERS
    return is_within and any(start == span["start"] for start, _ in offsets_of(row.document))


def _list_spans(rows: Sequence[Row]) -> bool:
    return any(holds_spans(cell) for row in rows for cell in row.fields.values())


def _gathered(rows: Sequence[Row]) -> list[Row]:
    """A row for each text, with the spans of all of its rows. One with no offsets shows a text that has none."""
    texts: dict[str, Row] = {}
    for row in rows:
        spans = texts.setdefault(row.document.text, row._replace(fields={"spans": []})).fields["spans"]
        spans += [span for span in as_spans([row.fields]) if span.get("start") or span.get("end")]
    return list(texts.values())


def _spans_keys(rows: Sequence[Row], reading: Reading, where: str) -> list[str]:
    """The fields that hold the spans. Raises TuteeError if several could."""
    found: dict[str, bool] = {}  # With whether they are regions, as Label Studio writes them.
    for row in rows:
        for key, value in row.fields.items():
            if key not in found and key not in _NOT_LABELS and holds_spans(value):
                found[key] = isinstance(value, list) and isinstance(value[0], dict) and "labels" in value[0]
    present = dict.fromkeys(key for row in rows for key in row.fields)
    wanted = [key for key in reading.spans_from or () if not key.isdecimal()]  # A number is a column of CoNLL.
    if wanted and all(key in present and key != "ner_tags" for key in wanted):
        return wanted
    if wanted and "ner_tags" in present:  # The words' tags were read from those keys.
        return []
    if wanted:
        raise TuteeError(f"{where} lacks a column that --spans-from names. It has {', '.join(present) or 'none'}.")
    own = [key for key in found if plain(key) == "spans"]
    if own and not any(is_regions for key, is_regions in found.items() if key not in own):
        return own
    if len(found) > 1:
        raise TuteeError(
            f"{where} has spans under {' and '.join(map(repr, found))}. "
            f"Name the right ones, as in --spans-from {next(reversed(found))}."
        )
    return list(found)


def _with_own_keys(row: Row, keys: Sequence[str]) -> Row:
    fields = dict(row.fields)
    given = [fields.pop(key) for key in keys if isinstance(fields.get(key), list | dict)]
    if given and ("template" not in fields or "spans" in map(plain, keys)):
        fields["spans"] = [span for value in given for span in as_spans(value, row.document.text)]
    if not keys and not {"spans", "template", "ner_tags"} & fields.keys():
        fields |= _without_offsets(fields)
    intents = {key: fields[key] for key in fields if plain(key) in INTENT_NAMES and _are_answers(fields[key])}
    if intents and (keys or {"spans", "template", "ner_tags"} & fields.keys()):
        fields["choices"] = intents | (fields["choices"] if isinstance(fields.get("choices"), dict) else {})
        if keys and keys != ["spans"]:  # Such corpora leave the key out where no slot is filled.
            fields.setdefault("spans", [])
    return row._replace(fields=fields)


def _without_offsets(fields: Json) -> Json:
    """The labels of a file in which no span has offsets: entities as strings, or a list of classes."""
    for name in _ENTITY_NAMES:
        match fields.get(name):
            case dict() as template:
                return {"template": template}
            case [*entities] if name == "entities" or not (entities and _are_answers(entities)):
                return (entities and _template(entities)) or {"spans": entities}
    classes = {
        key: fields[key] for key in fields if plain(key) in ("label", "labels") and isinstance(fields[key], list)
    }
    if any(not _are_answers(value) for value in classes.values()):
        return {"spans": next(iter(classes.values()))}
    return {"choices": classes} if classes and "choices" not in fields else {}


def _template(entities: list[Any]) -> Json | None:
    template: dict[str, list[str]] = {}
    for entity in entities:
        match entity:
            case {"text": str(filler), "label": str(slot)} | {"text": str(filler), "type": str(slot)}:
                template.setdefault(slot, []).append(filler)
            case _:
                return None
    return {"template": template}


def _are_answers(value: Any) -> bool:
    return all(isinstance(answer, str | int) for answer in (value if isinstance(value, list) else [value]))


def _without_blanks(row: Row) -> Row:
    """Leave out a span that covers only spaces, which a slip of the mouse makes, unless relations count the spans."""
    spans = row.fields.get("spans")
    if not isinstance(spans, list) or row.fields.get("relations"):
        return row
    kept, notices = [], list(row.notices)
    for span in spans:
        match span:
            case {"start": int(start), "end": int(end)} if (quote_of(span) or row.document.text[start:end]).isspace():
                notices.append(f"The span at {start}-{end} covers only spaces, and is left out.")
            case _:
                kept.append(span)
    return row._replace(fields=row.fields | {"spans": kept}, notices=tuple(notices))


def _with_listed_classes(row: Row) -> Row:
    """doccano's CSV joins a text's classes with #. An empty cell says nothing."""
    if not isinstance(cell := row.fields.get("label"), str):
        return row
    classes = cell.split("#") if all(cell.split("#")) else [cell]
    return row._replace(fields=row.fields | {"label": classes} if cell else {})


def _is_empty(row: Row) -> bool:
    choices = row.fields.get("choices")
    return not row.fields.get("spans") and not (isinstance(choices, dict) and any(choices.values()))


def _without_unopened(rows: list[Row]) -> list[Row]:
    """Take the labels from the empty rows that doccano shows nobody to have finished.

    It has put them in a file named `unknown`, or left them without an approver where others have one. Or the text is
    marked in another annotator's file.
    """
    marked_in = {row.document.text: _file_of(row) for row in rows if not _is_empty(row)}
    approved = any(row.fields.get("annotation_approver") for row in rows)

    def is_unopened(row: Row) -> bool:
        file = _file_of(row)
        is_spare = file.startswith("unknown.") or marked_in.get(row.document.text, file) != file
        return _is_empty(row) and (is_spare or (approved and not row.fields.get("annotation_approver")))

    return [row._replace(fields={}) if is_unopened(row) else row for row in rows]


def _file_of(row: Row) -> str:
    return row.where.rpartition("/")[2].rpartition(", ")[0]


def _doccano_notices(rows: Sequence[Row], reading: Reading) -> list[str]:
    notices = []
    empty = sum(_is_empty(row) and not row.fields.get("annotation_approver") for row in rows if row.fields)
    if empty and not reading.skip_empty:
        notices.append(
            f"{empty:,} of its {len(rows):,} texts have nothing marked, and are learned as that. doccano writes the "
            "same for a text that nobody opened: --skip-empty leaves them out."
        )
    if any(map(_has_numbered_label, rows)):
        notices.append("Its labels are doccano's numbers. Its export 'JSONL (Text label)' has their names.")
    return notices


def _has_numbered_label(row: Row) -> bool:
    match row.fields.get("spans"):
        case [{"label": str(label), "user": _}, *_]:
            return label.isdecimal()
    return False
