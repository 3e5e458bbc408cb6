"""Corrected spans as a tag for each token, in a file's own scheme, and CoNLL's columns as pieces."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from tutee.core.data import Document
from tutee.core.errors import Unusable
from tutee.formats.in_place.pieces import Edit, Piece, spliced, text_key
from tutee.formats.tags import chunks, is_chunk_tag
from tutee.kinds.slots.value import Slots, Span

_BLOCK = re.compile(r"(?:[^\r\n\ufeff]*[^\s\ufeff][^\r\n]*(?:\r\n|\r|\n|\Z))+")
_LINE = re.compile(r"[^\r\n]+")
_CELL, _TABBED_CELL = re.compile(r"[^ ]+"), re.compile(r"[^\t ](?:[^\t]*[^\t ])?")

_Chunk = tuple[int, int, str]


class Scheme(NamedTuple):
    """The letters that a file gives a chunk's tokens. A chunk that follows one of its own label starts with B."""

    first: str
    middle: str
    last: str
    alone: str
    joint: str  # Between the letter and the label.

    @classmethod
    def of(cls, sequences: Iterable[Sequence[str]]) -> Scheme:
        firsts, roles, joints = Counter[str](), set[str](), Counter("-")
        for tags in sequences:
            firsts.update(tags[first][0].upper() for first, _, _ in chunks(tags))
            roles.update(tag[0].upper() for tag in tags)
            joints.update(tag[1] for tag in tags if len(tag) > 1)
        first, middle = "I" if firsts["I"] > firsts["B"] else "B", "M" if "M" in roles else "I"
        last, alone = ("L", "U") if roles & {"L", "U"} else ("E", "S") if roles & {"E", "S"} else (middle, first)
        return cls(first, middle, last, alone, joints.most_common(1)[0][0])


def corrected_spans(edit: Edit[Slots]) -> set[Span]:
    shown, corrected = set(edit.shown.spans), set(edit.corrected.spans)
    return set(edit.original.spans) - (shown - corrected) | (corrected - shown)


def retagged(tags: Sequence[str], scheme: Scheme, edit: Edit[Slots]) -> list[str]:
    """The tags after a correction. Those of the spans that stay are kept, unless they would then be read otherwise."""
    document, old = edit.document, chunks(tags)
    if len(tags) != len(document.tokens or ()) or old != _chunks_of(document, edit.original.spans):
        raise Unusable("Its spans are not those of one column of tags.")
    if edit.corrected.relations or any(answers and asked.span for asked, answers in edit.corrected.choices):
        edit.remarks.append("Tags hold only spans, so its relations and the answers on its spans are left out.")
    wanted = _chunks_of(document, corrected_spans(edit))
    fresh, previous = ["O"] * len(tags), None
    for first, stop, label in wanted:
        if previous and previous[0] > first:
            raise Unusable(f"Its {previous[1]!r} and {label!r} spans overlap, which tags cannot hold.")
        roles = [scheme.first, *scheme.middle * (stop - first - 2), scheme.last] if stop - first > 1 else [scheme.alone]
        if previous == (first, label) and roles[0] == "I":
            roles[0] = "B"
        fresh[first:stop] = [f"{role}{scheme.joint}{label}" for role in roles]
        previous = stop, label
    touched = {at for first, stop, _ in set(old) ^ set(wanted) for at in range(first, stop)}
    sparing = [fresh[at] if at in touched else tag for at, tag in enumerate(tags)]
    return sparing if chunks(sparing) == wanted else fresh


def conll_pieces(text: str) -> list[Piece]:
    """A piece for each sentence, whose tags are in the last column that has nothing else."""
    blocks = [(block, lines) for block in _BLOCK.finditer(text) if (lines := _token_lines(text, *block.span()))]
    width = min((len(cells) for _, lines in blocks for cells in lines), default=0)
    columns = (at for at in range(-1, -width - 1, -1) if all(is_chunk_tag(c[at][0]) for _, ls in blocks for c in ls))
    if (column := next(columns, None)) is None:
        return []
    scheme = Scheme.of([cells[column][0] for cells in lines] for _, lines in blocks)
    pieces = []
    for block, lines in blocks:
        start, end = block.start(), block.start() + len(block[0].rstrip("\r\n"))
        texts = frozenset(text_key(cells[at][0] for cells in lines) for at in range(min(map(len, lines))))
        tags = [cells[column].span() for cells in lines]
        pieces.append(Piece(start, end, texts, partial(_rewrite_block, text, start, end, tags, scheme)))
    return pieces


def _token_lines(text: str, start: int, end: int) -> list[list[re.Match[str]]]:
    lines = []
    for line in _LINE.finditer(text, start, end):
        cells = list((_TABBED_CELL if "\t" in line[0] else _CELL).finditer(text, *line.span()))
        has_tag = len(cells) > 1 and any(is_chunk_tag(cell[0]) for cell in (cells[0], cells[-1]))
        is_comment = line[0].startswith("#") and "=" in line[0].split()
        if has_tag and not is_comment and not line[0].startswith("-DOCSTART-"):
            lines.append(cells)
    return lines


def _rewrite_block(
    text: str, start: int, end: int, cells: Sequence[tuple[int, int]], scheme: Scheme, edit: Edit[Slots]
) -> str:
    source, tags = text[start:end], retagged([text[first:stop] for first, stop in cells], scheme, edit)
    if any(edit.corrected.answers().values()):
        edit.remarks.append("CoNLL holds only spans, so its answers are left out.")
    if "\t" not in source and (spaced := next((tag for tag in tags if " " in tag), None)):
        raise Unusable(f"The tag {spaced!r} has a space in it, which separates this file's columns.")
    return spliced(source, {(first - start, stop - start): tag for (first, stop), tag in zip(cells, tags, strict=True)})


def _chunks_of(document: Document, spans: Iterable[Span]) -> list[_Chunk]:
    firsts = {start: at for at, (start, _) in enumerate(document.tokens or ())}
    stops = {end: at for at, (_, end) in enumerate(document.tokens or (), 1)}
    for start, end, label in spans:
        if start not in firsts or end not in stops:
            raise Unusable(f"Its {label!r} span {document.text[start:end][:60]!r} starts or ends inside a token.")
    return sorted((firsts[start], stops[end], label) for start, end, label in spans)
