"""Match rules against many texts at once, compiled and indexed.

The texts lie end to end, with a wall between them that nothing matches, and an index gives the positions of each word.
A rule is tried only near the occurrences of its rarest required words. From a filler's possible start, a pattern is
walked with the set of positions reached held in the bits of one integer, so lists never cause backtracking.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.compiled import kernel
from tutee.kinds.slots.learners.rapier import patterns
from tutee.kinds.slots.learners.rapier.patterns import FILTER, HEADER, LEAST, LENGTH, MOST, WORDS, Patterns
from tutee.kinds.slots.learners.rapier.texts import CLASSES, TAG, WORD, Integers, Text

Doubles = NDArray[np.float64]

_BREAK = patterns.number_of(patterns.LINE_BREAK)
_WANTED_CLASSES = patterns.CLASSES
_WALL = np.zeros((1, 5), np.int64)


class GoldFillers(NamedTuple):
    """One slot's labelled fillers, by their positions in an index."""

    starts: Integers  # Distinct.
    lengths: Integers  # For each position, a bit for the length of each filler that starts there.
    weights: Doubles  # For each position, what an extraction there counts for.


class Matches(NamedTuple):
    """What rules extract, in the order of the rules."""

    rules: Integers
    starts: Integers
    lengths: Integers


class _Arrays(NamedTuple):
    rows: Integers  # A row for each position.
    edges: Integers  # The positions of the words of bucket b are places[edges[b] : edges[b + 1]].
    places: Integers
    starts: Integers  # Working space: where a rule's filler might start,
    marks: Integers  # and which call last put each position there.


