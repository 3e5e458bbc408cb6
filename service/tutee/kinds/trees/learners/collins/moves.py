"""Model 2's probabilities.

An item's `needs` is what is left of the frame on the side being built, and `last` the sort of the latest modifier.
In a base phrase `last` is that modifier's label and `memory` its leaf.
"""

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.collins.analysis import BASE, CONJUNCTION, FOREIGN, FRAME_SHIFT, VERB
from tutee.kinds.trees.learners.collins.items import (
    ATTACH,
    CLOSED,
    COMPLEMENT,
    MAKE_ROOT,
    PRIOR,
    PROJECT,
    STOP,
    WORD,
    Context,
    Item,
    start_word,
)
from tutee.kinds.trees.learners.collins.pruning import RIGHT
from tutee.kinds.trees.learners.counting.tables import backoff
from tutee.kinds.trees.learners.symbolic.nodes import COMMA, NO_MARK, QUOTE
from tutee.kinds.trees.learners.symbolic.numbers import Ints, Records, jitable, mix

_HEAD, _FRAME, _MODIFIER, _TAG, _WORD, _ROOT, _PAUSE = range(7)  # The distributions.
_HAS_VERB, _VERB_BETWEEN, _HAS_COMMA = 1, 2, 4  # An item's flags.
_ADJACENT, _AFTER_COMMA, _AFTER_CONJUNCTION, _AFTER_OTHER = range(-4, 0)  # Sorts of latest modifier.
_STOP = -1
_SMOOTHING = 5.0


@jitable
def _project(ctx: Context, item: Item, child: Item) -> float:
    table, site, leaf = ctx.table, ctx.sites[item.site], ctx.leaves[item.leaf]
    prob = backoff(table, mix(_HEAD, site.label), site.child, 1e-4, 1.0)
    prob = backoff(table, mix(_HEAD, site.label, leaf.tag), site.child, prob, 1.0)
    prob = backoff(table, mix(_HEAD, site.label, leaf.tag, leaf.word), site.child, prob, _SMOOTHING)
    for side in range(2):
        frame, context = site.right if side == RIGHT else site.left, mix(_FRAME, side, site.label, site.child)
        share = backoff(table, context, frame, 1e-3, 1.0)
        share = backoff(table, mix(context, leaf.tag), frame, share, _SMOOTHING)
        prob *= backoff(table, mix(context, leaf.tag, leaf.word), frame, share, _SMOOTHING)
    item.flags = _verb_in(ctx, child)
    _start_side(ctx, item, site.right)
    return prob


@jitable
def _verb_in(ctx: Context, closed: Item) -> int:
    return _HAS_VERB if closed.flags & _HAS_VERB or ctx.traits[closed.label] & VERB else 0


@jitable
def _start_side(ctx: Context, item: Item, frame: int) -> None:
    item.needs, item.last, item.memory = frame, _ADJACENT, 0
    item.flags &= ~_VERB_BETWEEN
    if ctx.traits[item.label] & BASE:
        item.last, item.memory = ctx.sites[item.site].child, item.leaf


@jitable
def _contexts(ctx: Context, item: Item) -> tuple[int, int, int, int]:
    """Hash what the next modifier depends on, from the broadest context to the narrowest."""
    if ctx.traits[item.label] & BASE:
        leaf, broad = ctx.leaves[item.memory], mix(item.label, item.phase)
        structural = mix(broad, item.last)
    else:
        leaf, broad = ctx.leaves[item.leaf], mix(item.label, item.phase >> 1, item.needs, item.last)
        structural = mix(broad, ctx.sites[item.site].child, item.flags & _VERB_BETWEEN)
    return broad, structural, mix(structural, leaf.tag), mix(structural, leaf.tag, leaf.word)


@jitable
def _next(ctx: Context, item: Item, outcome: int) -> float:
    """The probability of a modifier's label, or of the stop."""
    broad, structural, tagged, worded = _contexts(ctx, item)
    prob = backoff(ctx.table, mix(_MODIFIER, item.label, item.phase >> 1), outcome, 1e-3, 1.0)
    prob = backoff(ctx.table, mix(_MODIFIER, broad), outcome, prob, 2.0)
    prob = backoff(ctx.table, mix(_MODIFIER, structural), outcome, prob, _SMOOTHING)
    prob = backoff(ctx.table, mix(_MODIFIER, tagged), outcome, prob, _SMOOTHING)
    return backoff(ctx.table, mix(_MODIFIER, worded), outcome, prob, _SMOOTHING)


