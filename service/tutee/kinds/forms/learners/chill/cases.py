"""The cases that an operator's clauses are induced from, and a table of bits that counts what a clause covers.

A case is the set of background literals that hold of a parser state and one way of applying an operator to it. One
state makes cases for many operators, so its literals are turned into numbers once, and the cases share that array.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Numbers = NDArray[np.int32]

_MAX_LITERALS = 4000


class Vocabulary:
    """Numbers for literals, in the order first seen."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)

    def numbers(self, literals: Sequence[str]) -> Numbers:
        return np.fromiter(map(self._numbers.__getitem__, literals), np.int32, len(literals))

    def literals(self) -> list[str]:
        return list(self._numbers)


class Cases:
    def __init__(self) -> None:
        self.literals: list[Numbers] = []
        self.weights: list[float] = []  # Negative where the operator does not apply.

    def add(self, literals: Numbers, applies: bool, weight: float) -> None:
        self.literals.append(literals)
        self.weights.append(weight if applies else -weight)


class Body(NamedTuple):
    required: frozenset[str] = frozenset()
    forbidden: frozenset[str] = frozenset()

    @property
    def size(self) -> int:
        return len(self.required) + len(self.forbidden)

    def failures(self, literals: set[str]) -> int:
        return len(self.required - literals) + len(self.forbidden & literals)


class Costs(NamedTuple):
    """How reluctant the search is to use a literal, and its negation, from 1 to 9. Infinity forbids it."""

    plain: float
    negated: float


class Table:
    """The cases as bits. All 64 cases of a word have one label and one weight, so counting is a dot product."""

    def __init__(self, cases: Cases, names: Sequence[str], costs: Callable[[str], Costs]) -> None:
        groups, group_of, sizes = np.unique(cases.weights, return_inverse=True, return_counts=True)
        words = -(-sizes // 64)
        padding = 64 * words - sizes
        place = np.argsort(np.argsort(group_of, kind="stable")) + (np.cumsum(padding) - padding)[group_of]
        signed = np.repeat(groups, words)
        self.weights = np.stack([signed, -signed], axis=1).clip(min=0).astype(np.float32)
        self.everything: Bits = _bitsets(np.zeros_like(place), place, (1, len(signed)))[0]
        self.positives: Bits = np.where(signed > 0, self.everything, np.uint64(0))
        right, wrong = self.count(self.everything)
        self.prior = min(0.5, right / (right + wrong))

        found = np.concatenate(cases.literals)
        kept = _commonest(found)
        row = np.full(len(names), len(kept))  # The rest share a row, which is thrown away.
        row[kept] = np.arange(len(kept))
        places = np.repeat(place, list(map(len, cases.literals)))
        self.bits = _bitsets(row[found], places, (len(kept) + 1, len(signed)))[:-1]
        self.literals = [names[number] for number in kept.tolist()]
        self.rows = {literal: index for index, literal in enumerate(self.literals)}
        flat_costs = np.fromiter(chain.from_iterable(map(costs, self.literals)), np.float32)
        self.costs = flat_costs.reshape(-1, 2).T

    def count(self, cases: Bits) -> tuple[float, float]:
        right, wrong = (np.bitwise_count(cases) @ self.weights).tolist()
        return right, wrong

    def covered(self, body: Body) -> Bits:
        cases = self.everything.copy()
        for literal in body.required:
            cases &= self.bits[self.rows[literal]] if literal in self.rows else np.uint64(0)
        for literal in body.forbidden & self.rows.keys():
            cases &= ~self.bits[self.rows[literal]]
        return cases


def _bitsets(rows: NDArray[np.intp], places: NDArray[np.intp], shape: tuple[int, int]) -> Bits:
    bits = np.zeros(shape[0] * shape[1], np.uint64)
    np.bitwise_or.at(bits, rows * shape[1] + (places >> 6), np.uint64(1) << (places & 63).astype(np.uint64))
    return bits.reshape(shape)


def _commonest(found: Numbers) -> NDArray[np.intp]:
    """Keep the `_MAX_LITERALS` commonest of these numbers, in the order first found."""
    counts = np.bincount(found)
    firsts = np.full(len(counts), len(found))
    np.minimum.at(firsts, found, np.arange(len(found)))
    seen = np.flatnonzero(counts)
    seen = seen[np.argsort(firsts[seen])]
    return seen[np.sort(np.argsort(-counts[seen], kind="stable")[:_MAX_LITERALS])]
