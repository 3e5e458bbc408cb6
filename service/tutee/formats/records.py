"""Records, which every format is first read into, and the formats that hold them as they are: JSON, JSON Lines."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.formats.text import replacing

LINE_END = re.compile(r"\r\n|\r|\n")  # Not str.splitlines, which also breaks at characters that texts hold.
_SPACE = re.compile(r"[\s\ufeff]*")  # Files joined with `cat` have a byte order mark at each seam.


class Record(NamedTuple):
    where: str
    fields: Json


def json_records(text: str, name: str) -> list[Record]:
    """Read JSON: one array of rows, or rows one after another, on a line each or spread over several."""
    values = _json_values(text, name)
    if len(values) == 1 and (items := _items(values[0][1])) is not None:
        values = [(f"{name}, item {number}", item) for number, item in enumerate(items, 1)]
    return [Record(where, _fields(where, value)) for where, value in values]


def json_line(row: Json) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def first_line(text: str) -> str:
    return LINE_END.split(text, maxsplit=1)[0]


def write_json_lines(path: Path, rows: Iterable[Json]) -> None:
    with replacing(path) as stream:
        stream.writelines(map(json_line, rows))


def _json_values(text: str, name: str) -> list[tuple[str, Any]]:
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda name: None)  # Data frames write a gap as NaN.
    values = []
    line = 1
    start = end = 0
    while (gap := _SPACE.match(text, end)) and gap.end() < len(text):
        line += len(LINE_END.findall(text, start, gap.end()))
        start = gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # A row that is cut short fails only on the next line, so its own line is the one to name.
            at = error.lineno if isinstance(error, json.JSONDecodeError) and text[start] == "[" else line
            raise TuteeError(f"{name}, line {at}: this is not valid JSON ({error}). Mend or remove it.") from error
        values.append((f"{name}, line {line}", value))
    return values


def _items(value: Any) -> list[Any] | None:
    """The rows of a file that is one value: an array, bare or wrapped as in {"tasks": [...]}, or a data frame."""
    if isinstance(value, dict) and value and all(map(_is_numbered, value.values())):
        numbers = dict.fromkeys(number for column in value.values() for number in column)
        return [{name: column.get(number) for name, column in value.items()} for number in numbers]
    if isinstance(value, dict) and not {"text", "tokens"} & {key.lower() for key in value}:
        wrapped = [value[key] for key in ("data", "tasks", "rows", "items", "examples", "texts") if key in value]
        value = wrapped[0] if len(wrapped) == 1 else None
    return value if isinstance(value, list) else None


def _is_numbered(column: Any) -> bool:
    """Whether this is a column as pandas writes one: {"0": ..., "1": ...}."""
    return isinstance(column, dict) and bool(column) and all(map(str.isdecimal, column))


def _fields(where: str, value: Any) -> Json:
    match value:
        case dict():
            return value
        case str() | None:
            return {"text": value}
        case [str() as text, dict() as labels]:  # spaCy's training data.
            return {"text": text, **labels}
    raise TuteeError(f'{where}: expected an object such as {{"text": "..."}}, but found {str(value)[:40]}.')
