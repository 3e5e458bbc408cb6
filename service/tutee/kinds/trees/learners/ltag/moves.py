"""The probabilities of a derivation's steps.

An item's `needs` is the substitution nodes still open on the side being built, `last` the label of the latest sister
on that side and `memory` of the latest on either, each plus one. Its `flags` say what adjoined last at its node.
"""

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.counting.chart import Chart, Search, fill
from tutee.kinds.trees.learners.counting.items import (
    ATTACH,
    COMPLEMENT,
    MAKE_ROOT,
    PROJECT,
    STOP,
    Context,
    Item,
    replay,
)
from tutee.kinds.trees.learners.counting.pruning import RIGHT, Coarse, CoarseScores
from tutee.kinds.trees.learners.counting.tables import Ints, Records, backoff, jitable, mix
from tutee.kinds.trees.learners.ltag.extraction import IS_PHRASE, SLOT_BITS

_ADJOINS, _SISTER, _TAG, _TREE, _WORD, _START = range(6)  # The distributions.
_NO_MORE, _SUBSTITUTION = -1, -2  # Outcomes, beside a sister's label.
_SMOOTHING = 5.0


@jitable
def _is_auxiliary(ctx: Context, item: Item) -> int:
    """Whether the item is at a node that adjunction adds, rather than on the spine."""
    return 1 if ctx.sites[item.site].closed >= 0 else 0


@jitable
def _adjoins(ctx: Context, closed: Item, whether: int) -> float:
    """The probability that a tree adjoins above a finished node, or that none does."""
    if not ctx.traits[closed.label] & IS_PHRASE:
        return 1.0
    table, leaf = ctx.table, ctx.leaves[closed.leaf]
    prob = backoff(table, mix(_ADJOINS, closed.label, min(closed.flags, 1)), whether, 0.5, 1.0)
    prob = backoff(table, mix(_ADJOINS, closed.label, closed.flags, leaf.tag), whether, prob, _SMOOTHING)
    context = mix(_ADJOINS, closed.label, closed.flags, leaf.tag, closed.site)
    prob = backoff(table, context, whether, prob, _SMOOTHING)
    return backoff(table, mix(context, leaf.word), whether, prob, _SMOOTHING)


@jitable
def _project(ctx: Context, item: Item, below: Item) -> float:
    """Up the spine, which was paid for with its tree, or into an auxiliary tree."""
    site, adjoins = ctx.sites[item.site], _is_auxiliary(ctx, item)
    item.needs, item.last, item.memory = site.right, 0, 0
    item.flags = below.flags if adjoins else 0
    return _adjoins(ctx, below, adjoins)


@jitable
def _contexts(ctx: Context, item: Item) -> tuple[int, int, int, int]:
    """Where a tree attaches: the kind of node, then with the tag, in its elementary tree, and with its word."""
    auxiliary, leaf = _is_auxiliary(ctx, item), ctx.leaves[item.leaf]
    latest = item.last if item.last or not auxiliary else -min(item.memory, 1)
    node = mix(item.label, auxiliary, item.phase >> 1, item.needs, latest)
    tagged = mix(node, leaf.tag, item.flags)
    return node, tagged, mix(tagged, item.site), mix(tagged, item.site, leaf.word)


@jitable
def _next(ctx: Context, item: Item, outcome: int) -> float:
    node, tagged, in_tree, worded = _contexts(ctx, item)
    prob = backoff(ctx.table, mix(_SISTER, item.label, item.phase >> 1), outcome, 1e-3, 1.0)
    prob = backoff(ctx.table, mix(_SISTER, node), outcome, prob, 2.0)
    prob = backoff(ctx.table, mix(_SISTER, tagged), outcome, prob, _SMOOTHING)
    prob = backoff(ctx.table, mix(_SISTER, in_tree), outcome, prob, _SMOOTHING)
    return backoff(ctx.table, mix(_SISTER, worded), outcome, prob, _SMOOTHING)


