"""CoNLL columns: a word first, its part of speech second if there is one, and then one or more columns of tags.

Files that number their words or sentences, that put the tag first, or that are a CSV with a row a word, are
brought into that order.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, groupby, pairwise

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.formats.columns import whole_number
from tutee.formats.records import Record, Source
from tutee.formats.tags import are_rivals, chunks, is_chunk_tag, span_layers, tagged_spans, with_label
from tutee.formats.text import LINE_END
from tutee.formats.words import spaced_offsets

_ALL_QUOTED = re.compile(r'"(?:[^"\t]|"")*+"(?:\t"(?:[^"\t]|"")*+")++')
_QUOTED = re.compile(r'(?<![^\t])"(""|[,;])"(?![^\t])')  # As a spreadsheet saves these three signs.
_SPACES = re.compile(r" +")
_TABS = re.compile(r"(?<! ) *\t[ \t]*")
_NO_TAG = ("_", "-X-", "-")
_MOST_COLUMNS = 20
_LONGEST_LINE = 100_000  # The csv module refuses a longer cell.

_Line = tuple[int, list[str]]  # Its number and its columns.


def looks_like_conll(text: str) -> bool:
    """Whether a text is CoNLL, as files named train.txt often are. A few broken lines do not count against it."""
    rows = [columns for _, columns in _table(text[:20_000]) if columns]
    columns = _columns(rows)
    for back in span_layers(columns):
        tags = [row[-back] for row in rows if len(row) > back and " " not in row[0]]
        outside = sum(tag in ("O", "o") for tag in tags)
        fitting = len(tags) if 2 * outside > len(rows) and outside > 10 else sum(map(is_chunk_tag, tags))
        if fitting > 0.7 * len(rows) and outside > 0 and (outside > 10 or any(len(tag) > 1 for tag in tags)):
            return True
    return False


def conll_records(source: Source) -> Iterator[Record]:
    lines = _table("".join(source.lines()))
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


def _check_tags(lines: Sequence[_Line], back: int, counts: Counter[str], source: Source) -> None:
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


def _table(text: str) -> list[_Line]:
    """The lines with the word first, and without a header."""
    lines = list(_lines(text))
    rows = [columns for _, columns in lines if len(columns) > 1]
    if sum(is_chunk_tag(row[0]) for row in rows) > max(len(rows) / 2, sum(is_chunk_tag(row[-1]) for row in rows)):
        lines = [(number, columns[1:] + columns[:1]) for number, columns in lines]
    top = next((line for line in lines if line[1]), None)
    if top and (place := _word_column(top[1])) is not None:
        lines = [line for line in lines if line[1] != top[1]]
        return list(_from_the_word_on(lines, lambda columns: max(0, len(columns) - len(top[1]) + place)))
    return list(_from_the_word_on(lines, lambda columns: len(columns) > 1)) if _are_numbered(lines) else lines


def _are_numbered(lines: list[_Line]) -> bool:
    """Whether a column numbers the words or the sentences, allowing for a few slips."""
    firsts = [(one[0], other[0]) for (_, one), (_, other) in pairwise(lines) if len(one) > 2 and len(other) > 2]
    numbers = [(whole_number(one), whole_number(other)) for one, other in firsts]
    return 2 * sum(type(a) is int and b in (a, a + 1) for a, b in numbers) > len(firsts)


def _from_the_word_on(lines: list[_Line], start: Callable[[list[str]], int]) -> Iterator[_Line]:
    """Drop a first column that names the sentence, which is one that seldom changes, or that numbers its words."""
    names = [columns[0] if start(columns) else None for _, columns in lines if columns]
    by_sentence = 2 * sum(other in (one, None) for one, other in pairwise(names)) >= len(names) - 1
    sentence = None
    for number, columns in lines:
        if start(columns):
            if columns[0] != sentence if by_sentence else _starts_again(sentence, columns[0]):
                yield number, []
            sentence = columns[0]
        yield number, columns[start(columns) :]


def _starts_again(before: str | None, number: str) -> bool:
    last = whole_number(before)
    return number in ("0", "1") and isinstance(last, int) and last >= int(number)


def _lines(text: str) -> Iterator[_Line]:
    """Split a text into lines of columns, without comments. A line with no columns ends a sentence."""
    separator = _separator(text)
    for number, raw in enumerate(LINE_END.split(text), 1):
        line = raw.strip(" \t\ufeff")
        columns = _split_csv(line, separator) if separator else _split(line)
        if not line or line.startswith("-DOCSTART-"):
            yield number, []
        elif not _is_comment(line, columns):
            yield number, columns


def _separator(text: str) -> str | None:
    """The comma or semicolon of a CSV with a row a word, which its header or its tags show."""
    lines = [line.replace('"', "") for line in LINE_END.split(text[:2000]) if line.strip(" ,;\t")]
    for each in ",;" if lines else ():
        rows = [line.split(each) for line in lines]
        tagged = sum(len(row) > 1 and " " not in row[0] and is_chunk_tag(row[-1]) for row in rows)
        if _word_column(rows[0]) is not None or 2 * tagged > len(rows):
            return each
    return None


def _split_csv(line: str, separator: str) -> list[str]:
    return [cell for cell in next(csv.reader([line[:_LONGEST_LINE]], delimiter=separator)) if cell]


def _split(line: str) -> list[str]:
    if _ALL_QUOTED.fullmatch(line):
        return _split_csv(line, "\t")
    line = _QUOTED.sub(lambda cell: cell[1][0], line)
    most_gaps = 3 if " -X- _ " in line else 0  # Label Studio writes four columns, and its labels can hold spaces.
    return _TABS.split(line) if "\t" in line else _SPACES.split(line, maxsplit=most_gaps)


def _is_comment(line: str, columns: list[str]) -> bool:
    """Whether a line is a comment, and not a token that starts with #."""
    if not line.startswith("#") or len(line) == 1:
        return False
    return "=" in columns or not any(map(is_chunk_tag, columns[1:] if "\t" in line else columns[-1:]))


def _word_column(columns: list[str]) -> int | None:
    """The column that a header names for the words, or None if this is no header."""
    if len(columns) < 2 or any(map(is_chunk_tag, columns)):
        return None
    return next((at for at, name in enumerate(columns) if name.lower().removesuffix("s") in ("word", "token")), None)
