"""Excel workbooks."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from typing import Any

from tutee.formats.records import Record, Source, reporting_damage
from tutee.formats.sheets import Line, line_of, named_header, sheet_records

_MOST_ROWS = 1_048_576  # Excel's limit. A damaged file can number a row far past it.


def xlsx_records(source: Source) -> Iterator[Record]:
    """Read the visible sheets whose header names the text, or failing that, the first one."""
    from openpyxl import load_workbook

    column = source.reading.column
    with source.path.open("rb") as stream, reporting_damage(source, "an Excel workbook"):
        book = load_workbook(stream, read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = [lines for sheet in visible if (lines := list(_filled_lines(sheet, source.name)))]
    for lines in [lines for lines in sheets if named_header(lines, column) is not None] or sheets[:1]:
        yield from sheet_records(lines, column)


def _filled_lines(sheet: Any, name: str) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs write wrong ones.
    for number, row in enumerate(islice(sheet.iter_rows(values_only=True), _MOST_ROWS), 1):
        if (cells := _shown_cells(row)) and (line := line_of(f"{name}, {sheet.title} row {number}", cells)).cells:
            yield line


def _shown_cells(row: Sequence[Any]) -> list[str]:
    """The cells up to the last with a value. Formatting alone can make a row 16,384 cells long."""
    cells: list[str] = []
    left = len(row) - row.count(None)
    while left:
        value = row[len(cells)]
        left -= value is not None
        cells.append(_shown(value))
    return cells


def _shown(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    # A workbook spells a carriage return this way.
    return "" if value is None else str(value).replace("_x000D_", "\r")
