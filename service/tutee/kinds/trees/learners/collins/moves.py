"""Model 2's probabilities.

An item's `needs` is what is left of the frame on the side being built, and `last` the sort of the latest modifier.
In a base phrase `last` is that modifier's label and `memory` its leaf.
"""

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.collins.analysis import BASE, CONJUNCTION, FOREIGN, FRAME_SHIFT, VERB
from tutee.kinds.trees.learners.counting.chart import Chart, Search, fill
from tutee.kinds.trees.learners.counting.items import (
    ATTACH,
    COMPLEMENT,
    CROWN,
    PROJECT,
    STOP,
    Item,
    View,
    replay,
)
from tutee.kinds.trees.learners.counting.nodes import COMMA, NO_MARK, QUOTE
from tutee.kinds.trees.learners.counting.pruning import RIGHT, Coarse, Outlook
from tutee.kinds.trees.learners.counting.tables import Ints, Records, blend, mix, step

_HEAD, _FRAME, _MODIFIER, _TAG, _WORD, _ROOT, _PAUSE = range(7)  # The distributions.
_HAS_VERB, _VERB_BETWEEN, _HAS_COMMA = 1, 2, 4  # An item's flags.
_ADJACENT, _AFTER_COMMA, _AFTER_CONJUNCTION, _AFTER_OTHER = range(-4, 0)  # Sorts of latest modifier.
_STOP = -1
_CAUTION = 5.0


@step
def _project(view: View, item: Item, child: Item) -> float:
    table, site, leaf = view.table, view.sites[item.site], view.leaves[item.leaf]
    chance = blend(table, mix(_HEAD, site.label), site.child, 1e-4, 1.0)
    chance = blend(table, mix(_HEAD, site.label, leaf.tag), site.child, chance, 1.0)
    chance = blend(table, mix(_HEAD, site.label, leaf.tag, leaf.word), site.child, chance, _CAUTION)
    for side in range(2):
        frame, context = site.right if side == RIGHT else site.left, mix(_FRAME, side, site.label, site.child)
        share = blend(table, context, frame, 1e-3, 1.0)
        share = blend(table, mix(context, leaf.tag), frame, share, _CAUTION)
        chance *= blend(table, mix(context, leaf.tag, leaf.word), frame, share, _CAUTION)
    item.flags = _verb_in(view, child)
    _start_side(view, item, site.right)
    return chance


@step
def _verb_in(view: View, closed: Item) -> int:
    return _HAS_VERB if closed.flags & _HAS_VERB or view.traits[closed.label] & VERB else 0


@step
def _start_side(view: View, item: Item, frame: int) -> None:
    item.needs, item.last, item.memory = frame, _ADJACENT, 0
    item.flags &= ~_VERB_BETWEEN
    if view.traits[item.label] & BASE:
        item.last, item.memory = view.sites[item.site].child, item.leaf


@step
def _contexts(view: View, item: Item) -> tuple[int, int, int, int]:
    """What the next modifier depends on, from the least to the most."""
    if view.traits[item.label] & BASE:
        leaf, broad = view.leaves[item.memory], mix(item.label, item.phase)
        structural = mix(broad, item.last)
    else:
        leaf, broad = view.leaves[item.leaf], mix(item.label, item.phase >> 1, item.needs, item.last)
        structural = mix(broad, view.sites[item.site].child, item.flags & _VERB_BETWEEN)
    return broad, structural, mix(structural, leaf.tag), mix(structural, leaf.tag, leaf.word)


@step
def _next(view: View, item: Item, outcome: int) -> float:
    """The probability of a modifier's label, or of the stop."""
    broad, structural, tagged, worded = _contexts(view, item)
    chance = blend(view.table, mix(_MODIFIER, item.label, item.phase >> 1), outcome, 1e-3, 1.0)
    chance = blend(view.table, mix(_MODIFIER, broad), outcome, chance, 2.0)
    chance = blend(view.table, mix(_MODIFIER, structural), outcome, chance, _CAUTION)
    chance = blend(view.table, mix(_MODIFIER, tagged), outcome, chance, _CAUTION)
    return blend(view.table, mix(_MODIFIER, worded), outcome, chance, _CAUTION)


