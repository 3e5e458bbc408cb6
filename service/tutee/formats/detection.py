"""Which format a file is in, where the user has not said. The readers themselves guess nothing of the sort."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.formats.conll import conll_records, looks_like_conll
from tutee.formats.conllu import conllu_records, looks_like_conllu
from tutee.formats.delimited import csv_records, has_header, tsv_records
from tutee.formats.exports import is_exported
from tutee.formats.parquet import parquet_records
from tutee.formats.records import Record, Source, json_records, line_records
from tutee.formats.spacy_docs import docbin_records
from tutee.formats.webanno import looks_like_webanno, webanno_records
from tutee.formats.workbooks import xlsx_records


class Format(NamedTuple):
    title: str
    read: Callable[[Source], Iterator[Record]]
    suffixes: tuple[str, ...] = ()
    is_table: bool = False  # Whether its rows have columns of the user's own naming.


FORMATS = {
    "text": Format("plain text", line_records),
    "json": Format("JSON", json_records, (".json",), is_table=True),
    "jsonl": Format("JSON Lines", json_records, (".jsonl", ".ndjson"), is_table=True),
    "csv": Format("CSV", csv_records, (".csv",), is_table=True),
    "tsv": Format("TSV", tsv_records, (".tsv", ".tab"), is_table=True),
    "xlsx": Format("Excel", xlsx_records, (".xlsx", ".xlsm"), is_table=True),
    "parquet": Format("Parquet", parquet_records, (".parquet",), is_table=True),
    "conll": Format("CoNLL", conll_records, (".conll", ".conll2003", ".iob", ".iob2", ".bio", ".bilou", ".bmes")),
    "conllu": Format("CoNLL-U", conllu_records, (".conllu", ".conllup")),
    "webanno": Format("WebAnno TSV", webanno_records),
    "spacy": Format("spaCy's DocBin", docbin_records, (".spacy",)),
}
TOOLS = {"label-studio": "Label Studio", "prodigy": "Prodigy", "doccano": "doccano"}  # They export in several formats.
FORMAT_NAMES = (*FORMATS, "brat", *TOOLS, "penn", "prolog")

_BY_SUFFIX = {suffix: name for name, format in FORMATS.items() for suffix in format.suffixes}
_NOT_READ = (".xls", ".ods", ".numbers", ".doc", ".docx", ".rtf", ".pdf", ".gz", ".arrow", ".xmi", ".png", ".jpg")
_STARTS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')


def check_format(reading: Reading) -> None:
    if reading.format in ("penn", "prolog"):
        kind = "trees" if reading.format == "penn" else "forms"
        raise TuteeError(f"--format {reading.format} is for {kind}.")
    if reading.format not in (None, *FORMAT_NAMES):
        raise TuteeError(f"There is no format {reading.format!r}. Choose from {', '.join(FORMAT_NAMES)}.")


def is_brat(files: Mapping[str, Path], reading: Reading) -> bool:
    """Whether these files are, or have beside them, brat's annotations."""
    if reading.format:
        return reading.format == "brat"
    return any(path.suffix in (".ann", ".txt") and path.with_suffix(".ann").is_file() for path in files.values())


def detect(source: Source) -> str:
    """The name of a file's format: the one that the user gave, or what its suffix and its first lines say."""
    suffix, given = source.path.suffix.lower(), source.reading.format
    named = _BY_SUFFIX.get(suffix)
    if given in FORMATS and not (given == "spacy" and named in ("json", "jsonl")):
        return given
    if suffix in _NOT_READ:
        raise TuteeError(
            f"{source.name}: tutee does not read {suffix} files. Save it as text, CSV, xlsx or JSON Lines."
        )
    if named not in (None, "csv", "tsv", "conll"):
        return named
    opening = source.opening()
    if _STARTS_AS_JSON.match(opening):
        return "json"
    if looks_like_webanno(opening):
        return "webanno"
    if looks_like_conllu(opening):
        return "conllu"
    if looks_like_conll(opening):
        return "conll"
    if named is None and (source.reading.column or has_header(opening)):
        return "tsv" if "\t" in opening else "csv"
    return named or "text"


def has_own_suffix(path: Path) -> bool:
    return path.suffix.lower() in _BY_SUFFIX


def tool_of(rows: Collection[Json], reading: Reading) -> str | None:
    """The name of the tool that exported these rows, if they show it."""
    if reading.format in TOOLS:
        return reading.format
    if any(map(is_exported, rows)):
        return "label-studio"
    keys = {key for row in rows for key in row}
    answers = [row["answer"] for row in rows if "answer" in row]
    if "_input_hash" in keys or (answers and all(answer in ("accept", "reject", "ignore") for answer in answers)):
        return "prodigy"
    return "doccano" if keys & {"annotation_approver", "Comments"} or any(map(_is_doccanos, rows)) else None


def _is_doccanos(row: Json) -> bool:
    for key in ("label", "labels", "entities", "annotations"):
        match row.get(key):
            case [{"start_offset": _}, *_]:
                return True
            case [[int(), int(), str()], *_] if key != "entities":
                return True
    return False
