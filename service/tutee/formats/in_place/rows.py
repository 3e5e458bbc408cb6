"""The rows of JSON, JSON Lines, CSV and TSV as pieces. Only the fields that a correction changes are written again."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from tutee.core.data import Json
from tutee.core.errors import Unusable
from tutee.formats.columns import leaves, plain
from tutee.formats.in_place.pieces import Edit, Piece, spliced, text_key
from tutee.formats.tables import unguarded
from tutee.formats.tags import is_chunk_tag

RowWriter = Callable[[Json, Edit[Any]], Json]  # From a row's fields, named in lower case, to those that change.
WriterMaker = Callable[[Sequence[Json]], RowWriter]  # It sees every row, to learn the file's habits.

_GAP = re.compile(r"[\s\ufeff,:]*")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)
_WRAPPERS = ("data", "tasks", "rows", "items", "examples", "texts")
_INDENT = re.compile(r"(\r?\n)([ \t]*)")
_HEADER_WITHIN = 20


class _Value(NamedTuple):
    value: Any
    start: int
    end: int


def row_pieces(text: str, writer_for: WriterMaker, label_names: Sequence[str]) -> list[Piece]:
    """The pieces of a JSON file, or of a table whose header has one of `label_names`. Any other file has none."""
    if text.lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return _json_pieces(text, writer_for)
    return _table_pieces(text, writer_for, label_names)


def _json_pieces(text: str, writer_for: WriterMaker) -> list[Piece]:
    rows = list(_values(text, 0))
    if len(rows) == 1 and isinstance(whole := rows[0].value, dict) and not {"text", "tokens"} & {*map(plain, whole)}:
        wrapped = [one for name, one in _members(text, rows[0]).items() if name in _WRAPPERS]
        rows = wrapped if len(wrapped) == 1 else rows
    if len(rows) == 1 and isinstance(rows[0].value, list):
        rows = list(_values(text, rows[0].start + 1))
    holders = [_holder(text, row) for row in rows]
    write = writer_for([_plain_fields(holder.value) for holder in holders])
    escapes = text.isascii() and "\\u" in text
    return [
        Piece(row.start, row.end, _texts(row.value), partial(_rewrite_json, text, row, holder, write, escapes))
        for row, holder in zip(rows, holders, strict=True)
    ]


def _values(text: str, position: int) -> Iterator[_Value]:
    """The values that follow one another from a position, up to a closing bracket. An object's keys count as values."""
    while (gap := _GAP.match(text, position)) and text[gap.end() : gap.end() + 1] not in ("", "]", "}"):
        value, position = _DECODER.raw_decode(text, gap.end())
        yield _Value(value, gap.end(), position)


def _members(text: str, holder: _Value) -> dict[str, _Value]:
    found = list(_values(text, holder.start + 1))
    return {plain(key.value): value for key, value in zip(found[::2], found[1::2], strict=True)}


def _holder(text: str, row: _Value) -> _Value:
    """The object that has a row's labels: the row itself, or the second half of a pair as spaCy has them."""
    match row.value:
        case [str(), dict()]:
            return list(_values(text, row.start + 1))[1]
    return row


def _plain_fields(row: Any) -> Json:
    return {plain(name): value for name, value in row.items()} if isinstance(row, dict) else {}


def _texts(row: Any) -> frozenset[str]:
    values = [value for _, value in leaves(row)] if isinstance(row, dict | list) else []
    lists = [value if isinstance(value, list) else [value] for value in values]
    return frozenset(text_key(words) for words in lists if all(isinstance(word, str) for word in words))


