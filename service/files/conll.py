"""CoNLL columns: a word first, its part of speech second if there is one, and its chunk tag last.

Files that number their words, or that put the tag first, are brought into that order.
One rule reads IO, IOB1, BIO, BILOU and IOBES: a tag continues the chunk before it if it is I, E or L, has the same
label, and that chunk is still open. Every other tag but O starts a chunk.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from service.core.errors import TuteeError
from service.files.records import LINE_END, Record

_TAG = re.compile(r"O|([BIELSUM])(?:[-_](\S.*))?", re.IGNORECASE)
_PLACE = re.compile(r"[0-9]{1,6}")
_QUOTED = re.compile(r'(?<![^\t])"(""|[,;])"(?![^\t])')  # As a spreadsheet saves these three signs.
_SPACES = re.compile(r" +")
_TABS = re.compile(r"(?<! ) *\t[ \t]*")
_NO_TAG = ("_", "-X-", "-")

_Line = tuple[int, list[str]]  # Its number and its columns.


def is_chunk_tag(tag: object) -> bool:
    return isinstance(tag, str) and bool(_TAG.fullmatch(tag))


def chunks(tags: Sequence[str]) -> list[tuple[int, int, str]]:
    """Each chunk's first token, the token after its last, and its label."""
    found: list[tuple[int, int, str]] = []
    open_label = None
    for at, tag in enumerate(tags):
        role, label = tag[0].upper(), tag[2:] or "entity"
        if role in "IELM" and label == open_label:
            found[-1] = (found[-1][0], at + 1, label)
        elif role != "O":
            found.append((at, at + 1, label))
        open_label = label if role in "BIM" else None
    return found


def looks_like_conll(text: str) -> bool:
    """Such files are often named train.txt. A few broken lines must not turn one into plain text."""
    lines = [columns for _, columns in _in_usual_order(list(_lines(text[:20_000]))) if columns]
    tags = [columns[-1] for columns in lines if len(columns) > 1 and is_chunk_tag(columns[-1])]
    outside = sum(tag in ("O", "o") for tag in tags)
    return len(tags) > 0.7 * len(lines) and outside > 0 and (outside > 10 or any(len(tag) > 1 for tag in tags))


def conll_records(text: str, name: str) -> list[Record]:
    lines = _in_usual_order(list(_lines(text)))
    labelled = any(len(columns) > 1 and is_chunk_tag(columns[-1]) for _, columns in lines)
    records = []
    for filled, group in groupby(lines, key=lambda line: bool(line[1])):
        if not filled:
            continue
        numbers, rows = zip(*group, strict=True)
        fields = {"tokens": [row[0] for row in rows]}
        if all(len(row) > 1 + labelled for row in rows) and any(row[1] not in _NO_TAG for row in rows):
            fields["tags"] = [row[1] for row in rows]
        if labelled:
            fields["ner_tags"] = [_chunk_tag(row, f"{name}, line {n}") for n, row in zip(numbers, rows, strict=True)]
        records.append(Record(f"{name}, line {numbers[0]}", fields))
    return records


def _chunk_tag(columns: list[str], where: str) -> str:
    if len(columns) < 2 or not is_chunk_tag(columns[-1]):
        raise TuteeError(f"{where}: expected a word, then a tag such as O or B-city, but found {' '.join(columns)!r}.")
    return columns[-1]


def _in_usual_order(lines: list[_Line]) -> list[_Line]:
    rows = [columns for _, columns in lines if len(columns) > 1]
    neighbours = [(one[0], other[0]) for (_, one), (_, other) in pairwise(lines) if len(one) > 2 and len(other) > 2]
    if neighbours and all(_PLACE.fullmatch(one) and other == str(int(one) + 1) for one, other in neighbours):
        return [(number, columns[1:] or columns) for number, columns in lines]
    if sum(is_chunk_tag(row[0]) for row in rows) > max(len(rows) / 2, sum(is_chunk_tag(row[-1]) for row in rows)):
        return [(number, columns[1:] + columns[:1]) for number, columns in lines]
    return lines


def _lines(text: str) -> Iterator[_Line]:
    """Without comments or a header. A line with no columns ends a sentence."""
    at_top = True
    for number, raw in enumerate(LINE_END.split(text), 1):
        line = _QUOTED.sub(lambda cell: cell[1][0], raw.strip(" \t\ufeff"))
        most_gaps = 3 if " -X- _ " in line else 0  # Label Studio writes four columns, and its labels can hold spaces.
        columns = _TABS.split(line) if "\t" in line else _SPACES.split(line, maxsplit=most_gaps)
        if not line or line.startswith("-DOCSTART-"):
            yield number, []
        elif not _is_comment(line, columns):
            if not (at_top and _is_header(columns)):
                yield number, columns
            at_top = False


def _is_comment(line: str, columns: list[str]) -> bool:
    """A token can start with # too."""
    return line.startswith("#") and len(line) > 1 and not (is_chunk_tag(columns[-1]) and "=" not in columns)


def _is_header(columns: list[str]) -> bool:
    names = {column.lower().removesuffix("s") for column in columns}
    return len(columns) > 1 and bool(names & {"word", "token"}) and not any(map(is_chunk_tag, columns))
