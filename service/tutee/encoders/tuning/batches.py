"""Lessons cut into windows of pieces, and windows packed into batches. A batch is one row, so nothing is padded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.learner import Floats
from tutee.core.lessons import NOWHERE, Lesson, Targets
from tutee.encoders.architecture import WINDOW
from tutee.encoders.pieces import Splitter

Integers = NDArray[np.int64]


class Window(NamedTuple):
    """As much of a lesson as the network reads at once."""

    pieces: Integers  # With the marks at both ends.
    owners: Integers  # The number of each piece's word.
    targets: list[Targets]
    weight: float


class Rows(NamedTuple):
    """One head's targets in a batch."""

    words: Integers
    classes: Integers | NDArray[np.bool_]
    known: NDArray[np.bool_]  # A row for each thing.
    weights: Floats


class Batch(NamedTuple):
    pieces: Integers
    places: Integers  # Of each piece in its window.
    windows: Integers  # The number of each piece's window.
    pooling: Floats  # (words, pieces): what makes a word's state the mean of its pieces'.
    heads: dict[str, Rows]


def word_windows(lessons: Sequence[Lesson], splitter: Splitter) -> list[Window]:
    """Cut each text into even parts between words. A thing whose words lie in two parts is left out."""
    pieces_of = splitter.of_words(word for lesson in lessons for word in lesson.words)
    windows = []
    for lesson in lessons:
        split = [pieces_of[word] for word in lesson.words]
        for first, stop in pairwise(_cuts(list(map(len, split)))):
            own = split[first:stop]
            pieces = np.array([splitter.start, *chain.from_iterable(own), splitter.end])
            owners = np.array([NOWHERE, *np.repeat(np.arange(len(own)), list(map(len, own))), NOWHERE])
            if targets := list(_between(lesson.targets, first, stop)):
                windows.append(Window(pieces, owners, targets, lesson.weight))
    return windows


def sentence_windows(lessons: Sequence[Lesson], splitter: Splitter) -> list[Window]:
    """The start of each text, all of which is one word."""
    split = splitter.of_texts([lesson.words[0] for lesson in lessons], WINDOW)
    return [
        Window(np.array([splitter.start, *own, splitter.end]), np.zeros(len(own) + 2, np.int64), [*targets], weight)
        for own, (_, targets, weight) in zip(split, lessons, strict=True)
    ]


def pack(windows: Sequence[Window]) -> Batch:
    firsts = np.cumsum([0, *(window.owners.max() + 1 for window in windows)])
    owners = np.concatenate([_shifted(window.owners, first) for window, first in zip(windows, firsts, strict=False)])
    pooling = (np.arange(firsts[-1])[:, None] == owners).astype(np.float32)
    heads = defaultdict(list)
    for window, first in zip(windows, firsts, strict=False):
        for head, words, classes, known in window.targets:
            weights = np.full(len(words), window.weight, np.float32)
            heads[head].append(Rows(_shifted(words, first), classes, np.tile(known, (len(words), 1)), weights))
    sizes = [len(window.pieces) for window in windows]
    return Batch(
        np.concatenate([window.pieces for window in windows]),
        np.concatenate([np.arange(size) for size in sizes]),
        np.repeat(np.arange(len(sizes)), sizes),
        pooling / pooling.sum(axis=1, keepdims=True),
        {head: Rows(*map(np.concatenate, zip(*parts, strict=True))) for head, parts in heads.items()},
    )


def _cuts(sizes: Sequence[int]) -> list[int]:
    """Where to cut words of these sizes. No part is much shorter than the others, and none is longer than a window."""
    if (total := sum(sizes)) <= WINDOW:
        return [0, len(sizes)]
    parts = -(-total // (WINDOW - max(sizes)))
    return [0, *np.cumsum(sizes).searchsorted(total * np.arange(1, parts + 1) // parts, "right").tolist()]


def _between(targets: Sequence[Targets], first: int, stop: int) -> Iterator[Targets]:
    for head, words, classes, known in targets:
        inside = ((words == NOWHERE) | ((words >= first) & (words < stop))).all(axis=1)
        if inside.any():
            yield Targets(head, _shifted(words[inside], -first), classes[inside], known)


def _shifted(words: Integers, by: int) -> Integers:
    return np.where(words == NOWHERE, NOWHERE, words + by)