@jitable
def _choose(ctx: Context, root: Item, node: int, in_tree: int, host: int) -> float:
    """The probability of an elementary tree and its word, given its root's label and where it goes."""
    table, leaf, tree = ctx.table, ctx.leaves[root.leaf], ctx.sites[root.site].tree
    prob = _adjoins(ctx, root, 0)
    if ctx.traits[root.label] & IS_PHRASE:
        share = backoff(table, mix(_TAG, root.label), leaf.tag, 1e-3, 1.0)
        share = backoff(table, mix(_TAG, root.label, node), leaf.tag, share, _SMOOTHING)
        share = backoff(table, mix(_TAG, root.label, in_tree), leaf.tag, share, _SMOOTHING)
        prob *= backoff(table, mix(_TAG, root.label, host), leaf.tag, share, _SMOOTHING)
        share = backoff(table, mix(_TREE, root.label, leaf.tag), tree, 1e-3, 1.0)
        share = backoff(table, mix(_TREE, root.label, leaf.tag, node), tree, share, _SMOOTHING)
        prob *= backoff(table, mix(_TREE, root.label, leaf.tag, host), tree, share, _SMOOTHING)
    share = backoff(table, mix(_WORD, leaf.tag, tree, node), leaf.word, _anchor(ctx, root), _SMOOTHING)
    return prob * backoff(table, mix(_WORD, leaf.tag, root.label, host), leaf.word, share, _SMOOTHING)


@jitable
def _anchor(ctx: Context, item: Item) -> float:
    """P(word | elementary tree)."""
    leaf = ctx.leaves[item.leaf]
    return backoff(ctx.table, mix(_WORD, leaf.tag, ctx.sites[item.site].tree), leaf.word, leaf.emission, 2.0)


@jitable
def _attach(ctx: Context, item: Item, root: Item, way: int) -> float:
    substitutes = way == COMPLEMENT
    if substitutes and item.needs % (1 << SLOT_BITS) != root.label + 1:
        return 0.0
    node, _, in_tree, _ = _contexts(ctx, item)
    host = mix(item.label, item.phase >> 1, way, ctx.leaves[item.leaf].word)
    prob = _next(ctx, item, _SUBSTITUTION if substitutes else root.label)
    prob *= _choose(ctx, root, mix(node, way), mix(in_tree, way), host)
    item.needs >>= SLOT_BITS * way
    item.last = root.label + 1
    if _is_auxiliary(ctx, item):
        item.memory = item.last
    return prob


@jitable
def _stop(ctx: Context, item: Item) -> float:
    prob = _next(ctx, item, _NO_MORE)
    if item.phase >> 1 == RIGHT:
        item.needs = ctx.sites[item.site].left
    else:
        item.flags, item.memory = item.memory, 0
    item.last = 0
    return prob


@jitable
def _make_root(ctx: Context, item: Item) -> float:
    prob = backoff(ctx.table, mix(_START, 0), item.label, 1e-3, 1.0)
    return prob * _choose(ctx, item, mix(_START, 1), mix(_START, 2), mix(_START, 3))


@jitable
def _prior(ctx: Context, item: Item) -> float:
    """P(elementary tree and word | a node with this label)."""
    if not ctx.traits[item.label] & IS_PHRASE:
        return float(ctx.leaves[item.leaf].emission)
    node = ctx.sites[item.site].closed if _is_auxiliary(ctx, item) else item.site
    prob = backoff(ctx.table, mix(_START, item.label, 0), node, 1e-4, 1.0)
    return prob if ctx.table.weight else prob * _anchor(ctx, item)  # Anchors are counted once, by `_choose`.


@jitable
def _move(ctx: Context, kind: int, item: Item, other: Item, way: int) -> float:
    if kind == ATTACH:
        return _attach(ctx, item, other, way)
    if kind == PROJECT:
        return _project(ctx, item, other)
    if kind == STOP:
        return _stop(ctx, item)
    return _make_root(ctx, item) if kind == MAKE_ROOT else _prior(ctx, item)


@kernel
def count(ctx: Context, moves: Ints, stack: Records) -> None:
    replay(_move, ctx, moves, stack)


@kernel
def parse(ctx: Context, coarse: Coarse, scores: CoarseScores, search: Search, chart: Chart) -> int:
    return fill(_move, ctx, coarse, scores, search, chart)
