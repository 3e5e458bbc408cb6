"""brat's standoff format: a text in `name.txt`, and its annotations in `name.ann`.

Attributes are read as answers on their spans, and an event's arguments as relations from its trigger.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.formats.records import Record, Source
from tutee.formats.text import read_text

_SPAN = re.compile(r"(T\S*)\s+(\S+) (\d{1,15} \d{1,15}(?:;\d{1,15} \d{1,15})*)(?:\s(.*))?")
_NOT_READ = ("#", "N")  # Notes, and links to databases.
_FLAG = "yes"  # The answer of an attribute that has no value.


class _Marked(NamedTuple):
    spans: list[Json]
    relations: list[Json]
    flags: set[tuple[str, str]]  # Each attribute without a value, after the label of a span that has it.
    notices: list[str]


def brat_records(files: Mapping[str, Path], reading: Reading) -> Iterator[Record]:
    """Read the texts among `files`, which are keyed by name. A text with no .ann beside it is unlabelled."""
    documents: list[tuple[str, str, _Marked | None]] = []
    for name, path in files.items():
        if path.suffix == ".ann" and not path.with_suffix(".txt").is_file():
            raise TuteeError(f"{name} holds brat's annotations, but {path.stem}.txt, their text, is not beside it.")
        if path.suffix == ".txt":
            stem, text, beside = (
                name.removesuffix(".txt"),
                read_text(path, reading.encoding, name),
                path.with_suffix(".ann"),
            )
            marked = _marked(Source(beside, f"{stem}.ann", reading), text) if beside.is_file() else None
            documents.append((stem, text, marked))
    related = any(marked.relations for _, _, marked in documents if marked)
    flags: dict[str, Json] = {}  # By label. A span that lacks one of its label's flags was not given it.
    for label, flag in sorted({flag for _, _, marked in documents if marked for flag in marked.flags}):
        flags.setdefault(label, {})[flag] = []
    for stem, text, marked in documents:
        if marked is None:
            yield Record(f"{stem}.txt", {"id": stem, "text": text})
            continue
        spans = [span | {"choices": flags.get(span["label"], {}) | span["choices"]} for span in marked.spans]
        fields = {"id": stem, "text": text, "spans": spans} | ({"relations": marked.relations} if related else {})
        yield Record(f"{stem}.ann", fields, tuple(marked.notices))


def _marked(source: Source, text: str) -> _Marked:
    marked = _Marked([], [], set(), [])
    numbers: dict[str, int] = {}  # Of the spans, by their ids and those of the events that they trigger.
    others = []
    for number, raw in enumerate(source.lines(), 1):
        line = raw.rstrip("\r\n")
        if span := _SPAN.fullmatch(line):
            numbers[span[1]] = len(marked.spans)
            pieces = _pieces(span[3], text)
            quote = span[4] if len(pieces) == 1 else None
            marked.spans.extend(
                {"start": start, "end": end, "label": span[2], "text": quote, "choices": {}} for start, end in pieces
            )
            if len(pieces) > 1:
                marked.notices.append(f"The span {span[1]} has a gap in it, so each of its pieces is a span.")
        elif re.match(r"[REAM*]\S*\t\S", line):
            others.append(line.split())
        elif re.match(r"T\d+\s", line) or not (marked.spans or not line.strip() or line.startswith(_NOT_READ)):
            # Any other line is the rest of a span's quote, which had a line break in it.
            raise TuteeError(f"{source.line(number)}: expected a line such as 'T1<tab>city 0 4<tab>Oslo'.")
    for name, trigger, *_ in others:
        if name[0] == "E" and (target := trigger.rpartition(":")[2]) in numbers:
            numbers[name] = numbers[target]
    for name, kind, *arguments in others:
        try:
            _add(marked, numbers, name, kind, arguments)
        except LookupError:
            marked.notices.append(f"{name} is left out, as it points at something that is no span.")
    return marked


def _pieces(offsets: str, text: str) -> list[tuple[int, int]]:
    """A span's pieces. brat breaks one at each line's end, so those with only space between them are joined."""
    pieces: list[tuple[int, int]] = []
    for start, end in sorted((int(first), int(last)) for first, last in map(str.split, offsets.split(";"))):
        if pieces and not text[pieces[-1][1] : start].strip():
            pieces[-1] = (pieces[-1][0], max(end, pieces[-1][1]))
        else:
            pieces.append((start, end))
    return pieces


def _add(marked: _Marked, numbers: Mapping[str, int], name: str, kind: str, arguments: list[str]) -> None:
    if name[0] in "AM":
        span = marked.spans[numbers[arguments[0]]]
        span["choices"].setdefault(kind, []).append(" ".join(arguments[1:]) or _FLAG)
        if len(arguments) == 1:
            marked.flags.add((span["label"], kind))
        return
    roles = [argument.rpartition(":")[0].rstrip("0123456789") for argument in arguments]
    ends = [numbers[argument.rpartition(":")[2]] for argument in arguments]
    if name[0] == "E":
        links = [(numbers[name], end, role) for role, end in zip(roles, ends, strict=True)]
    else:
        links = [(source, target, kind) for source, target in pairwise(ends)]
    marked.relations.extend({"from": source, "to": target, "label": label} for source, target, label in links)
