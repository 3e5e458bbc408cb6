"""The weights of a log-linear model in one hashed table."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.compiled import kernel
from tutee.core.learner import Floats
from tutee.kinds.trees.learners.symbolic.numbers import Doubles, Ints, jitable

_BITS = 21
SIZE = 1 << _BITS
_DAMPING = 0.1  # Keeps a weight's first steps in proportion to their gradients.


class Weights(NamedTuple):
    values: Floats
    squares: Floats  # Of each weight's gradients so far, for AdaGrad.

    @classmethod
    def zeros(cls) -> Weights:
        return cls(np.zeros(SIZE, np.float32), np.zeros(SIZE, np.float32))

    def copy(self) -> Weights:
        return Weights(self.values.copy(), self.squares.copy())

    def scores(self, keys: Ints) -> Doubles:
        """Sum the weights of the features along the last axis."""
        return np.asarray(self.values[place_of(keys)].sum(axis=-1), np.float64)

    def arrays(self, name: str) -> dict[str, NDArray[np.generic]]:
        used = self.squares > 0
        return {f"{name}.used": np.packbits(used), name: self.values[used], f"{name}.squares": self.squares[used]}

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[np.generic]], name: str) -> Weights:
        weights, used = cls.zeros(), np.unpackbits(np.asarray(arrays[f"{name}.used"], np.uint8)).view(bool)
        weights.values[used], weights.squares[used] = arrays[name], arrays.get(f"{name}.squares", 1)
        return weights


@jitable
def place_of[K: (int, Ints)](key: K) -> K:
    return (key >> (64 - _BITS)) & (SIZE - 1)


@jitable
def step(weights: Weights, place: int, gradient: float, rate: float) -> None:
    weights.squares[place] += gradient * gradient
    weights.values[place] -= rate * gradient / np.sqrt(weights.squares[place] + _DAMPING)


@kernel
def descend(weights: Weights, keys: Ints, gradients: Doubles, rate: float) -> None:
    """Take one step of AdaGrad, given a gradient for each use of a feature."""
    totals = {0: 0.0}
    for use in range(len(keys)):
        place = place_of(keys[use])
        totals[place] = totals.get(place, 0.0) + gradients[use]
    for place, gradient in totals.items():
        step(weights, place, gradient, rate)
