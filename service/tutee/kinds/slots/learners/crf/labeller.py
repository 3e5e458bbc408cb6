"""A second opinion on each span's label, from the whole span and the words around it.

A chain judges a label token by token, and from few examples it finds a span's ends far better than its label. The
labeller is a ridge regression from pooled word vectors to the chain's tracks. Its prior leans to the track whose name
is like those words. Its scores are added to a share of the chain's own log probabilities.
"""

import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

import numpy as np

from tutee.core.compiled import fast_kernel
from tutee.core.data import Document
from tutee.core.learner import Encoder, Floats
from tutee.kinds.slots.learners.crf.chain import Track
from tutee.kinds.slots.learners.crf.features import FeatureBatch, Vectors
from tutee.kinds.slots.learners.crf.lattice import Doubles, Indices
from tutee.kinds.slots.learners.crf.marks import MarkedExample

# For the span's mean vector, its last word's, the words before it and the words around it:
_SHARES = (1.0, 0.3, 0.3, 0.3)  # each one's share of the prior's variance,
_NAME_WEIGHTS = (0.9, 0.0, 0.3, 0.2)  # and the worth of its cosine with a label's name.
_BEFORE, _DECAY, _AROUND = 8, 0.8, 24  # In tokens.
_LEAST_SPREAD = 0.15
_NOISE = 0.2  # Beside the prior's variance, which is 1.
_SHARPNESS = 7.0  # Turns the regression's 0 to 1 into log odds.
_CHAIN_SHARE = 0.25
_RARITY = 0.2  # Regression slights rare labels; a label's scores are divided by this power of its frequency.
_LEAST = (0.25, 0.4)  # A span raises the expected F1 if its probability is over half of that, which grows with labels.
_MOST_SPANS = 1200  # The cost grows with their square. With more, the chain needs less help and is given more say.
_FEWEST_HELD = 10  # With fewer old spans to hold it in place, a correction would spread to every span.


class Labeller(NamedTuple):
    weights: Floats  # (tracks, pooled width)
    biases: Floats  # (tracks,)
    chain_share: Floats  # These two are scalars.
    least: Floats  # The probability from which a span is suggested.

    def revised(self, batch: FeatureBatch, spans: Indices, chances: Doubles) -> Doubles:
        """Share each span's probability anew among the tracks. A span is a row of (text, first token, last token)."""
        scores = np.asarray(np.log(chances + 1e-12) * self.chain_share + self.biases, np.float64)
        _add_scores(batch.vectors, batch.bounds, np.ascontiguousarray(spans), self.weights, scores)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        revised: Doubles = odds * (chances.sum(axis=1) / odds.sum(axis=1))[:, None]
        return revised


def fit_labeller(
    tracks: Sequence[Track],
    batches: Sequence[tuple[Sequence[MarkedExample], Callable[[], FeatureBatch]]],
    encoder: Encoder,
    seed: int,
) -> Labeller | None:
    """Fit on the tracks' annotated spans. Without spans of two tracks, there is nothing to tell apart."""
    marks = _marks(tracks, [marked for marked, _ in batches])
    if len(set(marks[:, 3].tolist())) < 2:
        return None
    trust = min(1.0, _MOST_SPANS / len(marks))
    least = np.array(np.interp(len(marks), [0, _MOST_SPANS], _LEAST), np.float32)
    marks = marks[_rarest_first(marks[:, 3], np.random.default_rng(seed))]
    pooled, weights = [], []
    for number in np.unique(marks[:, 4]):
        marked, make_batch = batches[number]
        spans = marks[marks[:, 4] == number, :3]
        pooled.append(_pooled(make_batch(), spans))
        weights += [marked[text].example.weight for text in spans[:, 0].tolist()]
    targets = np.eye(len(tracks), dtype=np.float32)[marks[:, 3]]
    slopes, biases = _regress(np.concatenate(pooled), targets, np.array(weights), _name_vectors(tracks, encoder))
    frequencies = np.maximum(targets.sum(axis=0), 1) * len(tracks) / len(targets)
    gains = _SHARPNESS * trust * frequencies**-_RARITY
    chain_share = np.array(1 - trust * (1 - _CHAIN_SHARE), np.float32)
    return Labeller(slopes * gains[:, None], biases * gains, chain_share, least)


def corrected_labeller(
    labeller: Labeller,
    tracks: Sequence[Track],
    marked: Sequence[MarkedExample],
    batch: FeatureBatch,
    fresh: Container[Document],
) -> Labeller:
    """Fit a correction to the labeller's errors on the `fresh` texts' spans, and to no change on the others'."""
    marks = _marks(tracks, [marked])[:_MOST_SPANS]
    examples = [marked[text].example for text in marks[:, 0].tolist()]
    is_fresh = np.array([example.document in fresh for example in examples], np.bool_)
    if not is_fresh.any() or np.count_nonzero(~is_fresh) < _FEWEST_HELD:
        return labeller
    pooled = _pooled(batch, marks[:, :3])
    trust = (1 - labeller.chain_share) / (1 - _CHAIN_SHARE)
    wanted = _SHARPNESS * trust * np.eye(len(tracks), dtype=np.float32)[marks[:, 3]]
    errors = (wanted - pooled @ labeller.weights.T - labeller.biases) * is_fresh[:, None]
    no_names = np.zeros((len(tracks), batch.vectors.shape[1]), np.float32)
    slopes, biases = _regress(pooled, errors, np.array([example.weight for example in examples]), no_names)
    return labeller._replace(weights=labeller.weights + slopes, biases=labeller.biases + biases)


