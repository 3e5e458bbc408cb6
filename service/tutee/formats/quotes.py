"""Check spans' offsets against the words that they quote, and move them where the quotes settle their place.

Offsets go wrong when a text is edited after it was labelled, or when another tool counted UTF-16 units. A span is moved
only if there is one place for it; otherwise the text is reported.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, permutations
from typing import NamedTuple

from tutee.core.data import Offsets
from tutee.core.errors import Unusable
from tutee.text.tokens import split

_LAYOUT = re.compile(r"\s|\\[nr]")  # The editor writes a line break in a region's text as a backslash and an n.
_MOST_MOVED = 1000  # Spans in one text. Each is weighed against every other.


class Quoted(NamedTuple):
    start: int
    end: int
    quote: str | None  # None where the span does not say what it covers.


def align(text: str, spans: Sequence[Quoted]) -> list[Offsets]:
    """The offsets at which each span covers its quote. Raises Unusable if the quotes do not settle them."""
    given = [(span.start, span.end) for span in spans]
    if all(_covers(text, span) for span in spans):
        return given
    recounted = _from_utf16(text, spans)
    if all(_covers(text, span) for span in recounted):
        return [(span.start, span.end) for span in recounted]
    edges = {edge for token in split(text) for edge in token}
    if all(_covers(text, span) or _was_widened(text, span, edges) for span in spans):
        return given
    return _moved(text, spans, edges)


def code_points(text: str) -> dict[int, int]:
    """Each offset in a text as JavaScript and Java count it, in UTF-16 units, and as Python does."""
    units = accumulate((2 if ord(character) > 0xFFFF else 1 for character in text), initial=0)
    return {unit: at for at, unit in enumerate(units)}


def _bare(text: str | None) -> str:
    return _LAYOUT.sub("", text or "")


def _covers(text: str, span: Quoted) -> bool:
    """Whether the offsets cover the quote, spacing aside. A span without one cannot be faulted."""
    return not _bare(span.quote) or _bare(span.quote) == _bare(text[span.start : span.end])


def _was_widened(text: str, span: Quoted, edges: set[int]) -> bool:
    """Whether the editor snapped a drag to whole words, and kept as the quote what the drag had covered."""
    is_whole = span.start in edges and span.end in edges
    return (
        is_whole
        and span.end - span.start > len(span.quote or "")
        and _bare(span.quote) in _bare(text[span.start : span.end])
    )


def _from_utf16(text: str, spans: Sequence[Quoted]) -> list[Quoted]:
    code_point = code_points(text)
    return [Quoted(code_point.get(start, start), code_point.get(end, end), quote) for start, end, quote in spans]


def _moved(text: str, spans: Sequence[Quoted], edges: set[int]) -> list[Offsets]:
    """Place spans in an edited text. Those whose quote stands once show the shift, which places the others."""
    visible = [at for at, character in enumerate(text) if not character.isspace()]
    bare_text = "".join(text[at] for at in visible)

    def places_of(span: Quoted) -> dict[int, Offsets]:
        """Each place of the span's quote, keyed by its distance from the span's own offsets."""
        if _covers(text, span):
            return {0: (span.start, span.end)}
        quote = span.quote or ""
        indent = len(quote) - len(quote.lstrip())
        starts = (match.start() for match in re.finditer(f"(?={re.escape(_bare(quote))})", bare_text))
        found = ((visible[at], visible[at + len(_bare(quote)) - 1] + 1) for at in starts)
        return {place[0] - indent - span.start: place for place in found}

    # A span with no quote may have moved too, and nothing says where.
    if len(spans) > _MOST_MOVED or any(span.quote is None for span in spans):
        raise _unsettled(text, next(span for span in spans if not _covers(text, span)))
    places = [places_of(span) for span in spans]
    whole_words = [{shift for shift, place in each.items() if edges.issuperset(place)} for each in places]
    shifts = {shift for each in whole_words if len(each) == 1 for shift in each} or set.intersection(*map(set, places))
    aligned = []
    for span, found, as_words in zip(spans, places, whole_words, strict=True):
        fitting = as_words if len(as_words) == 1 else shifts & found.keys() or {0} & found.keys()
        if len(fitting) != 1:
            raise _unsettled(text, span)
        aligned.append(found[min(fitting)])
    # A span whose own words were edited away must not settle on a repeat of them, in or past another span.
    for (first, first_place), (second, second_place) in permutations(zip(spans, aligned, strict=True), 2):
        if first.end <= second.start and first_place[1] > second_place[0]:
            raise _unsettled(text, second if _covers(text, first) else first)
    return aligned


def _unsettled(text: str, span: Quoted) -> Unusable:
    return Unusable(
        f"Offsets {span.start}-{span.end} cover {text[span.start : span.end][:60]!r}, but the span says "
        f"{(span.quote or '')[:60]!r}, which has no one place in the text. If that was edited, mark it again. "
        "Offsets count code points (an emoji is 1, a CRLF is 2), with the end exclusive."
    )
