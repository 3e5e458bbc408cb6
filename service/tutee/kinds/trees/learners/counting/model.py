"""A counting parser, as the rest of tutee sees it.

A constituent's certainty is its posterior, and a sentence's is the F1 that those posteriors lead one to expect. Being
a ratio, it does not fall with length as a parse's probability does. Fragments have certainty 0. So has a sentence too
long for the chart: it is cut at punctuation, and the pieces' trees go under one root.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from tutee.core.data import Document, Evidence, Part, Prediction
from tutee.core.environment import threads
from tutee.core.learner import Saved
from tutee.kinds.trees.learners.counting.counted_trees import CountedTrees
from tutee.kinds.trees.learners.counting.nodes import Symbol, is_punctuation
from tutee.kinds.trees.learners.counting.parse import Grammar, Parser
from tutee.kinds.trees.learners.counting.tables import Ints, Numbering
from tutee.kinds.trees.learners.counting.tagger import Tagger
from tutee.kinds.trees.tokens import plain_words, words_of
from tutee.kinds.trees.value import Constituent, Tree

LONGEST = 100  # Words parsed as one.
_SENTENCES_PER_THREAD = 16  # Sentences.
_TREES = "ledger"  # The name of their array in a model file.
_PIECE = 40  # The most words in a piece of a longer sentence.


class CountingConfig(NamedTuple):
    """The settings that counts depend on. If they change, all trees are counted afresh."""

    learner: str
    head_rules: str
    induced: bool  # Whether the tags are induced classes, which users are not shown.


@dataclass
class CountingModel:
    config: CountingConfig
    symbols: Numbering[Symbol]
    tagger: Tagger
    grammar: Grammar
    trees: CountedTrees | None  # An exported model has none, and so cannot be built on.
    root: str | None = None  # The commonest root label; None if there are no trees.

    def save(self) -> Saved:
        meta = {
            "basis": list(self.config),
            "symbols": [list(symbol) for symbol in self.symbols.values],
            "root": self.root,
        }
        trees = {_TREES: self.trees.pack()} if self.trees else {}
        return Saved(meta, {**self.tagger.arrays(), **self.grammar.arrays(), **trees}, retraining=frozenset(trees))

    @classmethod
    def load(cls, saved: Saved, restore: Callable[[Mapping[str, Ints]], Grammar]) -> CountingModel:
        meta, arrays = saved.meta, saved.arrays
        symbols = Numbering(Symbol(*symbol) for symbol in meta["symbols"])
        trees = CountedTrees(arrays[_TREES]) if _TREES in arrays else None
        config = CountingConfig(*meta["basis"])
        return cls(config, symbols, Tagger.restore(arrays), restore(arrays), trees, meta["root"])

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Tree]]:
        """Parse the sentences, sharing them among threads: the charts release the GIL."""
        if (root := self.root) is None:
            return [Prediction(None, 0.0) for _ in documents]
        count = min(threads(), 1 + len(documents) // _SENTENCES_PER_THREAD)
        parsers = [self.grammar.parser(self.symbols.values) for _ in range(count)]

        def predict_share(first: int) -> list[Prediction[Tree]]:
            return [self._predict(parsers[first], words_of(document), root) for document in documents[first::count]]

        with ThreadPoolExecutor(count) as pool:
            shares = list(pool.map(predict_share, range(count)))
        return [shares[at % count][at // count] for at in range(len(documents))]

    def _predict(self, parser: Parser, words: Sequence[str], root: str) -> Prediction[Tree]:
        plain, names = plain_words(words), self.symbols.values
        constituents: list[Constituent] = []
        parts: dict[Part, Evidence] = {}
        tags: list[str] = []
        certainty = 0.0
        for offset, stop in _pieces(plain):
            leaves = self.tagger.candidates(plain[offset:stop])
            parse = parser(plain[offset:stop], leaves)
            chosen = dict(leaves[["position", "tag"]][::-1].tolist()) | parse.tags
            tags += [names[chosen[position]].name for position in range(stop - offset)]
            for start, end, symbol, posterior in parse.brackets:
                constituents.append(Constituent(offset + start, offset + end, names[symbol].name))
                parts[constituents[-1].part] = Evidence(posterior, _reason(posterior, parse.whole))
            if parse.whole and stop - offset == len(words):
                right = sum(bracket.posterior for bracket in parse.brackets)
                certainty = min(2 * right / (len(parse.brackets) + parse.expected), 1.0)
        if not any(end - start == len(words) for start, end, _, _ in constituents):
            constituents.append(Constituent(0, len(words), root))
            parts[constituents[-1].part] = Evidence(0.0, "No whole parse was found; this only holds the pieces.")
        return Prediction(Tree.from_spans(words, constituents, None if self.config.induced else tags), certainty, parts)


def _reason(posterior: float, whole: bool) -> str:
    return f"In {posterior:.0%} of the {'sentence' if whole else 'fragment'}'s parses, by probability."


def _pieces(words: Sequence[str]) -> Iterator[tuple[int, int]]:
    start = 0
    while len(words) > LONGEST and len(words) - start > _PIECE:
        ends = range(start + _PIECE // 4, start + _PIECE + 1)
        end = max(ends, key=lambda end: (words[end - 1] in ".;!?。", is_punctuation(words[end - 1]), end))
        yield start, end
        start = end
    yield start, len(words)
