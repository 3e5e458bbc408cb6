"""CoNLL columns: a word first, its part of speech second if there is one, and then one or more columns of tags.

Files that number their words or sentences, that put the tag first, or that are a CSV with a row a word, are
brought into that order.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.formats.records import Record, Source
from tutee.formats.tags import are_rivals, chunks, is_chunk_tag, span_layers, tagged_spans, with_label
from tutee.formats.text import LINE_END
from tutee.formats.word_tables import Cells, word_column, word_first
from tutee.formats.words import spaced_offsets

_ALL_QUOTED = re.compile(r'"(?:[^"\t]|"")*+"(?:\t"(?:[^"\t]|"")*+")++')
_QUOTED = re.compile(r'(?<![^\t])"(""|[,;])"(?![^\t])')  # As a spreadsheet saves these three signs.
_SPACES = re.compile(r" +")
_NO_TAG = ("_", "-X-", "-")
_MOST_COLUMNS = 20
_LONGEST_LINE = 100_000  # The csv module refuses a longer cell.


def looks_like_conll(text: str) -> bool:
    """Whether a text is CoNLL, as files named train.txt often are. A few broken lines do not count against it."""
    rows = [columns for _, columns in word_first(_lines(text[:20_000])) if columns]
    columns = _columns(rows)
    for back in span_layers(columns):
        tags = [row[-back] for row in rows if len(row) > back and " " not in row[0]]
        outside = sum(tag in ("O", "o") for tag in tags)
        fitting = len(tags) if 2 * outside > len(rows) and outside > 10 else sum(map(is_chunk_tag, tags))
        if fitting > 0.7 * len(rows) and outside > 0 and (outside > 10 or any(len(tag) > 1 for tag in tags)):
            return True
    return False


def conll_records(source: Source) -> Iterator[Record]:
    return sentence_records("".join(source.lines()), source)


def sentence_records(text: str, source: Source) -> Iterator[Record]:
    lines = word_first(_lines(text))
    rows = [columns for _, columns in lines if columns]
    columns = _columns(rows)
    layers = span_layers(columns)  # Each is counted from a line's end, since a word can have a space in it.
    for back in layers:
        _check_tags(lines, back, columns[back], source)
    chosen, refusal = _chosen(layers, rows, source)
    names = {back: f"entity {number}" if len(layers) > 1 else "entity" for number, back in enumerate(layers, 1)}
    for filled, group in groupby(lines, key=lambda line: bool(line[1])):
        if not filled:
            continue
        numbers, cells = zip(*group, strict=True)
        words = [row[0] for row in cells]
        fields: Json = {"tokens": words}
        if all(len(row) > 1 + max(layers, default=0) for row in cells) and any(row[1] not in _NO_TAG for row in cells):
            fields["tags"] = [row[1] for row in cells]
        if chosen:
            tags = [with_label((row[-back] for row in cells), names[back]) for back in chosen]
            fields["spans"] = tagged_spans(spaced_offsets(words), tags)
            fields |= _relations(cells, fields["spans"])
        yield Record(source.line(numbers[0]), fields, refusal=refusal)


def _relations(rows: Sequence[list[str]], spans: Sequence[Json]) -> Json:
    """Read two last columns such as `['works_for'] [7]`, which link the last words of spans, counted from 0."""
    if not all(len(row) > 3 and row[-2].startswith("['") and row[-1].startswith("[") for row in rows):
        return {}
    numbers = {span["end"]: number for number, span in enumerate(spans)}
    ending = {str(at): numbers.get(end) for at, (_, end) in enumerate(spaced_offsets([row[0] for row in rows]))}
    links = [
        {"from": ending[str(at)], "to": ending.get(head), "label": label}
        for at, row in enumerate(rows)
        for label, head in zip(re.findall(r"'([^']+)'", row[-2]), re.findall(r"\d+", row[-1]), strict=False)
    ]
    return {"relations": [link for link in links if link["label"] != "N"]}


def _columns(rows: Sequence[list[str]]) -> dict[int, Counter[str]]:
    """The cells of each column after the word's, from left to right, by its distance from the line's end."""
    width = max(Counter(len(row) for row in rows if len(row) > 1).most_common(1), default=(1, 0))[0]
    distances = range(min(width - 1, _MOST_COLUMNS), 0, -1)
    return {back: Counter(row[-back] for row in rows if len(row) > back) for back in distances}


def _check_tags(lines: Sequence[Cells], back: int, counts: Counter[str], source: Source) -> None:
    """Check that each line has a tag, with a role such as B- if most of the column's have one."""
    marks = Counter({tag: count for tag, count in counts.items() if tag not in ("O", "o", *_NO_TAG)})
    bare = {tag for tag in marks if not is_chunk_tag(tag)}
    strays = bare if 2 * sum(marks[tag] for tag in bare) <= marks.total() else set()
    for number, columns in lines:
        if columns and (len(columns) <= back or columns[-back] in strays):
            raise TuteeError(
                f"{source.line(number)}: expected a word, then a tag such as O or B-city, "
                f"but found {' '.join(columns)[:80]!r}."
            )


