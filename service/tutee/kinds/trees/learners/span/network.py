"""The network: its weights, its forward pass over a batch of sentences, and the gradient of its loss."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from tutee.core.learner import Floats
from tutee.kinds.trees.learners.span.chart import LONGEST, Indices, span_marginals
from tutee.kinds.trees.learners.span.functions import Variants
from tutee.kinds.trees.learners.span.inputs import Rows, input_matrix
from tutee.kinds.trees.learners.span.kernels import backprop_spans, score_spans, sum_spans

Weights = dict[str, Floats]

WORD_UNITS = 256
SPAN_UNITS = 128
CHAIN_WEIGHT, FUNCTION_WEIGHT, TAG_WEIGHT, ROLE_WEIGHT = 2.0, 1.0, 0.5, 1.0  # In the loss, beside the bracketing's 1.
NEGLIGIBLE = 0.003  # A span whose gradient is smaller is left out of the backward pass.

# Lengths share their weights ever more widely: 1, 2, 3, 4, 5-6, 7-8, 9-11 and so on.
_LENGTH_CLASSES = np.eye(12, dtype=np.float32)[
    np.searchsorted([1, 2, 3, 4, 6, 8, 11, 15, 20, 28, 40], np.arange(LONGEST + 1))
]


class Instance(NamedTuple):
    """A training sentence and its tree, in numbers."""

    rows: Rows
    spans: Indices  # The start and the length of each constituent's span.
    chains: Indices  # Its labels.
    variants: Indices  # Of each phrase whose function tags are known: its span's position, and its variant.
    tags: Indices  # -1 where there is none.
    roles: Indices  # Each word's place in the tree, learned only to shape the shared layer.
    weight: float
    unoffered: NDArray[np.bool_]  # The chains with a label that its annotator did not have yet.
    disputed: Sequence[tuple[int, int]] = ()  # The start and the length of each span that annotators dispute.


class Dropout:
    """A source of dropout masks. Each is a window on one random strip, as drawing it afresh would be slow."""

    def __init__(self, rate: float, rng: np.random.Generator) -> None:
        self._rng = rng
        self._strip = ((rng.random(1 << 16) >= rate) / (1 - rate)).astype(np.float32)

    def mask(self, shape: tuple[int, ...]) -> Floats:
        windows = sliding_window_view(self._strip, shape[1])
        return windows[self._rng.integers(len(windows), size=shape[0])]


def new_weights(width: int, rng: np.random.Generator) -> Weights:
    """Initialise the weights. The output layers start with no classes."""

    def layer(inputs: int, outputs: int, scale: float) -> Floats:
        return rng.standard_normal((inputs, outputs), np.float32) * np.float32(scale / inputs**0.5)

    return {
        "word": layer(width, WORD_UNITS, 0.1),
        "word_bias": np.zeros(WORD_UNITS, np.float32),
        "opens": layer(2 * WORD_UNITS, SPAN_UNITS, 0.5),
        "closes": layer(2 * WORD_UNITS, SPAN_UNITS, 0.5),
        "means": layer(WORD_UNITS, SPAN_UNITS, 0.5),
        "lengths": np.zeros((_LENGTH_CLASSES.shape[1], SPAN_UNITS), np.float32),
        "bracket": layer(SPAN_UNITS, 1, 1.0).ravel(),
        "chain": np.zeros((0, SPAN_UNITS), np.float32),
        "function": np.zeros((0, SPAN_UNITS), np.float32),
        "tag": np.zeros((0, WORD_UNITS), np.float32),
        "role": np.zeros((0, WORD_UNITS), np.float32),
    }


class Forward:
    """The network run on a batch, up to the score of every span. Training drops inputs and word units."""

    def __init__(self, weights: Weights, sentences: Sequence[Rows], dropouts: Sequence[Dropout] = ()) -> None:
        sizes = [len(rows) for rows in sentences]
        self.firsts: Indices = np.cumsum([0, *(size + 1 for size in sizes)])
        rows = np.concatenate(sentences)
        self.inputs = input_matrix(rows, dropouts[0].mask(rows.shape) if dropouts else None)
        self.words: Floats = np.maximum(self.inputs @ weights["word"] + weights["word_bias"], 0)
        self.mask = dropouts[1].mask(self.words.shape) if dropouts else np.float32(1)
        self.words *= self.mask
        # Each fencepost has the word before it and the word after it; at a sentence's edge, zeros.
        self.posts = np.arange(len(rows)) + np.repeat(np.arange(len(sizes)), sizes)
        self.sides = np.zeros((self.firsts[-1], 2 * WORD_UNITS), np.float32)
        self.sides[self.posts + 1, :WORD_UNITS] = self.sides[self.posts, WORD_UNITS:] = self.words
        self.terms = (
            self.sides @ weights["opens"],
            self.sides @ weights["closes"],
            self.sides[:, WORD_UNITS:] @ weights["means"],
            _LENGTH_CLASSES @ weights["lengths"],
        )
        self.scores = np.zeros((self.firsts[-1], max(sizes) + 1), np.float32)
        score_spans(*self.terms, weights["bracket"], self.firsts, self.scores)

    def repeated(self, scores: Sequence[Floats]) -> Forward:
        """A batch of copies of this one sentence, each with a band of scores of its own."""
        batch = copy(self)
        opens, closes, means, lengths = self.terms
        tiles = (len(scores), 1)
        batch.terms = (np.tile(opens, tiles), np.tile(closes, tiles), np.tile(means, tiles), lengths)
        batch.firsts, batch.scores = np.arange(len(scores) + 1) * self.firsts[-1], np.concatenate(scores)
        return batch

    def span_units(self, spans: Indices) -> Floats:
        sums = np.empty((len(spans), SPAN_UNITS), np.float32)
        sum_spans(*self.terms, spans, sums)
        return np.maximum(sums, 0, out=sums)


def softmax(scores: Floats) -> Floats:
    powers: Floats = np.exp((scores - scores.max(axis=1, keepdims=True, initial=-np.inf)).clip(-30))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def spans_where(band: NDArray[np.bool_]) -> Indices:
    return np.column_stack(np.divmod(np.flatnonzero(band), band.shape[1]))


def gradients(
    weights: Weights, instances: Sequence[Instance], variants: Variants, dropouts: Sequence[Dropout]
) -> Weights:
    """Compute the gradients of the weighted negative log probability of the brackets, labels, both tags and roles."""
    net = Forward(weights, [instance.rows for instance in instances], dropouts)
    post_weights = np.repeat(np.array([instance.weight for instance in instances], np.float32), np.diff(net.firsts))
    gold = np.concatenate([instance.spans for instance in instances])
    gold[:, 0] += np.repeat(net.firsts[:-1], [len(instance.spans) for instance in instances])
    grads: Weights = {}

    def classify(
        name: str, units: Floats, targets: Indices, importance: Floats, forbidden: ArrayLike = False
    ) -> Floats:
        errors = softmax(np.where(forbidden, -np.inf, units @ weights[name].T))
        errors[np.flatnonzero(targets >= 0), targets[targets >= 0]] -= 1
        errors *= (importance * (targets >= 0))[:, None]
        grads[name] = errors.T @ units
        return errors @ weights[name]

    errors = span_marginals(net.scores, net.firsts)
    errors[gold[:, 0], gold[:, 1]] -= 1
    rivals = np.abs(errors) > NEGLIGIBLE
    rivals[gold[:, 0], gold[:, 1]] = False
    for first, instance in zip(net.firsts, instances, strict=False):
        for start, length in instance.disputed:
            rivals[first + start, length] = False
    spans = np.concatenate([gold, spans_where(rivals)])
    span_errors = errors[spans[:, 0], spans[:, 1]] * post_weights[spans[:, 0]]
    units = net.span_units(spans)
    unoffered = np.array([instance.unoffered for instance in instances])[
        np.searchsorted(net.firsts, spans[:, 0], side="right") - 1
    ]
    if unoffered.any():  # A tree says nothing against a phrase that could not be drawn.
        span_errors[len(gold) :] *= (softmax(units @ weights["chain"].T) * ~unoffered)[len(gold) :].sum(axis=1)
    grads["bracket"] = span_errors @ units
    d_units = np.outer(span_errors, weights["bracket"])
    chains = np.concatenate([instance.chains for instance in instances])
    importance = CHAIN_WEIGHT * post_weights[gold[:, 0]]
    d_units[: len(gold)] += classify("chain", units[: len(gold)], chains, importance, unoffered[: len(gold)])
    owners, numbers = np.concatenate([instance.variants for instance in instances]).T
    owners = owners + np.repeat(
        np.cumsum([0, *(len(instance.spans) for instance in instances[:-1])]), [len(one.variants) for one in instances]
    )
    importance = FUNCTION_WEIGHT * post_weights[gold[owners, 0]]
    np.add.at(
        d_units,
        owners,
        classify("function", units[owners], variants.classes[numbers], importance, variants.forbidden[numbers]),
    )
    d_units *= units > 0

    d_opens, d_closes, d_means, d_lengths = (np.zeros_like(term) for term in net.terms)
    backprop_spans(d_opens, d_closes, d_means, d_lengths, spans, d_units)
    grads["opens"], grads["closes"] = net.sides.T @ d_opens, net.sides.T @ d_closes
    grads["means"], grads["lengths"] = net.words.T @ d_means[net.posts], _LENGTH_CLASSES.T @ d_lengths
    d_sides = d_opens @ weights["opens"].T + d_closes @ weights["closes"].T
    d_words = d_sides[net.posts + 1, :WORD_UNITS] + d_sides[net.posts, WORD_UNITS:]
    d_words += d_means[net.posts] @ weights["means"].T
    tags = np.concatenate([instance.tags for instance in instances])
    d_words += classify("tag", net.words, tags, TAG_WEIGHT * post_weights[net.posts])
    roles = np.concatenate([instance.roles for instance in instances])
    d_words += classify("role", net.words, roles, ROLE_WEIGHT * post_weights[net.posts])
    d_words *= net.mask * (net.words > 0)
    grads["word"], grads["word_bias"] = net.inputs.T @ d_words, d_words.sum(axis=0, dtype=np.float32)
    return grads
