"""From a filled chart to a tree and its certainties.

Inside-outside over the chart's edges gives each bracket its posterior. The tree returned is the derivation with the
most brackets expected right and the fewest expected wrong (Goodman 1996), rather than the single likeliest one.
Counting models are too sure of themselves, so the edges' probabilities are flattened first.
"""

import numpy as np

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.collins.chart import EDGES, ITEMS, NONE, Chart
from tutee.kinds.trees.learners.collins.items import CLOSED
from tutee.kinds.trees.learners.collins.pruning import span_of
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, Records, jitable
from tutee.kinds.trees.learners.symbolic.parse import Bracket, Parse, best_cover

_FLATTENING = 0.8
_MIN_POSTERIOR = 0.4  # The posterior above which a bracket is expected to raise F1.


def decode(chart: Chart, goal: int, size: int, shown: Ints, is_tag: Ints) -> Parse:
    """Read the best tree off the chart or, without a whole parse, the best items that lie side by side."""
    items, edges = chart.items[: chart.counters[ITEMS]], chart.edges[: chart.counters[EDGES]]
    goals = [goal] if goal != NONE else _fragments(items, size)
    posteriors, chosen = np.zeros((size * (size + 1) // 2, len(shown))), np.zeros(len(items), np.int64)
    chosen[goals] = 1
    _choose(items, edges, shown, posteriors, chosen, np.zeros((3, len(items))), np.full(len(items), NONE))
    tree = items[chosen == 1]
    tree = tree[(tree["phase"] == CLOSED) & (tree["repeats"] == 0)]
    brackets, tags = [], {}
    for start, end, label in tree[["start", "end", "label"]].tolist():
        if is_tag[label]:
            tags[start] = label
        else:
            posterior = float(posteriors[end * (end - 1) // 2 + start, shown[label]])
            brackets.append(Bracket(start, end, label, min(posterior, 1.0)))
    return Parse(brackets, tags, float(posteriors.sum(axis=0) @ (1 - is_tag)), whole=goal != NONE)


def _fragments(items: Records, size: int) -> list[int]:
    closed = np.flatnonzero(items["phase"] == CLOSED)
    closed = closed[np.argsort(items["merit"][closed], kind="stable")]
    best = dict(zip(items[closed][["start", "end"]].tolist(), closed.tolist(), strict=True))
    return [best[span] for span in best_cover({span: items["merit"][index] for span, index in best.items()}, size)]


@kernel
def _choose(
    items: Records, edges: Records, shown: Ints, posteriors: Doubles, chosen: Ints, scores: Doubles, best_edge: Ints
) -> None:
    """Run inside-outside, and mark in `chosen` (at first, the goals) all items of the best derivations."""
    inside, share, gain = scores[0], scores[1], scores[2]
    for index in range(len(edges)):
        edge = edges[index]
        edge.inside = edge.prob**_FLATTENING
        for part in (edge.first, edge.second):
            if part != NONE:
                edge.inside *= inside[part]
        inside[edge.item] += edge.inside

    for index in range(len(items)):
        share[index] = chosen[index]
    for index in range(len(edges) - 1, -1, -1):
        edge = edges[index]
        for part in (edge.first, edge.second):
            if part != NONE:
                share[part] += share[edge.item] * edge.inside / inside[edge.item]
    for index in range(len(items)):
        item = items[index]
        if item.phase == CLOSED and not item.repeats:
            posteriors[span_of(item.start, item.end), shown[item.label]] += share[index]

    for index in range(len(edges)):
        edge, total = edges[index], 0.0
        item = items[edge.item]
        if item.phase == CLOSED and not item.repeats:
            total = posteriors[span_of(item.start, item.end), shown[item.label]] - _MIN_POSTERIOR
            if edge.first != NONE and _repeats_below(items, edges, shown, best_edge, edge.first):
                total = -_MIN_POSTERIOR
        for part in (edge.first, edge.second):
            if part != NONE:
                total += gain[part]
        if best_edge[edge.item] == NONE or total > gain[edge.item]:
            gain[edge.item], best_edge[edge.item] = total, index
    for index in range(len(items) - 1, -1, -1):
        if chosen[index]:
            for part in (edges[best_edge[index]].first, edges[best_edge[index]].second):
                if part != NONE:
                    chosen[part] = 1


@jitable
def _repeats_below(items: Records, edges: Records, shown: Ints, best_edge: Ints, index: int) -> bool:
    """Whether a bracket comes again lower in its own unary chain. It would earn its posterior twice."""
    top = items[index]
    while index != NONE and items[index].end - items[index].start == top.end - top.start:
        if items[index].phase == CLOSED and shown[items[index].label] == shown[top.label]:
            return True
        index = edges[best_edge[index]].first
    return False
