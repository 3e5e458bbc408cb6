"""A labelled file as pieces: the stretch that each item takes, and the way to write it with another label."""

import codecs
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tutee.core.data import Document

_SEPARATING = ", \t\r\n"
_MARKED = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


@dataclass(frozen=True)
class Edit[A]:
    """A correction. Only what differs between `shown` and `corrected` is changed, so what the editor hides survives."""

    document: Document
    original: A  # As the file has it.
    shown: A  # As the editor gives that back untouched.
    corrected: A
    remarks: list[str] = field(default_factory=list)  # A writer adds what the user should look at.


class Piece(NamedTuple):
    start: int
    end: int
    texts: frozenset[str]  # The `text_key` of each string in it that could be the item's text.
    rewrite: Callable[[Edit[Any]], str]  # The stretch, corrected. Raises Unusable if the format cannot hold that.
    lead: int = 0  # The characters before it that go with it, such as a caption.


def text_key(words: Iterable[str]) -> str:
    """What stays of a text however it is spaced."""
    return "".join("".join(words).split())


def exact_encoding(data: bytes, named: str | None = None) -> str | None:
    """An encoding under which the bytes come back as they were. A byte order mark then stays in the text."""
    marked = [encoding for mark, encoding in _MARKED.items() if data.startswith(mark)]
    for encoding in [*marked, *filter(None, [named]), "utf-8"]:
        with suppress(UnicodeError, LookupError):
            if data.decode(encoding).encode(encoding) == data:
                return encoding
    return None


def spliced(text: str, replacements: Mapping[tuple[int, int], str]) -> str:
    """The text with some stretches replaced, of which no two overlap."""
    parts, reached = [], 0
    for (start, end), new in sorted(replacements.items()):
        parts += [text[reached:start], new]
        reached = end
    return "".join([*parts, text[reached:]])


def without(text: str, pieces: Sequence[Piece], positions: Collection[int]) -> str:
    """The text without some of its pieces. Each takes a separator along, so that what is left is still well formed."""
    starts, cuts = [piece.start - piece.lead for piece in pieces], {}
    last_kept = max((at for at in range(len(pieces)) if at not in positions), default=-1)
    for at in positions:
        start, end = starts[at], pieces[at].end
        if at < last_kept:
            end = starts[at + 1] - len(text[end : starts[at + 1]].lstrip(_SEPARATING))
        elif at:
            start = pieces[at - 1].end + len(text[pieces[at - 1].end : start].rstrip(_SEPARATING))
        cuts[start, end] = ""
    return spliced(text, cuts)
