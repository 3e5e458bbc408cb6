"""Chart items, and the moves by which a lexicalised grammar builds one from another.

A phrase grows outwards: PROJECT opens it over its head child, ATTACH adds a modifier, and STOP ends first its right
side and then its left. A grammar is a set of *sites*, the kinds of phrase that it can open, and one compiled function
that gives each move's probability and updates the item. Training replays a tree's moves through that same function,
with the table set to count, so what is counted and what is looked up cannot drift apart.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tutee.kinds.trees.learners.counting.tables import Ints, Records, Table, jitable

WORD, PROJECT, ATTACH, STOP, MAKE_ROOT, PRIOR = range(6)  # PRIOR weighs an item for the beam.
COMPLEMENT = 1  # The way to attach that fills a need; 0 is an adjunct.
CLOSED = 4  # The phase after an open phrase's four.

ITEM = np.dtype(
    [(name, "i8") for name in ("start", "end", "label", "phase", "site", "leaf", "slot", "next")]
    + [("repeats", "i8")]  # Whether it only repeats its child's bracket.
    + [(name, "i8") for name in ("needs", "last", "memory", "flags")]  # The grammar's own; `needs` is 0 if nothing.
    + [("inside", "f8"), ("merit", "f8"), ("score", "f8")]  # Score is inside times prior; merit, that times outside.
)

Item = Any  # A record of ITEM.


class Site(NamedTuple):
    label: int
    child: int = -1  # The head child's label.
    source: int = -1  # The site of the closed items that can project this.
    closed: int = -1  # The site that its items have once closed, if not this one.
    left: int = 0  # The complements needed, packed as the grammar likes.
    right: int = 0
    partial: int = 0  # Whether its closed items must project further before they can attach.
    tree: int = 0  # The grammar's own.


SITE = np.dtype([(name, "i8") for name in Site._fields])


class Context(NamedTuple):
    """What a move can read: the grammar and the sentence."""

    table: Table
    sites: Records
    traits: Ints  # The grammar's own bits for each symbol.
    shown: Ints  # For each symbol, the first with its name.
    leaves: Records
    marks: Ints  # The `nodes.mark_of` each word, and of a full stop after the last.


Move = Callable[[Context, int, Item, Item, int], float]  # Takes the kind of move, the item, the other, and the way.


@jitable
def start_word(ctx: Context, item: Item, leaf: int, site: int) -> None:
    item.start = ctx.leaves[leaf].position
    item.end = item.start + 1
    item.label, item.phase, item.site, item.leaf = ctx.leaves[leaf].tag, CLOSED, site, leaf
    item.repeats = item.needs = item.last = item.memory = item.flags = 0


@jitable
def make(move: Move, ctx: Context, kind: int, item: Item, other: Item, argument: int) -> float:
    """Change `item`, a copy of the one that moves, and return the probability.

    PROJECT has the original as `other` and the site as its argument; ATTACH has the modifier and the way.
    """
    if kind == PROJECT:
        item.site, item.label, item.phase = argument, ctx.sites[argument].label, 0
        item.repeats = ctx.shown[item.label] == ctx.shown[other.label]
    prob = move(ctx, kind, item, other, argument)
    if kind == ATTACH:
        item.start, item.end = min(item.start, other.start), max(item.end, other.end)
        item.phase |= 1
        item.repeats = 0
    elif kind == STOP:
        item.phase = (item.phase | 1) + 1
        if item.phase == CLOSED and ctx.sites[item.site].closed >= 0:
            item.site = ctx.sites[item.site].closed
    return prob


@jitable
def replay(move: Move, ctx: Context, moves: Ints, stack: Records) -> None:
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
        make(move, ctx, kind, stack[top], stack[0], argument)
        if kind == PROJECT:
            make(move, ctx, PRIOR, stack[top], stack[0], argument)
