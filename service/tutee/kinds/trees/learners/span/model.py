"""A trained span parser: from the probabilities of spans to a tree, its certainty and its doubts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Evidence, Example, Part, Prediction
from tutee.core.learner import Encoder, Floats, Saved
from tutee.kinds.trees.learners.span.chart import LONGEST, Indices, best_spans, span_marginals
from tutee.kinds.trees.learners.span.functions import Variants
from tutee.kinds.trees.learners.span.inputs import Rows, rows_of
from tutee.kinds.trees.learners.span.judging import part_chances
from tutee.kinds.trees.learners.span.network import SPAN_UNITS, Forward, Weights, softmax, spans_where
from tutee.kinds.trees.tokens import plain_words_of, words_of
from tutee.kinds.trees.value import DOUBTFUL, Constituent, Tree, excerpt

Chain = tuple[str, ...]

_THRESHOLD = 0.45  # A bracket is worth predicting from about half of the expected F1.
_INVERSE_TEMPERATURE = np.float32(1 / 1.5)  # Scales all scores: on new sentences the network is surer than it is right.
_CANDIDATE = 0.02  # Less likely spans are not labelled.
_BATCH_WORDS = 1000
_DOCUMENTS_AT_ONCE = 1000
_PAUSES = ((".", "!", "?", "。", "！", "？"), (";", ":", "；"), (",", "，", "、", "--"))


class _Candidate(NamedTuple):
    start: int
    end: int
    chain: int
    probs: list[float]  # Of each of the chain's brackets.
    brackets: float  # How many the span is expected to have, of any label.
    chosen: bool
    function_scores: Floats


class _Parse(NamedTuple):
    constituents: list[Constituent]
    evidence: list[Evidence]
    tags: list[str]
    certainty: float


@dataclass(frozen=True, eq=False)
class SpanModel:
    weights: Weights
    chains: tuple[Chain, ...]
    variants: Variants
    tags: tuple[str, ...]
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
        return part_chances(self, examples, _INVERSE_TEMPERATURE)

    def save(self) -> Saved:
        meta = {"chains": self.chains, "tags": self.tags, "roles": self.roles, "root": self.root}
        return Saved(
            {**meta, "variants": self.variants.pairs},
            {**self.weights, "learned": self.fingerprints},
            retraining=frozenset({"learned"}),
        )

    @classmethod
    def load(cls, saved: Saved, encoder: Encoder | None) -> SpanModel:
        meta, weights = saved.meta, dict(saved.arrays)
        fingerprints = weights.pop("learned", np.zeros(0, np.uint64))
        chains = tuple(map(tuple, meta["chains"]))
        variants = Variants([(label, tuple(functions)) for label, functions in meta.get("variants", ())])
        weights.setdefault("function", np.zeros((0, SPAN_UNITS), np.float32))  # Format 1 has no function tags.
        return cls(
            weights, chains, variants, tuple(meta["tags"]), tuple(meta["roles"]), meta["root"], fingerprints, encoder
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
            yield Prediction(tree, parse.certainty, dict(zip(tree.parts(), parse.evidence, strict=True)))

    def _parse(self, pieces: Sequence[tuple[Sequence[str], Rows]]) -> Iterator[_Parse]:
        net = Forward(self.weights, [rows for _, rows in pieces])
        tags = iter((net.words @ self.weights["tag"].T).argmax(axis=1).tolist() if self.tags else ())
        for (words, _), candidates in zip(pieces, self._candidates(net), strict=True):
            constituents, evidence = [], []
            for candidate in filter(attrgetter("chosen"), candidates):
                for label, prob in zip(self.chains[candidate.chain], candidate.probs, strict=False):
                    functions = self.variants.best(label, candidate.function_scores)
                    constituents.append(Constituent(candidate.start, candidate.end, label, functions))
                    reason = self._explain(candidate, candidates, words) if prob < DOUBTFUL else ""
                    evidence.append(Evidence(prob, reason))
            right = sum([one.certainty for one in evidence])
            gold = sum([one.brackets for one in candidates])
            expected_f1 = min(2 * right / (len(evidence) + gold), 1.0)
            yield _Parse(constituents, evidence, [self.tags[tag] for tag in islice(tags, len(words))], expected_f1)

    def _candidates(self, net: Forward) -> list[list[_Candidate]]:
        """Each sentence's plausible spans in post-order, with those of its best tree marked."""
        probs = span_marginals(net.scores * _INVERSE_TEMPERATURE, net.firsts)
        spans = spans_where(probs > _CANDIDATE)
        spans = spans[np.lexsort((spans[:, 1], spans.sum(axis=1)))]
        posts, lengths = spans.T
        units = net.span_units(spans)
        chain_probs = softmax(units @ self.weights["chain"].T * _INVERSE_TEMPERATURE)
        columns, members = self._brackets
        bracket_probs = (probs[posts, lengths, None] * (chain_probs @ members)).clip(0, 1)
        chain_gains = (bracket_probs - _THRESHOLD) @ members.T + 1e-3 * chain_probs  # The last orders a chain.
        gains, chosen = np.full_like(probs, -1), np.zeros(probs.shape, np.bool_)
        gains[posts, lengths] = chain_gains.max(axis=1)
        best_spans(gains, net.firsts, chosen, np.zeros(len(net.firsts) - 1))

        owners = np.searchsorted(net.firsts, posts, side="right") - 1
        starts, chains = posts - net.firsts[owners], chain_gains.argmax(axis=1)
        label_probs = np.take_along_axis(bracket_probs, columns[chains], axis=1)
        fields = (starts, starts + lengths, chains, label_probs, bracket_probs.sum(axis=1), chosen[posts, lengths])
        found = map(_Candidate, *(field.tolist() for field in fields), units @ self.weights["function"].T, strict=True)
        return [list(islice(found, count)) for count in np.bincount(owners).tolist()]

    def _explain(self, doubted: _Candidate, candidates: Sequence[_Candidate], words: Sequence[str]) -> str:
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
    def _brackets(self) -> tuple[Indices, Floats]:
        """Each chain's brackets, as padded lists and as a 0-1 matrix. An NP over an NP is a bracket of its own."""
        numbers: dict[tuple[str, int], int] = {}
        lists = [
            [numbers.setdefault((label, chain[:at].count(label)), len(numbers)) for at, label in enumerate(chain)]
            for chain in self.chains
        ]
        columns = np.zeros((len(lists), max(map(len, lists))), np.int64)
        members = np.zeros((len(lists), len(numbers)), np.float32)
        for row, brackets in enumerate(lists):
            columns[row, : len(brackets)] = brackets
            members[row, brackets] = 1
        return columns, members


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