def _marks(tracks: Sequence[Track], batches: Sequence[Sequence[MarkedExample]]) -> Indices:
    """The tracks' annotated spans, as rows of (text, first token, last token, track, batch)."""
    numbers = {track: number for number, track in enumerate(tracks)}
    return np.array([
        (text, mark.first, mark.last, numbers[mark.track], batch)
        for batch, marked in enumerate(batches)
        for text, one in enumerate(marked)
        for mark in one.marks
        if mark.track in numbers
    ], np.int64).reshape(-1, 5)  # fmt: skip


def _rarest_first(tracks: Indices, rng: np.random.Generator) -> Indices:
    """The places, in order, of at most `_MOST_SPANS` spans. Only the commonest tracks lose any."""
    turns = np.empty(len(tracks), np.int64)
    for track in np.unique(tracks):
        turns[tracks == track] = rng.permutation(np.count_nonzero(tracks == track))
    return np.sort(np.argsort(turns, kind="stable")[:_MOST_SPANS])


def _regress(pooled: Floats, targets: Floats, weights: Doubles, names: Floats) -> tuple[Floats, Floats]:
    """The slopes and biases, solved in the dual. Each part of `pooled` is scaled in place by its own spread."""
    width = names.shape[1]
    means = pooled.mean(axis=0)
    pooled -= means
    parts = np.split(pooled, _part_ends(width)[:-1], axis=1)
    lengths = np.sqrt([np.einsum("ij,ij->", part, part) / len(part) for part in parts])
    # The spans of one short text all have the same words around them, which the next text will not.
    lengths = lengths.clip(_LEAST_SPREAD * max(lengths.max(), np.linalg.norm(means[:width]), 1))
    scales, priors = [], []
    for part, length, share, worth in zip(parts, lengths.tolist(), _SHARES, _NAME_WEIGHTS, strict=True):
        scales.append(np.full(part.shape[1], np.sqrt(share / sum(_SHARES)) / length, np.float32))
        alike = names[:, width - part.shape[1] :]
        priors.append(alike * (worth / length / (np.linalg.norm(alike, axis=1, keepdims=True) + 1e-3)))
    scale, prior = np.concatenate(scales), np.concatenate(priors, axis=1)
    residuals = targets - targets.mean(axis=0) - pooled @ prior.T
    pooled *= scale
    gram = pooled @ pooled.T
    gram[np.diag_indices_from(gram)] += _NOISE / weights
    slopes = (prior + np.linalg.solve(gram, residuals).T @ pooled * scale).astype(np.float32)
    return slopes, targets.mean(axis=0) - slopes @ means


def _name_vectors(tracks: Sequence[Track], encoder: Encoder) -> Floats:
    """What sets each label's name apart from the others', read as a noun."""
    names = [re.findall(r"[^\W_]+", track.label.lower()) or [track.label] for track in tracks]
    encoded = encoder.encode([("the", *name) for name in names])
    vectors: Floats = np.array([words[1:].mean(axis=0) for words in encoded], np.float32)
    return vectors - vectors.mean(axis=0)


def _part_ends(width: int) -> list[int]:
    """The span's own mean is kept whole. Of the other parts, the upper half is enough."""
    return [width + part * (width - width // 2) for part in range(len(_SHARES))]


def _pooled(batch: FeatureBatch, spans: Indices) -> Floats:
    """A span is a row of (text, first token, last token), with tokens counted from the start of its text."""
    spans = spans.copy()
    spans[:, 1:] += batch.bounds[spans[:, :1]]
    pooled = np.zeros((len(spans), _part_ends(batch.vectors.shape[1])[-1]), np.float32)
    _pool(batch.vectors, batch.bounds, np.ascontiguousarray(spans), pooled)
    return pooled


@fast_kernel
def _add_scores(vectors: Vectors, bounds: Indices, spans: Indices, weights: Floats, scores: Doubles) -> None:
    pooled = np.empty((1, weights.shape[1]), np.float32)
    for span in range(len(spans)):
        pooled[:] = 0
        _pool(vectors, bounds, spans[span : span + 1], pooled)
        for track in range(len(weights)):
            total = np.float32(0.0)
            for d in range(weights.shape[1]):
                total += pooled[0, d] * weights[track, d]
            scores[span, track] += total


@fast_kernel
def _pool(vectors: Vectors, bounds: Indices, spans: Indices, pooled: Floats) -> None:
    width = vectors.shape[1]
    half, upper = width // 2, width - width // 2
    for span in range(len(spans)):
        text, first, last = spans[span, 0], spans[span, 1], spans[span, 2]
        out = pooled[span]
        for t in range(first, last + 1):
            _add(vectors[t], 1 / (last + 1 - first), out)
        _add(vectors[last, half:], 1.0, out[width:])
        for t in range(max(bounds[text], first - _BEFORE), first):
            _add(vectors[t, half:], _DECAY ** (first - t), out[width + upper :])
        start, end = max(bounds[text], first - _AROUND), min(bounds[text + 1], last + 1 + _AROUND)
        for t in range(start, end):
            _add(vectors[t, half:], 1 / (end - start), out[width + 2 * upper :])


@fast_kernel
def _add(vector: Vectors, weight: float, total: Floats) -> None:
    for d in range(len(vector)):
        total[d] += np.float32(weight) * np.float32(vector[d])
