"""Any file of texts, as rows. A fault in the file's structure stops the reading and names its line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from tutee.core.data import Document, Json, Offsets
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.core.teacher import teacher_in
from tutee.formats.brat import brat_records
from tutee.formats.columns import OWN_NAMES, plain, text_column, value_under
from tutee.formats.detection import FORMATS, TOOLS, check_format, detect, has_own_suffix, is_brat, tool_of
from tutee.formats.exports import Task, unpack
from tutee.formats.folders import unpacked, visible_files
from tutee.formats.records import Record, Source, with_head
from tutee.formats.spacy_docs import with_spacy_rows
from tutee.formats.text import read_text, rereadable
from tutee.formats.words import with_tagged_words

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    where: str
    document: Document  # Its text is empty if the row has none.
    fields: Json  # What the document does not hold. An id that is a number is here too, so that it can stay one.
    annotations: list[Json] | None = None  # Where the row is a task that Label Studio exported.
    spellings: Mapping[str, str] = MappingProxyType({})  # The file's own, of fields that were renamed in reading.
    notices: tuple[str, ...] = ()  # These two are its record's.
    refusal: str = ""


class _Input(NamedTuple):
    """The files that a path comes to, by name."""

    files: dict[str, Path]
    is_folder: bool


def read_rows(path: Path, reading: Reading) -> list[Row]:
    return list(stream_rows(path, reading))


def stream_rows(path: Path, reading: Reading) -> Iterator[Row]:
    """Read a file, or a folder or zip archive with a text a file. A row with no id gets its number, from 1.

    Plain text, JSON Lines, CSV, TSV and Parquet are read as the rows are asked for.
    """
    with _opened(path, reading) as given:
        head, records = with_head(_records(given, reading))
        names = {name for record in head for name in record.fields}
        spellings = {own: name for name in names if (own := plain(name)) in OWN_NAMES and own not in {*names, "id"}}
        first, tasks = with_head(unpack(map(_with_own_names, records), reading, path.name))
        if first:
            column = text_column([record for record, _ in first], reading.column, path.name)
            yield from (_row(task, column, number, reading, spellings) for number, task in enumerate(tasks, 1))


def format_of(path: Path, reading: Reading) -> str:
    """What `stream_rows` takes a path for, in words."""
    with _opened(path, reading) as given:
        if is_brat(given.files, reading):
            return "brat"
        sources = (Source(file, name, reading) for name, file in given.files.items())
        titles = dict.fromkeys(_title(source, given.is_folder) for source in islice(sources, 20))
        return ", ".join(titles) or "no files"


def _title(source: Source, in_folder: bool) -> str:
    name = _format_in_folder(source) if in_folder else detect(source)
    if name is None:
        return "a text a file"
    title, read, *_ = FORMATS[name]
    first = islice(read(source), 100) if name in ("json", "jsonl", "csv", "tsv") else ()  # As the tools export.
    tool = tool_of([record.fields for record in first], source.reading)
    return f"{TOOLS[tool]}'s {title}" if tool else title


@contextmanager
def _opened(given: Path, reading: Reading) -> Iterator[_Input]:
    check_format(reading)
    with ExitStack() as stack:
        path = stack.enter_context(rereadable(given))
        if path.suffix.lower() == ".zip":
            path = stack.enter_context(unpacked(Source(path, path.name)))
        if path.is_dir():
            yield _Input(visible_files(path), is_folder=True)
        else:
            beside = [path.with_suffix(".txt")] if path.suffix == ".ann" and reading.format in (None, "brat") else []
            yield _Input({file.name: file for file in [path, *beside]}, is_folder=False)


def _records(given: _Input, reading: Reading) -> Iterator[Record]:
    if is_brat(given.files, reading):
        yield from brat_records(given.files, reading)
        return
    for name, path in given.files.items():
        source = Source(path, name, reading)
        if (found := _format_in_folder(source) if given.is_folder else detect(source)) is None:
            yield Record(name, {"id": name, reading.column or "text": read_text(path, reading.encoding, name)})
        elif FORMATS[found].is_table:
            yield from with_tagged_words(with_spacy_rows(FORMATS[found].read(source)), reading)
        else:
            yield from FORMATS[found].read(source)


def _format_in_folder(source: Source) -> str | None:
    """The format of a folder's file that has rows. None if the whole file is one text."""
    found = detect(source)
    is_named = source.reading.format or has_own_suffix(source.path)
    return None if found == "text" or (found in ("csv", "tsv") and not is_named) else found


def _with_own_names(record: Record) -> Record:
    """Put tutee's own keys in lower case, so that `Text` and `ID` are `text` and `id`."""
    fields = record.fields
    renamed = {key: own for key in fields if (own := plain(key)) not in fields and own in OWN_NAMES}
    return (
        record._replace(fields={renamed.get(key, key): value for key, value in fields.items()}) if renamed else record
    )


def _row(task: Task, column: str, number: int, reading: Reading, spellings: Mapping[str, str]) -> Row:
    record, annotations = task
    fields = dict(record.fields)
    value = value_under(fields, column)
    text = str(value) if isinstance(value, str | int | float) and not isinstance(value, bool) else ""
    given = fields.pop("tokens") if isinstance(fields.get("tokens"), list) and fields["tokens"] else []
    if not text and all(isinstance(token, str) for token in given):
        text = " ".join(given)
    given = [token for token in given if not (isinstance(token, dict) and not str(token.get("text", "-")).strip())]
    tokens = _token_offsets(text, given, record.where) if given else None
    if tokens is None and reading.tokens == "whitespace":
        tokens = tuple(match.span() for match in re.finditer(r"\S+", text))
    tags = _take_tags(fields, len(tokens), record.where) if tokens else None
    fields.pop(column, None)
    given_id = fields.get("id") if type(fields.get("id")) is int else fields.pop("id", None)
    name = "" if given_id is None else str(given_id).strip()
    # JSON can hold half an emoji, which nothing else can. Its stand-in keeps the offsets.
    document = Document(name or str(number), _LONE_SURROGATE.sub("\ufffd", text), tokens, tags, teacher_in(fields))
    return Row(record.where, document, fields, annotations, spellings, record.notices, record.refusal)


def _take_tags(fields: Json, tokens: int, where: str) -> tuple[str, ...] | None:
    """Take out the parts of speech."""
    if not isinstance(fields.get("tags"), list):
        return None
    tags = tuple(map(str, fields.pop("tags")))
    if len(tags) != tokens:
        raise TuteeError(f"{where}: it has {tokens} tokens but {len(tags)} tags. Give one tag a token.")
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
                f"{where}: the token {token!r:.60} is not in the text after offset {reached}. "
                "List the tokens in order, spelled as in the text, or leave `tokens` out."
            )
        offsets.append((start, end))
        reached = end
    return tuple(offsets)
