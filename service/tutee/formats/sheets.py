"""CSV, TSV and xlsx as spreadsheets save them: any usual separator, empty rows, a title above the header."""

import ast
import csv
import io
import json
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, time
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from tutee.core.errors import TuteeError
from tutee.formats.columns import OWN_NAMES, TEXT_NAMES, plain
from tutee.formats.records import Record, first_line
from tutee.formats.tables import unguarded

_HEADER_WITHIN = 20  # Rows that are not empty.
_PROSE = re.compile(r"(\S+\s+){3}\S|[。，！]|.{40}")
_NUMBER_OR_DATE = re.compile(r"(?!0$)\d[\d.,:/ -]*")  # pandas calls a column without a name 0.
_LIMIT_LOCK = threading.Lock()
_SEPARATORS = "\t,;|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ \t]*(?=[\r\n])')  # Excel's way to name the separator.


class _Line(NamedTuple):
    where: str
    cells: list[str]  # Without the empty ones at the end.


@contextmanager
def _fields_of_any_size() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which is global, and put it back."""
    with _LIMIT_LOCK:
        earlier = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(earlier)


def has_header(text: str) -> bool:
    """Whether a file with no telling suffix is a sheet: Excel saves them as .txt, and standard input has no name."""
    if plain(first_line(text.lstrip()).rstrip(",;|")) == "text":
        return True
    for separator in _SEPARATORS:
        rows = [row for row in _opening_rows(text, separator) if any(map(str.strip, row))]
        divided = [len(row) > 1 and not row[1].startswith(" ") for row in rows]  # In prose, a space follows a comma.
        for at, row in enumerate(rows[:_HEADER_WITHIN]):
            names_columns = divided[at] and _names_text(row, None) and not any(map(_PROSE.search, row))
            if names_columns and 2 * sum(divided[at + 1 :]) > len(rows) - at - 1:
                return True
    return False


@_fields_of_any_size()
def csv_records(text: str, name: str, column: str | None) -> list[Record]:
    """Read CSV with the separator that makes the header widest; of equals, the first that fits the rows."""
    separators = ",;\t|" if name.lower().endswith(".csv") else _SEPARATORS
    opening = first_line(text)
    text = text.replace(f"\n\ufeff{opening}", f"\n{opening}")  # Joined files have a byte order mark at each seam.
    if named := _SEPARATOR_LINE.match(text):
        separators, text = named[1], text[named.end() :]
    headers = {each: _csv_header(text, each, column) for each in separators}
    fitness = {each: (_names_text(cells, column), len(cells)) for each, cells in headers.items()}
    faults = []
    for separator in (each for each in separators if fitness[each] == max(fitness.values())):
        spaced = {cell[:1] for cell in headers[separator][1:]} == {" "}
        # Programs that write TSV seldom quote, so there a quote can be just a character.
        for quoted in (True, False) if separator == "\t" == separators[0] else (True,):
            try:
                return _records(_csv_lines(text, name, separator, quoted, spaced), column)
            except TuteeError as fault:
                faults.append(fault)
    raise faults[0]


def xlsx_records(path: Path, column: str | None) -> list[Record]:
    """Read the visible sheets whose header names the text, or failing that, the first one."""
    from openpyxl import load_workbook

    sheets = []
    try:
        with path.open("rb") as stream:
            for sheet in load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs write wrong ones.
                rows = enumerate(sheet.iter_rows(values_only=True), 1)
                lines = [_line(f"{path.name}, {sheet.title} row {n}", list(map(_shown, row))) for n, row in rows]
                if sheet.sheet_state == "visible" and (filled := [line for line in lines if line.cells]):
                    sheets.append(filled)
    except (BadZipFile, KeyError, ValueError, ParseError) as error:
        raise TuteeError(f"{path} is not an Excel workbook ({error}). Save it again as xlsx or CSV.") from error
    chosen = [lines for lines in sheets if _named_header(lines, column) is not None] or sheets[:1]
    return [record for lines in chosen for record in _records(lines, column)]


def _shown(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    # A workbook spells a carriage return this way.
    return "" if value is None else str(value).replace("_x000D_", "\r")


def _line(where: str, cells: list[str]) -> _Line:
    while cells and not cells[-1].strip():
        cells.pop()
    return _Line(where, cells)


def _csv_lines(text: str, name: str, separator: str, quoted: bool, spaced: bool) -> list[_Line]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=True,
    )
    lines, number = [], 1
    try:
        for cells in reader:
            lines.append(_line(f"{name}, line {number}", list(map(unguarded, cells))))
            number = reader.line_num + 1
    except csv.Error as error:
        raise TuteeError(
            f"{name}, line {number}: a quote is left open or stands inside a cell ({error}). "
            'Put the whole cell in quotes, and write each quote inside it as "".'
        ) from error
    return [line for line in lines if line.cells]


def _opening_rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=separator)


def _csv_header(text: str, separator: str, column: str | None) -> list[str]:
    lines = [line for cells in _opening_rows(text, separator) if (line := _line("", cells)).cells]
    return lines[_header(lines, column)].cells if lines else []


def _names_text(cells: Sequence[str], column: str | None) -> bool:
    names = {plain(column)} if column else {*TEXT_NAMES, "tokens"}
    return any(plain(cell).strip('"') in names for cell in cells)


def _named_header(lines: Sequence[_Line], column: str | None) -> int | None:
    """The first row that names the text, unless it is a title, such as "Text", above a wider one that does."""
    named = [at for at, line in enumerate(lines[:_HEADER_WITHIN]) if _names_text(line.cells, column)]
    return min(named, key=lambda at: len(lines[at].cells) == 1, default=None)


def _header(lines: Sequence[_Line], column: str | None) -> int:
    """Find the header: the row that names the text, or else the first that is as wide as most."""
    if (named := _named_header(lines, column)) is not None:
        return named
    usual = Counter(len(line.cells) for line in lines[:100]).most_common(1)[0][0]
    return next(at for at, line in enumerate(lines) if len(line.cells) >= usual)


def _records(lines: Sequence[_Line], column: str | None) -> list[Record]:
    if not lines:
        return []
    at = _header(lines, column)
    names = _column_names(lines[at], column)
    texts = {name for name in names if plain(name) in (*TEXT_NAMES, plain(column or ""))}
    records = []
    for where, cells in lines[at + 1 :]:
        if len(cells) > len(names):
            raise TuteeError(
                f"{where}: it has {len(cells)} cells but the header has {len(names)}. "
                "Put quotes round any text that holds the separator, or name every column."
            )
        if cells != lines[at].cells:  # Files that were joined repeat the header.
            named = zip_longest(names, cells, fillvalue="")
            records.append(
                Record(where, {name: cell if name in texts else _value(cell) for name, cell in named if name})
            )
    return records


def _column_names(header: _Line, column: str | None) -> list[str]:
    like_data = any(_PROSE.search(cell) or _NUMBER_OR_DATE.fullmatch(cell) for cell in header.cells)
    if like_data and not column and not _names_text(header.cells, None):
        raise TuteeError(
            f"{header.where}: this looks like data, not a header. "
            "Add a header row that names a 'text' column, or name the column with --column."
        )
    names = [cell.strip() for cell in header.cells]
    keys = Counter(plain(name) if plain(name) in OWN_NAMES else name for name in names)
    if twice := [name for name, count in keys.items() if name and count > 1]:
        raise TuteeError(f"{header.where}: two columns are named {twice[0]!r}. Rename one.")
    return names


def _value(cell: str) -> Any:
    """Read a cell. Spans, tokens and templates are in JSON, or in the Python literals that pandas writes."""
    if cell.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
        with suppress(ValueError, RecursionError, SyntaxError, TypeError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(cell.strip()), allow_nan=False))
    return cell
