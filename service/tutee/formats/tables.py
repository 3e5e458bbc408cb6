"""Tables for spreadsheets, in which a text never becomes a formula."""

import csv
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.formats.text import replacing

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")  # With any apostrophes before it, so that the guard can be undone.
_XLSX_CELL_LIMIT = 32_767


def write_table(path: Path, rows: Sequence[Json]) -> None:
    """In the format that the suffix names. The columns are the rows' keys, in the order first seen."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise TuteeError(f"Cannot write a table as {path.name}. End the name in {', '.join(TABLE_SUFFIXES)}.")
    data = _to_xlsx(rows) if suffix == ".xlsx" else to_csv(rows, "\t" if suffix == ".tsv" else ",")
    with replacing(path) as stream:
        stream.write(data)


def to_csv(rows: Sequence[Json], separator: str = ",") -> bytes:
    """Every text is quoted, so that it stays one cell whichever separator a spreadsheet expects."""
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_guarded(cell) for cell in line] for line in _grid(rows))
    return text.getvalue().encode("utf-8-sig", errors="replace")  # Without the mark, Excel does not read UTF-8.


def unguarded(cell: str) -> str:
    """A CSV cell without the apostrophe that kept it from being a formula, which offsets do not count."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(cell: str | float) -> str | float:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _to_xlsx(rows: Sequence[Json]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book, data = Workbook(), io.BytesIO()
    sheet = book.active
    for row, line in enumerate(_grid(rows), 1):
        for column, value in enumerate(line, 1):
            cell = sheet.cell(row, column)
            if not isinstance(value, str):
                cell.value = value
            elif len(value) > _XLSX_CELL_LIMIT:
                raise TuteeError(f"Row {row} has a text too long for a cell of a workbook. Write .csv or .jsonl.")
            elif value:
                cell.value = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value).replace("\r", "_x000D_")
                cell.data_type = "s"
    book.save(data)
    return data.getvalue()


def _grid(rows: Sequence[Json]) -> list[list[str | float]]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [[*names], *([_cell(row.get(name)) for name in names] for row in rows)]


def _cell(value: Any) -> str | float:
    if isinstance(value, str | int | float):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
