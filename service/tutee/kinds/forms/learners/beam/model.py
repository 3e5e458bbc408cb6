"""A trained parser: search, rerank, and add up the derivations of equivalent forms."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Evidence, Prediction
from tutee.core.errors import BadModel
from tutee.core.learner import Encoder, Resources, Saved
from tutee.kinds.forms.equivalence import all_parts, whole_part
from tutee.kinds.forms.learners.beam import reranking, transitions
from tutee.kinds.forms.learners.beam.features import CROSSES, SIGNATURE, TABLE_STARTS, Integers
from tutee.kinds.forms.learners.beam.grammar import Grammar, Step
from tutee.kinds.forms.learners.beam.hypotheses import evidence, merge
from tutee.kinds.forms.learners.beam.lexicon import Lexicon, Senses
from tutee.kinds.forms.learners.beam.network import Network
from tutee.kinds.forms.learners.beam.pca import Pca
from tutee.kinds.forms.learners.beam.priors import Priors
from tutee.kinds.forms.learners.beam.questions import Featuriser, Question
from tutee.kinds.forms.learners.beam.search import directory_of, search
from tutee.kinds.forms.learners.names import Names, SavedNames
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_term
from tutee.kinds.forms.terms import Term
from tutee.kinds.forms.words import question_words

WIDTH, MARGIN = 5, 6.5  # Of the beam, in states and in nats.


def encode(documents: Sequence[Document], encoder: Encoder | None) -> list[NDArray[np.int8]]:
    questions = [question_words(document) for document in documents]
    return encoder.encode(questions) if encoder else [np.zeros((len(words), 0), np.int8) for words in questions]


class _Meta(TypedDict):
    features: int  # The SIGNATURE of the feature templates.
    templates: list[str]
    single: Sequence[bool]
    senses: Senses
    names: SavedNames
    spellings: Sequence[str]
    longest_copy: int
    patterns: list[tuple[reranking.Pattern, int]]
    patience: int  # The model's `max_steps`.
    usual: str


class Untrained:
    def predict(self, documents: Sequence[Document]) -> list[Prediction[Term]]:
        return [Prediction(None, 0.0) for _ in documents]

    def save(self) -> Saved:
        return Saved({}, {})


@dataclass(frozen=True)
class BeamModel:
    encoder: Encoder | None
    featuriser: Featuriser
    keys: Integers  # Of the features, sorted; a key's position is its row in the network.
    network: Network
    patterns: Counter[reranking.Pattern]
    max_steps: int  # Steps after which a derivation's open goals are closed.
    usual: Term  # The prediction when the search finds nothing.

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Term]]:
        names = self.featuriser.lexicon.names
        return [
            self._predict(self.featuriser.read(document, encoded, names.matches(question_words(document))))
            for document, encoded in zip(documents, encode(documents, self.encoder), strict=True)
        ]

    def derivations(self, question: Question) -> list[tuple[list[Step], reranking.Features]]:
        first = transitions.first_state(len(question.words.named), 2 * self.max_steps)
        learned = self.network, self.keys, self._directory, CROSSES, TABLE_STARTS, self.featuriser.grammar.table
        asked = question.words.table, question.mentions, question.vectors, question.priors
        states, scores = search(*learned, *asked, first, self.max_steps, WIDTH, MARGIN)
        found = []
        for state, score in zip(states, scores.tolist(), strict=True):
            taken = state[:, : state[transitions.COUNTS, transitions.STEPS]]
            steps = list(zip(taken[transitions.CHOICE].tolist(), taken[transitions.OUTPUT].tolist(), strict=True))
            found.append((steps, reranking.features(steps, score, question, self._senses, self.patterns)))
        return found

    @cached_property
    def _directory(self) -> Integers:
        return directory_of(self.keys)

    @cached_property
    def _senses(self) -> list[str]:
        return [""] * transitions.FIRST_TEMPLATE + [show(template) for template in self.featuriser.grammar.templates]

    def _predict(self, question: Question) -> Prediction[Term]:
        found = self.derivations(question)
        if not found:
            return Prediction(self.usual, 0.0, dict.fromkeys(all_parts(self.usual), Evidence(0.0)))
        hypotheses = merge(found, question, self.featuriser)
        best = max(hypotheses, key=lambda hypothesis: hypothesis.share)
        certainty = best.share * min(1.0, sum(math.exp(features.scorer) for _, features in found))
        parts = {whole_part(best.form): Evidence(certainty)} | evidence(best, hypotheses)
        return Prediction(best.form, certainty, parts)

    def save(self) -> Saved:
        featuriser = self.featuriser
        meta: _Meta = {
            "features": SIGNATURE,
            "templates": [show(template) for template in featuriser.grammar.templates],
            "single": featuriser.grammar.single,
            "senses": dict(sorted(featuriser.lexicon.senses.items())),  # In the order seen, they would spell questions.
            "names": featuriser.lexicon.names.to_json(),
            "spellings": featuriser.spellings,
            "longest_copy": featuriser.longest_copy,
            "patterns": list(self.patterns.items()),
            "patience": self.max_steps,
            "usual": show(self.usual),
        }
        priors = {"names": featuriser.priors.names, "anchor_sums": featuriser.priors.anchor_sums}
        halved = {name: array.astype(np.float16) for name, array in self.network._asdict().items()}
        return Saved(dict(meta), {"keys": self.keys, **halved, **featuriser.pca._asdict(), **priors})

    @classmethod
    def load(cls, saved: Saved, resources: Resources) -> BeamModel:
        meta, arrays = cast(_Meta, saved.meta), saved.arrays
        if meta["features"] != SIGNATURE:
            raise BadModel("This model has the features of a later version of tutee. Upgrade tutee.")
        grammar = Grammar([read_term(text) for text in meta["templates"]], meta["single"])
        senses = {entry: Counter(counts) for entry, counts in meta["senses"].items()}
        featuriser = Featuriser(
            grammar,
            Lexicon(senses, Names.from_json(meta["names"])),
            Pca(*(arrays[name] for name in Pca._fields)),
            Priors(grammar, arrays["names"], arrays["anchor_sums"]),
            tuple(meta["spellings"]),
            meta["longest_copy"],
        )
        network = Network(*(arrays[name].astype(np.float32) for name in Network._fields))
        patterns = Counter({tuple(pattern): count for pattern, count in meta["patterns"]})
        keys = np.array(arrays["keys"])
        return cls(resources.encoder, featuriser, keys, network, patterns, meta["patience"], read_term(meta["usual"]))
