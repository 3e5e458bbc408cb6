"""The first pass: inside-outside with a grammar that has no words, to say where the real chart need not look.

The grammar builds a phrase as the real one does: its head child, then modifiers to the right, then to the left. A
modifier depends on the phrase's *state* (its label and its head child's), the side, and whether it is the first there.

A state never changes while its phrase grows. So the sum over modifiers is done once a span, and the cubic loop is a
plain product of vectors, which the processor does four at a time.
"""

from typing import NamedTuple

import numpy as np

from tutee.core.compiled import fast_kernel
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, Records, jitable
from tutee.kinds.trees.learners.symbolic.treebank import UNIT

# An open phrase's phase is 2 * side, plus one once it has a modifier on that side.
RIGHT, LEFT = 0, 1
STOP = -1  # In place of a modifier.
ROOT = -1  # In place of a parent.

_MAX_OWN_STATES = 100  # Rarer pairs of label and head child share a state for each label.


class Coarse(NamedTuple):
    """The first pass's grammar."""

    state_of: Ints  # [label, head child]; -1 if never seen.
    label_of: Ints  # [state]
    pairs: Ints  # Rows of head child and state,
    pair_probs: Doubles  # and P(head child | label) for each.
    modifiers: Doubles  # [modifier, phase * states + state]
    stops: Doubles  # [phase, state]
    chains: Doubles  # [lower, upper]: all ways up through unary phrases, the empty way too.
    roots: Doubles


class CoarseScores(NamedTuple):
    """Scores by span, scaled so that inside times outside is a posterior."""

    open_inside: Doubles  # [span, phase * states + state]
    open_outside: Doubles
    inside: Doubles  # [span, label]
    outside: Doubles
    mass: Doubles  # [span]: the posterior of there being anything there.


@jitable
def span_of(start: int, end: int) -> int:
    return end * (end - 1) // 2 + start


