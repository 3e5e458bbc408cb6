"""The lexicalised chart: bottom-up over spans, where the first pass allows, under a beam.

A span's items are made in batches: those growing to the right, to the left, those closed, and again for each unary
phrase on top. A batch merges equal items, then keeps those whose merit (inside score, times a prior for the head word,
times the first pass's outside score) is near the span's best. Every way of making a kept item is kept as an edge, after
the edges of its parts, so the chart is a forest that can be summed over in one sweep.

Items, edges and attempts are all capped. A sentence that reaches a cap is left with what was built.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.kinds.trees.learners.counting.items import (
    ATTACH,
    CLOSED,
    CROWN,
    ITEM,
    PRIOR,
    PROJECT,
    STOP,
    Item,
    Move,
    View,
    make,
    start_word,
)
from tutee.kinds.trees.learners.counting.pruning import RIGHT, Coarse, Outlook, span_of
from tutee.kinds.trees.learners.counting.tables import Ints, Records, mix, step

EDGE = np.dtype([("item", "i8"), ("first", "i8"), ("second", "i8"), ("chance", "f8"), ("inside", "f8")])
NONE = -1
ITEMS, EDGES, _BATCH_ITEMS, _BATCH_EDGES, _ATTEMPTS = range(5)  # The chart's counters.

_MOST_ITEMS, _MOST_EDGES, _MOST_ATTEMPTS = 200_000, 600_000, 3_000_000
_SLOTS = 1 << 14
_MOST_KEPT = 50  # Of a batch.
_MOST_UNARY = 4
_LEAST_EDGE = 1e-4  # Of its item's inside score.
_CLOSED_LIST = CLOSED // 2  # A span's lists of items are by phase // 2.


class Chart(NamedTuple):
    items: Records
    edges: Records
    slots: NDArray[np.int32]  # A hash table of the batch's items; NONE between batches.
    counters: Ints

    @classmethod
    def empty(cls) -> "Chart":
        items, edges = np.empty(_MOST_ITEMS, ITEM), np.empty(_MOST_EDGES, EDGE)
        return cls(items, edges, np.full(_SLOTS, NONE, np.int32), np.zeros(5, np.int64))


class Search(NamedTuple):
    size: int
    least: float  # The first pass's posterior that a move needs.
    beam: float
    word_sites: Ints  # For each tag.
    first_projection: Ints  # For each site, where its part of `projections` starts.
    projections: Ints
    lists: Ints  # [span, list]: the first item, from which `next` leads to the others.


@step
def fill(move: Move, view: View, coarse: Coarse, outlook: Outlook, search: Search, chart: Chart) -> int:
    """Returns the item of all whole parses, or NONE."""
    items, counters = chart.items, chart.counters
    for counter in range(len(counters)):
        counters[counter] = 0
    for width in range(1, search.size + 1):
        for start in range(search.size - width + 1):
            span = span_of(start, start + width)
            if width > 1 and outlook.mass[span] < search.least:
                continue
            best, latest = 0.0, counters[ITEMS]
            for batch in range(3 * _MOST_UNARY + 2):
                made = counters[ITEMS]
                if batch < _CLOSED_LIST:
                    _join(move, view, coarse, outlook, search, chart, start, start + width, batch)
                elif batch == _CLOSED_LIST and width == 1:
                    _add_words(view, search, chart, start)
                elif latest == made:
                    break
                for index in range(latest, made):
                    _advance(move, view, coarse, outlook, search, chart, index)
                best = max(best, _weigh(move, view, coarse, outlook, chart))
                _keep(view, search, chart, span, best * min(search.beam / max(outlook.mass[span], search.least), 0.05))
                latest = made
            _rescale(search, chart, span, outlook.mass[span] / best)

    whole = span_of(0, search.size)
    goal, index = counters[ITEMS], search.lists[whole, _CLOSED_LIST]
    while index != NONE:
        items[counters[ITEMS]] = items[index]
        item = items[counters[ITEMS]]
        if coarse.roots[item.label] > 0:
            chance = make(move, view, CROWN, item, items[index], index)
            start_word(view, item, 0, NONE)  # The same for all, so that they merge.
            item.phase = NONE
            _offer(chart, index, NONE, chance)
        index = items[index].next
    if counters[ITEMS] == goal:
        return NONE
    chart.slots[items[goal].slot] = NONE
    return int(goal)


@step
def _add_words(view: View, search: Search, chart: Chart, position: int) -> None:
    for leaf in range(len(view.leaves)):
        if view.leaves[leaf].position == position:
            start_word(view, chart.items[chart.counters[ITEMS]], leaf, search.word_sites[view.leaves[leaf].tag])
            _offer(chart, NONE, NONE, view.leaves[leaf].weight)


@step
def _column(view: View, coarse: Coarse, site: int, phase: int) -> int:
    """Where the first pass has its scores for open items like this."""
    return int(phase * len(coarse.label_of) + coarse.state_of[view.sites[site].label, view.sites[site].child])


@step
def _join(
    move: Move,
    view: View,
    coarse: Coarse,
    outlook: Outlook,
    search: Search,
    chart: Chart,
    start: int,
    end: int,
    side: int,
) -> None:
    items, counters, span = chart.items, chart.counters, span_of(start, end)
    for split in range(start + 1, end):
        inner, outer = span_of(start, split), span_of(split, end)
        if side != RIGHT:
            inner, outer = outer, inner
        head = search.lists[inner, side] if search.lists[outer, _CLOSED_LIST] != NONE else NONE
        while head != NONE and counters[_ATTEMPTS] < _MOST_ATTEMPTS:
            column = _column(view, coarse, items[head].site, items[head].phase)
            grown = _column(view, coarse, items[head].site, items[head].phase | 1)
            promise = outlook.open_outside[span, grown] * items[head].worth
            modifier = search.lists[outer, _CLOSED_LIST]
            while modifier != NONE:
                if promise * coarse.modifiers[items[modifier].label, column] * items[modifier].worth >= search.least:
                    counters[_ATTEMPTS] += 1
                    for way in range(2 if items[head].needs else 1):
                        items[counters[ITEMS]] = items[head]
                        chance = make(move, view, ATTACH, items[counters[ITEMS]], items[modifier], way)
                        _offer(chart, head, modifier, chance)
                modifier = items[modifier].next
            head = items[head].next


@step
def _advance(
    move: Move, view: View, coarse: Coarse, outlook: Outlook, search: Search, chart: Chart, index: int
) -> None:
    """The moves that leave an item's span as it is."""
    items, counters, item = chart.items, chart.counters, chart.items[index]
    if item.phase != CLOSED:
        if not item.needs:
            items[counters[ITEMS]] = item
            _offer(chart, index, NONE, make(move, view, STOP, items[counters[ITEMS]], item, index))
        return
    span = span_of(item.start, item.end)
    for projection in range(search.first_projection[item.site], search.first_projection[item.site + 1]):
        site = search.projections[projection]
        column = _column(view, coarse, site, 0)
        if outlook.open_inside[span, column] * outlook.open_outside[span, column] >= search.least:
            items[counters[ITEMS]] = item
            _offer(chart, index, NONE, make(move, view, PROJECT, items[counters[ITEMS]], item, site))


