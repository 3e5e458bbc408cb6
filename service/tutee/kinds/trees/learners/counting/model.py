"""A counting parser, as the rest of tutee sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tutee.core.data import Document, Prediction
from tutee.core.learner import Saved
from tutee.kinds.trees.learners.counting.counted_trees import CountedTrees
from tutee.kinds.trees.learners.counting.parse import Grammar, Parser
from tutee.kinds.trees.learners.counting.tagger import Tagger
from tutee.kinds.trees.learners.symbolic.nodes import Symbol
from tutee.kinds.trees.learners.symbolic.numbers import Ints, Numbering
from tutee.kinds.trees.learners.symbolic.parse import Parse
from tutee.kinds.trees.learners.symbolic.sentences import Names, predict_sentences
from tutee.kinds.trees.value import Tree

_TREES = "ledger"  # The name of their array in a model file.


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
        names = [symbol.name for symbol in self.symbols.values]
        return predict_sentences(
            documents,
            lambda: partial(self._parse, self.grammar.parser(self.symbols.values)),
            Names(names, None if self.config.induced else names, self.root),
        )

    def _parse(self, parser: Parser, words: Sequence[str]) -> Parse:
        leaves = self.tagger.candidates(words)
        parse = parser(words, leaves)
        return parse._replace(tags=dict(leaves[["position", "tag"]][::-1].tolist()) | parse.tags)
