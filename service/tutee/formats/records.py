"""Records, which every format is first read into, and the formats that hold them as they are: JSON and plain text."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.formats.text import LINE_END, read_lines, replacing

_HEAD = 1000  # The rows that a file's columns are judged by, so that the rest need not be in memory.
_OPENING = 100_000  # The characters that its format is judged by.
_SPACE = re.compile(r"[\s\ufeff]*")  # Files joined with `cat` have a byte order mark at each seam.
_FENCE = re.compile(r"```\w*\s*")
_WRAPPERS = ("data", "tasks", "rows", "items", "examples", "texts")
_TEXT_KEYS = ("text", "tokens", "content", "sentence", "utterance", "body")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)  # Data frames write a gap as NaN.


class Record(NamedTuple):
    where: str
    fields: Json
    notices: tuple[str, ...] = ()  # What was left out of its labels.
    refusal: str = ""  # What the user must settle before its labels can be read. Its text can be read anyway.


class Source(NamedTuple):
    """A file to read, with what messages call it."""

    path: Path
    name: str
    reading: Reading = Reading()

    def lines(self) -> Iterator[str]:
        """The lines with their endings. A Markdown fence round them, as a chat puts there, reads as empty lines."""
        lines = read_lines(self.path, self.reading.encoding, self.name)
        first = list(islice(lines, 1))
        if first and _FENCE.fullmatch(first[0]):
            return ("\n" if _FENCE.fullmatch(line) else line for line in chain(first, lines))
        return chain(first, lines)

    def opening(self) -> str:
        taken, size = [], 0
        for line in self.lines():
            taken.append(line[: _OPENING - size])
            if (size := size + len(line)) >= _OPENING:
                break
        return "".join(taken)

    def line(self, number: int) -> str:
        return f"{self.name}, line {number}"


def with_head[T](items: Iterable[T]) -> tuple[list[T], Iterator[T]]:
    """The first items, to look at, and then all of them."""
    rest = iter(items)
    head = list(islice(rest, _HEAD))
    return head, chain(head, rest)


@contextmanager
def reporting_damage(source: Source, what: str) -> Iterator[None]:
    """Report a file that another library fails on. None of them keeps to one class of error for a damaged file."""
    try:
        yield
    except TuteeError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise TuteeError(f"{source.name} is not {what}, or it is damaged ({cause}). Save it again.") from error


def line_records(source: Source) -> Iterator[Record]:
    """Read plain text, with a text a line."""
    for number, line in enumerate(source.lines(), 1):
        if (text := line.rstrip("\r\n").removeprefix("\ufeff")).strip():
            yield Record(source.line(number), {"text": text})


def json_records(source: Source) -> Iterator[Record]:
    """Read JSON: one array of rows, or rows one after another, on a line each or spread over several."""
    head, values = with_head(json_values(source))
    if len(head) == 1 and (items := _items(head[0][1])) is not None:
        values = ((f"{source.name}, item {number}", item) for number, item in enumerate(items, 1))
    return (Record(where, _fields(where, value)) for where, value in values)


def json_values(source: Source) -> Iterator[tuple[str, Any]]:
    """Yield each value after its place. Those on a line of their own are read as they are asked for."""
    lines = source.lines()
    for number, line in enumerate(lines, 1):
        if not (text := line.strip().lstrip("\ufeff")):
            continue
        try:
            value = _DECODER.decode(text)
        except ValueError, RecursionError:
            yield from _spread_values(line + "".join(lines), source, number)
            return
        yield source.line(number), value


def json_line(row: Json) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def first_line(text: str) -> str:
    return LINE_END.split(text, maxsplit=1)[0]


def write_json_lines(path: Path, rows: Iterable[Json]) -> None:
    with replacing(path) as stream:
        stream.writelines(map(json_line, rows))


def _spread_values(text: str, source: Source, line: int) -> Iterator[tuple[str, Any]]:
    start = end = 0
    while (gap := _SPACE.match(text, end)) and gap.end() < len(text):
        line += len(LINE_END.findall(text, start, gap.end()))
        start = gap.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            # A row that is cut short fails only on the next line, so its own line is the one to name.
            if isinstance(error, json.JSONDecodeError) and text[start : start + 2] != '{"':
                line += len(LINE_END.findall(text, start, error.pos))
            raise TuteeError(
                f"{source.line(line)}: this is not valid JSON ({getattr(error, 'msg', error)}). "
                "Mend or remove it, or say what the file is with --format."
            ) from error
        yield source.line(line), value


def _items(value: Any, depth: int = 2) -> list[Any] | None:
    """The rows of a file that is one value: an array, bare or wrapped as in {"tasks": [...]}, or a data frame."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) and not _is_pair(value) else None
    if not value or not depth:
        return None
    if all(map(_is_numbered, value.values())):
        rows: dict[str, Json] = {}
        for name, column in value.items():
            for number, cell in column.items():
                rows.setdefault(number, {})[name] = cell
        return list(rows.values())
    if _is_row(value):
        return None
    if all(map(_is_row, value.values())) and (len(value) > 1 or _is_numbered(value)):  # They are keyed by their ids.
        return [{"id": key} | _fields("", row) for key, row in value.items()]
    lists = {key: items for key, inner in value.items() if (items := _items(inner, depth - 1)) is not None}
    wrapped = [items for key, items in lists.items() if key in _WRAPPERS or (items and _is_row(items[0]))]
    return wrapped[0] if len(wrapped) == 1 else None


def _is_row(value: Any) -> bool:
    """Whether a value has a text, or is one of Label Studio's tasks or annotations."""
    if not isinstance(value, dict):
        return _is_pair(value)
    has_text = any(key.lower() in _TEXT_KEYS for key in value)
    return has_text or isinstance(value.get("data", value.get("task")), dict)


def _is_pair(value: Any) -> bool:
    """Whether this is a row of spaCy's training data: a text, then its labels."""
    return isinstance(value, list) and [*map(type, value[:3])] == [str, dict]


def _is_numbered(column: Any) -> bool:
    """Whether this is a column as pandas writes one: {"0": ..., "1": ...}."""
    return isinstance(column, dict) and bool(column) and all(map(str.isdecimal, column))


def _fields(where: str, value: Any) -> Json:
    if isinstance(value, dict):
        return value
    if isinstance(value, str | None):
        return {"text": value}
    if _is_pair(value):
        return {"text": value[0], **value[1]}
    raise TuteeError(f'{where}: expected an object such as {{"text": "..."}}, but found {str(value)[:40]}.')
