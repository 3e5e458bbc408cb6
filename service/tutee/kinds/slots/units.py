"""What a file's offsets count. tutee's count code points, with the end exclusive; other tools' need not.

Another unit is taken only where the offsets as given cut words or miss their quotes, and in that unit they do not.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from tutee.core.data import Document, Json, Offsets
from tutee.formats.quotes import code_points
from tutee.formats.rows import Row
from tutee.kinds.slots.limits import MAX_CHARACTERS
from tutee.text.tokens import offsets_of

_SAMPLE = 200  # Rows.

_Recount = Callable[[Document, list[Offsets]], list[Offsets]]


def in_code_points(rows: list[Row]) -> tuple[list[Row], str | None]:
    """The rows with their `spans` as tutee counts them, and what their offsets counted if that was something else."""
    marked = [row for row in rows if _spans(row)]
    sample = marked[:_SAMPLE]
    wide = list(islice((row for row in marked if max(row.document.text) > "\uffff"), _SAMPLE))
    single = any(span["start"] == span["end"] for row in sample for span in _spans(row))
    most = max(2, sum(len(_spans(row)) for row in sample) // 2)
    units: list[tuple[str, _Recount, Sequence[Row], int]] = [
        ("UTF-16 units, in which an emoji is 2", _from_utf16, wide, 1),
        ("characters, with the last one included", _from_inclusive, sample, most),
        ("tokens, with the last one included", _from_last_token, sample, most)
        if single
        else ("tokens", _from_tokens, sample, most),
    ]
    for name, recount, evidence, least in units:
        wrong = _misfits(evidence)
        if wrong >= least and 10 * _misfits([_recounted(row, recount) for row in evidence]) < wrong:
            return [_recounted(row, recount) for row in rows], name
    return rows, None


def _spans(row: Row) -> list[Json]:
    """A row's spans, if they all have offsets. Those that tutee wrote have a `template` beside them, and are right."""
    spans = row.fields.get("spans")
    if not isinstance(spans, list) or "template" in row.fields or not 0 < len(row.document.text) <= MAX_CHARACTERS:
        return []
    return spans if all(map(_has_offsets, spans)) else []


def _has_offsets(span: Any) -> bool:
    return isinstance(span, dict) and type(span.get("start")) is int and type(span.get("end")) is int


def _misfits(rows: Sequence[Row]) -> int:
    count = 0
    for row in rows:
        text, tokens = row.document.text, offsets_of(row.document)
        for span in _spans(row):
            start, end, quote = span["start"], span["end"], span.get("text")
            if isinstance(quote, str) and quote:
                count += text[start:end].strip() != quote.strip()
            else:
                count += not 0 <= start < end <= len(text) or _cuts(tokens, start) or _cuts(tokens, end)
    return count


def _cuts(tokens: Sequence[Offsets], edge: int) -> bool:
    at = bisect_right(tokens, edge, key=lambda token: token[1])
    return at < len(tokens) and tokens[at][0] < edge


def _recounted(row: Row, recount: _Recount) -> Row:
    with suppress(IndexError):  # The row stays as it is, and its span will be reported.
        if spans := _spans(row):
            places = recount(row.document, [(span["start"], span["end"]) for span in spans])
            moved = [span | {"start": start, "end": end} for span, (start, end) in zip(spans, places, strict=True)]
            return row._replace(fields=row.fields | {"spans": moved})
    return row


def _from_utf16(document: Document, places: list[Offsets]) -> list[Offsets]:
    counted = code_points(document.text)
    return [(counted.get(start, start), counted.get(end, end)) for start, end in places]


def _from_inclusive(document: Document, places: list[Offsets]) -> list[Offsets]:
    return [(start, end + 1) for start, end in places]


def _from_tokens(document: Document, places: list[Offsets]) -> list[Offsets]:
    return _from_last_token(document, [(first, stop - 1) for first, stop in places])


def _from_last_token(document: Document, places: list[Offsets]) -> list[Offsets]:
    tokens = document.tokens or ()
    return [(tokens[first][0], tokens[last][1]) for first, last in places]