def _chosen(layers: list[int], rows: Sequence[list[str]], source: Source) -> tuple[list[int], str]:
    """The layers to read, and a refusal if the user must choose among them."""
    if wanted := source.reading.spans_from:
        numbered = {str(number): back for number, back in enumerate(layers, 1)}
        if not numbered.keys() >= set(wanted):
            return layers, f"It has {len(layers)} columns of tags. Give --spans-from their numbers, from 1."
        return [numbered[number] for number in wanted], ""
    found = [chunks(with_label((row[-back] for row in rows), str(back))) for back in layers] if len(layers) > 1 else []
    if any(are_rivals(one, other) for one, other in combinations(found, 2)):
        return layers, (
            "Two columns of tags mark much the same spans, as gold and predicted tags do. "
            "Name the right one: --spans-from 1 is the first column of tags."
        )
    return layers, ""


def _lines(text: str) -> list[Cells]:
    """Split a text into lines of cells, without comments."""
    separator = _separator(text)
    raw = LINE_END.split(text)
    lines = [(number, _cells(line, separator)) for number, line in enumerate(raw, 1)]
    endings = {(len(cells), cells[-1]) for _, cells in lines if cells and not cells[0].startswith("#")}
    return [
        (number, cells)
        for number, cells in lines
        if not _is_comment(cells, bool(separator) or "\t" in raw[number - 1], endings)
    ]


def _separator(text: str) -> str | None:
    """The comma or semicolon of a CSV with a row a word, which its header or its tags show."""
    lines = [line.replace('"', "") for line in LINE_END.split(text[:2000]) if line.strip(" ,;\t")]
    for each in ",;" if lines else ():
        rows = [line.split(each) for line in lines]
        tagged = sum(len(row) > 1 and " " not in row[0] and is_chunk_tag(row[-1]) for row in rows)
        if word_column(rows[0]) is not None or 2 * tagged > len(rows):
            return each
    return None


def _cells(raw: str, separator: str | None) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    line = raw.strip(" \t\ufeff")
    if not line or line.startswith("-DOCSTART-"):
        return []
    if separator or _ALL_QUOTED.fullmatch(line):
        cells = next(csv.reader([line[:_LONGEST_LINE]], delimiter=separator or "\t"))
    elif "\t" in line:
        cells = [cell.strip(" \ufeff") for cell in _unquoted(raw).split("\t")]
    else:
        # Label Studio writes four columns, and its labels can hold spaces.
        cells = _SPACES.split(_unquoted(line), maxsplit=3 if " -X- _ " in line else 0)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unquoted(line: str) -> str:
    return _QUOTED.sub(lambda cell: cell[1][0], line)


def _is_comment(cells: list[str], is_table: bool, endings: set[tuple[int, str]]) -> bool:
    """Whether a line is a comment, and not a token that starts with #. `endings` are other lines' widths and tags."""
    if not cells or not cells[0].startswith("#") or cells == ["#"]:
        return False
    is_like_others = cells[0] != "#" and (len(cells), cells[-1]) in endings
    return "=" in cells or not (is_like_others or any(map(is_chunk_tag, cells[1:] if is_table else cells[-1:])))