@step
def _offer(chart: Chart, first: int, second: int, chance: float) -> None:
    """Take the item just past the last into the batch, as made from those two."""
    items, counters = chart.items, chart.counters
    index = counters[ITEMS]
    full = index + 1 == len(items) or counters[EDGES] == len(chart.edges)
    if chance <= 0 or full or 2 * (index - counters[_BATCH_ITEMS]) >= _SLOTS:
        return
    item, key = items[index], _identity(items[index])
    slot = key & (_SLOTS - 1)
    while chart.slots[slot] != NONE and items[chart.slots[slot]].next != key:
        slot = (slot + 1) & (_SLOTS - 1)
    if chart.slots[slot] == NONE:
        chart.slots[slot] = index
        item.slot, item.next, item.inside = slot, key, 0.0  # `next` is free until the item joins a list.
        counters[ITEMS] += 1
    edge = chart.edges[counters[EDGES]]
    counters[EDGES] += 1
    edge.item, edge.first, edge.second, edge.chance = chart.slots[slot], first, second, chance
    edge.inside = (
        chance * (items[first].inside if first != NONE else 1) * (items[second].inside if second != NONE else 1)
    )
    items[edge.item].inside += edge.inside


@step
def _identity(item: Item) -> int:
    return mix(
        item.site, item.leaf, item.needs, item.last, item.memory, item.flags << 4 | item.phase << 1 | item.repeats
    )


@step
def _weigh(move: Move, view: View, coarse: Coarse, outlook: Outlook, chart: Chart) -> float:
    """Give the batch's items their merits, and return the highest."""
    best = 0.0
    for index in range(chart.counters[_BATCH_ITEMS], chart.counters[ITEMS]):
        item = chart.items[index]
        span = span_of(item.start, item.end)
        if item.phase == CLOSED:
            outside = outlook.outside[span, item.label]
        else:
            outside = outlook.open_outside[span, _column(view, coarse, item.site, item.phase)]
        item.worth = item.inside * make(move, view, PRIOR, item, item, index)
        item.merit = item.worth * outside
        best = max(best, item.merit)
    return best


@step
def _rescale(search: Search, chart: Chart, span: int, factor: float) -> None:
    """Put a finished span's worths on the scale of the first pass's inside scores, for which they then stand in."""
    for which in range(3):
        index = search.lists[span, which]
        while index != NONE:
            chart.items[index].worth *= factor
            index = chart.items[index].next


@step
def _keep(view: View, search: Search, chart: Chart, span: int, least: float) -> None:
    """End the batch, closing up the items and edges that are good enough."""
    items, edges, counters = chart.items, chart.edges, chart.counters
    first, last = counters[_BATCH_ITEMS], counters[ITEMS]
    kept = last - first
    while kept > _MOST_KEPT:
        kept = 0
        for index in range(first, last):
            kept += items[index].merit > least
        if kept > _MOST_KEPT:
            least = 1.5 * least + 1e-300

    counters[ITEMS] = first
    for index in range(first, last):
        chart.slots[items[index].slot] = NONE
        items[index].slot = counters[ITEMS] if items[index].merit > least else NONE  # Now its new place.
        counters[ITEMS] += items[index].merit > least
    kept = counters[_BATCH_EDGES]
    for index in range(kept, counters[EDGES]):
        item = items[edges[index].item]
        if item.slot != NONE and edges[index].inside >= _LEAST_EDGE * item.inside:
            edges[kept] = edges[index]
            edges[kept].item = item.slot
            kept += 1
    for index in range(first, last):
        item = items[index]
        if item.slot != NONE:
            if item.phase != CLOSED or not view.sites[item.site].partial:
                item.next = search.lists[span, item.phase // 2]
                search.lists[span, item.phase // 2] = item.slot
            items[item.slot] = item
    counters[_BATCH_ITEMS], counters[_BATCH_EDGES], counters[EDGES] = counters[ITEMS], kept, kept
