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

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.collins.items import (
    ATTACH,
    CLOSED,
    ITEM,
    MAKE_ROOT,
    PRIOR,
    PROJECT,
    STOP,
    Context,
    Item,
    start_word,
)
from tutee.kinds.trees.learners.collins.moves import make
from tutee.kinds.trees.learners.collins.pruning import RIGHT, Coarse, CoarseScores, span_of
from tutee.kinds.trees.learners.symbolic.numbers import Ints, Records, jitable, mix

EDGE = np.dtype([("item", "i8"), ("first", "i8"), ("second", "i8"), ("prob", "f8"), ("inside", "f8")])
NONE = -1
ITEMS, EDGES, _BATCH_ITEMS, _BATCH_EDGES, _ATTEMPTS = range(5)  # The chart's counters.

_MAX_ITEMS, _MAX_EDGES, _MAX_ATTEMPTS = 200_000, 600_000, 3_000_000
_SLOTS = 1 << 14
_MAX_KEPT = 50  # Of a batch.
_MAX_UNARY = 4
_MIN_EDGE = 1e-4  # Of its item's inside score.
_CLOSED_LIST = CLOSED // 2  # A span's lists of items are by phase // 2.


class Chart(NamedTuple):
    items: Records
    edges: Records
    slots: NDArray[np.int32]  # A hash table of the batch's items; NONE between batches.
    counters: Ints

    @classmethod
    def empty(cls) -> Chart:
        items, edges = np.empty(_MAX_ITEMS, ITEM), np.empty(_MAX_EDGES, EDGE)
        return cls(items, edges, np.full(_SLOTS, NONE, np.int32), np.zeros(5, np.int64))


class Search(NamedTuple):
    size: int
    threshold: float  # The first pass's posterior that a move needs.
    beam: float
    word_sites: Ints  # For each tag.
    first_projection: Ints  # For each site, where its part of `projections` starts.
    projections: Ints
    lists: Ints  # [span, list]: the first item, from which `next` leads to the others.


@kernel
def fill(ctx: Context, coarse: Coarse, scores: CoarseScores, search: Search, chart: Chart) -> int:
    """Fill the chart, and return the item that stands for all whole parses, or NONE."""
    items, counters = chart.items, chart.counters
    for counter in range(len(counters)):
        counters[counter] = 0
    for width in range(1, search.size + 1):
        for start in range(search.size - width + 1):
            span = span_of(start, start + width)
            if width > 1 and scores.mass[span] < search.threshold:
                continue
            best, latest = 0.0, counters[ITEMS]
            for batch in range(3 * _MAX_UNARY + 2):
                made = counters[ITEMS]
                if batch < _CLOSED_LIST:
                    _join(ctx, coarse, scores, search, chart, start, start + width, batch)
                elif batch == _CLOSED_LIST and width == 1:
                    _add_words(ctx, search, chart, start)
                elif latest == made:
                    break
                for index in range(latest, made):
                    _advance(ctx, coarse, scores, search, chart, index)
                best = max(best, _set_merits(ctx, coarse, scores, chart))
                beam = min(search.beam / max(scores.mass[span], search.threshold), 0.05)
                _keep(search, chart, span, best * beam)
                latest = made
            _rescale(search, chart, span, scores.mass[span] / best)

    whole = span_of(0, search.size)
    goal, index = counters[ITEMS], search.lists[whole, _CLOSED_LIST]
    while index != NONE:
        items[counters[ITEMS]] = items[index]
        item = items[counters[ITEMS]]
        if coarse.roots[item.label] > 0:
            prob = make(ctx, MAKE_ROOT, item, items[index], index)
            start_word(ctx, item, 0, NONE)  # The same for all, so that they merge.
            item.phase = NONE
            _offer(chart, index, NONE, prob)
        index = items[index].next
    if counters[ITEMS] == goal:
        return NONE
    chart.slots[items[goal].slot] = NONE
    return int(goal)


@jitable
def _add_words(ctx: Context, search: Search, chart: Chart, position: int) -> None:
    for leaf in range(len(ctx.leaves)):
        if ctx.leaves[leaf].position == position:
            start_word(ctx, chart.items[chart.counters[ITEMS]], leaf, search.word_sites[ctx.leaves[leaf].tag])
            _offer(chart, NONE, NONE, ctx.leaves[leaf].weight)


@jitable
def _column(ctx: Context, coarse: Coarse, site: int, phase: int) -> int:
    """Where the first pass has its scores for open items like this."""
    return int(phase * len(coarse.label_of) + coarse.state_of[ctx.sites[site].label, ctx.sites[site].child])


