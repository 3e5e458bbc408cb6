"""Tables with a row a word, whose other columns name the sentences or number the words, as plain CoNLL lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tutee.formats.columns import whole_number
from tutee.formats.tags import is_chunk_tag

_NAMES_A_TEXT = re.compile(r"sent(?!iment)|doc|^sid$", re.IGNORECASE)

Cells = tuple[int, list[str]]  # A line's number and its cells. A line with none ends a sentence.


class _Word(NamedTuple):
    line: int
    mark: str  # Its sentence's name or its own number, if the line has one.
    cells: list[str]  # From the word on.
    follows_gap: bool


def word_first(grid: Sequence[Cells]) -> list[Cells]:
    """The lines with the word first, and without a header or empty cells."""
    rows = [cells for _, cells in grid if len(cells) > 1]
    if sum(is_chunk_tag(row[0]) for row in rows) > max(len(rows) / 2, sum(is_chunk_tag(row[-1]) for row in rows)):
        grid = [(number, cells[1:] + cells[:1]) for number, cells in grid]
    header = next((cells for _, cells in grid if cells), [])
    if (place := word_column(header)) is not None:
        return list(_in_sentences(_under_header([line for line in grid if line[1] != header], header, place)))
    lines = [(number, list(filter(None, cells))) for number, cells in grid]
    if not _are_numbered(lines):
        return lines
    words = [
        _Word(number, cells[0], cells[1:], follows_gap) if len(cells) > 1 else _Word(number, "", cells, follows_gap)
        for number, cells, follows_gap in _filled(lines)
    ]
    return list(_in_sentences(words))


def word_column(cells: list[str]) -> int | None:
    """The column that a header names for the words, or None if this is no header."""
    if len(cells) < 2 or any(map(is_chunk_tag, cells)):
        return None
    return next((at for at, name in enumerate(cells) if name.lower().removesuffix("s") in ("word", "token")), None)


def _are_numbered(lines: Sequence[Cells]) -> bool:
    """Whether a column numbers the words or the sentences, allowing for a few slips."""
    firsts = [(one[0], other[0]) for (_, one), (_, other) in pairwise(lines) if len(one) > 2 and len(other) > 2]
    numbers = [(whole_number(one), whole_number(other)) for one, other in firsts]
    return 2 * sum(type(a) is int and b in (a, a + 1) for a, b in numbers) > len(firsts)


def _filled(lines: Sequence[Cells]) -> list[tuple[int, list[str], bool]]:
    """The lines that are not empty, each with whether the one before it is."""
    return [(number, cells, not before) for (_, before), (number, cells) in pairwise([(0, []), *lines]) if cells]


def _under_header(lines: Sequence[Cells], header: list[str], place: int) -> list[_Word]:
    """The words, marked by the columns that are named for sentences or documents, or else by the first."""
    rows = [(number, _fitted(cells, len(header)), follows_gap) for number, cells, follows_gap in _filled(lines)]
    named = {
        at: _filled_down([cells[at] for _, cells, _ in rows])
        for at, name in enumerate(header)
        if _NAMES_A_TEXT.search(name)
    }
    columns = [column for column in named.values() if _seldom_changes(column)]
    columns = columns or [[cells[at] for _, cells, _ in rows] for at in range(place) if header[at]][:1]
    kept = [at for at in range(place, len(header)) if at not in named]
    return [
        _Word(number, "\t".join(marks), [cells[at] for at in kept if cells[at]] if cells[place] else [], follows_gap)
        for (number, cells, follows_gap), *marks in zip(rows, *columns, strict=True)
    ]


def _fitted(cells: list[str], width: int) -> list[str]:
    """A row as wide as the header. R's rows are wider by their names, and some files align cells with more tabs."""
    fitting = cells if len(cells) <= width else list(filter(None, cells))[-width:]
    return fitting + [""] * (width - len(fitting))


def _filled_down(column: Sequence[str]) -> list[str]:
    above = ""
    return [above := cell or above for cell in column]


def _seldom_changes(marks: Sequence[str]) -> bool:
    return 2 * sum(other in (one, "") for one, other in pairwise(marks)) >= len(marks) - 1


def _in_sentences(words: Sequence[_Word]) -> Iterator[Cells]:
    """End a sentence where the marks do, and at each empty line, unless those that the marks run across are few."""
    marks = _filled_down([word.mark for word in words])
    steps = list(pairwise(["", *marks]))
    if _seldom_changes([word.mark for word in words]):
        starts = [before != mark for before, mark in steps]
        runs_on = [not start for start in starts]
    else:
        numbers = [(whole_number(before), whole_number(mark)) for before, mark in steps]
        starts = [b in (0, 1) and (a == "" or (type(a) is int and a >= b)) for a, b in numbers]
        runs_on = [type(a) is int and b == a + 1 for a, b in numbers]
    crossed = sum(word.follows_gap and runs for word, runs in zip(words, runs_on, strict=True))
    are_strays = crossed < sum(starts)
    for word, start, runs in zip(words, starts, runs_on, strict=True):
        if start or (word.follows_gap and not (runs and are_strays)):
            yield word.line, []
        if word.cells:
            yield word.line, word.cells
