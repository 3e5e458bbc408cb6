"""Spans as people give them, checked against their text."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import chain

import regex

from tutee.core.data import Document, Offsets
from tutee.core.errors import Unusable
from tutee.kinds.slots.value import Span
from tutee.text.tokens import offsets_of

_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Cf}]")
_SNAPPED_MARKS = regex.compile(r"(?<=\w[+#%]{1,2})[.,;:!?)]+$")
_LAST_VISIBLE = regex.compile(r"(?r)[^\s\p{Cc}\p{Cf}][\U000e0020-\U000e007f\u200c\u200d]*")


def checked_offsets(document: Document, start: object, end: object) -> Offsets:
    if type(start) is not int or type(end) is not int:
        raise Unusable(f"A span's start and end must be whole numbers, not {start!r:.30} and {end!r:.30}.")
    if not 0 <= start < end <= len(document.text):
        raise Unusable(f"The span {start}-{end} is empty or lies outside the text of {len(document.text)} characters.")
    return start, end


def trimmed(document: Document, spans: Iterable[Span]) -> tuple[Span, ...]:
    """Sort spans, drop repeats, and cut off the spaces and direction marks that a drag takes in at either end."""
    kept = set()
    token_ends: set[int] | None = None
    for start, end, label in spans:
        first = _VISIBLE.search(document.text, start, end)
        if first is None:
            raise Unusable(f"The {label!r} span at {start}-{end} covers only spaces. Remove it.")
        last = _LAST_VISIBLE.search(document.text, start, end)
        stop = last.end()
        if len(last[0]) > 1:  # Invisible characters are part of some tokens, such as the flag of Wales.
            token_ends = token_ends or {token_end for _, token_end in offsets_of(document)}
            stop = stop if stop in token_ends else last.start() + 1
        kept.add(Span(first.start(), stop, label))
    return tuple(sorted(kept))


def without_snapped_marks(text: str, start: int, end: int) -> int:
    """Move a span's end back over the punctuation after C++, C# or 50%, which a browser takes for part of the word."""
    marks = _SNAPPED_MARKS.search(text, start, end)
    return marks.start() if marks and "(" not in text[start:end] else end


def cut_words(document: Document, spans: Iterable[Span]) -> list[str]:
    """A remark for each span that starts or ends inside a token: a case ending left out, or offsets that slipped."""
    tokens = offsets_of(document)
    token_edges = set(chain.from_iterable(tokens))
    remarks = []
    for start, end, label in spans:
        if edge := next((edge for edge in (start, end) if edge not in token_edges), None):
            at = bisect_right(tokens, edge, key=lambda token: token[1])
            if at < len(tokens) and tokens[at][0] < edge:
                covered, word = document.text[start:end], document.text[slice(*tokens[at])]
                remarks.append(
                    f"The {label!r} span {covered[:60]!r} cuts the word {word[:60]!r}. "
                    "It is kept as it is; check that its offsets are meant."
                )
    return remarks
