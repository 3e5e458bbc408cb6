"""Files of questions and forms as rows: Prolog pairs, a question and its form on each line, or the shared formats."""

import re
from pathlib import Path

from tutee.core.data import Problem
from tutee.core.kind import Reading
from tutee.formats.folders import visible_files
from tutee.formats.rows import Row, format_of, read_rows
from tutee.formats.text import read_text, rereadable
from tutee.kinds.forms import pairs

_PLAIN_SUFFIXES = ("", ".txt")
_QUESTION_TAB_FORM = re.compile(r"\s*[^\t\r\n]+\t\s*\(?[a-z]\w*\(")


def read_questions(path: Path, reading: Reading) -> tuple[list[Row], list[Problem]]:
    """Read a file or a folder as rows, and list the clauses that could not be read."""
    with rereadable(path) as given:
        if given.is_dir():
            return _read_folder(given, reading)
        if _holds_pairs(given, reading):
            return pairs.read_pairs(read_text(given, reading.encoding), given.name)
        return _split_at_tabs(read_rows(given, _as_lines_without_a_header(given, reading))), []


def questions_format(path: Path, reading: Reading) -> str:
    files = visible_files(path).values() if path.is_dir() else [path]
    if any(_holds_pairs(file, reading) for file in files):
        return "Prolog pairs"
    return format_of(path, _as_lines_without_a_header(path, reading))


def _as_lines_without_a_header(path: Path, reading: Reading) -> Reading:
    is_table = path.suffix.lower() in (".tsv", ".tab") and path.is_file() and not reading.format
    is_bare = is_table and _QUESTION_TAB_FORM.match(read_text(path, reading.encoding))
    return reading._replace(format="text") if is_bare else reading


def _read_folder(folder: Path, reading: Reading) -> tuple[list[Row], list[Problem]]:
    files = visible_files(folder)
    if not any(_holds_pairs(file, reading) for file in files.values()):
        return read_rows(folder, reading), []
    rows, problems = [], []
    for name, file in files.items():
        own_rows, own_problems = read_questions(file, reading)
        rows += [row._replace(document=row.document._replace(id=f"{name}#{row.document.id}")) for row in own_rows]
        problems += own_problems
    return rows, problems


def _holds_pairs(file: Path, reading: Reading) -> bool:
    if reading.format:
        return reading.format == "prolog"
    suffix = file.suffix.lower()
    is_plain = suffix in _PLAIN_SUFFIXES
    return suffix in pairs.SUFFIXES or (is_plain and pairs.starts_as_pairs(read_text(file, reading.encoding)))


def _split_at_tabs(rows: list[Row]) -> list[Row]:
    """Split the rows if most are a question, a tab and a form, as the public corpora have them."""
    is_pair = [not row.fields and bool(_QUESTION_TAB_FORM.match(row.document.text)) for row in rows]
    if not rows or 2 * sum(is_pair) < len(rows):
        return rows
    has_header = not is_pair[0] and rows[0].document.text.lower().rstrip().endswith("\tform")
    return [_split_at_tab(row) for row in (rows[1:] if has_header else rows)]


def _split_at_tab(row: Row) -> Row:
    text, _, form = row.document.text.partition("\t")
    tokens = row.document.tokens and tuple([(start, end) for start, end in row.document.tokens if end <= len(text)])
    return Row(row.where, row.document._replace(text=text, tokens=tokens), {"form": form})
