"""CSV and TSV as spreadsheets save them, with any usual separator."""

import csv
import io
import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from tutee.core.errors import TuteeError
from tutee.formats.columns import plain
from tutee.formats.records import Record, Source, first_line
from tutee.formats.sheets import HEADER_WITHIN, PROSE, Line, header_of, line_of, names_text, sheet_records
from tutee.formats.tables import unguarded

_LIMIT_LOCK = threading.Lock()
_SEPARATORS = "\t,;|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[ \t]*(?=[\r\n])')  # Excel's way to name the separator.
_ROWS_AT_ONCE = 500


class _Dialect(NamedTuple):
    separator: str
    quoted: bool
    spaced: bool  # Whether a space follows each separator.


def has_header(text: str) -> bool:
    """Whether a file with no telling suffix is a sheet: Excel saves them as .txt, and standard input has no name."""
    if plain(first_line(text.lstrip()).rstrip(",;|")) == "text":
        return True
    for separator in _SEPARATORS:
        rows = [row for row in _opening_rows(text, separator) if any(map(str.strip, row))]
        divided = [len(row) > 1 and not row[1].startswith(" ") for row in rows]  # In prose, a space follows a comma.
        for at, row in enumerate(rows[:HEADER_WITHIN]):
            names_columns = divided[at] and names_text(row, None) and not any(map(PROSE.search, row))
            if names_columns and 2 * sum(divided[at + 1 :]) > len(rows) - at - 1:
                return True
    return False


def csv_records(source: Source) -> Iterator[Record]:
    return _records(source, ",;\t|")


def tsv_records(source: Source) -> Iterator[Record]:
    return _records(source, _SEPARATORS)


def _records(source: Source, separators: str) -> Iterator[Record]:
    """Read with the separator that makes the header widest; of equals, the first that fits every row."""
    column, dialects = source.reading.column, _dialects(source, separators)
    if len(dialects) == 1:
        return sheet_records(_lines(source, dialects[0]), column)
    faults = []
    for dialect in dialects:
        try:
            deque(sheet_records(_lines(source, dialect), column), maxlen=0)
            return sheet_records(_lines(source, dialect), column)
        except TuteeError as fault:
            faults.append(fault)
    raise faults[0]


def _dialects(source: Source, separators: str) -> list[_Dialect]:
    opening, column = source.opening(), source.reading.column
    if named := _SEPARATOR_LINE.match(opening):
        separators, opening = named[1], opening[named.end() :]
    if separators in ('"', "\r"):
        raise TuteeError(f"{source.name}, line 1: {separators!r} cannot be the separator.")
    headers = {each: _header(opening, each, column) for each in separators}
    fitness = {each: (names_text(cells, column), len(cells)) for each, cells in headers.items()}
    return [
        _Dialect(separator, quoted, {cell[:1] for cell in headers[separator][1:]} == {" "})
        for separator in separators
        if fitness[separator] == max(fitness.values())
        # Programs that write TSV seldom quote, so there a quote can be just a character.
        for quoted in ((True, False) if separator == "\t" == separators[0] else (True,))
    ]


def _lines(source: Source, dialect: _Dialect) -> Iterator[Line]:
    reader = csv.reader(
        _without_marks(source),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.spaced,
        strict=True,
    )
    number = 1
    while True:
        lines = []
        try:
            with _fields_of_any_size():
                for cells in islice(reader, _ROWS_AT_ONCE):
                    lines.append(line_of(source.line(number), list(map(unguarded, cells))))
                    number = reader.line_num + 1
        except csv.Error as error:
            raise TuteeError(
                f"{source.line(number)}: a quote is left open or stands inside a cell ({error}). "
                'Put the whole cell in quotes, and write each quote inside it as "".'
            ) from error
        if not lines:
            return
        yield from (line for line in lines if line.cells)


def _without_marks(source: Source) -> Iterator[str]:
    """The lines without Excel's `sep=`, and without the byte order mark at each seam of joined files."""
    seam = None
    for line in source.lines():
        if seam is None:
            seam = f"\ufeff{line}"
            yield "\n" if _SEPARATOR_LINE.match(line) else line
        else:
            yield line[1:] if line == seam else line


@contextmanager
def _fields_of_any_size() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which is global, and put it back."""
    with _LIMIT_LOCK:
        earlier = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(earlier)


def _opening_rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator)


def _header(text: str, separator: str, column: str | None) -> list[str]:
    lines = [line for cells in _opening_rows(text, separator) if (line := line_of("", cells)).cells]
    return lines[header_of(lines, column)].cells if lines else []
