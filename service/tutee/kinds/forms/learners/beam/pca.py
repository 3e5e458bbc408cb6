"""Principal component analysis of the training questions' word vectors, which reduces their dimensions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.learner import Floats

_DIMENSIONS = 128
_SAMPLE = 2_000  # Words from which the directions are found.


class Pca(NamedTuple):
    """A fitted projection. Without an encoder, its arrays are empty and so is every vector."""

    mean: Floats
    directions: Floats  # (encoder's width, dimensions)

    @classmethod
    def of(cls, vectors: NDArray[np.int8], rng: np.random.Generator) -> Pca:
        """Find the leading components by a randomised SVD, half whitened and scaled to about unit length."""
        sample = vectors[rng.permutation(len(vectors))[:_SAMPLE]].astype(np.float32)
        mean = sample.mean(axis=0) if sample.size else np.zeros(sample.shape[1], np.float32)
        sample -= mean
        if not sample.any():
            return cls(mean, np.zeros((len(mean), 0), np.float32))
        sketch = sample.T @ rng.standard_normal((len(sample), _DIMENSIONS + 16), np.float32)
        basis = np.linalg.qr(sample.T @ (sample @ sketch))[0]
        variances, turns = np.linalg.eigh((reduced := sample @ basis).T @ reduced / len(sample))
        kept = np.flatnonzero(variances > 1e-4 * variances[-1])[-_DIMENSIONS:]
        directions = basis @ turns[:, kept] / variances[kept] ** 0.25 / np.sqrt(variances[kept]).sum() ** 0.5
        return cls(mean, np.ascontiguousarray(directions, np.float32))

    def reduce(self, encoded: NDArray[np.int8]) -> Floats:
        """Project each word's vector, and add a last row of zeros for the null word."""
        vectors = np.zeros((len(encoded) + 1, self.directions.shape[1]), np.float32)
        vectors[:-1] = (encoded - self.mean) @ self.directions
        return vectors
