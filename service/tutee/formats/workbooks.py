"""Excel workbooks."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from typing import Any

from tutee.formats.conll import looks_like_conll, sentence_records
from tutee.formats.records import Record, Source, reporting_damage
from tutee.formats.sheets import Line, line_of, named_header, sheet_records

_MOST_ROWS = 1_048_576  # Excel's limit. A damaged file can number a row far past it.


def xlsx_records(source: Source) -> Iterator[Record]:
    """Read the visible sheets whose header names the text or that have a row a word, or failing that, the first one."""
    from openpyxl import load_workbook

    column = source.reading.column
    with source.path.open("rb") as stream, reporting_damage(source, "an Excel workbook"):
        book = load_workbook(stream, read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = {sheet.title: rows for sheet in visible if (rows := dict(_filled_rows(sheet)))}
    lines = {
        title: [Line(f"{source.name}, {title} row {number}", cells) for number, cells in rows.items()]
        for title, rows in sheets.items()
    }
    tagged = {title: text for title, rows in sheets.items() if not column and looks_like_conll(text := _tabbed(rows))}
    chosen = [title for title in sheets if title in tagged or named_header(lines[title], column) is not None]
    for title in chosen or list(sheets)[:1]:
        if title in tagged:
            yield from sentence_records(tagged[title], source._replace(name=f"{source.name}, {title}"))
        else:
            yield from sheet_records(lines[title], column)


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs write wrong ones.
    for number, row in enumerate(islice(sheet.iter_rows(values_only=True), _MOST_ROWS), 1):
        if (shown := _shown_cells(row)) and (cells := line_of("", shown).cells):
            yield number, cells


def _tabbed(rows: dict[int, list[str]]) -> str:
    """A sheet as text, with a line for each row, empty or not."""
    lines = [""] * max(rows)
    for number, cells in rows.items():
        lines[number - 1] = "\t".join(" ".join(cell.split()) for cell in cells)
    return "\n".join(lines)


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
