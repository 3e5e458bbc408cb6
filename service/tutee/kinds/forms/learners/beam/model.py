"""A trained parser: search, rerank, and add up the derivations of equivalent forms."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Evidence, Prediction
from tutee.core.errors import BadModel
from tutee.core.learner import Encoder, Resources, Saved
from tutee.kinds.forms.equivalence import all_parts, whole_part
from tutee.kinds.forms.learners.beam import machine, reranking
from tutee.kinds.forms.learners.beam.features import CROSSES, SIGNATURE, TABLE_STARTS, Integers
from tutee.kinds.forms.learners.beam.grammar import Grammar, Step
from tutee.kinds.forms.learners.beam.guesses import evidence, merge
from tutee.kinds.forms.learners.beam.leanings import Leanings
from tutee.kinds.forms.learners.beam.lexicon import Lexicon
from tutee.kinds.forms.learners.beam.network import Network
from tutee.kinds.forms.learners.beam.questions import Question, Reader
from tutee.kinds.forms.learners.beam.search import directory_of, search
from tutee.kinds.forms.learners.beam.space import Space
from tutee.kinds.forms.learners.names import Names
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_term
from tutee.kinds.forms.terms import Term
from tutee.kinds.forms.words import question_words

WIDTH, MARGIN = 5, 6.5  # Of the beam, in states and in nats.


def encode(documents: Sequence[Document], encoder: Encoder | None) -> list[NDArray[np.int8]]:
    questions = [question_words(document) for document in documents]
    return encoder.encode(questions) if encoder else [np.zeros((len(words), 0), np.int8) for words in questions]


class Untrained:
    def predict(self, documents: Sequence[Document]) -> list[Prediction[Term]]:
        return [Prediction(None, 0.0) for _ in documents]

    def save(self) -> Saved:
        return Saved({}, {})


@dataclass(frozen=True)
class BeamModel:
    encoder: Encoder | None
    reader: Reader
    keys: Integers  # Of the features, sorted; a key's position is its row in the network.
    network: Network
    patterns: Counter[reranking.Pattern]
    patience: int  # Steps after which a derivation is wound up.
    usual: Term  # The guess when the search finds nothing.

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Term]]:
        names = self.reader.lexicon.names
        return [
            self._predict(self.reader.read(document, encoded, names.matches(question_words(document))))
            for document, encoded in zip(documents, encode(documents, self.encoder), strict=True)
        ]

    def derivations(self, question: Question) -> list[tuple[list[Step], reranking.Marks]]:
        first = machine.first_state(len(question.words.named), 2 * self.patience)
        learned = self.network, self.keys, self._directory, CROSSES, TABLE_STARTS, self.reader.grammar.table
        asked = question.words.table, question.mentions, question.vectors, question.leanings
        states, scores = search(*learned, *asked, first, self.patience, WIDTH, MARGIN)
        found = []
        for state, score in zip(states, scores.tolist(), strict=True):
            taken = state[:, : state[machine.COUNTS, machine.STEPS]]
            steps = list(zip(taken[machine.CHOICE].tolist(), taken[machine.OUTPUT].tolist(), strict=True))
            found.append((steps, reranking.marks(steps, score, question, self._senses, self.patterns)))
        return found

    @cached_property
    def _directory(self) -> Integers:
        return directory_of(self.keys)

    @cached_property
    def _senses(self) -> list[str]:
        return [""] * machine.FIRST_TEMPLATE + [show(template) for template in self.reader.grammar.templates]

    def _predict(self, question: Question) -> Prediction[Term]:
        found = self.derivations(question)
        if not found:
            return Prediction(self.usual, 0.0, dict.fromkeys(all_parts(self.usual), Evidence(0.0)))
        guesses = merge(found, question, self.reader)
        best = max(guesses, key=lambda guess: guess.share)
        certainty = best.share * min(1.0, sum(math.exp(marks.scorer) for _, marks in found))
        return Prediction(best.form, certainty, {whole_part(best.form): Evidence(certainty)} | evidence(best, guesses))

    def save(self) -> Saved:
        reader = self.reader
        meta = {
            "features": SIGNATURE,
            "templates": [show(template) for template in reader.grammar.templates],
            "single": reader.grammar.single,
            "senses": reader.lexicon.senses,
            "names": reader.lexicon.names.to_json(),
            "spellings": reader.spellings,
            "longest_copy": reader.longest_copy,
            "patterns": list(self.patterns.items()),
            "patience": self.patience,
            "usual": show(self.usual),
        }
        leanings = {"names": reader.leanings.names, "anchor_sums": reader.leanings.anchor_sums}
        halved = {name: array.astype(np.float16) for name, array in self.network._asdict().items()}
        return Saved(meta, {"keys": self.keys, **halved, **reader.space._asdict(), **leanings})

    @classmethod
    def load(cls, saved: Saved, resources: Resources) -> "BeamModel":
        meta, arrays = saved
        if meta["features"] != SIGNATURE:
            raise BadModel("This model was made by another version of tutee. Train it again.")
        grammar = Grammar([read_term(text) for text in meta["templates"]], meta["single"])
        senses = {entry: Counter(counts) for entry, counts in meta["senses"].items()}
        reader = Reader(
            grammar,
            Lexicon(senses, Names.from_json(meta["names"])),
            Space(*(arrays[name] for name in Space._fields)),
            Leanings(grammar, arrays["names"], arrays["anchor_sums"]),
            tuple(meta["spellings"]),
            meta["longest_copy"],
        )
        network = Network(*(arrays[name].astype(np.float32) for name in Network._fields))
        patterns = Counter({tuple(pattern): count for pattern, count in meta["patterns"]})
        keys = np.array(arrays["keys"])
        return cls(resources.encoder, reader, keys, network, patterns, meta["patience"], read_term(meta["usual"]))
