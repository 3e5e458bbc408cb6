"""Texts in batches of a bounded size, however long each is."""

from collections.abc import Iterable, Iterator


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
