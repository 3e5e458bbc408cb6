"""A trained span parser: from the probabilities of spans to a tree, its certainty and its doubts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Evidence, Example, Part, Prediction
from tutee.core.learner import Encoder, Saved
from tutee.kinds.trees.learners.span.alternatives import other_parses
from tutee.kinds.trees.learners.span.chart import LONGEST, Indices
from tutee.kinds.trees.learners.span.decoding import INVERSE_TEMPERATURE, Candidate, Chain, Decoder
from tutee.kinds.trees.learners.span.functions import Variants
from tutee.kinds.trees.learners.span.inputs import Rows, rows_of
from tutee.kinds.trees.learners.span.judging import part_chances
from tutee.kinds.trees.learners.span.network import SPAN_UNITS, Forward, Weights
from tutee.kinds.trees.learners.span.spelling import Spellings, count_spellings
from tutee.kinds.trees.tokens import plain_words_of, words_of
from tutee.kinds.trees.value import DOUBTFUL, Constituent, Tree, excerpt

_BATCH_WORDS = 1000
_DOCUMENTS_AT_ONCE = 1000
_PAUSES = ((".", "!", "?", "。", "！", "？"), (";", ":", "；"), (",", "，", "、", "--"))


class _Parse(NamedTuple):
    constituents: Sequence[Constituent]
    evidence: list[Evidence]
    tags: list[str]
    certainty: float


@dataclass(frozen=True, eq=False)
class SpanModel:
    weights: Weights
    chains: tuple[Chain, ...]
    variants: Variants
    tags: tuple[str, ...]
    spellings: Indices  # As `count_spellings` gives them.
    roles: tuple[str, ...]
    root: str  # The commonest one.
    fingerprints: NDArray[np.uint64]  # A fingerprint of each example, by which the next fit tells what is new.
    encoder: Encoder | None

    def predict(self, documents: Sequence[Document]) -> list[Prediction[Tree]]:
        if not self.chains:
            return [Prediction(None, 0.0) for _ in documents]
        return [
            prediction
            for start in range(0, len(documents), _DOCUMENTS_AT_ONCE)
            for prediction in self._predict(documents[start : start + _DOCUMENTS_AT_ONCE])
        ]

    def part_chances(self, examples: Sequence[Example[Tree]]) -> list[dict[Part, float]]:
        return part_chances(self, examples, INVERSE_TEMPERATURE)

    def save(self) -> Saved:
        meta = {"chains": self.chains, "tags": self.tags, "roles": self.roles, "root": self.root}
        return Saved(
            {**meta, "variants": self.variants.pairs},
            {**self.weights, "spellings": self.spellings, "learned": self.fingerprints},
            retraining=frozenset({"learned"}),
        )

    @classmethod
    def load(cls, saved: Saved, encoder: Encoder | None) -> SpanModel:
        meta, weights = saved.meta, dict(saved.arrays)
        fingerprints = weights.pop("learned", np.zeros(0, np.uint64))
        spellings = weights.pop("spellings", count_spellings(()))
        chains = tuple(map(tuple, meta["chains"]))
        variants = Variants([(label, tuple(functions)) for label, functions in meta.get("variants", ())])
        weights.setdefault("function", np.zeros((0, SPAN_UNITS), np.float32))  # Format 1 has no function tags.
        return cls(
            weights,
            chains,
            variants,
            tuple(meta["tags"]),
            spellings,
            tuple(meta["roles"]),
            meta["root"],
            fingerprints,
            encoder,
        )

    def _predict(self, documents: Sequence[Document]) -> Iterator[Prediction[Tree]]:
        sentences = [plain_words_of(document) for document in documents]
        cuts = [_cuts(words) for words in sentences]
        pieces = [
            (words[start:end], rows[start:end])
            for words, rows, edges in zip(sentences, rows_of(sentences, self.encoder), cuts, strict=True)
            for start, end in pairwise(edges)
        ]
        parses: dict[int, _Parse] = {}
        for batch in _batches([len(words) for words, _ in pieces]):
            parses.update(zip(batch, self._parse([pieces[at] for at in batch]), strict=True))
        in_order = (parses[at] for at in range(len(pieces)))
        for document, edges in zip(documents, cuts, strict=True):
            parse = next(in_order) if len(edges) == 2 else self._joined([next(in_order) for _ in edges[1:]], edges)
            tree = Tree(words_of(document), tuple(parse.constituents), tuple(parse.tags) or None)
            parts = dict(zip(tree.parts(), parse.evidence, strict=True))
            yield Prediction(tree, parse.certainty, parts, alternatives=partial(self._alternatives, document, tree))

    def _parse(self, pieces: Sequence[tuple[Sequence[str], Rows]]) -> Iterator[_Parse]:
        net = Forward(self.weights, [rows for _, rows in pieces])
        tag_scores = net.words @ self.weights["tag"].T + self._spellings.scores(
            [w for words, _ in pieces for w in words]
        )
        tags = iter(tag_scores.argmax(axis=1).tolist() if self.tags else ())
        for (words, _), candidates in zip(pieces, self._decoder.candidates(net), strict=True):
            constituents = self._decoder.constituents(candidates)
            evidence = [
                Evidence(prob, self._explain(candidate, candidates, words) if prob < DOUBTFUL else "")
                for candidate in candidates
                if candidate.chosen
                for prob in candidate.probs[: len(self.chains[candidate.chain])]
            ]
            right = sum([one.certainty for one in evidence])
            gold = sum([one.brackets for one in candidates])
            expected_f1 = min(2 * right / (len(evidence) + gold), 1.0)
            yield _Parse(constituents, evidence, [self.tags[tag] for tag in islice(tags, len(words))], expected_f1)

    def _alternatives(self, document: Document, tree: Tree) -> list[Tree]:
        if len(tree.words) > LONGEST:
            return []
        [rows] = rows_of([plain_words_of(document)], self.encoder)
        return [replace(tree, constituents=phrases) for phrases in other_parses(self._decoder, rows)]

    def _explain(self, doubted: Candidate, candidates: Sequence[Candidate], words: Sequence[str]) -> str:
        """Explain an uncertain bracket by naming the likeliest one that it rules out."""
        start, end = doubted.start, doubted.end
        rivals = [c for c in candidates if c.start < start < c.end < end or start < c.start < end < c.end]
        if not rivals:
            return "Unsure of its label, or whether these words are a phrase."
        rival = max(rivals, key=lambda candidate: candidate.probs[0])
        phrase = excerpt(words[rival.start : rival.end])
        return f"Unsure: “{phrase}” may be one {self.chains[rival.chain][0]} instead ({rival.probs[0]:.0%})."

    def _joined(self, parses: Sequence[_Parse], edges: Sequence[int]) -> _Parse:
        """Join the parses of a long sentence's pieces under one root, at the lowest certainty."""
        constituents = [
            Constituent(start + edge, end + edge, label, functions)
            for parse, edge in zip(parses, edges, strict=False)
            for start, end, label, functions in parse.constituents
        ]
        return _Parse(
            [*constituents, Constituent(0, edges[-1], self.root)],
            [*(one for parse in parses for one in parse.evidence), Evidence(0.0, "Too long to parse in one piece.")],
            [tag for parse in parses for tag in parse.tags],
            0.0,
        )

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.spellings, len(self.tags))

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self.weights, self.chains, self.variants)


def _cuts(words: Sequence[str]) -> list[int]:
    """Find the edges of pieces that fit the chart, each ending at the strongest pause in its last three quarters."""
    edges = [0]
    while len(words) - edges[-1] > LONGEST:
        ends = range(edges[-1] + LONGEST, edges[-1] + LONGEST // 4, -1)
        edges.append(next((end for marks in _PAUSES for end in ends if words[end - 1] in marks), ends[0]))
    return [*edges, len(words)]


def _batches(sizes: Sequence[int]) -> Iterator[list[int]]:
    """Group positions by size, so that little of a band is empty."""
    batch: list[int] = []
    for at in sorted(range(len(sizes)), key=sizes.__getitem__):
        if batch and sizes[at] * len(batch) > _BATCH_WORDS:
            yield batch
            batch = []
        batch.append(at)
    yield batch