@jitable
def _attach(ctx: Context, item: Item, modifier: Item, way: int) -> float:
    table, leaf, traits = ctx.table, ctx.leaves[modifier.leaf], ctx.traits[modifier.label]
    unit = traits >> FRAME_SHIFT if way == COMPLEMENT else 0
    if unit and not item.needs & 3 * unit:
        return 0.0
    label = 2 * modifier.label + way
    broad, _, tagged, worded = _contexts(ctx, item)
    prob = _next(ctx, item, label)
    if modifier.label != leaf.tag:
        share = backoff(table, mix(_TAG, modifier.label), leaf.tag, 1e-3, 1.0)
        share = backoff(table, mix(_TAG, label, broad), leaf.tag, share, _SMOOTHING)
        share = backoff(table, mix(_TAG, label, tagged), leaf.tag, share, _SMOOTHING)
        prob *= backoff(table, mix(_TAG, label, worded), leaf.tag, share, _SMOOTHING)
    share = backoff(table, mix(_WORD, label, leaf.tag, broad), leaf.word, leaf.emission, _SMOOTHING)
    share = backoff(table, mix(_WORD, label, leaf.tag, tagged), leaf.word, share, _SMOOTHING)
    head = ctx.leaves[item.memory if ctx.traits[item.label] & BASE else item.leaf]
    prob *= backoff(
        table, mix(_WORD, label, leaf.tag, item.label, item.phase >> 1, head.word), leaf.word, share, _SMOOTHING
    )

    item.needs -= unit
    mark = ctx.marks[leaf.position] if modifier.label == leaf.tag else NO_MARK
    if mark == QUOTE:
        return prob  # Quotation marks can come anywhere, so they tell nothing of what follows.
    if ctx.traits[item.label] & BASE:
        item.last, item.memory = modifier.label, modifier.leaf
        return prob
    if mark == COMMA:
        item.last = _AFTER_COMMA
        item.flags |= _HAS_COMMA
    elif ctx.traits[item.label] & FOREIGN:
        item.last = modifier.label  # Its head may be a poor guess, and its conjunctions unknown.
    else:
        item.last = _AFTER_CONJUNCTION if traits & CONJUNCTION else _AFTER_OTHER
    if _verb_in(ctx, modifier):
        item.flags |= _HAS_VERB | _VERB_BETWEEN
    return prob


@jitable
def _stop(ctx: Context, item: Item) -> float:
    prob = _next(ctx, item, _STOP)
    if item.phase >> 1 == RIGHT:
        _start_side(ctx, item, ctx.sites[item.site].left)
        return prob
    # The comma rule: a phrase with a comma among its children tends to end at punctuation.
    pause = min(ctx.marks[item.end - 1] + ctx.marks[item.end], 1)
    usual = backoff(ctx.table, mix(_PAUSE, item.label), pause, 0.5, 1.0)
    if item.flags & _HAS_COMMA:
        prob *= backoff(ctx.table, mix(_PAUSE, item.label, _HAS_COMMA), pause, usual, 1.0) / usual
    item.last = item.memory = 0
    item.flags &= _HAS_VERB if not ctx.traits[item.label] & BASE else 0
    return prob


@jitable
def _make_root(ctx: Context, item: Item) -> float:
    leaf = ctx.leaves[item.leaf]
    prob = backoff(ctx.table, mix(_ROOT, -1), item.label, 1e-3, 1.0)
    prob *= backoff(ctx.table, mix(_ROOT, item.label), leaf.tag, 1e-2, 1.0)
    return prob * backoff(ctx.table, mix(_ROOT, item.label, leaf.tag), leaf.word, leaf.emission, _SMOOTHING)


@jitable
def _prior(ctx: Context, item: Item) -> float:
    """P(head tag and word | label)."""
    leaf = ctx.leaves[item.leaf]
    if item.label == leaf.tag:
        return float(leaf.emission)
    return float(backoff(ctx.table, mix(_TAG, item.label), leaf.tag, 1e-3, 1.0) * leaf.emission)


@jitable
def _move(ctx: Context, kind: int, item: Item, other: Item, way: int) -> float:
    if kind == ATTACH:
        return _attach(ctx, item, other, way)
    if kind == PROJECT:
        return _project(ctx, item, other)
    if kind == STOP:
        return _stop(ctx, item)
    return _make_root(ctx, item) if kind == MAKE_ROOT else _prior(ctx, item)


@jitable
def make(ctx: Context, kind: int, item: Item, other: Item, argument: int) -> float:
    """Change `item`, a copy of the one that moves, and return the probability.

    PROJECT has the original as `other` and the site as its argument; ATTACH has the modifier and the way.
    """
    if kind == PROJECT:
        item.site, item.label, item.phase = argument, ctx.sites[argument].label, 0
        item.repeats = ctx.shown[item.label] == ctx.shown[other.label]
    prob = _move(ctx, kind, item, other, argument)
    if kind == ATTACH:
        item.start, item.end = min(item.start, other.start), max(item.end, other.end)
        item.phase |= 1
        item.repeats = 0
    elif kind == STOP:
        item.phase = (item.phase | 1) + 1
        if item.phase == CLOSED and ctx.sites[item.site].closed >= 0:
            item.site = ctx.sites[item.site].closed
    return prob


@kernel
def replay(ctx: Context, moves: Ints, stack: Records) -> None:
    """Count a derivation: rows of a move, its argument and, for a word, its leaf."""
    top = 0  # The bottom of the stack is spare.
    for row in range(len(moves)):
        kind, argument = moves[row, 0], moves[row, 1]
        if kind == WORD:
            top += 1
            start_word(ctx, stack[top], moves[row, 2], argument)
            continue
        stack[0] = stack[top]
        if kind == ATTACH:
            top -= 1
        make(ctx, kind, stack[top], stack[0], argument)
        if kind == PROJECT:
            make(ctx, PRIOR, stack[top], stack[0], argument)
