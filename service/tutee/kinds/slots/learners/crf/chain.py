"""One chain's weights, and the scores that they give to each tag of each token."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.compiled import fast_kernel, kernel
from tutee.core.learner import Floats
from tutee.kinds.slots.learners.crf.features import FeatureBatch, Hashes, Vectors
from tutee.kinds.slots.learners.crf.lattice import Cells, Doubles, Indices, move_potentials

Links = NDArray[np.uint32]

TAG_BITS = 8
_TAG_MASK = (1 << TAG_BITS) - 1

# Fixed scores, which hold until examples outweigh them: a token is outside, unless it is in its label's word list.
_OUTSIDE_PRIOR = 3.0
_LISTED_PRIOR = 6.0
_UNREAD = -100.0  # For a span on a token that a screen has passed over.


class Track(NamedTuple):
    """Spans of one label that do not overlap. Those inside another of the same label are one level deeper."""

    label: str
    depth: int = 0


class Pairs:
    """The (feature, tag) pairs that have a weight: sorted keys, found through a directory of their top bits."""

    def __init__(self, keys: Indices) -> None:
        self.keys = keys
        bits = len(keys).bit_length() + 1
        self.shift = 32 - bits
        self.directory = np.zeros((1 << bits) + 1, np.int64)
        np.cumsum(np.bincount(keys >> (self.shift + TAG_BITS), minlength=1 << bits), out=self.directory[1:])

    def links(self, features: Hashes, live: Cells) -> Links:
        """Rows of (cell, pair): each weight that adds to the score of a live cell, which is given as a flat index."""
        return _links(features, live, self.keys, self.directory, self.shift)

    def add_scores(self, features: Hashes, weights: Floats, scores: Floats) -> None:
        _add_scores(features, self.keys, self.directory, self.shift, weights, scores)


@kernel
def _links(features: Hashes, live: Cells, keys: Indices, directory: Indices, shift: int) -> Links:
    links, count = np.empty((live.sum() * features.shape[1], 2), np.uint32), 0
    for t in range(len(features)):
        for feature in features[t]:
            for pair in range(directory[feature >> shift], directory[(feature >> shift) + 1]):
                tag = keys[pair] & _TAG_MASK
                if keys[pair] >> TAG_BITS == feature and live[t, tag]:
                    links[count, 0], links[count, 1] = t * live.shape[1] + tag, pair
                    count += 1
    return links[:count]


@kernel
def _add_scores(
    features: Hashes, keys: Indices, directory: Indices, shift: int, weights: Floats, scores: Floats
) -> None:
    # Column by column, neighbouring tokens take the same branches; unsigned indices spare the checks for negative ones.
    for column in range(features.shape[1]):
        for t in range(len(features)):
            feature = features[t, column]
            bucket = np.uint64(feature >> shift)
            for pair in range(np.uint64(directory[bucket]), np.uint64(directory[bucket + np.uint64(1)])):
                scores[t, np.uint64(keys[pair] & _TAG_MASK)] += weights[pair] * (keys[pair] >> TAG_BITS == feature)


@fast_kernel
def _add_dense(vectors: Vectors, dense: Floats, scores: Floats) -> None:
    """Add `vectors @ dense.T`, for four tokens and one track at a time. BLAS takes twice as long on so few tags."""
    floats, totals = np.zeros((4, vectors.shape[1]), np.float32), np.empty((4, 2), np.float32)
    one, two, three, four = floats[0], floats[1], floats[2], floats[3]
    for start in range(0, len(vectors), 4):
        rows = min(4, len(vectors) - start)
        for row in range(rows):
            vector, out = vectors[start + row], floats[row]
            for d in range(len(vector)):
                out[d] = vector[d]
        for tag in range(1, len(dense), 2):
            first, later = dense[tag], dense[tag + 1]
            a = b = c = e = f = g = h = i = np.float32(0.0)
            for d in range(len(first)):
                a, b = a + one[d] * first[d], b + one[d] * later[d]
                c, e = c + two[d] * first[d], e + two[d] * later[d]
                f, g = f + three[d] * first[d], g + three[d] * later[d]
                h, i = h + four[d] * first[d], i + four[d] * later[d]
            totals[0, 0], totals[0, 1], totals[1, 0], totals[1, 1] = a, b, c, e
            totals[2, 0], totals[2, 1], totals[3, 0], totals[3, 1] = f, g, h, i
            for row in range(rows):
                scores[start + row, tag] += totals[row, 0]
                scores[start + row, tag + 1] += totals[row, 1]


@dataclass(frozen=True)
class Chain:
    tracks: tuple[Track, ...]
    dense: Floats  # (tags, width), for the int8 vectors as they are.
    keys: Indices  # Of `Pairs`.
    sparse: Floats  # One for each key.
    transitions: Floats  # (tags, tags)

    @classmethod
    def blank(cls, tracks: tuple[Track, ...], width: int) -> Chain:
        tags = 2 * len(tracks) + 1
        dense, transitions = np.zeros((tags, width), np.float32), np.zeros((tags, tags), np.float32)
        return cls(tracks, dense, np.zeros(0, np.int64), np.zeros(0, np.float32), transitions)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.keys)

    @cached_property
    def moves(self) -> Doubles:
        return move_potentials(self.transitions)

    def prior_scores(self, batch: FeatureBatch) -> Floats:
        scores = np.zeros((len(batch.features), len(self.dense)), np.float32)
        scores[:, 0] = _OUTSIDE_PRIOR
        first_tags = {track.label: 2 * k + 1 for k, track in enumerate(self.tracks) if not track.depth}
        for first, last, name in batch.listed:
            if tag := first_tags.get(name):
                scores[first, tag] = scores[first + 1 : last + 1, tag + 1] = _LISTED_PRIOR
        if batch.read is not None:
            scores[~batch.read, 1:] = _UNREAD
        return scores

    def scores(self, batch: FeatureBatch) -> Floats:
        scores = self.prior_scores(batch)
        _add_dense(batch.vectors, self.dense, scores)
        self.pairs.add_scores(batch.features, self.sparse, scores)
        return scores

    def plus(self, other: Chain) -> Chain:
        """The chain whose weights are the sums of two chains' of the same tracks."""
        keys, places = np.unique(np.concatenate([self.keys, other.keys]), return_inverse=True)
        sparse = np.bincount(places, np.concatenate([self.sparse, other.sparse]), len(keys)).astype(np.float32)
        return Chain(self.tracks, self.dense + other.dense, keys, sparse, self.transitions + other.transitions)

    def for_tracks(self, tracks: tuple[Track, ...]) -> Chain:
        """A chain for other tracks, with this one's weights for those that it has."""
        if tracks == self.tracks:
            return self
        new_tag = np.full(len(self.dense), -1)
        new_tag[0] = 0
        for k, track in enumerate(self.tracks):
            if track in tracks:
                new_tag[2 * k + 1 : 2 * k + 3] = 2 * tracks.index(track) + np.array([1, 2])
        old = np.flatnonzero(new_tag >= 0)
        blank = Chain.blank(tracks, self.dense.shape[1])
        blank.dense[new_tag[old]] = self.dense[old]
        blank.transitions[np.ix_(new_tag[old], new_tag[old])] = self.transitions[np.ix_(old, old)]
        tags = new_tag[self.keys & _TAG_MASK]
        keys = (self.keys & ~_TAG_MASK | tags)[tags >= 0]
        order = np.argsort(keys)
        return Chain(tracks, blank.dense, keys[order], self.sparse[tags >= 0][order], blank.transitions)
