"""Read derivations off a filled chart, the best or a sample, as the brackets of the trees that they derive."""

from typing import NamedTuple

import numpy as np

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.ltag.chart import HOST, STEP, Chart, Factors, Lattice, covered
from tutee.kinds.trees.learners.ltag.extraction import ADJOIN, LEFT, RIGHT, SISTER, SUBSTITUTE
from tutee.kinds.trees.learners.ltag.grammar import Tables
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, jitable

_NONE = -1


class _Found(NamedTuple):
    """One derivation."""

    chosen: Ints  # [word]: its candidate.
    links: Ints  # [side, fencepost]: the link of the dependent that begins there, going outwards,
    reaches: Ints  # and the fencepost where it ends.


def read(
    tables: Tables, lattice: Lattice, factors: Factors, chart: Chart, tops: Ints, random: np.random.Generator | None
) -> tuple[Ints, Ints]:
    """Derive each of `tops`, which are rows of a candidate and the start and end of its phrase.

    With `random` the derivations are sampled, and without it they are the best. Returns rows of each bracket's start,
    end and label, and the candidate that each word had last.
    """
    size = len(lattice.first_candidate) - 1
    draws = random.random((len(tops), 4 * size)) if random else np.full((len(tops), 4 * size), -1.0)
    found = _Found(np.full(size, _NONE), np.empty((2, size + 1), np.int64), np.empty((2, size + 1), np.int64))
    brackets = np.empty((len(tops) * size * (np.diff(tables.first_node)[lattice.trees].max() + 1), 3), np.int64)
    options = np.empty(len(lattice.words) + 3 * tables.states.max() * (size + 1))
    stack = np.empty((2 * size, 2), np.int64)
    count = _read(tables, lattice, factors, chart, tops, draws, found, options, stack, brackets)
    return brackets[:count], found.chosen


@kernel
def _read(
    tables: Tables,
    lattice: Lattice,
    factors: Factors,
    chart: Chart,
    tops: Ints,
    draws: Doubles,
    found: _Found,
    options: Doubles,
    stack: Ints,
    brackets: Ints,
) -> int:
    count = 0
    for row in range(len(tops)):
        top, start, end = tops[row, 0], tops[row, 1], tops[row, 2]
        for post in range(found.links.shape[1]):
            found.links[LEFT, post] = found.links[RIGHT, post] = _NONE
        stack[0, 0], stack[0, 1], stack[1, 0], stack[1, 1] = top, start, top, end
        _trace(tables, lattice, factors, chart, draws[row], found, options, stack)
        for word in range(start, end):
            count = _add_brackets(tables, lattice, found, word, brackets, count)
    return count


@jitable
def _pick(options: Doubles, draw: float) -> int:
    """Pick in proportion to the options, by a draw from 0 to 1. A negative draw picks the greatest."""
    total, picked = 0.0, 0
    for at in range(len(options)):
        total += options[at]
        picked = at if options[at] > options[picked] else picked
    left = draw * total
    for at in range(len(options)):
        if 0 <= left < options[at]:
            return at
        left -= options[at]
    return picked


@jitable
def _trace(
    tables: Tables,
    lattice: Lattice,
    factors: Factors,
    chart: Chart,
    draws: Doubles,
    found: _Found,
    options: Doubles,
    stack: Ints,
) -> None:
    """Take apart the two finished sides on the stack, each a candidate and a fencepost, from the outside inwards."""
    height, drawn = 2, 0
    while height:
        height -= 1
        host, post = stack[height, 0], stack[height, 1]
        word = lattice.words[host]
        side = RIGHT if post > word else LEFT
        row, last_row = lattice.first_row[2 * host + side], lattice.first_row[2 * host + side + 1]
        found.chosen[word] = host
        state = tables.first_final[2 * lattice.trees[host] + side]
        for at in range(last_row - row - state):
            options[at] = chart.growing[row + state + at, post]
        state += _pick(options[: last_row - row - state], draws[drawn])
        drawn += 1
        while state:
            start, end = covered(lattice, word, post)
            for at in range(end - start):
                options[at] = chart.linked[row + state, start + at] * chart.finished[start + at, post]
            dependent = start + _pick(options[: end - start], draws[drawn])
            low, splits = min(word, lattice.words[dependent]) + 1, abs(word - lattice.words[dependent])
            pair = host * len(lattice.words) + dependent
            ways = 0
            for link in range(lattice.first_link[pair], lattice.first_link[pair + 1]):
                step = tables.steps[lattice.links[link, STEP]]
                for source in range(row + step.low, row + step.high if step.target == state else 0):
                    for split in range(low, low + splits):
                        weight = factors.links[link] * chart.finished[dependent, split]
                        options[ways] = weight * chart.growing[source, split]
                        ways += 1
            way = _pick(options[:ways], draws[drawn + 1])
            drawn += 2
            split, way = low + way % splits, way // splits
            for link in range(lattice.first_link[pair], lattice.first_link[pair + 1]):
                step = tables.steps[lattice.links[link, STEP]]
                if step.target == state and way < step.high - step.low:
                    found.links[side, split], found.reaches[side, split], state = link, post, step.low + way
                    break
                way -= step.high - step.low if step.target == state else 0
            stack[height, 0], stack[height, 1] = dependent, post
            stack[height + 1, 0], stack[height + 1, 1] = dependent, split
            height, post = height + 2, split


@jitable
def _operation_at(tables: Tables, lattice: Lattice, found: _Found, word: int, level: int, side: int, post: int) -> int:
    """How the phrase just beyond a fencepost attaches to a node of a word's tree, if it does."""
    link = found.links[side, post]
    if link == _NONE or lattice.links[link, HOST] != found.chosen[word]:
        return _NONE
    step = tables.steps[lattice.links[link, STEP]]
    operation: int = step.operation
    return operation if step.level == level else _NONE


@jitable
def _add_brackets(tables: Tables, lattice: Lattice, found: _Found, word: int, brackets: Ints, count: int) -> int:
    """Add the phrases that a word heads. What adjoins on the left joins the highest copy of its node."""
    start, end, tree = word, word + 1, lattice.trees[found.chosen[word]]
    for level in range(tables.first_node[tree + 1] - tables.first_node[tree]):
        label = tables.nodes[tables.first_node[tree] + level]
        while _operation_at(tables, lattice, found, word, level, LEFT, start) in (SUBSTITUTE, SISTER):
            start = found.reaches[LEFT, start]
        adjoined = False
        while _operation_at(tables, lattice, found, word, level, RIGHT, end) != _NONE:
            if _operation_at(tables, lattice, found, word, level, RIGHT, end) == ADJOIN:
                count, adjoined = _put(brackets, count, start, end, label), True
            end = found.reaches[RIGHT, end]
        while _operation_at(tables, lattice, found, word, level, LEFT, start) != _NONE:
            if not adjoined:
                count, adjoined = _put(brackets, count, start, end, label), True
            start = found.reaches[LEFT, start]
        count = _put(brackets, count, start, end, label)
    return count


@jitable
def _put(brackets: Ints, count: int, start: int, end: int, label: int) -> int:
    brackets[count, 0], brackets[count, 1], brackets[count, 2] = start, end, label
    return count + 1
