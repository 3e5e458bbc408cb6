"""Treebanks, running text and rows as sentences and trees. No document keeps tags: a parser has to find its own."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tutee.core.data import Document, Problem
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Reading
from tutee.formats.columns import NoTextColumn
from tutee.formats.folders import visible_files
from tutee.formats.rows import Row, read_rows
from tutee.formats.text import LINE_END, read_text, rereadable
from tutee.kinds.trees.layout import looks_like_treebank
from tutee.kinds.trees.penn import read_treebank
from tutee.kinds.trees.rows import split_by_tree
from tutee.kinds.trees.sentences import split_file
from tutee.kinds.trees.value import Tree

TREEBANK_SUFFIXES = (".mrg", ".ptb", ".penn", ".trees", ".tree", ".psd")

_ROW_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".parquet")
_PROSE_SUFFIXES = ("", ".txt", ".text", ".md")


class Contents(NamedTuple):
    trees: list[tuple[str, Tree]]  # Of treebanks, each after its file and line.
    rows: list[Row]
    problems: list[Problem]


def read_contents(path: Path, reading: Reading) -> Contents:
    with rereadable(path) as given:
        return _contents(given, reading)


def holds_treebanks(path: Path, reading: Reading) -> bool:
    files = visible_files(path).values() if path.is_dir() else [path]
    return any(_treebank_text(file, reading) is not None for file in files)


def _contents(path: Path, reading: Reading) -> Contents:
    files = visible_files(path) if path.is_dir() else {path.name: path}
    treebanks = {name: text for name, file in files.items() if (text := _treebank_text(file, reading)) is not None}
    contents = Contents([], [], [])
    for name, file in files.items():
        prefix = f"{name}#" if path.is_dir() else ""
        if name in treebanks:
            _add_trees(contents, name, treebanks[name])
        elif not treebanks:
            contents.rows.extend(_prepared(row, prefix) for row in _rows(file, reading))
        elif file.suffix.lower() in _ROW_SUFFIXES:  # A treebank's folder often holds notes too, and tables about it.
            try:
                rows = [_prepared(row, prefix) for row in _rows(file, reading)]
                contents.rows.extend(row for row in rows if "tree" in row.fields or row.annotations)
            except NoTextColumn:
                continue
            except TuteeError as error:
                contents.problems.append(Problem(name, str(error)))
    return contents


def _treebank_text(file: Path, reading: Reading) -> str | None:
    if reading.format not in (None, "penn"):
        return None
    if reading.format or file.suffix.lower() in TREEBANK_SUFFIXES:
        return read_text(file, reading.encoding)
    with suppress(TuteeError):  # What is not text is not a treebank.
        if file.suffix.lower() not in _ROW_SUFFIXES and looks_like_treebank(text := read_text(file, reading.encoding)):
            return text
    return None


def _add_trees(contents: Contents, name: str, text: str) -> None:
    for line, tree in read_treebank(text):
        if isinstance(tree, Unusable):
            contents.problems.append(Problem(f"{name}, line {line}", str(tree)))
        else:
            contents.trees.append((f"{name}, line {line}", tree))


def _rows(file: Path, reading: Reading) -> list[Row]:
    try:
        rows = read_rows(file, reading)
    except TuteeError:
        if reading.column is None and file.suffix.lower() in _ROW_SUFFIXES:
            with suppress(TuteeError):  # Trees need no column of text beside them.
                return [_text_as_tree(row) for row in read_rows(file, reading._replace(column="tree"))]
        raise
    if file.suffix.lower() in _ROW_SUFFIXES and looks_like_treebank("\n".join(row.document.text for row in rows)):
        return [_text_as_tree(row) for row in rows]
    if file.suffix.lower() in _PROSE_SUFFIXES and all(row.document.tokens is None for row in rows):
        lines = LINE_END.split(read_text(file, reading.encoding))
        if [row.document.text for row in rows] == [line for line in lines if line.strip()]:  # No format was found.
            return [
                Row(f"{file.name}, line {line}", Document(str(number), sentence), {})
                for number, (line, sentence) in enumerate(split_file(lines), 1)
            ]
    return rows


def _text_as_tree(row: Row) -> Row:
    return Row(row.where, Document(row.document.id, ""), row.fields | {"tree": row.document.text})


def _prepared(row: Row, id_prefix: str) -> Row:
    document = row.document._replace(id=id_prefix + row.document.id, tags=None)
    return row._replace(document=split_by_tree(document, row.fields))