@step
def _attach(view: View, item: Item, modifier: Item, way: int) -> float:
    table, leaf, traits = view.table, view.leaves[modifier.leaf], view.traits[modifier.label]
    unit = traits >> FRAME_SHIFT if way == COMPLEMENT else 0
    if unit and not item.needs & 3 * unit:
        return 0.0
    label = 2 * modifier.label + way
    broad, _, tagged, worded = _contexts(view, item)
    chance = _next(view, item, label)
    if modifier.label != leaf.tag:
        share = blend(table, mix(_TAG, modifier.label), leaf.tag, 1e-3, 1.0)
        share = blend(table, mix(_TAG, label, broad), leaf.tag, share, _CAUTION)
        share = blend(table, mix(_TAG, label, tagged), leaf.tag, share, _CAUTION)
        chance *= blend(table, mix(_TAG, label, worded), leaf.tag, share, _CAUTION)
    share = blend(table, mix(_WORD, label, leaf.tag, broad), leaf.word, leaf.emission, _CAUTION)
    share = blend(table, mix(_WORD, label, leaf.tag, tagged), leaf.word, share, _CAUTION)
    head = view.leaves[item.memory if view.traits[item.label] & BASE else item.leaf]
    chance *= blend(
        table, mix(_WORD, label, leaf.tag, item.label, item.phase >> 1, head.word), leaf.word, share, _CAUTION
    )

    item.needs -= unit
    mark = view.marks[leaf.position] if modifier.label == leaf.tag else NO_MARK
    if mark == QUOTE:
        return chance  # Quotation marks can come anywhere, so they tell nothing of what follows.
    if view.traits[item.label] & BASE:
        item.last, item.memory = modifier.label, modifier.leaf
        return chance
    if mark == COMMA:
        item.last = _AFTER_COMMA
        item.flags |= _HAS_COMMA
    elif view.traits[item.label] & FOREIGN:
        item.last = modifier.label  # Its head may be a poor guess, and its conjunctions unknown.
    else:
        item.last = _AFTER_CONJUNCTION if traits & CONJUNCTION else _AFTER_OTHER
    if _verb_in(view, modifier):
        item.flags |= _HAS_VERB | _VERB_BETWEEN
    return chance


@step
def _stop(view: View, item: Item) -> float:
    chance = _next(view, item, _STOP)
    if item.phase >> 1 == RIGHT:
        _start_side(view, item, view.sites[item.site].left)
        return chance
    # The comma rule: a phrase with a comma among its children tends to end at punctuation.
    pause = min(view.marks[item.end - 1] + view.marks[item.end], 1)
    usual = blend(view.table, mix(_PAUSE, item.label), pause, 0.5, 1.0)
    if item.flags & _HAS_COMMA:
        chance *= blend(view.table, mix(_PAUSE, item.label, _HAS_COMMA), pause, usual, 1.0) / usual
    item.last = item.memory = 0
    item.flags &= _HAS_VERB if not view.traits[item.label] & BASE else 0
    return chance


@step
def _crown(view: View, item: Item) -> float:
    leaf = view.leaves[item.leaf]
    chance = blend(view.table, mix(_ROOT, -1), item.label, 1e-3, 1.0)
    chance *= blend(view.table, mix(_ROOT, item.label), leaf.tag, 1e-2, 1.0)
    return chance * blend(view.table, mix(_ROOT, item.label, leaf.tag), leaf.word, leaf.emission, _CAUTION)


@step
def _prior(view: View, item: Item) -> float:
    """P(head tag and word | label)."""
    leaf = view.leaves[item.leaf]
    if item.label == leaf.tag:
        return float(leaf.emission)
    return float(blend(view.table, mix(_TAG, item.label), leaf.tag, 1e-3, 1.0) * leaf.emission)


@step
def _move(view: View, kind: int, item: Item, other: Item, way: int) -> float:
    if kind == ATTACH:
        return _attach(view, item, other, way)
    if kind == PROJECT:
        return _project(view, item, other)
    if kind == STOP:
        return _stop(view, item)
    return _crown(view, item) if kind == CROWN else _prior(view, item)


@kernel
def count(view: View, moves: Ints, stack: Records) -> None:
    replay(_move, view, moves, stack)


@kernel
def parse(view: View, coarse: Coarse, outlook: Outlook, search: Search, chart: Chart) -> int:
    return fill(_move, view, coarse, outlook, search, chart)