class Index:
    """Texts ready for matching. It keeps working space, so each thread needs its own."""

    def __init__(self, texts: Sequence[Text]) -> None:
        self.texts = texts
        self.rows = np.concatenate([_WALL, *(rows for text in texts for rows in (text.rows, _WALL))])
        self.sizes = np.array([len(text.rows) + 1 for text in texts], np.int64)
        self.firsts = np.cumsum(self.sizes) - self.sizes + 1  # The position of each text's first token.
        edges = np.zeros(2 ** (len(self.rows) // 2).bit_length() + 2, np.int64)
        self._arrays = _Arrays(self.rows, edges, *np.zeros((3, len(self.rows)), np.int64))
        _sort_into_buckets(self.rows, edges, self._arrays.places)

    def text_at(self, positions: Integers) -> Integers:
        return np.searchsorted(self.firsts, positions, "right") - 1

    def extract(self, rules: Sequence[Patterns]) -> Matches:
        code, size = patterns.compile_rules(rules), len(self.rows)
        while True:
            found = np.empty((size, 3), np.int64)
            size = _extract(code, self._arrays, found)
            if size <= len(found):
                return Matches(*found[:size].T)

    def count(self, rules: Sequence[Patterns], gold: GoldFillers, patience: float) -> Doubles:
        """Weigh each rule's right and wrong extractions.

        Once the wrong outweigh the right by `patience`, the rule is hopeless, and the rest of them are estimated.
        """
        counts = np.zeros((len(rules), 2))
        _count(patterns.compile_rules(rules), self._arrays, gold, patience, counts)
        return counts


@kernel
def _sort_into_buckets(rows: Integers, edges: Integers, places: Integers) -> None:
    """Sort the positions by their words' buckets."""
    last = len(edges) - 3
    for position in range(len(rows)):
        edges[(rows[position, WORD] & last) + 2] += 1
    for bucket in range(2, len(edges)):
        edges[bucket] += edges[bucket - 1]
    for position in range(len(rows)):
        bucket = (rows[position, WORD] & last) + 1
        places[edges[bucket]] = position
        edges[bucket] += 1


@kernel
def _after(code: Integers, at: int) -> int:
    """Where the next pattern begins."""
    while code[at + LENGTH]:
        at += code[at + LENGTH]
    return at + 1


@kernel
def _holds(code: Integers, first: int, last: int, number: int) -> bool:
    while last - first > 1:
        middle = (first + last) >> 1
        if code[middle] <= number:
            first = middle
        else:
            last = middle
    return first == last or bool(code[first] == number)


@kernel
def _walk(code: Integers, at: int, rows: Integers, origin: int, step: int) -> int:
    """Match a pattern from `origin` in the direction of `step`, and return a bit for each length that matches."""
    reached = 1
    while reached and code[at + LENGTH]:
        tags = at + HEADER + code[at + WORDS]
        end, most, classes = at + code[at + LENGTH], code[at + MOST], code[at + _WANTED_CLASSES]
        waiting, taken = reached, 0
        reached = 0 if code[at + LEAST] else reached
        while waiting:
            for run in range(most if waiting & 1 else 0):
                position = origin + step * (taken + run)
                word = rows[position, WORD]
                if word == 0 or (code[at + WORDS] and not code[at + FILTER] >> (word & 63) & 1):
                    break
                if rows[position, CLASSES] & classes != classes or not _holds(code, at + HEADER, tags, word):
                    break
                if not _holds(code, tags, end, rows[position, TAG]):
                    break
                reached |= 2 << (taken + run)
            waiting >>= 1
            taken += 1
        at = end
    return reached


@kernel
def _lengths(code: Integers, before: int, filler: int, after: int, rows: Integers, start: int) -> int:
    """Return a bit for the length of each filler extracted at `start`. None begins or ends with a line break."""
    if rows[start, WORD] == _BREAK:
        return 0
    step = int(np.intp(1))  # Given a literal, numba would compile `_walk` once more.
    if not _walk(code, before, rows, start - step, -step):
        return 0
    waiting, length, lengths = _walk(code, filler, rows, start, step) >> 1, 1, 0
    while waiting:
        if waiting & 1 and rows[start + length - 1, WORD] != _BREAK and _walk(code, after, rows, start + length, step):
            lengths |= 1 << length
        waiting >>= 1
        length += 1
    return lengths


@kernel
def _starts(code: Integers, before: int, arrays: _Arrays) -> int:
    """Put in `starts` the positions where the rule's filler might start, and return their number."""
    _, edges, places, starts, marks = arrays
    last, total = len(edges) - 3, len(places)
    cheapest, anchor, nearest, farthest = total, -1, 0, 0
    at, low, high = before, 0, 0  # The fewest and most tokens between the filler's start and this element.
    for part in range(3):
        while code[at + LENGTH]:
            if code[at + LEAST] and code[at + WORDS]:
                cost = 0
                for word in range(at + HEADER, at + HEADER + code[at + WORDS]):
                    cost += (edges[(code[word] & last) + 1] - edges[code[word] & last]) * (high - low + 1)
                if cost < cheapest:
                    cheapest, anchor = cost, at
                    nearest, farthest = (low + 1, high + 1) if part == 0 else (-high, -low)
            low, high = low + code[at + LEAST], high + code[at + MOST]
            at += code[at + LENGTH]
        at += 1
        if part == 0:
            low, high = 0, 0
    if anchor < 0:
        for start in range(1, total):
            starts[start - 1] = start
        return total - 1
    marks[0] += 1  # The first wall is never a start, so its mark counts the calls.
    count = 0
    for word in range(anchor + HEADER, anchor + HEADER + code[anchor + WORDS]):
        for entry in range(edges[code[word] & last], edges[(code[word] & last) + 1]):
            for start in range(places[entry] + nearest, places[entry] + farthest + 1):
                if 0 < start < total and marks[start] != marks[0]:
                    marks[start] = marks[0]
                    starts[count] = start
                    count += 1
    return count


@kernel
def _extract(code: Integers, arrays: _Arrays, found: Integers) -> int:
    """Fill `found` as far as it goes, and return the number of extractions."""
    rows, starts = arrays.rows, arrays.starts
    size, rule, before = 0, 0, int(np.intp(0))
    while before < len(code):
        filler = _after(code, before)
        after = _after(code, filler)
        for number in range(_starts(code, before, arrays)):
            lengths, length = _lengths(code, before, filler, after, rows, starts[number]), 0
            while lengths:
                if lengths & 1 and size < len(found):
                    found[size, 0], found[size, 1], found[size, 2] = rule, starts[number], length
                size += lengths & 1
                lengths >>= 1
                length += 1
        before = _after(code, after)
        rule += 1
    return size


@kernel
def _popcount(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@kernel
def _count(code: Integers, arrays: _Arrays, gold: GoldFillers, patience: float, counts: Doubles) -> None:
    rows, starts = arrays.rows, arrays.starts
    gold_starts, gold_lengths, weights = gold
    before = int(np.intp(0))
    for rule in range(len(counts)):
        filler = _after(code, before)
        after = _after(code, filler)
        size = _starts(code, before, arrays)
        right = wrong = 0.0
        for number in range(min(size, len(gold_starts))):
            start = starts[number] if size < len(gold_starts) else gold_starts[number]
            wanted = gold_lengths[start]
            if wanted:
                right += weights[start] * _popcount(_lengths(code, before, filler, after, rows, start) & wanted)
        for number in range(size):
            start = starts[number]
            found = _lengths(code, before, filler, after, rows, start)
            wrong += weights[start] * _popcount(found & ~gold_lengths[start])
            if wrong > right + patience:
                wrong *= size / (number + 1)
                break
        counts[rule, 0], counts[rule, 1] = right, wrong
        before = _after(code, after)
