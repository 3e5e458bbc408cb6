"""Spans that start or end inside a token, such as a name before a case ending.

Learners mark whole tokens. This learns, for each label and side, what annotators left out of the token at a span's
edge, and leaves it out again. The longest ending that the examples share with the token decides, by majority.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter

from tutee.core.data import Document, Example, Offsets
from tutee.kinds.slots.value import Slots, Span
from tutee.text.tokens import offsets_of

Trims = dict[str, list[dict[str, int]]]  # JSON. By label and side: a token's edge, and how many characters to cut.
_Edge = tuple[str, int, str, int]  # A label, a side, the token spelt from that side inwards, the characters left out.

_LONGEST_EDGE = 24


def learn_trims(examples: Iterable[Example[Slots]]) -> Trims:
    edges = [edge for example in examples for edge in _edges(example.document, example.value.spans)]
    trimmed_sides = {(label, side) for label, side, _, cut in edges if cut}
    votes: defaultdict[tuple[str, int, str], Counter[int]] = defaultdict(Counter)
    for label, side, token, cut in edges:
        for edge in _beginnings(token) if (label, side) in trimmed_sides else ():
            if len(edge) >= cut:
                votes[label, side, edge][cut] += 1
    trims: Trims = {}
    for (label, side, edge), cuts in votes.items():
        trims.setdefault(label, [{}, {}])[side][edge] = min(cuts, key=lambda cut: (-cuts[cut], cut))
    return trims


def trimmed(trims: Trims, text: str, label: str, first: Sequence[int], last: Sequence[int]) -> Span:
    """The span from the token at the offsets `first` to the one at `last`, less what annotators would leave out."""
    before, after = trims.get(label, [{}, {}])
    start = first[0] + _cut(text[first[0] : first[1]], before)
    end = last[1] - _cut(text[last[0] : last[1]][::-1], after)
    return Span(start, end, label) if start < end else Span(first[0], last[1], label)


@lru_cache(maxsize=5_000)
def _edges(document: Document, spans: tuple[Span, ...]) -> list[_Edge]:
    return list(_find_edges(document.text, offsets_of(document), spans))


def _find_edges(text: str, tokens: Sequence[Offsets], spans: Iterable[Span]) -> Iterator[_Edge]:
    for start, end, label in spans:
        first, last = bisect_right(tokens, start, key=itemgetter(1)), bisect_left(tokens, end, key=itemgetter(0)) - 1
        if first <= last:
            yield label, 0, text[slice(*tokens[first])], max(0, start - tokens[first][0])
            yield label, 1, text[slice(*tokens[last])][::-1], max(0, tokens[last][1] - end)


def _beginnings(token: str) -> list[str]:
    """Longest first. The space sets a whole token apart from a longer one that begins with it."""
    spelt = f"{token} "[:_LONGEST_EDGE]
    return [spelt[:length] for length in range(len(spelt), 0, -1)]


def _cut(token: str, cuts: dict[str, int]) -> int:
    cut = next((cuts[edge] for edge in _beginnings(token) if edge in cuts), 0)
    return cut if cut < len(token) else 0
