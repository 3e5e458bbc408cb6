"""From the network's scores to each span's probability and labels, and to the best tree."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.trees.learners.span.chart import best_spans, span_marginals
from tutee.kinds.trees.learners.span.functions import Variants
from tutee.kinds.trees.learners.span.network import Forward, Weights, softmax, spans_where
from tutee.kinds.trees.value import Constituent

Chain = tuple[str, ...]

_THRESHOLD = 0.45  # A bracket is worth predicting from about half of the expected F1.
INVERSE_TEMPERATURE = np.float32(1 / 1.5)  # Scales all scores: on new sentences the network is surer than it is right.
_CANDIDATE = 0.02  # Less likely spans are not labelled.


class Candidate(NamedTuple):
    """A span that may be a constituent."""

    start: int
    end: int
    prob: float
    chain: int
    probs: list[float]  # Of each of the chain's brackets.
    brackets: float  # How many the span is expected to have, of any label.
    chosen: bool
    chain_probs: Floats  # Given that it is a constituent.
    function_scores: Floats


class Decoder:
    def __init__(self, weights: Weights, chains: Sequence[Chain], variants: Variants) -> None:
        self.weights, self.chains, self.variants = weights, chains, variants
        # Each chain's brackets, as padded lists and as a 0-1 matrix. An NP over an NP is a bracket of its own.
        numbers: dict[tuple[str, int], int] = {}
        lists = [
            [numbers.setdefault((label, chain[:at].count(label)), len(numbers)) for at, label in enumerate(chain)]
            for chain in chains
        ]
        self._columns = np.zeros((len(lists), max(map(len, lists))), np.int64)
        self._members = np.zeros((len(lists), len(numbers)), np.float32)
        for row, brackets in enumerate(lists):
            self._columns[row, : len(brackets)] = brackets
            self._members[row, brackets] = 1

    def candidates(self, net: Forward) -> list[list[Candidate]]:
        """Each sentence's plausible spans in post-order, with those of its best tree marked."""
        probs = span_marginals(net.scores * INVERSE_TEMPERATURE, net.firsts)
        spans = spans_where(probs > _CANDIDATE)
        spans = spans[np.lexsort((spans[:, 1], spans.sum(axis=1)))]
        posts, lengths = spans.T
        units = net.span_units(spans)
        chain_probs = softmax(units @ self.weights["chain"].T * INVERSE_TEMPERATURE)
        bracket_probs = (probs[posts, lengths, None] * (chain_probs @ self._members)).clip(0, 1)
        chain_gains = (bracket_probs - _THRESHOLD) @ self._members.T + 1e-3 * chain_probs  # The last orders a chain.
        gains, chosen = np.full_like(probs, -1), np.zeros(probs.shape, np.bool_)
        gains[posts, lengths] = chain_gains.max(axis=1)
        best_spans(gains, net.firsts, chosen, np.zeros(len(net.firsts) - 1))

        owners = np.searchsorted(net.firsts, posts, side="right") - 1
        starts, chains = posts - net.firsts[owners], chain_gains.argmax(axis=1)
        label_probs = np.take_along_axis(bracket_probs, self._columns[chains], axis=1)
        fields = (starts, starts + lengths, probs[posts, lengths], chains, label_probs, bracket_probs.sum(axis=1))
        plain = [field.tolist() for field in (*fields, chosen[posts, lengths])]
        found = map(Candidate, *plain, chain_probs, units @ self.weights["function"].T, strict=True)
        return [list(islice(found, count)) for count in np.bincount(owners).tolist()]

    def constituents(self, candidates: Iterable[Candidate]) -> tuple[Constituent, ...]:
        """The phrases of the chosen candidates, with their function tags."""
        return tuple(
            [
                Constituent(one.start, one.end, label, self.variants.best(label, one.function_scores))
                for one in candidates
                if one.chosen
                for label in self.chains[one.chain]
            ]
        )
