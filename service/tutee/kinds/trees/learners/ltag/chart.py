"""The chart over a lattice of supertags: the split-head algorithm of Eisner and Satta (1999), in cubic time.

A *candidate* is a word with one of its elementary trees. Its two sides grow apart, each from the word out to a
fencepost. Each state of a side's automaton has a *row* in the chart. A *link* is one step that a host could take with
one dependent.
"""

from typing import NamedTuple

import numpy as np

from tutee.core.compiled import fast_kernel, kernel
from tutee.core.learner import Floats
from tutee.kinds.trees.learners.ltag.grammar import Tables
from tutee.kinds.trees.learners.ltag.weights import place_of
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, jitable

HOST, DEPENDENT, STEP = range(3)  # The columns of `links`.
_NEGLIGIBLE = 1e-5  # The outside pass skips items whose posterior is below this.


class Lattice(NamedTuple):
    """A sentence's candidates in the order of their words, and all the links between them."""

    words: Ints  # [candidate]
    trees: Ints  # [candidate]
    first_candidate: Ints  # [word]
    first_row: Ints  # [2 * candidate + side]
    first_link: Ints  # [host * candidates + dependent]
    links: Ints


class Factors(NamedTuple):
    """A number for each thing that a derivation is made of: its weight, or else its posterior."""

    links: Doubles
    edges: Doubles  # [candidate, fencepost]: that the candidate's whole phrase starts or ends there.
    roots: Doubles  # [candidate]


class Chart(NamedTuple):
    growing: Doubles  # [row, fencepost]
    linked: Doubles  # [row, dependent]: a side up to its latest dependent's word.
    finished: Doubles  # [candidate, fencepost]

    @classmethod
    def empty(cls, lattice: Lattice) -> Chart:
        rows, candidates, posts = lattice.first_row[-1], len(lattice.words), len(lattice.first_candidate)
        return cls(np.zeros((rows, posts)), np.zeros((rows, candidates)), np.zeros((candidates, posts)))


def make_lattice(tables: Tables, words: Ints, trees: Ints) -> Lattice:
    halves = (2 * trees[:, None] + np.arange(2)).ravel()
    first_row = np.concatenate([[0], tables.states[halves].cumsum()])
    most = (tables.first_step[halves + 1] - tables.first_step[halves]).reshape(-1, 2).max(axis=1).sum() * len(words)
    first_link, links = np.zeros(len(words) ** 2 + 1, np.int64), np.empty((most, 3), np.int64)
    _list_links(tables, words, trees, first_link, links)
    first_candidate = np.searchsorted(words, np.arange(words[-1] + 2))
    return Lattice(words, trees, first_candidate, first_row, first_link, links[: first_link[-1]])


def inside(tables: Tables, lattice: Lattice, factors: Factors, best: bool = False) -> tuple[Chart, Doubles]:
    """Fill a chart with the sum over derivations, or with the `best`. Also gives the total for each root."""
    chart = Chart.empty(lattice)
    _inside(tables, lattice, factors, chart, np.zeros(tables.states.max()), best)
    return chart, factors.roots * chart.finished[:, 0] * chart.finished[:, -1]


def posteriors(tables: Tables, lattice: Lattice, factors: Factors, chart: Chart, totals: Doubles) -> Factors:
    """Run the outside pass over a filled chart, which must have a derivation."""
    outer, links = Chart.empty(lattice), np.zeros(len(lattice.links))
    outer.finished[:, 0] = factors.roots * chart.finished[:, -1] / totals.sum()
    outer.finished[:, -1] = factors.roots * chart.finished[:, 0] / totals.sum()
    _outside(tables, lattice, factors, chart, outer, np.zeros((2, tables.states.max())), links)
    return Factors(links, chart.finished * outer.finished, totals / totals.sum())


@kernel
def _list_links(tables: Tables, words: Ints, trees: Ints, first_link: Ints, links: Ints) -> None:
    count = 0
    for host in range(len(words)):
        for dependent in range(len(words)):
            half = 2 * trees[host] + (words[dependent] > words[host])
            for step in range(tables.first_step[half], tables.first_step[half + 1]):
                if words[dependent] != words[host] and tables.takes[step, tables.roots[trees[dependent]]]:
                    links[count, HOST], links[count, DEPENDENT], links[count, STEP] = host, dependent, step
                    count += 1
            first_link[host * len(words) + dependent + 1] = count


@fast_kernel
def score_links(
    values: Floats, lattice: Lattice, hosts: Ints, dependents: Ints, pairs: Ints, steps: Ints, scores: Doubles
) -> None:
    """Sum each link's weights, given the parts of its features' keys."""
    for link in range(len(scores)):
        host, dependent = lattice.links[link, HOST], lattice.links[link, DEPENDENT]
        step, word, other, total = lattice.links[link, STEP], lattice.words[host], lattice.words[dependent], 0.0
        for at in range(hosts.shape[1]):
            key = hosts[host, at] + dependents[dependent, at] + pairs[word, other, at] + steps[step, at]
            total += values[np.uint64(place_of(key))]
        scores[link] = total


