"""What the examples ask of the chains: spans as runs of tokens, tracks grouped into chains, and each token's tag."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tutee.core.data import Example
from tutee.kinds.slots.learners.crf.chain import Track
from tutee.kinds.slots.learners.crf.features import END, START, attributes
from tutee.kinds.slots.learners.crf.lattice import Cells, Indices
from tutee.kinds.slots.value import Slots, Span

_MOST_TRACKS = 48  # A chain's cost grows with the square of its tracks, so very many labels are split up.
MOST_DEPTH = 3


class Mark(NamedTuple):
    """A span, on the tokens that it touches."""

    first: int
    last: int
    track: Track


class MarkedExample(NamedTuple):
    """An example with its spans as runs of tokens."""

    example: Example[Slots]
    marks: list[Mark]  # Left to right, the outer first.
    unmarked: list[Span]  # Those that touch no token, or are nested too deep.


def mark_example(example: Example[Slots]) -> MarkedExample:
    table = attributes(example.document)
    spans = sorted(example.value.spans, key=lambda span: (span.start, -span.end, span.label))
    firsts = table[:, END].searchsorted([span.start for span in spans], "right").tolist()
    ends = table[:, START].searchsorted([span.end for span in spans], "left").tolist()
    # In a filled template, a filler's short name inside its long one is no second span.
    depths = range(MOST_DEPTH if example.value.fillers is None else 1)
    free_from: dict[Track, int] = {}
    marks, unmarked = [], []
    for span, first, end in zip(spans, firsts, ends, strict=True):
        for depth in depths if first < end else ():
            if free_from.get(track := Track(span.label, depth), 0) <= first:
                free_from[track] = end
                marks.append(Mark(first, end - 1, track))
                break
        else:
            unmarked.append(span)
    return MarkedExample(example, marks, unmarked)


def overlaps(marked: Iterable[MarkedExample]) -> set[tuple[Track, Track]]:
    """The tracks that share a token somewhere, in both orders."""
    found = set()
    for one in marked:
        unfinished: list[Mark] = []
        for mark in one.marks:
            unfinished = [other for other in unfinished if other.last >= mark.first]
            for other in unfinished:
                found |= {(mark.track, other.track), (other.track, mark.track)}
            unfinished.append(mark)
    return found


def group_tracks(counts: Counter[Track], overlapping: set[tuple[Track, Track]]) -> list[tuple[Track, ...]]:
    """Group the tracks into chains in which none overlap, by greedy colouring with the commonest first."""
    groups: list[list[Track]] = []
    for track in sorted(counts, key=lambda track: (-counts[track], track)):
        for group in groups:
            if len(group) < _MOST_TRACKS and not any((track, other) in overlapping for other in group):
                group.append(track)
                break
        else:
            groups.append([track])
    return [tuple(sorted(group)) for group in groups]


def tag_tokens(marked: Sequence[MarkedExample], bounds: Indices, tracks: Sequence[Track]) -> tuple[Indices, Cells]:
    """Each token's tag, and the cells that agree with the annotation.

    A label that the annotator could not choose may be on any token that they left outside.
    """
    first_tags = {track: 2 * k + 1 for k, track in enumerate(tracks)}
    tags = np.zeros(bounds[-1], np.int64)
    allowed = np.zeros((len(tags), 2 * len(tracks) + 1), np.bool_)
    for (example, marks, _), start, end in zip(marked, bounds.tolist(), bounds[1:].tolist(), strict=False):
        for first, last, track in marks:
            if tag := first_tags.get(track):
                tags[start + first] = tag
                tags[start + first + 1 : start + last + 1] = tag + 1
        if example.known_labels is not None:
            unknown = np.repeat([track.label not in example.known_labels for track in tracks], 2)
            allowed[start:end, 1:] = (tags[start:end, None] == 0) & unknown
    allowed[np.arange(len(tags)), tags] = True
    return tags, allowed
