"""Model 2's counts, and the three passes that parse with them: pruning.py, then chart.py, then forest.py."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tutee.kinds.trees.learners.collins import pruning
from tutee.kinds.trees.learners.collins.analysis import analyse, traits
from tutee.kinds.trees.learners.collins.chart import NONE, Chart, Search, fill
from tutee.kinds.trees.learners.collins.forest import decode
from tutee.kinds.trees.learners.collins.items import ATTACH, ITEM, MAKE_ROOT, PROJECT, SITE, STOP, WORD, Context, Site
from tutee.kinds.trees.learners.collins.moves import replay
from tutee.kinds.trees.learners.collins.pruning import Coarse
from tutee.kinds.trees.learners.counting.parse import Parser, WeightedTree
from tutee.kinds.trees.learners.counting.tables import Counts, EventCounts, from_rows, to_rows
from tutee.kinds.trees.learners.symbolic.heads import head_rules
from tutee.kinds.trees.learners.symbolic.nodes import TAG, Branch, Symbol, mark_of
from tutee.kinds.trees.learners.symbolic.numbers import Ints, Numbering, Records
from tutee.kinds.trees.learners.symbolic.parse import Parse

_THRESHOLDS = ((1e-4, 3e-4), (1e-7, 1e-6))  # The least posterior and the beam: at first, and if that finds no parse.
_CELLS_PER_MOVE = 40


class _Tables(NamedTuple):
    """What parsing needs, worked out from the counts."""

    ctx: Context
    coarse: Coarse
    search: Search
    is_tag: Ints


class CollinsGrammar:
    def __init__(self, counts: Counts, sites: Numbering[Site], uses: EventCounts, events: EventCounts):
        self._counts, self._sites = counts, sites
        self._uses = uses  # Of each site.
        self._events = events  # Of the first pass's grammar.
        self._tables: _Tables | None = None

    @classmethod
    def restore(cls, arrays: Mapping[str, Ints] | None) -> CollinsGrammar:
        """Load a grammar from its saved `arrays`, or make an empty one."""
        if arrays is None:
            return cls(Counts.empty(), Numbering(), Counter(), Counter())
        sites = Numbering(
            Site(*row) for row in arrays["sites"][:, : len(Site._fields)].tolist()
        )  # Format 1 has more columns.
        uses, events = from_rows(arrays["uses"]), from_rows(arrays["events"])
        return cls(Counts.from_rows(arrays["counts"]), sites, uses, events)

    def arrays(self) -> dict[str, Ints]:
        return {
            "counts": self._counts.rows(),
            "sites": np.array(self._sites.values, np.int64).reshape(-1, len(Site._fields)),
            "uses": to_rows(self._uses, 1),
            "events": to_rows(self._events, 4),
        }

    def copy(self) -> CollinsGrammar:
        sites = Numbering(self._sites.values)
        return CollinsGrammar(self._counts.copy(), sites, self._uses.copy(), self._events.copy())

    def count(self, trees: Sequence[WeightedTree], symbols: Numbering[Symbol], rules: str) -> None:
        derivations = []
        for tree in trees:
            root = analyse(tree.root, head_rules(rules), symbols, self._sites)
            moves: list[tuple[int, int, int]] = []
            self._events[pruning.ROOT, self._derive(root, tree.weight, moves), 0, 0] += tree.weight
            derivations.append(np.array([*moves, (MAKE_ROOT, 0, 0)], np.int64))
        ctx = self._context(symbols.values)
        for tree, derivation in zip(trees, derivations, strict=True):
            table = self._counts.adding(tree.weight, _CELLS_PER_MOVE * len(derivation))
            seen = ctx._replace(table=table, leaves=tree.leaves, marks=_marks(tree.words))
            replay(seen, derivation, np.zeros(len(tree.words) + 1, ITEM))

    def _derive(self, node: Branch, weight: int, moves: list[tuple[int, int, int]]) -> int:
        """List the moves that build a node, count them for the first pass, and return its label."""
        label = self._sites.values[node.site].label
        self._uses[node.site,] += weight
        if node.is_word:
            moves.append((WORD, node.site, node.position))
            return label
        head = self._derive(node.children[node.head], weight, moves)
        moves.append((PROJECT, node.site, 0))
        for side, outwards in enumerate((node.children[node.head + 1 :], node.children[: node.head][::-1])):
            phase = 2 * side
            for child in outwards:
                self._events[label, head, phase, self._derive(child, weight, moves)] += weight
                moves.append((ATTACH, child.complement, 0))
                phase |= 1
            self._events[label, head, phase, pruning.STOP] += weight
            moves.append((STOP, 0, 0))
        return label

    def _context(self, symbols: Sequence[Symbol]) -> Context:
        """Gather what moves need of the grammar, with no sentence in it yet."""
        firsts: dict[tuple[str, bool], int] = {}
        shown = [firsts.setdefault((name, variant == TAG), index) for index, (name, variant) in enumerate(symbols)]
        bits = np.array([traits(symbol) for symbol in symbols], np.int64)
        sites = np.array(self._sites.values, SITE)
        return Context(self._counts.reading(), sites, bits, np.array(shown, np.int64), np.empty(0), _marks(()))

    def parser(self, symbols: Sequence[Symbol]) -> Parser:
        self._tables = self._tables or self._prepare(symbols)
        return partial(self._parse, self._tables, Chart.empty())

    def _prepare(self, symbols: Sequence[Symbol]) -> _Tables:
        ctx, coarse = self._context(symbols), pruning.estimate(to_rows(self._events, 4), len(symbols))
        used = to_rows(self._uses, 1)[:, 0]
        words, phrases = used[ctx.sites["source"][used] < 0], used[ctx.sites["source"][used] >= 0]
        word_sites = np.full(len(symbols), NONE)
        word_sites[ctx.sites["label"][words]] = words
        phrases = phrases[coarse.state_of[ctx.sites["label"][phrases], ctx.sites["child"][phrases]] >= 0]
        phrases = phrases[np.argsort(ctx.sites["source"][phrases], kind="stable")]
        firsts = np.searchsorted(ctx.sites["source"][phrases], np.arange(len(ctx.sites) + 1))
        search = Search(0, 0.0, 0.0, word_sites, firsts, phrases, np.empty((0, 3), np.int64))
        return _Tables(ctx, coarse, search, np.array([symbol.variant == TAG for symbol in symbols], np.int64))

    def _parse(self, tables: _Tables, chart: Chart, words: Sequence[str], leaves: Records) -> Parse:
        size, ctx = len(words), tables.ctx._replace(leaves=leaves, marks=_marks(words))
        for threshold, beam in _THRESHOLDS:
            scores = pruning.inside_outside(tables.coarse, leaves, size, threshold)
            lists = np.full((len(scores.mass), 3), NONE)
            search = tables.search._replace(size=size, threshold=threshold, beam=beam, lists=lists)
            if (goal := fill(ctx, tables.coarse, scores, search, chart)) != NONE:
                break
        return decode(chart, goal, size, ctx.shown, tables.is_tag)


def _marks(words: Sequence[str]) -> Ints:
    return np.array([mark_of(word) for word in (*words, ".")], np.int64)
