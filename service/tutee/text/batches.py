"""Texts in batches of a bounded size, however long each is."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, tee


def batches(sizes: Iterable[int], full: int) -> Iterator[slice]:
    """Consecutive stretches, each of which ends once its sizes add up to `full`."""
    start = end = total = 0
    for end, size in enumerate(sizes, 1):
        total += size
        if total >= full:
            yield slice(start, end)
            start, total = end, 0
    if start < end:
        yield slice(start, end)


def in_batches[T](items: Iterable[T], size: Callable[[T], int], full: int) -> Iterator[list[T]]:
    """The items themselves in such stretches. None is taken before its batch is asked for."""
    measured, taken = tee(items)
    for stretch in batches(map(size, measured), full):
        yield list(islice(taken, stretch.stop - stretch.start))
