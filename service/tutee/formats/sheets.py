"""A sheet's rows as records: the header is found under any title, and empty rows and repeated headers are skipped."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from tutee.core.errors import TuteeError
from tutee.formats.columns import OWN_NAMES, TEXT_NAMES, WORDS_NAMES, plain
from tutee.formats.records import Record, with_head

HEADER_WITHIN = 20  # Rows that are not empty.
PROSE = re.compile(r"(\S+\s+){3}\S|[。，！]|.{40}")
_NUMBER_OR_DATE = re.compile(r"(?!0$)\d[\d.,:/ -]*")  # pandas calls a column without a name 0.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++""")
_ARRAY = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})\s*+)++\]")  # As NumPy prints one: no commas.


class Line(NamedTuple):
    where: str
    cells: list[str]  # Without the empty ones at the end.


def line_of(where: str, cells: list[str]) -> Line:
    while cells and not cells[-1].strip():
        cells.pop()
    return Line(where, cells)


def sheet_records(filled: Iterable[Line], column: str | None) -> Iterator[Record]:
    """Read the lines of a sheet that are not empty."""
    head, lines = with_head(filled)
    if not head:
        return
    at = header_of(head, column)
    names = _column_names(head[at], column)
    texts = {name for name in names if plain(name) in (*TEXT_NAMES, plain(column or ""))}
    for where, cells in islice(lines, at + 1, None):
        if len(cells) > len(names):
            raise TuteeError(
                f"{where}: it has {len(cells)} cells but the header has {len(names)}. "
                "Put quotes round any text that holds the separator, or name every column."
            )
        if cells != head[at].cells:  # Files that were joined repeat the header.
            named = zip_longest(names, cells, fillvalue="")
            yield Record(where, {name: cell if name in texts else _value(cell) for name, cell in named if name})


def names_text(cells: Sequence[str], column: str | None) -> bool:
    names = {plain(column)} if column else {*TEXT_NAMES, *WORDS_NAMES}
    return any(plain(cell).strip('"') in names for cell in cells)


def named_header(lines: Sequence[Line], column: str | None) -> int | None:
    """The first row that names the text, unless it is a title, such as "Text", above a wider one that does."""
    named = [at for at, line in enumerate(lines[:HEADER_WITHIN]) if names_text(line.cells, column)]
    return min(named, key=lambda at: len(lines[at].cells) == 1, default=None)


def header_of(lines: Sequence[Line], column: str | None) -> int:
    """Find the header: the row that names the text, or else the first that is as wide as most."""
    if (named := named_header(lines, column)) is not None:
        return named
    usual = Counter(len(line.cells) for line in lines[:100]).most_common(1)[0][0]
    return next(at for at, line in enumerate(lines) if len(line.cells) >= usual)


def _column_names(header: Line, column: str | None) -> list[str]:
    like_data = any(PROSE.search(cell) or _NUMBER_OR_DATE.fullmatch(cell) for cell in header.cells)
    if like_data and not column and not names_text(header.cells, None):
        raise TuteeError(
            f"{header.where}: this looks like data, not a header. "
            "Add a header row that names a 'text' column, or name the column with --column. "
            "If it is no table, say what it is with --format."
        )
    names = [cell.strip() for cell in header.cells]
    keys = Counter(plain(name) if plain(name) in OWN_NAMES else name for name in names)
    if twice := [name for name, count in keys.items() if name and count > 1]:
        raise TuteeError(f"{header.where}: two columns are named {twice[0]!r}. Rename one.")
    return names


def _value(cell: str) -> Any:
    """Read a cell. Spans, tokens and templates are in JSON, or as pandas and NumPy print them."""
    if not cell.lstrip().startswith(("[", "{")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    literal = f"[{','.join(_ITEM.findall(cell))}]" if _ARRAY.fullmatch(cell) else cell.strip()
    with suppress(ValueError, RecursionError, SyntaxError, TypeError, MemoryError):
        return json.loads(json.dumps(ast.literal_eval(literal), allow_nan=False))
    return cell
