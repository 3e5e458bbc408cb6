"""An exact chart over a trie of the rules' right-hand sides, which gives best scores and sums together.

A *row* is all the spans with one start. Its partly matched rules are needed by no other row, so only one row of them is
held, and is worked out again when the outside pass or the best tree needs it. Memory is then quadratic only in labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutee.core.compiled import kernel
from tutee.kinds.trees.learners.counting.tables import EventCounts
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints

ROOT = -1  # In place of a rule's label.
BEST, SUM = 0, 1


class Rules(NamedTuple):
    """The rules as a trie. A state is a prefix of right-hand sides; state n, for a symbol n, is that symbol alone."""

    earlier: Ints  # [state]: the state without its last symbol,
    last: Ints  # and that symbol.
    followers: Ints  # [state]: the states that extend it start here: by a phrase, by a tag; and end.
    endings: Ints  # [state]: where the rules that end at it start in
    labels: Ints  # their labels
    probs: Doubles  # and probabilities.
    chains: Doubles  # [lower, upper, BEST or SUM]: ways up through unary rules, the empty way too.
    next_up: Ints  # [lower, upper]: the first step of the best way.
    roots: Doubles


class Chart(NamedTuple):
    words: Doubles  # [position, tag]
    inside: Doubles  # [start, end, symbol, BEST or SUM]
    outside: Doubles  # [start, end, symbol]: at first only where no unary rule is above.
    bottom: Ints  # [start, end, symbol]: the lowest symbol of its best unary chain.
    matched: Doubles  # The rest are for one row. [end, state, BEST or SUM]
    matched_outside: Doubles
    split: Ints  # [end, state]: where its last symbol best starts.
    rule: Ints  # [end, symbol]: the state of its best rule that branches.
    live: Ints  # [end]: a count, then the states with a score.


def index_rules(counts: EventCounts, is_tag: Sequence[bool]) -> Rules:
    """Estimate and index the rules, from the counts of (label, *children)."""
    size, totals = len(is_tag), np.zeros(len(is_tag) + 1)
    for rule, count in counts.items():
        totals[rule[0]] += count
    numbers: dict[tuple[int, int], int] = {}
    reached = dict.fromkeys((rule for rule in sorted(counts) if len(rule) > 2), 0)
    growing, depth = [(rule[1], rule) for rule in reached], 2
    while growing:  # Level by level, so that each state's followers are numbered together.
        for key in sorted({(state, is_tag[rule[depth]], rule[depth]) for state, rule in growing}):
            numbers[key[0], key[2]] = size + len(numbers)
        reached |= {rule: numbers[state, rule[depth]] for state, rule in growing}
        depth += 1
        growing = [(reached[rule], rule) for _, rule in growing if len(rule) > depth]
    earlier, last = np.array([*((-1, symbol) for symbol in range(size)), *numbers], np.int64).T.copy()
    states = np.arange(len(last))
    followers = np.searchsorted(2 * earlier + np.array(is_tag)[last], 2 * states[:, None] + np.arange(3))

    ordered = sorted(reached, key=reached.__getitem__)
    endings = np.searchsorted([reached[rule] for rule in ordered], np.arange(len(last) + 1))
    labels = np.array([rule[0] for rule in ordered], np.int64)
    probs = np.array([counts[rule] for rule in ordered]) / totals[labels]
    unary = np.zeros((size, size + 1))
    for rule, count in counts.items():
        if len(rule) == 2:
            unary[rule[1], rule[0]] = count / totals[rule[0]]
    return Rules(earlier, last, followers, endings, labels, probs, *_chains(unary[:, :ROOT]), unary[:, ROOT].copy())


def _chains(unary: Doubles) -> tuple[Doubles, Ints]:
    size = len(unary)
    best, next_up = np.maximum(unary, np.eye(size)), np.tile(np.arange(size), (size, 1))
    for middle in np.flatnonzero(unary.any(axis=0)):
        through = np.outer(best[:, middle], best[middle])
        next_up = np.where(through > best, next_up[:, middle, None], next_up)
        best = np.maximum(best, through)
    total = np.maximum(np.linalg.inv(np.eye(size) - unary), best) * (best > 0)
    return np.stack([best, total], axis=-1), next_up


def empty_chart(rules: Rules, words: Doubles) -> Chart:
    (size, symbols), states = words.shape, len(rules.last)
    spans, row = (size, size + 1, symbols), (size + 1, states)
    return Chart(
        words,
        np.zeros((*spans, 2)),
        np.zeros(spans),
        np.empty(spans, np.int64),
        np.empty((*row, 2)),
        np.empty(row),
        np.empty(row, np.int64),
        np.empty((size + 1, symbols), np.int64),
        np.empty((size + 1, states + 1), np.int64),
    )


@kernel
def fill_row(rules: Rules, chart: Chart, start: int) -> None:
    """Fill in the inside scores of the spans from `start`. The rows that start later must be filled."""
    size, symbols = chart.words.shape
    matched, live, followers, last = chart.matched, chart.live, rules.followers, rules.last
    for end in range(start + 1, size + 1):
        here = matched[end]
        for state in range(len(here)):
            here[state, BEST] = here[state, SUM] = chart.matched_outside[end, state] = 0.0
        for split in range(start + 1, end):
            inside, reach = chart.inside[split, end], 2 if split + 1 == end else 1
            for index in range(1, live[split, 0] + 1):
                state = live[split, index]
                best, total = matched[split, state, BEST], matched[split, state, SUM]
                for follower in range(followers[state, 0], followers[state, reach]):
                    here[follower, SUM] += total * inside[last[follower], SUM]
                    if best * inside[last[follower], BEST] > here[follower, BEST]:
                        here[follower, BEST] = best * inside[last[follower], BEST]
                        chart.split[end, follower] = split

        # The states of single symbols first hold their scores before unary rules.
        for symbol in range(symbols if end == start + 1 else 0):
            here[symbol, BEST] = here[symbol, SUM] = chart.words[start, symbol]
        for state in range(symbols, len(here)):
            if here[state, SUM] > 0:
                for rule in range(rules.endings[state], rules.endings[state + 1]):
                    label = rules.labels[rule]
                    here[label, SUM] += here[state, SUM] * rules.probs[rule]
                    if here[state, BEST] * rules.probs[rule] > here[label, BEST]:
                        here[label, BEST], chart.rule[end, label] = here[state, BEST] * rules.probs[rule], state
        inside = chart.inside[start, end]
        for upper in range(symbols):
            inside[upper, BEST] = inside[upper, SUM] = 0.0
        for lower in range(symbols):
            for upper in range(symbols if here[lower, SUM] > 0 else 0):
                inside[upper, SUM] += here[lower, SUM] * rules.chains[lower, upper, SUM]
                if here[lower, BEST] * rules.chains[lower, upper, BEST] > inside[upper, BEST]:
                    inside[upper, BEST] = here[lower, BEST] * rules.chains[lower, upper, BEST]
                    chart.bottom[start, end, upper] = lower
        for symbol in range(symbols):
            here[symbol, BEST], here[symbol, SUM] = inside[symbol, BEST], inside[symbol, SUM]
        count = 0
        for state in range(len(here)):
            if here[state, SUM] > 0:
                count += 1
                live[end, count] = state
        live[end, 0] = count


@kernel
def outside_row(rules: Rules, chart: Chart, start: int) -> None:
    """Pass outside scores down from the row just filled. The rows that start earlier must have been through this."""
    size, symbols = chart.words.shape
    for end in range(size, start, -1):
        here, outside = chart.matched_outside[end], chart.outside[start, end]
        for symbol in range(symbols):
            here[symbol] += outside[symbol]
        for lower in range(symbols):
            outside[lower] = 0.0
            for upper in range(symbols if chart.matched[end, lower, SUM] > 0 else 0):
                outside[lower] += rules.chains[lower, upper, SUM] * here[upper]
        for index in range(1, chart.live[end, 0] + 1):
            state = chart.live[end, index]
            for rule in range(rules.endings[state], rules.endings[state + 1]):
                here[state] += outside[rules.labels[rule]] * rules.probs[rule]
            earlier, last = rules.earlier[state], rules.last[state]
            if earlier >= 0 and here[state] * chart.matched[end, state, SUM] > 1e-7:  # Too little to show.
                for split in range(start + 1, end):
                    chart.matched_outside[split, earlier] += here[state] * chart.inside[split, end, last, SUM]
                    chart.outside[split, end, last] += here[state] * chart.matched[split, earlier, SUM]
