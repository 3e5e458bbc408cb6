"""The parser: supertag a sentence, then find the likeliest derivation that those supertags allow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tutee.core.data import Document, Prediction
from tutee.core.learner import Saved
from tutee.kinds.trees.learners.ltag import chart, derivations
from tutee.kinds.trees.learners.ltag.attachment import AttachmentModel, Features
from tutee.kinds.trees.learners.ltag.chart import Chart, Lattice
from tutee.kinds.trees.learners.ltag.grammar import Grammar
from tutee.kinds.trees.learners.ltag.supertagger import Supertagger
from tutee.kinds.trees.learners.ltag.weights import Weights
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints
from tutee.kinds.trees.learners.symbolic.parse import Bracket, Parse, best_cover
from tutee.kinds.trees.learners.symbolic.sentences import Names, predict_sentences
from tutee.kinds.trees.value import Tree

_SAMPLES = 100  # Derivations drawn, to estimate each bracket's posterior.
_LEAST = 1e-200  # A lighter derivation could underflow as it is read off the chart.
_TABLES = ("tagger", "supertagger", "attachment")


class History(NamedTuple):
    """What a model has learned from, so that the next one can tell what is new."""

    digests: Ints  # Of each tree with its weight.
    at_cold_start: int  # How many there were when training last began from nothing.


@dataclass(frozen=True)
class LtagModel:
    supertagger: Supertagger
    attachment: AttachmentModel
    head_rules: str
    induced: bool  # Whether the tags are induced classes, which users are not shown.
    root: str | None  # The commonest root label; None if there are no trees.
    history: History | None  # An exported model has none, and so cannot be built on.

    @property
    def grammar(self) -> Grammar:
        return self.attachment.grammar

    @property
    def weights(self) -> tuple[Weights, Weights, Weights]:
        return self.supertagger.tagger, self.supertagger.weights, self.attachment.weights

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Tree]]:
        names = Names(self.grammar.labels.values, None if self.induced else self.grammar.tags.values, self.root)
        return predict_sentences(documents, lambda: self._parse, names)

    def _parse(self, words: Sequence[str]) -> Parse:
        size, tables, candidates = len(words), self.grammar.tables, self.supertagger.candidates(words)
        features = Features(self.attachment, words, candidates)
        lattice, factors = features.lattice, features.factors()
        read = partial(derivations.read, tables, lattice, factors)
        summed, totals = chart.inside(tables, lattice, factors)
        best, best_totals = chart.inside(tables, lattice, factors, best=True)
        if whole := best_totals.max() > _LEAST and totals.sum() < np.inf:
            tops = np.array([[best_totals.argmax(), 0, size]])
        else:
            tops = _fragments(lattice, best, candidates.probs)
        brackets, chosen = read(best, tops, None)
        random = np.random.default_rng(0)  # So that a sentence always gets the same certainties.
        roots = random.choice(len(totals), _SAMPLES, p=totals / totals.sum()) if whole else np.empty(0, np.int64)
        sampled, _ = read(summed, np.column_stack([roots, 0 * roots, 0 * roots + size]), random)
        code = np.array([size + 1, 1, (size + 1) ** 2])  # Makes one number of a bracket.
        shares = np.minimum((brackets @ code == (sampled @ code)[:, None]).sum(axis=0) / _SAMPLES, 1)
        return Parse(
            list(map(Bracket, *brackets.T.tolist(), shares.tolist(), strict=True)),
            dict(enumerate(np.where(chosen >= 0, candidates.tags[chosen], candidates.best_tags).tolist())),
            len(sampled) / _SAMPLES,
            bool(whole),
        )

    def save(self) -> Saved:
        meta = {"grammar": self.grammar.to_json(), "head_rules": self.head_rules, "induced": self.induced}
        arrays = {
            key: array
            for name, own in zip(_TABLES, self.weights, strict=True)
            for key, array in own.arrays(name).items()
        }
        meta["root"] = self.root
        if self.history:
            arrays["digests"], meta["at_cold_start"] = self.history
        return Saved(meta, arrays, frozenset(["digests", "at_cold_start", *[f"{name}.squares" for name in _TABLES]]))

    @classmethod
    def load(cls, saved: Saved) -> LtagModel:
        meta, arrays, grammar = saved.meta, saved.arrays, Grammar.from_json(saved.meta["grammar"])
        tagger, supertagger, attachment = (Weights.restore(arrays, name) for name in _TABLES)
        history = History(arrays["digests"], meta["at_cold_start"]) if "digests" in arrays else None
        models = Supertagger(grammar, tagger, supertagger), AttachmentModel(grammar, attachment)
        return cls(*models, meta["head_rules"], meta["induced"], meta["root"], history)


def _fragments(lattice: Lattice, best: Chart, priors: Doubles) -> Ints:
    """The fewest finished phrases that cover a sentence, as rows of a candidate, a start and an end."""
    posts = np.arange(len(lattice.first_candidate))
    lefts, rights = (best.finished * side for side in (posts <= lattice.words[:, None], posts > lattice.words[:, None]))
    phrases = (priors[:, None] * lefts)[:, :, None] * rights[:, None, :]
    scores, heads = phrases.max(axis=0), phrases.argmax(axis=0)
    usable = np.argwhere((scores > _LEAST) & (scores < np.inf)).tolist()
    found = {(start, end): float(np.log(scores[start, end])) for start, end in usable}
    return np.array([(heads[span], *span) for span in best_cover(found, len(posts) - 1)], np.int64).reshape(-1, 3)
