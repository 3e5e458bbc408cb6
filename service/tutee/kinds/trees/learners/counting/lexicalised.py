"""A lexicalised grammar: its counts, and the three passes that parse with them. A `Formalism` says which grammar."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tutee.kinds.trees.learners.counting import pruning
from tutee.kinds.trees.learners.counting.chart import NONE, Chart, Search
from tutee.kinds.trees.learners.counting.forest import decode
from tutee.kinds.trees.learners.counting.heads import HeadRules, head_rules
from tutee.kinds.trees.learners.counting.items import ATTACH, CROWN, ITEM, PROJECT, SITE, STOP, WORD, Site, View
from tutee.kinds.trees.learners.counting.nodes import TAG, Branch, Symbol, mark_of
from tutee.kinds.trees.learners.counting.parse import Lesson, Parse, Parser
from tutee.kinds.trees.learners.counting.pruning import Coarse, Outlook
from tutee.kinds.trees.learners.counting.tables import (
    Counts,
    Ints,
    Numbering,
    Records,
    Tallies,
    rows_to_tallies,
    tallies_to_rows,
)

_EFFORTS = ((1e-4, 3e-4), (1e-7, 1e-6))  # The least posterior and the beam: at first, and if that finds no parse.
_CELLS_A_MOVE = 40


class Formalism(NamedTuple):
    # Marks heads and complements, gives each node its site, and returns the root and any other sites that it licenses.
    analyse: Callable[[Branch, HeadRules, Numbering[Symbol], Numbering[Site]], tuple[Branch, list[int]]]
    traits: Callable[[Symbol], int]
    replay: Callable[[View, Ints, Records], None]  # `items.replay` and `chart.fill`, compiled with its moves.
    fill: Callable[[View, Coarse, Outlook, Search, Chart], int]


class _Tables(NamedTuple):
    """What parsing needs, worked out from the counts."""

    view: View
    coarse: Coarse
    search: Search
    is_tag: Ints


class LexicalisedGrammar:
    def __init__(self, formalism: Formalism, counts: Counts, sites: Numbering[Site], uses: Tallies, events: Tallies):
        self._formalism, self._counts, self._sites = formalism, counts, sites
        self._uses = uses  # Of each site.
        self._events = events  # Of the first pass's grammar.
        self._tables: _Tables | None = None

    @classmethod
    def restore(cls, formalism: Formalism, arrays: Mapping[str, Ints] | None) -> "LexicalisedGrammar":
        """From what `arrays` gave, or empty."""
        if arrays is None:
            return cls(formalism, Counts.empty(), Numbering(), Counter(), Counter())
        sites = Numbering(Site(*row) for row in arrays["sites"].tolist())
        uses, events = rows_to_tallies(arrays["uses"]), rows_to_tallies(arrays["events"])
        return cls(formalism, Counts.from_rows(arrays["counts"]), sites, uses, events)

    def arrays(self) -> dict[str, Ints]:
        return {
            "counts": self._counts.rows(),
            "sites": np.array(self._sites.things, np.int64).reshape(-1, len(Site._fields)),
            "uses": tallies_to_rows(self._uses, 1),
            "events": tallies_to_rows(self._events, 4),
        }

    def copy(self) -> "LexicalisedGrammar":
        sites = Numbering(self._sites.things)
        return LexicalisedGrammar(self._formalism, self._counts.copy(), sites, self._uses.copy(), self._events.copy())

    def count(self, lessons: Sequence[Lesson], symbols: Numbering[Symbol], rules: str) -> None:
        derivations = []
        for lesson in lessons:
            root, licensed = self._formalism.analyse(lesson.root, head_rules(rules), symbols, self._sites)
            moves: list[tuple[int, int, int]] = []
            self._events[pruning.ROOT, self._derive(root, lesson.weight, moves), 0, 0] += lesson.weight
            for site in licensed:
                self._uses[site,] += lesson.weight
            derivations.append(np.array([*moves, (CROWN, 0, 0)], np.int64))
        view = self._view(symbols.things)
        for lesson, derivation in zip(lessons, derivations, strict=True):
            table = self._counts.adding(lesson.weight, _CELLS_A_MOVE * len(derivation))
            seen = view._replace(table=table, leaves=lesson.leaves, marks=_marks(lesson.words))
            self._formalism.replay(seen, derivation, np.zeros(len(lesson.words) + 1, ITEM))

    def _derive(self, node: Branch, weight: int, moves: list[tuple[int, int, int]]) -> int:
        """List the moves that build a node, count them for the first pass, and return its label."""
        label = self._sites.things[node.site].label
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

    def _view(self, symbols: Sequence[Symbol]) -> View:
        """Of no sentence yet."""
        firsts: dict[tuple[str, bool], int] = {}
        shown = [firsts.setdefault((name, variant == TAG), index) for index, (name, variant) in enumerate(symbols)]
        traits = np.array([self._formalism.traits(symbol) for symbol in symbols], np.int64)
        sites = np.array(self._sites.things, SITE)
        return View(self._counts.reading(), sites, traits, np.array(shown, np.int64), np.empty(0), _marks(()))

    def parser(self, symbols: Sequence[Symbol]) -> Parser:
        self._tables = self._tables or self._prepare(symbols)
        return partial(self._parse, self._tables, Chart.empty())

    def _prepare(self, symbols: Sequence[Symbol]) -> _Tables:
        view, coarse = self._view(symbols), pruning.estimate(tallies_to_rows(self._events, 4), len(symbols))
        used = tallies_to_rows(self._uses, 1)[:, 0]
        words, phrases = used[view.sites["source"][used] < 0], used[view.sites["source"][used] >= 0]
        word_sites = np.full(len(symbols), NONE)
        word_sites[view.sites["label"][words]] = words
        phrases = phrases[coarse.state_of[view.sites["label"][phrases], view.sites["child"][phrases]] >= 0]
        phrases = phrases[np.argsort(view.sites["source"][phrases], kind="stable")]
        firsts = np.searchsorted(view.sites["source"][phrases], np.arange(len(view.sites) + 1))
        search = Search(0, 0.0, 0.0, word_sites, firsts, phrases, np.empty((0, 3), np.int64))
        return _Tables(view, coarse, search, np.array([symbol.variant == TAG for symbol in symbols], np.int64))

    def _parse(self, tables: _Tables, chart: Chart, words: Sequence[str], leaves: Records) -> Parse:
        size, view = len(words), tables.view._replace(leaves=leaves, marks=_marks(words))
        for least, beam in _EFFORTS:
            outlook = pruning.dry_run_report(tables.coarse, leaves, size, least)
            search = tables.search._replace(
                size=size, least=least, beam=beam, lists=np.full((len(outlook.mass), 3), NONE)
            )
            if (goal := self._formalism.fill(view, tables.coarse, outlook, search, chart)) != NONE:
                break
        return decode(chart, goal, size, view.shown, tables.is_tag)


def _marks(words: Sequence[str]) -> Ints:
    return np.array([mark_of(word) for word in (*words, ".")], np.int64)
