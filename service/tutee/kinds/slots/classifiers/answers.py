"""Answer one question: start from what the answers' names mean, and correct that by the examples.

An answer's score is the sum of up to three terms.

- A prior, from the likeness of the text to the answer's name and hint. With no examples it decides alone.
- Ridge regression on the text's vector and the TF-IDF of its n-grams, fitted to what the prior gets wrong. This is the
  mean of a Gaussian process whose prior mean is the first term, so far from any example the prior still decides.
- Where a text takes one answer, its cosine with each answer's centroid, after whitening by the spread within answers,
  as in linear discriminant analysis with shrinkage. The name counts as an example, so an answer that has no other
  keeps its place among those that do.

Scores become probabilities by a slope and a threshold that are fitted on examples held out from the rest.

Limits: all of this is linear in a frozen vector, so it follows topics and wording better than negation or reasoning.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, softmax

from tutee.core.learner import Floats
from tutee.kinds.slots.classifiers.features import Features, Indices, Sparse, unit


class _Settings(NamedTuple):
    grams: float  # The weight of the n-grams in the kernel, beside 1 for the vectors.
    noise: float
    slope: float  # Of the log odds in the score, before any example is seen.


_EXCLUSIVE, _INDEPENDENT = _Settings(0.6, 0.5, 5.0), _Settings(1.0, 0.4, 11.0)
_THRESHOLD = 0.43  # The score of an independent answer that is as likely right as wrong, before any example is seen.
_CENTROID_WEIGHT = 3.0
_NAME_EXAMPLES = 1.3  # How many examples a name counts for in its centroid.
_SHRINKAGE = 1.0
_NAME_GRAMS = 0.2  # The weight of shared n-grams in an exclusive answer's likeness to a text.
_TRUSTED_FROM = 80  # Examples. Fewer count for less each, or chance would undo what the names get right.
_MOST_AT_ONCE = 2000  # Examples in one solve, whose cost is cubic. More are dealt into groups, which are averaged.
_FOLDS, _ENOUGH_HELD_OUT = 4, 150
_CALIBRATION_PRIOR = 8.0


class Labelled(NamedTuple):
    """The examples of one question. The last two arrays are (examples, answers)."""

    features: Features
    weights: Floats
    chosen: NDArray[np.bool_]
    known: NDArray[np.bool_]  # Whether the annotator could choose the answer.

    def rows(self, index: Indices) -> Labelled:
        return Labelled(self.features.rows(index), self.weights[index], self.chosen[index], self.known[index])


@dataclass(frozen=True)
class AnswerClassifier:
    """Every field is an array, and the last axis of a matrix is the answers."""

    exclusive: NDArray[np.bool_]  # One value: whether a text takes exactly one answer.
    keys: Indices  # The n-grams that the examples and the names have.
    idf: Floats
    name_vectors: Floats
    name_keys: Indices  # The n-grams over which a text is compared with the names.
    name_idf: Floats
    name_grams: Floats
    dense: Floats
    sparse: NDArray[np.float16]
    whitening: Floats
    centroids: Floats
    calibration: Floats  # The slope and the threshold.

    @classmethod
    def load(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> AnswerClassifier:
        return cls(*(arrays[prefix + field.name] for field in fields(cls)))

    def save(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    def probabilities(self, features: Features) -> Floats:
        slope, threshold = self.calibration
        odds = slope * (self.scores(features) - threshold)
        probabilities: Floats = softmax(odds, axis=1) if self.exclusive else expit(odds)
        return probabilities

    def scores(self, features: Features) -> Floats:
        vectors, grams = features.vectors, _tf_idf(features.grams, self.keys, self.idf)
        scores: Floats = self.prior(features) + vectors @ self.dense + grams @ self.sparse.astype(np.float32)
        return scores + _CENTROID_WEIGHT * unit(vectors @ self.whitening) @ self.centroids

    def prior(self, features: Features) -> Floats:
        meaning = features.vectors @ self.name_vectors
        wording = _tf_idf(features.grams, self.name_keys, self.name_idf) @ self.name_grams
        likeness = meaning + _NAME_GRAMS * wording
        prior: Floats = (
            0.6 * softmax(15 * likeness, axis=1) + 0.5 * likeness
            if self.exclusive
            else 0.5 * expit(10 * (meaning - 0.4)) + wording
        )
        return prior


def fit_answers(labelled: Labelled, names: Features, exclusive: bool) -> AnswerClassifier:
    """Fit and calibrate a classifier. `names` has a row for each answer, all zeros if its name says nothing."""
    classifier = _fit(labelled, names, exclusive)
    rows = np.arange(len(labelled.weights))
    held_out, scores = np.empty(0, np.int64), []
    for fold in range(_FOLDS if len(rows) >= 2 * _FOLDS else 0):
        if len(held_out) < _ENOUGH_HELD_OUT:
            without = _fit(labelled.rows(rows[rows % _FOLDS != fold]), names, exclusive)
            scores.append(without.scores(labelled.features.rows(rows[fold::_FOLDS])))
            held_out = np.append(held_out, rows[fold::_FOLDS])
    if not scores:
        return classifier
    return replace(classifier, calibration=_calibration(np.concatenate(scores), labelled.rows(held_out), exclusive))


def _fit(labelled: Labelled, names: Features, exclusive: bool) -> AnswerClassifier:
    settings, vectors = _EXCLUSIVE if exclusive else _INDEPENDENT, labelled.features.vectors
    if exclusive and names.vectors.any():
        labelled = labelled._replace(weights=labelled.weights * min(1, len(vectors) / _TRUSTED_FROM) ** 2)
    keys, idf = _vocabulary(labelled.features.grams, names.grams)
    grams = _tf_idf(labelled.features.grams, keys, idf)
    # Exclusive answers are only compared with one another, so their prior need not change as examples come in.
    name_keys, name_idf = _vocabulary(names.grams) if exclusive else (keys, idf)
    whitening, centroids = _discriminant(labelled, names.vectors, exclusive)
    untaught = AnswerClassifier(
        exclusive=np.array(exclusive),
        keys=keys,
        idf=idf,
        name_vectors=names.vectors.T,
        name_keys=name_keys,
        name_idf=name_idf,
        name_grams=_tf_idf(names.grams, name_keys, name_idf).toarray().T,
        dense=np.zeros_like(names.vectors.T),
        sparse=np.zeros((len(keys), len(names.vectors)), np.float16),
        whitening=whitening,
        centroids=centroids,
        calibration=np.array([settings.slope, _THRESHOLD], np.float32),
    )
    errors = labelled.chosen - untaught.prior(labelled.features)
    coefficients = _ridge(vectors, grams, errors, labelled, settings)
    sparse = (settings.grams * (grams.T @ coefficients)).astype(np.float16)
    return replace(untaught, dense=vectors.T @ coefficients, sparse=sparse)


def _vocabulary(*matrices: Sparse) -> tuple[Indices, Floats]:
    """The n-grams that occur in these rows, and their inverse document frequencies."""
    keys, counts = np.unique(np.concatenate([matrix.indices for matrix in matrices]), return_counts=True)
    rows = sum(matrix.shape[0] for matrix in matrices)
    return keys.astype(np.int64), (1 + np.log((1 + rows) / (1 + counts))).astype(np.float32)


def _tf_idf(grams: Sparse, keys: Indices, idf: Floats) -> Sparse:
    """Only the columns `keys`, weighted, with each row scaled to length 1."""
    kept = grams[:, keys]
    kept.data = idf[kept.indices]
    rows = np.repeat(np.arange(kept.shape[0]), np.diff(kept.indptr))
    kept.data /= np.sqrt(np.bincount(rows, kept.data**2)).astype(np.float32)[rows]
    return kept


def _ridge(vectors: Floats, grams: Sparse, errors: Floats, labelled: Labelled, settings: _Settings) -> Floats:
    """The dual coefficients, (examples, answers). An answer is fitted only on the examples that could have had it."""
    coefficients = np.zeros(errors.shape, np.float32)
    answers_by_mask: dict[bytes, list[int]] = {}
    for answer, known in enumerate(labelled.known.T):
        answers_by_mask.setdefault(known.tobytes(), []).append(answer)
    for answers in answers_by_mask.values():
        usable = np.flatnonzero(labelled.known[:, answers[0]])
        groups = -(-len(usable) // _MOST_AT_ONCE)
        for group in range(groups):
            rows = usable[group::groups]
            kernel = vectors[rows] @ vectors[rows].T + settings.grams * (grams[rows] @ grams[rows].T).toarray()
            kernel[np.diag_indices(len(rows))] += settings.noise / labelled.weights[rows]
            cells = np.ix_(rows, np.array(answers))
            coefficients[cells] = cho_solve(cho_factor(kernel), errors[cells]) / groups
    return coefficients


def _discriminant(labelled: Labelled, names: Floats, exclusive: bool) -> tuple[Floats, Floats]:
    """The whitening, and the whitened centroids. Both are empty for answers that do not exclude one another."""
    vectors, width = labelled.features.vectors, names.shape[1]
    if not exclusive or not width:
        return np.zeros((width, 0), np.float32), np.zeros((0, len(names)), np.float32)
    shares = labelled.chosen * labelled.weights[:, None]
    named = _NAME_EXAMPLES * names.any(axis=1).astype(np.float32)
    centroids = (shares.T @ vectors + _NAME_EXAMPLES * names) / (shares.sum(axis=0) + named).clip(1e-6)[:, None]
    deviations = (vectors - centroids[labelled.chosen.argmax(axis=1)]) * np.sqrt(labelled.weights)[:, None]
    identity = np.eye(width, dtype=np.float32)
    factor, _ = cho_factor(deviations.T @ deviations + _SHRINKAGE * identity)
    whitening = solve_triangular(factor, identity)
    return whitening, unit(centroids @ whitening).T


def _calibration(scores: Floats, held_out: Labelled, exclusive: bool) -> Floats:
    """The slope and threshold that make the held-out answers likeliest, under a prior around the usual ones."""
    usual = np.array([(_EXCLUSIVE if exclusive else _INDEPENDENT).slope, _THRESHOLD])
    weights = held_out.known * held_out.weights[:, None]

    def calibration(change: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.array([usual[0] * np.exp(change[0]), usual[1] + change[1] / 5])

    def loss(change: NDArray[np.float64]) -> float:
        slope, threshold = calibration(change)
        odds = slope * (scores - threshold)
        logs = log_softmax(odds, axis=1) * held_out.chosen if exclusive else log_expit((2 * held_out.chosen - 1) * odds)
        return float(_CALIBRATION_PRIOR * change @ change / 2 - (weights * logs).sum())

    return calibration(minimize(loss, np.zeros(2), method="L-BFGS-B", bounds=[(-4, 4)] * 2).x).astype(np.float32)