def estimate(events: Ints, symbols: int) -> Coarse:
    """Estimate the coarse grammar from rows of parent, head child, phase, modifier and count."""
    at_root = events[:, 0] == ROOT
    roots = np.bincount(events[at_root, 1], events[at_root, 4], symbols)
    parent, child, phase, modifier, weight = events[~at_root].T
    uses = np.zeros((symbols, symbols))
    np.add.at(uses, (parent, child), weight * (phase == 0))
    labels, children = np.nonzero(uses)
    pair_uses = uses[labels, children]
    rare = pair_uses <= np.sort(pair_uses)[:-_MAX_OWN_STATES].max(initial=0)
    names, states = np.unique(labels * (symbols + 1) + np.where(rare, symbols, children), return_inverse=True)
    state_of, label_of = np.full((symbols, symbols), -1), names // (symbols + 1)
    state_of[labels, children] = states

    counts = np.zeros((len(names), 4, symbols + 1))  # STOP comes last.
    np.add.at(counts, (state_of[parent, child], phase, modifier), weight / UNIT)
    by_label = np.zeros((symbols, 2, symbols + 1))
    np.add.at(by_label, (parent, phase // 2, modifier), weight / UNIT)
    anywhere = _smooth(by_label.sum(axis=(0, 1)), np.full(symbols + 1, 1 / (symbols + 1)))
    probs = _smooth(counts, _smooth(by_label, anywhere)[label_of].repeat(2, axis=1)).T
    stops = np.ascontiguousarray(probs[STOP])

    pair_probs = pair_uses / uses.sum(axis=1)[labels]
    unary = np.zeros((symbols, symbols))
    unary[children, labels] = pair_probs * stops[0, states] * stops[2, states]
    chains = np.linalg.inv(np.eye(symbols) - unary).astype(np.float64)
    chains[chains < 1e-12] = 0  # Rounding leaves specks, some negative.
    roots = roots / roots.sum() + 1e-4 * uses.any(axis=1)
    modifiers = np.ascontiguousarray(probs[:STOP]).reshape(symbols, -1)
    return Coarse(state_of, label_of, np.column_stack([children, states]), pair_probs, modifiers, stops, chains, roots)


def _smooth(counts: Doubles, lower: Doubles) -> Doubles:
    reserve = np.minimum(counts, 1).sum(axis=-1, keepdims=True) + 1e-9
    return np.asarray((counts + reserve * lower) / (counts.sum(axis=-1, keepdims=True) + reserve))


def inside_outside(coarse: Coarse, leaves: Records, size: int, threshold: float) -> CoarseScores:
    """Run inside-outside, skipping spans with a posterior under `threshold`. Without a parse, every mass is zero."""
    spans, symbols = size * (size + 1) // 2, len(coarse.roots)
    opened, closed = np.zeros((4, spans, coarse.stops.size)), np.zeros((3, spans, symbols))
    scores = CoarseScores(opened[0], opened[1], closed[0], closed[1], np.zeros(spans))
    positions = leaves["position"]
    closed[2, positions * (positions + 3) // 2, leaves["tag"]] = leaves["emission"] * leaves["weight"]
    _inside(coarse, scores, size, opened[2], closed[2])
    whole = size * (size - 1) // 2
    if (total := scores.inside[whole] @ coarse.roots) > 0:
        closed[2] = 0
        closed[2, whole] = coarse.roots / total
        _outside(coarse, scores, size, threshold, opened[2], opened[3], closed[2])
    return scores


@jitable
def _add_products(
    total: Doubles, at: int, first: Doubles, first_at: int, second: Doubles, second_at: int, size: int
) -> None:
    into, a, b = total[at : at + size], first[first_at : first_at + size], second[second_at : second_at + size]
    for index in range(size):
        into[index] += a[index] * b[index]


@fast_kernel
def _inside(coarse: Coarse, scores: CoarseScores, size: int, taken: Doubles, branching: Doubles) -> None:
    """Fill in the inside scores. `taken` is a span's as a modifier to each state; `branching`, before unaries."""
    opened, stops, states = scores.open_inside, coarse.stops, len(coarse.label_of)
    for width in range(1, size + 1):
        for start in range(size - width + 1):
            end = start + width
            span = span_of(start, end)
            here, inside, as_modifier = opened[span], scores.inside[span], taken[span]
            _gather(here, opened, taken, start, end, states)
            for state in range(states):
                closing = here[states + state] * stops[1, state] * stops[2, state]
                branching[span, coarse.label_of[state]] += closing + here[3 * states + state] * stops[3, state]
            for lower in range(len(inside)):
                _add_multiple(inside, coarse.chains[lower], branching[span, lower])
            for pair in range(len(coarse.pairs)):
                here[coarse.pairs[pair, 1]] += inside[coarse.pairs[pair, 0]] * coarse.pair_probs[pair]
            for state in range(states):
                here[2 * states + state] = here[state] * stops[0, state] + here[states + state] * stops[1, state]
            for label in range(len(inside)):
                _add_multiple(as_modifier, coarse.modifiers[label], inside[label])


@jitable
def _add_multiple(total: Doubles, vector: Doubles, factor: float) -> None:
    if factor != 0:
        for index in range(len(total)):
            total[index] += factor * vector[index]


@jitable
def _gather(here: Doubles, opened: Doubles, taken: Doubles, start: int, end: int, states: int) -> None:
    for split in range(start + 1, end):
        left, right = span_of(start, split), span_of(split, end)
        for phase in range(4):
            head, modifier = (left, right) if phase < 2 else (right, left)
            at = phase * states
            _add_products(here, (phase | 1) * states, opened[head], at, taken[modifier], at, states)


@jitable
def _scatter(scores: CoarseScores, taken: Doubles, taken_out: Doubles, start: int, end: int, states: int) -> None:
    here = scores.open_outside[span_of(start, end)]
    for split in range(start + 1, end):
        left, right = span_of(start, split), span_of(split, end)
        for phase in range(4):
            head, modifier = (left, right) if phase < 2 else (right, left)
            at, grown = phase * states, (phase | 1) * states
            _add_products(scores.open_outside[head], at, here, grown, taken[modifier], at, states)
            _add_products(taken_out[modifier], at, here, grown, scores.open_inside[head], at, states)


@fast_kernel
def _outside(
    coarse: Coarse,
    scores: CoarseScores,
    size: int,
    threshold: float,
    taken: Doubles,
    taken_out: Doubles,
    topmost: Doubles,
) -> None:
    """Fill in the outside scores. `topmost` is a label's where no unary phrase is above it."""
    stops, states, symbols = coarse.stops, len(coarse.label_of), len(coarse.roots)
    for width in range(size, 0, -1):
        for start in range(size - width + 1):
            span = span_of(start, start + width)
            here, opened, as_modifier = scores.open_outside[span], scores.open_inside[span], taken_out[span]
            mass = 1.0 if width == size else 0.0
            for index in range(len(here)):
                mass += here[index] * opened[index] + as_modifier[index] * taken[span, index]
            if mass < threshold:
                continue
            scores.mass[span] = min(mass, 1.0)
            for label in range(symbols):
                if scores.inside[span, label] > 0:
                    row, total = coarse.modifiers[label], 0.0
                    for index in range(len(row)):
                        total += row[index] * as_modifier[index]
                    topmost[span, label] += total
            for pair in range(len(coarse.pairs)):
                state = coarse.pairs[pair, 1]
                growing = here[state] + here[2 * states + state] * stops[0, state]
                topmost[span, coarse.pairs[pair, 0]] += growing * coarse.pair_probs[pair]
            for lower in range(symbols):
                if scores.inside[span, lower] > 0:
                    for upper in range(symbols):
                        scores.outside[span, lower] += coarse.chains[lower, upper] * topmost[span, upper]
            for state in range(states):
                closed = scores.outside[span, coarse.label_of[state]]
                here[3 * states + state] += closed * stops[3, state]
                here[2 * states + state] += closed * stops[2, state]
                here[states + state] += here[2 * states + state] * stops[1, state]
                here[state] += here[2 * states + state] * stops[0, state]
            _scatter(scores, taken, taken_out, start, start + width, states)
