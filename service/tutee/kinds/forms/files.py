"""Files of questions and forms as rows: Prolog pairs, a question and its form on each line, or the shared formats."""

import re
from pathlib import Path

from tutee.core.data import Problem
from tutee.core.kind import Reading
from tutee.formats.rows import Row, read_lines, read_rows, visible_files
from tutee.formats.text import read_text, saved_stdin
from tutee.kinds.forms import pairs

_PLAIN_SUFFIXES = ("", ".txt")
_QUESTION_TAB_FORM = re.compile(r"\s*[^\t\r\n]+\t\s*\(?[a-z]\w*\(")


def read_questions(path: Path, reading: Reading) -> tuple[list[Row], list[Problem]]:
    """Read a file or a folder as rows, and list the clauses that could not be read."""
    if str(path) == "-":
        with saved_stdin() as copy:
            return read_questions(copy, reading)
    if path.is_dir():
        return _read_folder(path, reading)
    if _holds_pairs(path):
        return pairs.read_pairs(read_text(path), path.name)
    is_table = path.suffix.lower() in (".tsv", ".tab")
    if is_table and not _QUESTION_TAB_FORM.match(read_text(path)):  # It has a header, which names its columns.
        return read_rows(path, reading), []
    return _split_at_tabs(read_lines(path, reading) if is_table else read_rows(path, reading)), []


def _read_folder(folder: Path, reading: Reading) -> tuple[list[Row], list[Problem]]:
    files = visible_files(folder)
    if not any(map(_holds_pairs, files.values())):
        return read_rows(folder, reading), []
    rows, problems = [], []
    for name, file in files.items():
        own_rows, own_problems = read_questions(file, reading)
        rows += [row._replace(document=row.document._replace(id=f"{name}#{row.document.id}")) for row in own_rows]
        problems += own_problems
    return rows, problems


def _holds_pairs(file: Path) -> bool:
    suffix = file.suffix.lower()
    return suffix in pairs.SUFFIXES or (suffix in _PLAIN_SUFFIXES and pairs.starts_as_pairs(read_text(file)))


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