@jitable
def _join(
    ctx: Context,
    coarse: Coarse,
    scores: CoarseScores,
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
        while head != NONE and counters[_ATTEMPTS] < _MAX_ATTEMPTS:
            column = _column(ctx, coarse, items[head].site, items[head].phase)
            grown = _column(ctx, coarse, items[head].site, items[head].phase | 1)
            bound = scores.open_outside[span, grown] * items[head].score
            modifier = search.lists[outer, _CLOSED_LIST]
            while modifier != NONE:
                if bound * coarse.modifiers[items[modifier].label, column] * items[modifier].score >= search.threshold:
                    counters[_ATTEMPTS] += 1
                    for way in range(2 if items[head].needs else 1):
                        items[counters[ITEMS]] = items[head]
                        prob = make(ctx, ATTACH, items[counters[ITEMS]], items[modifier], way)
                        _offer(chart, head, modifier, prob)
                modifier = items[modifier].next
            head = items[head].next


@jitable
def _advance(ctx: Context, coarse: Coarse, scores: CoarseScores, search: Search, chart: Chart, index: int) -> None:
    """Make the moves that leave an item's span as it is: STOP and PROJECT."""
    items, counters, item = chart.items, chart.counters, chart.items[index]
    if item.phase != CLOSED:
        if not item.needs:
            items[counters[ITEMS]] = item
            _offer(chart, index, NONE, make(ctx, STOP, items[counters[ITEMS]], item, index))
        return
    span = span_of(item.start, item.end)
    for projection in range(search.first_projection[item.site], search.first_projection[item.site + 1]):
        site = search.projections[projection]
        column = _column(ctx, coarse, site, 0)
        if scores.open_inside[span, column] * scores.open_outside[span, column] >= search.threshold:
            items[counters[ITEMS]] = item
            _offer(chart, index, NONE, make(ctx, PROJECT, items[counters[ITEMS]], item, site))


@jitable
def _offer(chart: Chart, first: int, second: int, prob: float) -> None:
    """Take the item just past the last into the batch, as made from those two."""
    items, counters = chart.items, chart.counters
    index = counters[ITEMS]
    full = index + 1 == len(items) or counters[EDGES] == len(chart.edges)
    if prob <= 0 or full or 2 * (index - counters[_BATCH_ITEMS]) >= _SLOTS:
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
    edge.item, edge.first, edge.second, edge.prob = chart.slots[slot], first, second, prob
    edge.inside = prob * (items[first].inside if first != NONE else 1) * (items[second].inside if second != NONE else 1)
    items[edge.item].inside += edge.inside


@jitable
def _identity(item: Item) -> int:
    return mix(
        item.site, item.leaf, item.needs, item.last, item.memory, item.flags << 4 | item.phase << 1 | item.repeats
    )


@jitable
def _set_merits(ctx: Context, coarse: Coarse, scores: CoarseScores, chart: Chart) -> float:
    """Give the batch's items their merits, and return the highest."""
    best = 0.0
    for index in range(chart.counters[_BATCH_ITEMS], chart.counters[ITEMS]):
        item = chart.items[index]
        span = span_of(item.start, item.end)
        if item.phase == CLOSED:
            outside = scores.outside[span, item.label]
        else:
            outside = scores.open_outside[span, _column(ctx, coarse, item.site, item.phase)]
        item.score = item.inside * make(ctx, PRIOR, item, item, index)
        item.merit = item.score * outside
        best = max(best, item.merit)
    return best


@jitable
def _rescale(search: Search, chart: Chart, span: int, factor: float) -> None:
    """Put a finished span's scores on the scale of the first pass's inside scores, for which they then stand in."""
    for which in range(3):
        index = search.lists[span, which]
        while index != NONE:
            chart.items[index].score *= factor
            index = chart.items[index].next


@jitable
def _keep(search: Search, chart: Chart, span: int, threshold: float) -> None:
    """End the batch: drop the items and edges that are not good enough, and compact the rest."""
    items, edges, counters = chart.items, chart.edges, chart.counters
    first, last = counters[_BATCH_ITEMS], counters[ITEMS]
    kept = last - first
    while kept > _MAX_KEPT:
        kept = 0
        for index in range(first, last):
            kept += items[index].merit > threshold
        if kept > _MAX_KEPT:
            threshold = 1.5 * threshold + 1e-300

    counters[ITEMS] = first
    for index in range(first, last):
        chart.slots[items[index].slot] = NONE
        items[index].slot = counters[ITEMS] if items[index].merit > threshold else NONE  # Now its new place.
        counters[ITEMS] += items[index].merit > threshold
    kept = counters[_BATCH_EDGES]
    for index in range(kept, counters[EDGES]):
        item = items[edges[index].item]
        if item.slot != NONE and edges[index].inside >= _MIN_EDGE * item.inside:
            edges[kept] = edges[index]
            edges[kept].item = item.slot
            kept += 1
    for index in range(first, last):
        item = items[index]
        if item.slot != NONE:
            item.next = search.lists[span, item.phase // 2]
            search.lists[span, item.phase // 2] = item.slot
            items[item.slot] = item
    counters[_BATCH_ITEMS], counters[_BATCH_EDGES], counters[EDGES] = counters[ITEMS], kept, kept