@jitable
def _product(first: Doubles, second: Doubles, best: bool) -> float:
    total = 0.0
    if best:
        for at in range(len(first)):
            total = max(total, first[at] * second[at])
    else:
        for at in range(len(first)):
            total += first[at] * second[at]
    return total


@jitable
def _spread(into: Doubles, vector: Doubles, factor: float) -> None:
    for at in range(len(into)):
        into[at] += factor * vector[at]


@jitable
def covered(lattice: Lattice, word: int, post: int) -> tuple[int, int]:
    """The range of the candidates that lie between a word and a fencepost."""
    start, end = (word + 1, post) if post > word else (post, word)
    return lattice.first_candidate[start], lattice.first_candidate[end]


@fast_kernel
def _inside(tables: Tables, lattice: Lattice, factors: Factors, chart: Chart, met: Doubles, best: bool) -> None:
    size, candidates = len(lattice.first_candidate) - 1, len(lattice.words)
    for width in range(size):
        for half in range(2 * candidates):
            host, side = half >> 1, half & 1
            word, row = lattice.words[host], lattice.first_row[half]
            other, states = word + width * (2 * side - 1), lattice.first_row[half + 1] - row
            if not 0 <= other < size or (width and states == 1):
                continue
            post, low, high = other + side, min(word, other) + 1, max(word, other) + 1
            for dependent in range(lattice.first_candidate[other], lattice.first_candidate[other + 1]):
                pair = host * candidates + dependent
                if lattice.first_link[pair] == lattice.first_link[pair + 1]:
                    continue
                for state in range(states):
                    met[state] = _product(
                        chart.growing[row + state, low:high], chart.finished[dependent, low:high], best
                    )
                for link in range(lattice.first_link[pair], lattice.first_link[pair + 1]):
                    step = tables.steps[lattice.links[link, STEP]]
                    total = chart.linked[row + step.target, dependent]
                    for state in range(step.low, step.high):
                        total = _add(total, met[state] * factors.links[link], best)
                    chart.linked[row + step.target, dependent] = total
            start, end = covered(lattice, word, post)
            chart.growing[row, post] = width == 0
            for at in range(row + 1, row + states):
                chart.growing[at, post] = _product(chart.linked[at, start:end], chart.finished[start:end, post], best)
            total = 0.0
            for state in range(tables.first_final[2 * lattice.trees[host] + side], states):
                total = _add(total, chart.growing[row + state, post], best)
            chart.finished[host, post] = total * factors.edges[host, post]


@jitable
def _add(total: float, more: float, best: bool) -> float:
    return max(total, more) if best else total + more


@fast_kernel
def _outside(
    tables: Tables, lattice: Lattice, factors: Factors, chart: Chart, outer: Chart, spare: Doubles, links: Doubles
) -> None:
    size, candidates, met, outer_met = len(lattice.first_candidate) - 1, len(lattice.words), spare[0], spare[1]
    for width in range(size - 1, 0, -1):
        for half in range(2 * candidates):
            host, side = half >> 1, half & 1
            word, row = lattice.words[host], lattice.first_row[half]
            other, states = word + width * (2 * side - 1), lattice.first_row[half + 1] - row
            if not 0 <= other < size or states == 1:
                continue
            post, low, high = other + side, min(word, other) + 1, max(word, other) + 1
            for state in range(tables.first_final[2 * lattice.trees[host] + side], states):
                outer.growing[row + state, post] += outer.finished[host, post] * factors.edges[host, post]
            start, end = covered(lattice, word, post)
            for at in range(row + 1, row + states):
                if chart.growing[at, post] * outer.growing[at, post] > _NEGLIGIBLE:
                    _spread(outer.linked[at, start:end], chart.finished[start:end, post], outer.growing[at, post])
                    _spread(outer.finished[start:end, post], chart.linked[at, start:end], outer.growing[at, post])
            for dependent in range(lattice.first_candidate[other], lattice.first_candidate[other + 1]):
                inner, mass = chart.finished[dependent, low:high], 0.0
                for at in range(row, row + states):
                    mass += chart.linked[at, dependent] * outer.linked[at, dependent]
                if mass <= _NEGLIGIBLE:
                    continue
                for state in range(states):
                    met[state], outer_met[state] = _product(chart.growing[row + state, low:high], inner, False), 0.0
                pair = host * candidates + dependent
                for link in range(lattice.first_link[pair], lattice.first_link[pair + 1]):
                    step = tables.steps[lattice.links[link, STEP]]
                    around = outer.linked[row + step.target, dependent] * factors.links[link]
                    for state in range(step.low, step.high):
                        outer_met[state] += around
                        links[link] += around * met[state]
                for state in range(states):
                    _spread(outer.growing[row + state, low:high], inner, outer_met[state])
                    _spread(outer.finished[dependent, low:high], chart.growing[row + state, low:high], outer_met[state])