def _rewrite_json(text: str, row: _Value, holder: _Value, write: RowWriter, escapes: bool, edit: Edit[Any]) -> str:
    fields = _plain_fields(holder.value)
    changed = {name: value for name, value in write(fields, edit).items() if value != fields.get(name)}
    if not changed:
        return text[row.start : row.end]
    members = _members(text, holder)
    first, last = min(one.start for one in members.values()), max(one.end for one in members.values())
    spacing = (", ", ": ") if text[first - 1].isspace() else (",", ":")
    dump = partial(json.dumps, ensure_ascii=escapes, separators=spacing)
    margin = _INDENT.search(text, holder.start, first)
    replacements: dict[tuple[int, int], str] = {}
    for name, value in changed.items():
        old = members.get(name)
        spread = margin and (not old or not old.value or "\n" in text[old.start : old.end])
        new = _spread(dump, value, margin, text[holder.start : holder.end]) if margin and spread else dump(value)
        if old:
            replacements[old.start - row.start, old.end - row.start] = new
        else:
            place = (last - row.start, last - row.start)
            comma = f",{margin[0]}" if margin else spacing[0]
            replacements[place] = f"{replacements.get(place, '')}{comma}{dump(name)}{spacing[1]}{new}"
    return spliced(text[row.start : row.end], replacements)


def _spread(dump: Callable[..., str], value: Any, margin: re.Match[str], source: str) -> str:
    """A value on several lines, at the `margin` of its object's keys, by the step that the object's own end shows."""
    step = margin[2].removeprefix(_INDENT.findall(source)[-1][1]) or "  "
    return dump(value, indent=step, separators=(",", ": ")).replace("\n", margin[0])


def _table_pieces(text: str, writer_for: WriterMaker, label_names: Sequence[str]) -> list[Piece]:
    for separator in "\t,;|":
        top = [row for _, row in zip(range(_HEADER_WITHIN), _table(text, separator), strict=False)]
        names = [[plain(cell.value) for cell in row] for row in top]
        at = next((at for at, row in enumerate(names) if set(row) & set(label_names)), None)
        if at is None or Counter(map(len, top[at:])).most_common(1)[0][0] < len(top[at]):
            continue
        if all(is_chunk_tag(row[-1].value) for row in top[at : at + 2]):  # It is a word of a CoNLL file.
            continue
        rows = [dict(zip(names[at], row, strict=False)) | {"": row[-1]} for row in _table(text, separator)][at + 1 :]
        write = writer_for([_cell_fields(row) for row in rows])
        return [
            Piece(
                (start := min(cell.start for cell in row.values())),
                row[""].end,
                _texts(_cell_fields(row)),
                partial(_rewrite_cells, text, start, row, write, separator),
            )
            for row in rows
        ]
    return []


def _table(text: str, separator: str) -> Iterator[list[_Value]]:
    """The rows that are not empty, each as its cells."""
    stop = rf"{re.escape(separator)}\r\n"
    row = []
    for match in re.finditer(rf'\ufeff?(?: *("(?:[^"]++|"")*+")|([^{stop}]*+))([{stop}]|\Z)', text):
        value = match[2] if match[1] is None else match[1][1:-1].replace('""', '"')
        row.append(_Value(unguarded(value), *match.span(2 if match[1] is None else 1)))
        if match[3] != separator:
            if any(cell.value.strip() for cell in row):
                yield row
            row = []


def _cell_fields(row: dict[str, _Value]) -> Json:
    def read(cell: str) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(cell) if cell.lstrip().startswith(("[", "{")) else cell
        return cell

    return {name: read(cell.value) for name, cell in row.items() if name}


def _rewrite_cells(
    text: str, start: int, row: dict[str, _Value], write: RowWriter, separator: str, edit: Edit[Any]
) -> str:
    fields, replacements = _cell_fields(row), {}
    for name, value in write(fields, edit).items():
        if value == fields.get(name):
            continue
        if not (old := row.get(name)):
            raise Unusable(f"The table has no column {name!r} to hold the correction.")
        cell = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        cell = f"'{cell}" if unguarded(f"'{cell}") == cell else cell  # A spreadsheet would take it for a formula.
        needs_quotes = {separator, "\r", "\n"} & set(cell) or ('"' in cell and separator != "\t") or cell[:1] == '"'
        quoted = needs_quotes or text[old.start : old.start + 1] == '"'
        replacements[old.start - start, old.end - start] = '"{}"'.format(cell.replace('"', '""')) if quoted else cell
    return spliced(text[start : row[""].end], replacements)
