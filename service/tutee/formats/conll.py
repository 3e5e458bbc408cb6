"""CoNLL columns: a word first, its part of speech second if there is one, and its chunk tag last.

Files that number their words or sentences, that put the tag first, or that are a CSV with a row a word, are
brought into that order.

One rule reads IO, IOB1, BIO, BILOU and IOBES: a tag continues the chunk before it if it is I, E or L, has the same
label, and that chunk is still open. Every other tag but O starts a chunk.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from tutee.core.errors import TuteeError
from tutee.formats.records import LINE_END, Record, first_line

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
    """Whether a text is CoNLL, as files named train.txt often are. A few broken lines do not count against it."""
    lines = [columns for _, columns in _table(text[:20_000]) if columns]
    tags = [row[-1] for row in lines if len(row) > 1 and is_chunk_tag(row[-1]) and " " not in row[0]]
    outside = sum(tag in ("O", "o") for tag in tags)
    return len(tags) > 0.7 * len(lines) and outside > 0 and (outside > 10 or any(len(tag) > 1 for tag in tags))


def conll_records(text: str, name: str) -> list[Record]:
    lines = _table(text)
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


def _table(text: str) -> list[_Line]:
    """The lines with the word first and the tag last, and without a header."""
    lines = list(_lines(text))
    rows = [columns for _, columns in lines if len(columns) > 1]
    if sum(is_chunk_tag(row[0]) for row in rows) > max(len(rows) / 2, sum(is_chunk_tag(row[-1]) for row in rows)):
        lines = [(number, columns[1:] + columns[:1]) for number, columns in lines]
    top = next((line for line in lines if line[1]), None)
    if top and (place := _word_column(top[1])) is not None:
        lines.remove(top)
        return list(_from_the_word_on(lines, lambda columns: max(0, len(columns) - len(top[1]) + place)))
    return list(_from_the_word_on(lines, lambda columns: len(columns) > 1)) if _are_numbered(lines) else lines


def _are_numbered(lines: list[_Line]) -> bool:
    """Whether a column numbers the words or the sentences, allowing for a few slips."""
    firsts = [(one[0], other[0]) for (_, one), (_, other) in pairwise(lines) if len(one) > 2 and len(other) > 2]
    numbers = [(int(one), int(other)) for one, other in firsts if _PLACE.fullmatch(one) and _PLACE.fullmatch(other)]
    return 2 * sum(other - one in (0, 1) for one, other in numbers) > len(firsts)


def _from_the_word_on(lines: list[_Line], start: Callable[[list[str]], int]) -> Iterator[_Line]:
    """Drop a first column that names the sentence, which is one that seldom changes."""
    names = [columns[0] if start(columns) else None for _, columns in lines if columns]
    by_sentence = 2 * sum(other in (one, None) for one, other in pairwise(names)) >= len(names) - 1
    sentence = None
    for number, columns in lines:
        if by_sentence and start(columns) and columns[0] != sentence:
            sentence = columns[0]
            yield number, []
        yield number, columns[start(columns) :]


def _lines(text: str) -> Iterator[_Line]:
    """Split a text into lines of columns, without comments. A line with no columns ends a sentence."""
    top = first_line(text.lstrip()).replace('"', "")
    separator = next((each for each in ",;" if _word_column(top.split(each)) is not None), None)
    for number, raw in enumerate(LINE_END.split(text), 1):
        line = raw.strip(" \t\ufeff")
        columns = (
            [cell for cell in next(csv.reader([line], delimiter=separator)) if cell] if separator else _split(line)
        )
        if not line or line.startswith("-DOCSTART-"):
            yield number, []
        elif not _is_comment(line, columns):
            yield number, columns


def _split(line: str) -> list[str]:
    line = _QUOTED.sub(lambda cell: cell[1][0], line)
    most_gaps = 3 if " -X- _ " in line else 0  # Label Studio writes four columns, and its labels can hold spaces.
    return _TABS.split(line) if "\t" in line else _SPACES.split(line, maxsplit=most_gaps)


def _is_comment(line: str, columns: list[str]) -> bool:
    """Whether a line is a comment, and not a token that starts with #."""
    return line.startswith("#") and len(line) > 1 and not (is_chunk_tag(columns[-1]) and "=" not in columns)


def _word_column(columns: list[str]) -> int | None:
    """The column that a header names for the words, or None if this is no header."""
    if len(columns) < 2 or any(map(is_chunk_tag, columns)):
        return None
    return next((at for at, name in enumerate(columns) if name.lower().removesuffix("s") in ("word", "token")), None)
