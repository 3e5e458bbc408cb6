"""Tables for spreadsheets, in which a text never becomes a formula."""

import codecs
import csv
import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.formats.text import replacing

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")  # With any apostrophes before it, so that the guard can be undone.
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XLSX_CELL_LIMIT = 32_767
_SEPARATOR = " | "  # Between the values in one cell.


def write_table(path: Path, rows: Iterable[Json]) -> None:
    """Write a table in the format that the suffix names. The columns are the rows' keys, in the order first seen."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise TuteeError(f"Cannot write a table as {path.name}. End the name in {', '.join(TABLE_SUFFIXES)}.")
    with replacing(path) as stream:
        if suffix == ".xlsx":
            stream.write(_to_xlsx(rows))
        else:
            _write_csv(stream, rows, "\t" if suffix == ".tsv" else ",")


def with_record_columns(rows: Iterable[Json]) -> Iterator[Json]:
    """The rows with a column for each key of their `record`, and a second where it has normal forms."""
    names: Json = {}
    taken: set[str] = set()
    typed: set[str] = set()

    def note(row: Json) -> None:
        names.update(row.get("record", {}))
        taken.update(row)
        typed.update(normalised_names([row]))

    def columns(record: Json) -> Json:
        cells = {}
        for name in names:
            heading = f"record.{name}" if name in taken else name
            cells[heading] = joined([entry_text(entry) for entry in record_entries(record, name)])
            if name in typed:
                cells[f"{heading} value"] = joined([entry["value"] for entry in record_entries(record, name)])
        return cells

    with _spooled(rows, note) as again:
        for row in again:
            yield {key: cell for key, cell in row.items() if key != "record"} | columns(row.get("record", {}))


def record_entries(record: Json, name: str) -> list[Json]:
    """What a record holds under a key, as a list even if it takes one value."""
    held = record.get(name) or []
    return held if isinstance(held, list) else [held]


def entry_text(entry: Json) -> str:
    """A filler, an answer or a relation as people read it."""
    return f"{entry['from']} → {entry['to']}" if "from" in entry else str(entry.get("text", entry["value"]))


def normalised_names(rows: Sequence[Json]) -> set[str]:
    """The keys of the rows' records under which some text has a normal form other than itself."""
    return {
        name
        for record in (row.get("record", {}) for row in rows)
        for name in record
        if any(
            "text" in entry and entry["value"] not in (entry["text"], None) for entry in record_entries(record, name)
        )
    }


def joined(entries: Sequence[Any]) -> Any:
    """One cell. Entries that are not plain stay a list, which the table holds as JSON."""
    if any(isinstance(entry, dict | list) for entry in entries):
        return entries
    return entries[0] if len(entries) == 1 else _SEPARATOR.join("" if each is None else str(each) for each in entries)


def _write_csv(stream: BinaryIO, rows: Iterable[Json], separator: str) -> None:
    """Write CSV. Every text is quoted, so that it stays one cell whichever separator a spreadsheet expects."""
    text = codecs.getwriter("utf-8-sig")(stream, "replace")  # Without the mark, Excel does not read UTF-8.
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_guarded(cell) for cell in line] for line in _grid(rows))


def unguarded(cell: str) -> str:
    """A CSV cell without the apostrophe that kept it from being a formula, which offsets do not count."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _guarded(cell: str | float) -> str | float:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _to_xlsx(rows: Iterable[Json]) -> bytes:
    from openpyxl import Workbook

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
                cell.value = _NOT_XML.sub("\ufffd", value).replace("\r", "_x000D_")
                cell.data_type = "s"
    book.save(data)
    return data.getvalue()


def _grid(rows: Iterable[Json]) -> Iterator[list[str | float]]:
    names: Json = {}
    with _spooled(({name: _cell(value) for name, value in row.items()} for row in rows), names.update) as again:
        yield [*names]
        yield from ([row.get(name, "") for name in names] for row in again)


@contextmanager
def _spooled(rows: Iterable[Json], see: Callable[[Json], None]) -> Iterator[Iterator[Json]]:
    """Show every row to `see`, then give them again. A header needs them all, and they may not fit in memory."""
    with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
        for row in rows:
            see(row)
            spool.write(json.dumps(row) + "\n")
        spool.seek(0)
        yield map(json.loads, spool)


def _cell(value: Any) -> str | float:
    if isinstance(value, str | int | float):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)
