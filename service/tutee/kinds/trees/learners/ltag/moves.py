"""The probabilities of a derivation's steps.

An item's `needs` is the substitution nodes still open on the side being built, `last` the label of the latest sister
on that side and `memory` of the latest on either, each plus one. Its `flags` say what adjoined last at its node.
"""

from tutee.core.compiled import kernel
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
from tutee.kinds.trees.learners.counting.pruning import RIGHT, Coarse, Outlook
from tutee.kinds.trees.learners.counting.tables import Ints, Records, blend, mix, step
from tutee.kinds.trees.learners.ltag.extraction import IS_PHRASE, SLOT_BITS

_ADJOINS, _SISTER, _TAG, _TREE, _WORD, _START = range(6)  # The distributions.
_NO_MORE, _SUBSTITUTION = -1, -2  # Outcomes, beside a sister's label.
_CAUTION = 5.0


@step
def _is_auxiliary(view: View, item: Item) -> int:
    """Whether the item is at a node that adjunction adds, rather than on the spine."""
    return 1 if view.sites[item.site].closed >= 0 else 0


@step
def _adjoins(view: View, closed: Item, whether: int) -> float:
    """The probability that a tree adjoins above a finished node, or that none does."""
    if not view.traits[closed.label] & IS_PHRASE:
        return 1.0
    table, leaf = view.table, view.leaves[closed.leaf]
    chance = blend(table, mix(_ADJOINS, closed.label, min(closed.flags, 1)), whether, 0.5, 1.0)
    chance = blend(table, mix(_ADJOINS, closed.label, closed.flags, leaf.tag), whether, chance, _CAUTION)
    context = mix(_ADJOINS, closed.label, closed.flags, leaf.tag, closed.site)
    chance = blend(table, context, whether, chance, _CAUTION)
    return blend(table, mix(context, leaf.word), whether, chance, _CAUTION)


@step
def _project(view: View, item: Item, below: Item) -> float:
    """Up the spine, which was paid for with its tree, or into an auxiliary tree."""
    site, adjoins = view.sites[item.site], _is_auxiliary(view, item)
    item.needs, item.last, item.memory, item.flags = site.right, 0, 0, below.flags * adjoins
    return _adjoins(view, below, adjoins)


@step
def _contexts(view: View, item: Item) -> tuple[int, int, int, int]:
    """Where a tree attaches: the kind of node, then with the tag, in its elementary tree, and with its word."""
    auxiliary, leaf = _is_auxiliary(view, item), view.leaves[item.leaf]
    latest = item.last if item.last or not auxiliary else -min(item.memory, 1)
    node = mix(item.label, auxiliary, item.phase >> 1, item.needs, latest)
    tagged = mix(node, leaf.tag, item.flags)
    return node, tagged, mix(tagged, item.site), mix(tagged, item.site, leaf.word)


@step
def _next(view: View, item: Item, outcome: int) -> float:
    node, tagged, in_tree, worded = _contexts(view, item)
    chance = blend(view.table, mix(_SISTER, item.label, item.phase >> 1), outcome, 1e-3, 1.0)
    chance = blend(view.table, mix(_SISTER, node), outcome, chance, 2.0)
    chance = blend(view.table, mix(_SISTER, tagged), outcome, chance, _CAUTION)
    chance = blend(view.table, mix(_SISTER, in_tree), outcome, chance, _CAUTION)
    return blend(view.table, mix(_SISTER, worded), outcome, chance, _CAUTION)


@step
def _choose(view: View, root: Item, node: int, in_tree: int, host: int) -> float:
    """The probability of an elementary tree and its word, given its root's label and where it goes."""
    table, leaf, tree = view.table, view.leaves[root.leaf], view.sites[root.site].tree
    chance = _adjoins(view, root, 0)
    if view.traits[root.label] & IS_PHRASE:
        share = blend(table, mix(_TAG, root.label), leaf.tag, 1e-3, 1.0)
        share = blend(table, mix(_TAG, root.label, node), leaf.tag, share, _CAUTION)
        share = blend(table, mix(_TAG, root.label, in_tree), leaf.tag, share, _CAUTION)
        chance *= blend(table, mix(_TAG, root.label, host), leaf.tag, share, _CAUTION)
        share = blend(table, mix(_TREE, root.label, leaf.tag), tree, 1e-3, 1.0)
        share = blend(table, mix(_TREE, root.label, leaf.tag, node), tree, share, _CAUTION)
        chance *= blend(table, mix(_TREE, root.label, leaf.tag, host), tree, share, _CAUTION)
    share = blend(table, mix(_WORD, leaf.tag, tree, node), leaf.word, _anchor(view, root), _CAUTION)
    return chance * blend(table, mix(_WORD, leaf.tag, root.label, host), leaf.word, share, _CAUTION)


@step
def _anchor(view: View, item: Item) -> float:
    """P(word | elementary tree)."""
    leaf = view.leaves[item.leaf]
    return blend(view.table, mix(_WORD, leaf.tag, view.sites[item.site].tree), leaf.word, leaf.emission, 2.0)


@step
def _attach(view: View, item: Item, root: Item, way: int) -> float:
    substitutes = way == COMPLEMENT
    if substitutes and item.needs % (1 << SLOT_BITS) != root.label + 1:
        return 0.0
    node, _, in_tree, _ = _contexts(view, item)
    host = mix(item.label, item.phase >> 1, way, view.leaves[item.leaf].word)
    chance = _next(view, item, _SUBSTITUTION if substitutes else root.label)
    chance *= _choose(view, root, mix(node, way), mix(in_tree, way), host)
    item.needs >>= SLOT_BITS * way
    item.last = root.label + 1
    if _is_auxiliary(view, item):
        item.memory = item.last
    return chance


@step
def _stop(view: View, item: Item) -> float:
    chance = _next(view, item, _NO_MORE)
    if item.phase >> 1 == RIGHT:
        item.needs = view.sites[item.site].left
    else:
        item.flags, item.memory = item.memory, 0
    item.last = 0
    return chance


@step
def _crown(view: View, item: Item) -> float:
    chance = blend(view.table, mix(_START, 0), item.label, 1e-3, 1.0)
    return chance * _choose(view, item, mix(_START, 1), mix(_START, 2), mix(_START, 3))


@step
def _prior(view: View, item: Item) -> float:
    """P(elementary tree and word | a node with this label)."""
    if not view.traits[item.label] & IS_PHRASE:
        return float(view.leaves[item.leaf].emission)
    node = view.sites[item.site].closed if _is_auxiliary(view, item) else item.site
    chance = blend(view.table, mix(_START, item.label, 0), node, 1e-4, 1.0)
    return chance if view.table.weight else chance * _anchor(view, item)  # Anchors are counted once, by `_choose`.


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
