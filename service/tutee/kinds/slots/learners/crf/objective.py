"""The loss of a chain on a working set, and its gradient.

The loss is the weighted negative log probability of the labellings that agree with the annotations, plus a Gaussian
prior. Under the prior the tags of one label are correlated, as are all first tags and all later tags, so a label
learns from both its tags and from the other labels. The optimiser's point is the weights in the prior's own units.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tutee.core.compiled import fast_kernel
from tutee.core.learner import Floats
from tutee.kinds.slots.learners.crf.chain import TAG_BITS, Chain, Links, Pairs
from tutee.kinds.slots.learners.crf.features import Hashes, Vectors
from tutee.kinds.slots.learners.crf.lattice import Cells, Doubles, Indices, expect, move_potentials
from tutee.kinds.slots.learners.crf.spread import Spread

# Standard deviations under the prior.
_DENSE_SPREAD = 0.15  # In units of the vectors' size.
_SPARSE_SPREAD = 1.0
_SPARSE_SPREAD_ALONE = 4.5  # Without an encoder.
_TRANSITION_SPREAD = 2.0
_LABEL_SHARE = 3.0
_POSITION_SHARE = 1.0

_STIFFNESS = 0.3  # The doubts of rival cells cancel in part, so the loss curves less than they say.
_NEGLIGIBLE = 1e-4  # A residual that is not worth a pass over a word vector.


class WorkingSet(NamedTuple):
    """Stretches of tokens that may be in a span, end to end. The tokens between them are taken to be outside."""

    lengths: Indices
    weights: Doubles
    features: Hashes
    prior_scores: Floats
    tags: Indices
    doubts: Floats  # How sharply the loss curves in each cell's score, roughly.
    live: Cells
    allowed: Cells  # The live cells that agree with the annotation.


@fast_kernel
def _add_dense_scores(vectors: Vectors, live: Cells, dense: Floats, scores: Floats) -> None:
    vector = np.empty(vectors.shape[1], np.float32)
    for t in range(len(vectors)):
        for d in range(len(vector)):
            vector[d] = vectors[t, d]
        for tag in range(1, len(dense)):
            if live[t, tag]:
                total = np.float32(0.0)
                for d in range(len(vector)):
                    total += vector[d] * dense[tag, d]
                scores[t, tag] += total


@fast_kernel
def _add_dense_gradient(vectors: Vectors, residuals: Floats, gradient: Floats) -> None:
    vector = np.empty(vectors.shape[1], np.float32)
    for t in range(len(vectors)):
        for d in range(len(vector)):
            vector[d] = vectors[t, d]
        for tag in range(1, len(gradient)):
            residual = residuals[t, tag]
            if abs(residual) > _NEGLIGIBLE:
                for d in range(len(vector)):
                    gradient[tag, d] += residual * vector[d]


@fast_kernel
def _add_along(links: Links, to_side: int, source: Floats, target: Floats) -> None:
    """Adds the source's value at one end of each link to the target's at the other."""
    for link in range(len(links)):
        target[links[link, to_side]] += source[links[link, 1 - to_side]]


def _dense_prior_root(tracks: int, size: float) -> Floats:
    """The square root of the covariance of the tags' weights. They are relative to outside, whose own stay zero."""
    same_track = np.kron(np.eye(tracks), np.ones((2, 2)))
    same_position = np.kron(np.ones((tracks, tracks)), np.eye(2))
    values, axes = np.linalg.eigh(np.eye(2 * tracks) + _LABEL_SHARE * same_track + _POSITION_SHARE * same_position + 1)
    root: Floats = ((axes * np.sqrt(values)) @ axes.T * _DENSE_SPREAD / size).astype(np.float32)
    return root


