"""How a training set's word vectors are spread, so that fitting does not depend on the encoder's habits.

Encoders differ in the size of their vectors, and one that was tuned for a task puts most of that size along a few
axes. The prior is set in units of the size, and the optimiser is told of the axes.
"""

from typing import NamedTuple

import numpy as np

from tutee.core.learner import Floats
from tutee.kinds.slots.learners.crf.features import Vectors

_SAMPLE = 400  # Vectors.
_AXES = 24
_AXES_LEFT_OUT = 4
_VECTORS_AN_AXIS = 8
_LEAST_ELSEWHERE = 0.005  # Of the whole. A few words that are repeated lie on the axes entirely.


class Spread(NamedTuple):
    """The vectors' size, and their second moments in units of it: exact along a few axes, and level along the rest."""

    size: float
    axes: Floats  # (axes, width), orthonormal.
    along: Floats  # (axes,)
    elsewhere: float


def size_of(vectors: Vectors) -> float:
    """The root mean square of a dimension, leaving out the few largest axes, such as an offset makes."""
    return max(spread_of(vectors, 1.0, _AXES_LEFT_OUT).elsewhere ** 0.5, 0.5)


def spread_of(vectors: Vectors, size: float, most_axes: int = _AXES) -> Spread:
    """Find the largest axes by subspace iteration, which starts from some of the vectors themselves."""
    sample = vectors[:: len(vectors) // _SAMPLE + 1] / np.float32(size)
    if not sample.size:
        return Spread(size, np.zeros((0, vectors.shape[1]), np.float32), np.zeros(0, np.float32), 1.0)
    starts = np.linspace(0, len(sample) - 1, min(most_axes, len(sample) // _VECTORS_AN_AXIS), dtype=np.int64)
    mixes = np.linalg.qr(sample @ sample[starts].T).Q
    basis = np.linalg.qr(sample.T @ mixes).Q
    projected = sample @ basis
    along, turn = np.linalg.eigh(projected.T @ projected / len(sample))
    whole = float(np.einsum("ij,ij->", sample, sample)) / len(sample)
    elsewhere = max(whole - float(along.sum()), _LEAST_ELSEWHERE * whole) / sample.shape[1]
    return Spread(size, (basis @ turn).T.astype(np.float32), np.maximum(along, elsewhere), elsewhere)
