"""Chart items, and the moves that build one from another.

A phrase grows outwards: PROJECT opens it over its head child, ATTACH adds a modifier, and STOP ends first its right
side and then its left. The grammar is a set of *sites*, the kinds of phrase that it can open, and `moves.make`,
which gives each move's probability and updates the item. Training replays a tree's moves through that same function,
with the table set to count, so what is counted and what is looked up cannot drift apart.
"""

from typing import Any, NamedTuple

import numpy as np

from tutee.kinds.trees.learners.counting.tables import Table
from tutee.kinds.trees.learners.symbolic.numbers import Ints, Records, jitable

WORD, PROJECT, ATTACH, STOP, MAKE_ROOT, PRIOR = range(6)  # PRIOR weighs an item for the beam.
COMPLEMENT = 1  # The way to attach that fills a need; 0 is an adjunct.
CLOSED = 4  # The phase after an open phrase's four.

ITEM = np.dtype(
    [(name, "i8") for name in ("start", "end", "label", "phase", "site", "leaf", "slot", "next")]
    + [("repeats", "i8")]  # Whether it only repeats its child's bracket.
    + [(name, "i8") for name in ("needs", "last", "memory", "flags")]  # See moves.py.
    + [("inside", "f8"), ("merit", "f8"), ("score", "f8")]  # Score is inside times prior; merit, that times outside.
)

Item = Any  # A record of ITEM.


class Site(NamedTuple):
    label: int
    child: int = -1  # The head child's label.
    source: int = -1  # The site of the closed items that can project this.
    closed: int = -1  # The site that its items have once closed, if not this one.
    left: int = 0  # The complements needed, as a frame.
    right: int = 0


SITE = np.dtype([(name, "i8") for name in Site._fields])


class Context(NamedTuple):
    """What a move can read: the grammar and the sentence."""

    table: Table
    sites: Records
    traits: Ints  # Each symbol's `analysis.traits`.
    shown: Ints  # For each symbol, the first with its name.
    leaves: Records
    marks: Ints  # The `nodes.mark_of` each word, and of a full stop after the last.


@jitable
def start_word(ctx: Context, item: Item, leaf: int, site: int) -> None:
    item.start = ctx.leaves[leaf].position
    item.end = item.start + 1
    item.label, item.phase, item.site, item.leaf = ctx.leaves[leaf].tag, CLOSED, site, leaf
    item.repeats = item.needs = item.last = item.memory = item.flags = 0
