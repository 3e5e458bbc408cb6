"""Weighted counts of outcomes in contexts, and their Witten-Bell estimates.

Contexts and outcomes are 64-bit hashes in one open-addressed table. Counts are whole numbers of 1/UNIT, so taking a
tree away undoes adding it exactly. A context's diversity is the sum of min(1, count) over its outcomes: the number of
distinct outcomes, where one seen only in lightly weighted trees counts for less.

`backoff` both counts and estimates, by the table's weight. So a model states each back-off chain once.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.symbolic.numbers import Ints, jitable, mix
from tutee.kinds.trees.learners.symbolic.treebank import UNIT

EventCounts = Counter[tuple[int, ...]]

KEY, COUNT, DIVERSITY = range(3)


class Table(NamedTuple):
    cells: Ints
    used: Ints  # One number: the cells that have a key.
    weight: int  # What `backoff` adds; at 0 it estimates instead.


@jitable
def _event(context: int, outcome: int) -> int:
    return mix(~context, outcome)  # Unlike the key of any narrower context, which may be mixed from the same two.


@jitable
def _find(cells: Ints, key: int) -> int:
    """The key's cell, or the empty one where it would go."""
    mask = len(cells) - 1
    cell = (key >> 8) & mask
    while cells[cell, KEY] != key and cells[cell, KEY] != 0:
        cell = (cell + 1) & mask
    return cell


@jitable
def _claim(table: Table, key: int) -> int:
    cell = _find(table.cells, key)
    if table.cells[cell, KEY] == 0:
        table.cells[cell, KEY] = key
        table.used[0] += 1
    return cell


@jitable
def add(table: Table, context: int, outcome: int, weight: int) -> int:
    """Count an event, and return the change in its context's diversity."""
    cell = _claim(table, _event(context, outcome))
    before = table.cells[cell, COUNT]
    table.cells[cell, COUNT] = before + weight
    novelty: int = min(before + weight, UNIT) - min(before, UNIT)
    cell = _claim(table, context)
    table.cells[cell, COUNT] += weight
    table.cells[cell, DIVERSITY] += novelty
    return novelty


@jitable
def count(table: Table, context: int) -> float:
    return float(table.cells[_find(table.cells, context), COUNT] / UNIT)


@jitable
def backoff(table: Table, context: int, outcome: int, lower: float, smoothing: float) -> float:
    """Interpolate an outcome's frequency with `lower` by Witten-Bell, or count it if the table has a weight."""
    if table.weight != 0:
        add(table, context, outcome, table.weight)
        return lower
    cells = table.cells
    cell = _find(cells, context)
    if cells[cell, COUNT] == 0:
        return lower
    reserve = smoothing * cells[cell, DIVERSITY]
    return float(
        (cells[_find(cells, _event(context, outcome)), COUNT] + reserve * lower) / (cells[cell, COUNT] + reserve)
    )


@kernel
def _insert_rows(rows: Ints, cells: Ints) -> None:
    for row in range(len(rows)):
        cell = _find(cells, rows[row, KEY])
        for column in range(3):
            cells[cell, column] = rows[row, column]


class Counts:
    """A table that grows."""

    def __init__(self, cells: Ints, used: int) -> None:
        self._cells, self._used = cells, np.array([used])

    @classmethod
    def from_rows(cls, rows: Ints, room: int = 0) -> Counts:
        cells = np.zeros((2 << (len(rows) + room).bit_length(), 3), np.int64)
        _insert_rows(np.array(rows, np.int64).reshape(-1, 3), cells)
        return cls(cells, len(rows))

    @classmethod
    def empty(cls) -> Counts:
        return cls(np.zeros((2, 3), np.int64), 0)

    def rows(self) -> Ints:
        rows: Ints = self._cells[self._cells[:, COUNT] != 0]
        return rows

    def copy(self) -> Counts:
        return Counts(self._cells.copy(), int(self._used[0]))

    def reading(self) -> Table:
        return Table(self._cells, self._used, 0)

    def adding(self, weight: int, room: int) -> Table:
        """Make room for `room` new cells, and return a table that counts events with this weight."""
        if self._used[0] + room > 0.6 * len(self._cells):
            grown = Counts.from_rows(self.rows(), room)
            self._cells, self._used = grown._cells, grown._used
        return Table(self._cells, self._used, weight)


def to_rows(counts: EventCounts, width: int) -> Ints:
    """A row for each key of `width` numbers, its count last, in an order that does not depend on history."""
    return np.array(sorted((*key, n) for key, n in counts.items() if n), np.int64).reshape(-1, width + 1)


def from_rows(rows: Ints) -> EventCounts:
    return Counter({tuple(row[:-1]): row[-1] for row in rows.tolist()})
