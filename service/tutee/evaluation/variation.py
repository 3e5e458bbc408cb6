"""Variation: the same words, marked in one way here and in another elsewhere (after Dickinson and Meurers, 2003).

A run of words that is marked anywhere is looked up everywhere, and where it is not marked that counts as a way too.
The paper lists the runs that vary between the same neighbours. Here each place gets odds instead, from how the other
places are marked, so that they can be ranked and added to a model's. A place without neighbours in common counts too,
for less.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from math import log
from typing import Any, NamedTuple

from tutee.core.data import Example, Offsets, Part
from tutee.kinds.base import BaseKind

_LONGEST = 8  # Words in a run.
_PRIOR = 0.5  # Places that are taken to be marked in each way, beside those that are.
_WITHOUT_NEIGHBOURS = 0.5

_Way = tuple[str, ...]  # The labels on a run of words.


class Variation(NamedTuple):
    weight: float  # The log odds of the usual way against this one.
    place: Offsets  # In words.
    parts: list[Part]  # The label's own, on these words.
    reason: str
    same_neighbours: bool  # Whether the places that it is set against have them.


class _Place(NamedTuple):
    example: int
    words: Offsets
    parts: list[Part]
    keys: tuple[Hashable, Hashable]  # The run alone, and between its neighbours.

    @property
    def way(self) -> _Way:
        return tuple([part.label for part in self.parts])


def find_variations(kind: BaseKind[Any], examples: Sequence[Example[Any]]) -> list[list[Variation]]:
    """For each example, the places that are marked otherwise than most of their like, the oddest first."""
    texts = [tuple(kind.words(example.document)) for example in examples]
    marks = [_marks(kind, example) for example in examples]
    runs: defaultdict[tuple[str, ...], set[type]] = defaultdict(set)
    for words, marked in zip(texts, marks, strict=True):
        for layer, start, end in marked:
            runs[words[start:end]].add(layer)
    beginnings = {run[:length] for run in runs for length in range(1, len(run) + 1)}

    def places() -> Iterator[_Place]:
        for at, words in enumerate(texts):
            padded = ("", *words, "")
            for start in range(len(words)):
                end = start + 1
                while end <= len(words) and (run := words[start:end]) in beginnings:
                    for layer in runs.get(run, ()):
                        keys = (layer, run), (layer, run, padded[start], padded[end + 1])
                        yield _Place(at, (start, end), marks[at].get((layer, start, end), []), keys)
                    end += 1

    counts = Counter((key, place.way) for place in places() for key in place.keys)
    usual = {key: (way, count) for (key, way), count in reversed(counts.most_common())}
    rivals: dict[Hashable, tuple[_Way, int]] = {}  # Of the usual way, which matters on a tie.
    for (key, way), count in counts.items():
        if way != usual[key][0] and count == usual[key][1]:
            rivals[key] = way, count

    found: list[list[Variation]] = [[] for _ in examples]
    for place in places():
        own, odd = place.way, []
        for key, trust in zip(place.keys, (_WITHOUT_NEIGHBOURS, 1.0), strict=True):
            way, count = usual[key] if usual[key][0] != own else rivals.get(key, (own, 0))
            if count:
                odd.append((trust * log((count + _PRIOR) / (counts[key, own] - 1 + _PRIOR)), key, way, count))
        if odd:
            weight, key, way, count = max(odd, key=lambda one: one[0])
            quoted = " ".join(texts[place.example][slice(*place.words)])
            same_neighbours = key is place.keys[1]
            reason = _reason(quoted, own, way, count, counts[key, own] - 1, same_neighbours)
            found[place.example].append(Variation(weight, place.words, place.parts, reason, same_neighbours))
    return [sorted(some, key=lambda variation: -variation.weight) for some in found]


def _marks(kind: BaseKind[Any], example: Example[Any]) -> dict[tuple[type, int, int], list[Part]]:
    """The parts on each run of words. Those with places of another type, as tags have, are a layer of their own."""
    marks = defaultdict(list)
    parts = kind.fine_parts(example.document, example.value)
    for part, words in zip(parts, kind.words_under(example.document, parts), strict=True):
        if words and words[1] - words[0] <= _LONGEST:
            marks[type(part.place), *words].append(part)
    return dict(marks)


def _reason(words: str, own: _Way, usual: _Way, count: int, alike: int, same_neighbours: bool) -> str:
    here, there = (" over ".join(reversed(way)) or "not marked" for way in (own, usual))
    where = "Between the same words elsewhere" if same_neighbours else "Elsewhere"
    as_here = f", and as here {_times(alike)}" if alike else ""
    return f"“{words}” is {here} here. {where} it is {there} {_times(count)}{as_here}."


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
