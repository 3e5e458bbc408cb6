"""Any file of texts, as rows. A fault in the file's structure stops the reading and names its line."""

import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from tutee.core.data import Document, Json, Offsets
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.formats.columns import OWN_NAMES, plain, text_column, value_under
from tutee.formats.conll import conll_records, is_chunk_tag, looks_like_conll
from tutee.formats.exports import unpack
from tutee.formats.records import LINE_END, Record, json_records
from tutee.formats.sheets import csv_records, has_header, xlsx_records
from tutee.formats.text import read_text

_JSON = (".json", ".jsonl", ".ndjson")
_CSV = (".csv", ".tsv", ".tab")
_XLSX = (".xlsx", ".xlsm")
_CONLL = (".conll", ".conll2003", ".iob", ".iob2", ".bio", ".bilou")
_NOT_TEXT = (".xls", ".ods", ".numbers", ".doc", ".docx", ".rtf", ".pdf", ".zip", ".gz", ".parquet", ".png", ".jpg")
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_LITTER = re.compile(r"(^|/)(\.|~\$|__MACOSX|Thumbs\.db$|desktop\.ini$)")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    where: str
    document: Document  # Its text is empty if the row has none.
    fields: Json  # What the document does not hold. An id that is a number is here too, so that it can stay one.
    annotations: list[Json] | None = None  # Where the row is a task that Label Studio exported.
    spellings: Mapping[str, str] = MappingProxyType({})  # The file's own, of fields that were renamed in reading.


def read_rows(path: Path, reading: Reading) -> list[Row]:
    """Read a file, or a folder with a text a file. A row with no id gets its number, from 1."""
    return _rows(_folder_records(path, reading) if path.is_dir() else _file_records(path, reading), path, reading)


def read_lines(path: Path, reading: Reading) -> list[Row]:
    """Read a file as plain text with a text a line, whatever its suffix."""
    return _rows(_line_records(read_text(path), path.name), path, reading)


def _rows(records: list[Record], path: Path, reading: Reading) -> list[Row]:
    tasks = unpack([Record(where, _with_own_names(fields)) for where, fields in records])
    if not tasks:
        return []
    column = text_column([record for record, _ in tasks], reading.column, path.name)
    rows = (_row(record, annotations, column, number, reading) for number, (record, annotations) in enumerate(tasks, 1))
    names = {name for record in records for name in record.fields}
    spellings = {plain(name): name for name in names if plain(name) not in {*names, "id"} and plain(name) in OWN_NAMES}
    return [row._replace(spellings=spellings) for row in rows]


def visible_files(folder: Path) -> dict[str, Path]:
    """The files under a folder, by relative name, without those that desktops and editors leave behind."""
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {name: path for name, path in files.items() if not _LITTER.search(name)}


def _file_records(path: Path, reading: Reading) -> list[Record]:
    suffix = path.suffix.lower()
    if suffix in _NOT_TEXT:
        raise TuteeError(f"{path}: tutee does not read {suffix} files. Save it as text, CSV, xlsx or JSON Lines.")
    if suffix in _XLSX:
        return xlsx_records(path, reading.column)
    text = read_text(path)
    if suffix in _JSON or _STARTS_AS_JSON.match(text):
        return json_records(text, path.name)
    if suffix in _CONLL or looks_like_conll(text):
        return conll_records(text, path.name)
    if suffix in _CSV or reading.column or has_header(text):
        return csv_records(text, path.name, reading.column)
    return _line_records(text, path.name)


def _line_records(text: str, name: str) -> list[Record]:
    lines = enumerate(LINE_END.split(text), 1)
    return [Record(f"{name}, line {number}", {"text": line}) for number, line in lines if line.strip()]


def _folder_records(folder: Path, reading: Reading) -> list[Record]:
    records = []
    for name, path in visible_files(folder).items():
        if path.suffix.lower() in (*_JSON, *_CSV, *_XLSX, *_CONLL, *_NOT_TEXT):
            records += _file_records(path, reading)
        elif looks_like_conll(text := read_text(path)):
            records += conll_records(text, name)
        else:
            records.append(Record(name, {"id": name, reading.column or "text": text}))
    return records


def _with_own_names(fields: Json) -> Json:
    """Put tutee's own keys in lower case, so that `Text` and `ID` are `text` and `id`."""
    return {
        plain(key) if plain(key) in OWN_NAMES and plain(key) not in fields else key: value
        for key, value in fields.items()
    }


def _row(record: Record, annotations: list[Json] | None, column: str, number: int, reading: Reading) -> Row:
    fields = dict(record.fields)
    value = value_under(fields, column)
    text = str(value) if isinstance(value, str | int | float) and not isinstance(value, bool) else ""
    given = fields.pop("tokens") if isinstance(fields.get("tokens"), list) and fields["tokens"] else []
    if not text and all(isinstance(token, str) for token in given):
        text = " ".join(given)
    tokens = _token_offsets(text, given, record.where) if given else None
    if tokens is None and reading.tokens == "whitespace":
        tokens = tuple(match.span() for match in re.finditer(r"\S+", text))
    tags = _take_tags(fields, len(tokens), record.where) if tokens else None
    fields.pop(column, None)
    given_id = fields.get("id") if type(fields.get("id")) is int else fields.pop("id", None)
    name = "" if given_id is None else str(given_id).strip()
    # JSON can hold half an emoji, which nothing else can. Its stand-in keeps the offsets.
    document = Document(name or str(number), _LONE_SURROGATE.sub("\ufffd", text), tokens, tags)
    return Row(record.where, document, fields, annotations)


def _take_tags(fields: Json, tokens: int, where: str) -> tuple[str, ...] | None:
    """Take out the parts of speech. Chunk tags under that name are labels, which a learner must not see."""
    if not isinstance(fields.get("tags"), list):
        return None
    tags = tuple(map(str, fields.pop("tags")))
    if len(tags) != tokens:
        raise TuteeError(f"{where}: it has {tokens} tokens but {len(tags)} tags. Give one tag a token.")
    if "ner_tags" not in fields and "spans" not in fields and all(map(is_chunk_tag, tags)):
        fields["ner_tags"] = list(tags)
        return None
    return tags


def _token_offsets(text: str, tokens: list[Any], where: str) -> tuple[Offsets, ...]:
    offsets, reached = [], 0
    for token in tokens:
        match token:
            case str():
                start = text.find(token, reached)
                end = start + len(token)
            case [int() as first, int() as last] | {"start": int() as first, "end": int() as last}:
                start, end = first, last
            case _:
                start = end = -1
        if not reached <= start < end <= len(text):
            raise TuteeError(
                f"{where}: the token {token!r} is not in the text after offset {reached}. "
                "List the tokens in order, spelled as in the text, or leave `tokens` out."
            )
        offsets.append((start, end))
        reached = end
    return tuple(offsets)
