"""The counts of a treebank's rules, and the best parse under them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from tutee.kinds.trees.learners.counting.parse import Parser, WeightedTree
from tutee.kinds.trees.learners.counting.tables import EventCounts
from tutee.kinds.trees.learners.pcfg.chart import (
    BEST,
    ROOT,
    SUM,
    Chart,
    Rules,
    empty_chart,
    fill_row,
    index_rules,
    outside_row,
)
from tutee.kinds.trees.learners.symbolic.nodes import TAG, Symbol
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, Numbering, Records
from tutee.kinds.trees.learners.symbolic.parse import Bracket, Parse, best_cover


class TreebankGrammar:
    def __init__(self, counts: EventCounts) -> None:
        self._counts = counts  # Of (label, *children).
        self._rules: Rules | None = None

    @classmethod
    def restore(cls, arrays: Mapping[str, Ints] | None) -> TreebankGrammar:
        if arrays is None:
            return cls(Counter())
        symbols, ends = arrays["rules"].tolist(), arrays["ends"].tolist()
        rules = [tuple(symbols[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
        return cls(Counter(dict(zip(rules, arrays["counts"].tolist(), strict=True))))

    def arrays(self) -> dict[str, Ints]:
        rules = sorted(+self._counts)
        return {
            "rules": np.array([symbol for rule in rules for symbol in rule], np.int64),
            "ends": np.cumsum([len(rule) for rule in rules], dtype=np.int64),
            "counts": np.array([self._counts[rule] for rule in rules], np.int64),
        }

    def copy(self) -> TreebankGrammar:
        return TreebankGrammar(self._counts.copy())

    def count(self, trees: Sequence[WeightedTree], symbols: Numbering[Symbol], rules: str) -> None:
        for root, _, _, weight in trees:
            self._counts[ROOT, symbols(root.symbol)] += weight
            for phrase in root.phrases():
                self._counts[tuple([symbols(node.symbol) for node in (phrase, *phrase.children)])] += weight

    def parser(self, symbols: Sequence[Symbol]) -> Parser:
        return partial(_parse, self._indexed(symbols), np.array([symbol.variant == TAG for symbol in symbols]))

    def log_probability(self, symbols: Sequence[Symbol], leaves: Records) -> float:
        """The log probability of the best parse, its words included; minus infinity if there is none."""
        rules = self._indexed(symbols)
        chart, scales = _filled(rules, leaves)
        best = np.max(chart.inside[0, -1, :, BEST] * rules.roots)
        return float(np.log(best) + np.log(scales).sum()) if best else -np.inf

    def _indexed(self, symbols: Sequence[Symbol]) -> Rules:
        self._rules = self._rules or index_rules(+self._counts, [symbol.variant == TAG for symbol in symbols])
        return self._rules


def _filled(rules: Rules, leaves: Records) -> tuple[Chart, Doubles]:
    """Fill a chart. Each word's probabilities are divided by a scale, or a long sentence's would underflow."""
    words = np.zeros((leaves["position"][-1] + 1, len(rules.roots)))
    words[leaves["position"], leaves["tag"]] = leaves["emission"]
    scales = words.max(axis=1)
    chart = empty_chart(rules, words / scales[:, None])
    for start in reversed(range(len(words))):
        fill_row(rules, chart, start)
    return chart, scales


def _parse(rules: Rules, is_tag: Ints, words: Sequence[str], leaves: Records) -> Parse:
    chart, _ = _filled(rules, leaves)
    inside, size = chart.inside, len(words)
    waiting: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # The ends and symbols to expand, by start.
    if whole := bool(total := inside[0, size, :, SUM] @ rules.roots):
        chart.outside[0, size] = rules.roots / total
        waiting[0].append((size, int(np.argmax(inside[0, size, :, BEST] * rules.roots))))
    else:
        best = inside[..., BEST].max(axis=2)
        for start, end in best_cover({(s, e): np.log(best[s, e]) for s, e in np.argwhere(best).tolist()}, size):
            symbol = int(np.argmax(inside[start, end, :, BEST]))
            chart.outside[start, end, symbol] = 1 / inside[start, end, symbol, SUM]
            waiting[start].append((end, symbol))

    found = []
    for start in range(size):
        if start:
            fill_row(rules, chart, start)
        outside_row(rules, chart, start)
        while waiting[start]:
            end, symbol = waiting[start].pop()
            chain = _chain(rules, int(chart.bottom[start, end, symbol]), symbol)
            found += [(start, end, link) for link in chain]
            if not is_tag[chain[0]]:
                for child_start, child_end, child in _children(rules, chart, start, end, chain[0]):
                    waiting[child_start].append((child_end, child))

    posteriors = inside[..., SUM] * chart.outside
    brackets = [Bracket(*place, min(float(posteriors[place]), 1.0)) for place in found if not is_tag[place[2]]]
    tags = {start: symbol for start, _, symbol in found if is_tag[symbol]}
    return Parse(brackets, tags, float(posteriors.sum(axis=(0, 1)) @ (1 - is_tag)), whole)


def _chain(rules: Rules, lower: int, upper: int) -> list[int]:
    chain = [lower]
    while chain[-1] != upper:
        chain.append(int(rules.next_up[chain[-1], upper]))
    return chain


def _children(rules: Rules, chart: Chart, start: int, end: int, label: int) -> Iterator[tuple[int, int, int]]:
    state = int(chart.rule[end, label])
    while rules.earlier[state] >= 0:
        split = int(chart.split[end, state])
        yield split, end, int(rules.last[state])
        state, end = int(rules.earlier[state]), split
    yield start, end, state