class Objective:
    def __init__(
        self, chain: Chain, work: WorkingSet, vectors: Vectors, spread: Spread, held_transitions: Floats | float = 0.0
    ) -> None:
        """Only a feature and a tag that the working set has together get a weight."""
        self._held_transitions = held_transitions
        self._chain, self._work, self._vectors, self._spread = chain, work, vectors, spread
        self._bounds = np.concatenate([[0], np.cumsum(work.lengths)])
        keys = np.sort(work.features.astype(np.int64) << TAG_BITS | work.tags[:, None], axis=None)
        self._pairs = Pairs(keys[np.diff(keys, prepend=-1) > 0])
        self._links = self._pairs.links(work.features, work.live)
        self._root = _dense_prior_root(len(chain.tracks), spread.size)
        self._sparse_spread = _SPARSE_SPREAD if chain.dense.size else _SPARSE_SPREAD_ALONE

    def start(self) -> Floats:
        chain = self._chain
        sparse = np.zeros(len(self._pairs.keys), np.float32)
        _, here, there = np.intersect1d(self._pairs.keys, chain.keys, assume_unique=True, return_indices=True)
        sparse[here] = chain.sparse[there]
        dense = np.linalg.inv(self._root) @ chain.dense[1:]
        return np.concatenate([dense, chain.transitions / _TRANSITION_SPREAD, sparse / self._sparse_spread], axis=None)

    def preconditioner(self) -> Callable[[Floats], Floats]:
        """What divides a gradient by the loss's curvature, roughly.

        Frequent features and the vectors' main axes would otherwise set the pace. For the dense weights, the curvature
        is taken to be the Kronecker product of one among the tags and the vectors' second moments.
        """
        chain, work, spread = self._chain, self._work, self._spread
        doubts = work.doubts * np.repeat(work.weights, work.lengths).astype(np.float32)[:, None]
        by_tag, sparse = doubts.sum(axis=0), np.zeros(len(self._pairs.keys), np.float32)
        _add_along(self._links, 1, doubts.ravel(), sparse)
        transitions = np.minimum.outer(by_tag, by_tag) * _TRANSITION_SPREAD**2
        scales = 1 / (1 + np.concatenate([transitions, sparse * self._sparse_spread**2], axis=None) * _STIFFNESS)
        root = self._root * np.float32(spread.size)
        among_tags, turn = np.linalg.eigh(root * by_tag[1:] @ root * _STIFFNESS)
        level = 1 / (1 + among_tags[:, None] * spread.elsewhere)
        on_axes = 1 / (1 + np.outer(among_tags, spread.along)) - level
        everywhere, count = turn @ (level * turn.T), chain.dense[1:].size

        def precondition(gradient: Floats) -> Floats:
            dense = gradient[:count].reshape(len(turn), -1)
            dense = everywhere @ dense + turn @ (turn.T @ (dense @ spread.axes.T) * on_axes) @ spread.axes
            return np.concatenate([dense, gradient[count:] * scales], axis=None)

        return precondition

    def chain_at(self, point: Floats) -> Chain:
        tags, width = self._chain.dense.shape
        own, transitions, sparse = np.split(point, np.cumsum([(tags - 1) * width, tags * tags]))
        dense = np.zeros((tags, width), np.float32)
        np.matmul(self._root, own.reshape(tags - 1, width), out=dense[1:])
        transitions = transitions.reshape(tags, tags) * _TRANSITION_SPREAD
        return Chain(self._chain.tracks, dense, self._pairs.keys, sparse * self._sparse_spread, transitions)

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        chain, work = self.chain_at(point), self._work
        scores = work.prior_scores.copy()
        _add_dense_scores(self._vectors, work.live, chain.dense, scores)
        _add_along(self._links, 0, chain.sparse, scores.ravel())

        moves = move_potentials(chain.transitions + self._held_transitions)
        residuals, flows = np.zeros_like(scores), np.zeros_like(moves)
        loss = expect(scores, work.live, self._bounds, work.weights, moves, residuals, flows)
        loss += expect(scores, work.allowed, self._bounds, -work.weights, moves, residuals, flows)

        dense, sparse = np.zeros_like(chain.dense), np.zeros_like(chain.sparse)
        _add_dense_gradient(self._vectors, residuals, dense)
        _add_along(self._links, 1, residuals.ravel(), sparse)
        parts = [self._root @ dense[1:], flows * moves * _TRANSITION_SPREAD, sparse * self._sparse_spread]
        return loss + float(point @ point) / 2, np.concatenate(parts, axis=None, dtype=np.float32) + point
