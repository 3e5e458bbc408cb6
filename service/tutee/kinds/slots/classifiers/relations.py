"""Find relations between spans, by logistic regression on each pair (`pairs`).

There is a classifier for each two labels that the examples relate, in their order in the text. It has an output for
each type and direction that they were related by, so a pair may have several relations. All outputs share a part of
their weights, so a rare relation learns from the others what being related looks like. Training is on the examples' own
spans. On predicted spans, a relation's certainty is its probability times the certainties of its two ends.

Limits: labels that no example relates are never related, and neither are spans much further apart than in the examples.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.special import expit, log_expit

from tutee.core.data import Document, Example, Json
from tutee.core.learner import Encoder, Floats
from tutee.core.schema import relation_label
from tutee.kinds.slots.classifiers.features import BUCKETS, Features, Indices, Sparse
from tutee.kinds.slots.classifiers.pairs import Pairs
from tutee.kinds.slots.learners.crf.lbfgs import minimise
from tutee.kinds.slots.limits import MOST_APART
from tutee.kinds.slots.value import Relation, Slots, Span
from tutee.text.batches import batches
from tutee.text.tokens import words_of

Marked = tuple[Document, Sequence[Span]]
Labels = tuple[str, str]  # Of a pair's left span and its right one.

_OWN_SPREAD, _SHARED_SPREAD = 4.0, 2.5  # Standard deviations of the weights under the prior.
_STEPS, _CONVERGED = 60, 0.003
_GIVEN_FROM = 0.3  # The certainty at which a relation is given. F1 is best at about half of what it can reach.
_SPARE_REACH = 2  # Spans beyond the furthest relation of the examples.
_TOKENS_AT_ONCE = 6000


class Output(NamedTuple):
    label: str
    forwards: bool  # Whether the relation goes from the left span to the right one.

    def between(self, left: Span, right: Span) -> Relation:
        return Relation(left, right, self.label) if self.forwards else Relation(right, left, self.label)


class PairClassifier(NamedTuple):
    labels: Labels
    outputs: list[Output]
    weights: Floats  # A row for each dense feature, and then for each of the model's keys.


class Found(NamedTuple):
    relations: dict[Relation, float]  # Each with its certainty.
    certainty: float  # That just these hold, if the spans are right.
    missed: float  # The expected number of others.


@dataclass(frozen=True)
class RelationModel:
    classifiers: tuple[PairClassifier, ...]
    keys: Indices  # The sparse features that the examples have.
    reach: int
    encoder: Encoder | None

    @classmethod
    def load(cls, meta: Json, arrays: Mapping[str, NDArray[Any]], encoder: Encoder | None) -> RelationModel:
        classifiers = tuple(
            PairClassifier((left, right), [Output(*output) for output in outputs], arrays[f"relations.{number}"])
            for number, (left, right, outputs) in enumerate(meta["classifiers"])
        )
        return cls(classifiers, arrays["relations.keys"], meta["reach"], encoder)

    def save(self) -> tuple[Json, dict[str, NDArray[Any]]]:
        arrays = {f"relations.{number}": each.weights for number, each in enumerate(self.classifiers)}
        listed = [[*each.labels, [list(output) for output in each.outputs]] for each in self.classifiers]
        return {"classifiers": listed, "reach": self.reach}, {"relations.keys": self.keys, **arrays}

    def predict(self, documents: Sequence[Document], spans: Sequence[Mapping[Span, float]]) -> list[Found]:
        """Find each text's relations. `spans` are its spans, in order, with their certainties."""
        found: list[dict[Relation, float]] = [{} for _ in documents]
        certainties, missed = np.ones(len(documents)), np.zeros(len(documents))
        marked = [(document, list(some)) for document, some in zip(documents, spans, strict=True)]
        by_labels = {classifier.labels: classifier for classifier in self.classifiers}
        for texts, pairs in _batched_pairs(marked if by_labels else [], self.encoder, self.reach):
            of_spans = np.array([certainty for text in texts for certainty in spans[text].values()])
            for labels, numbers, (vectors, grams) in _by_labels(pairs, by_labels):
                left, right, classifier = pairs.left[numbers], pairs.right[numbers], by_labels[labels]
                owners = texts[pairs.texts[left]]
                probabilities = expit(_scores(vectors, self._known(grams), classifier.weights))
                joint = probabilities * (of_spans[left] * of_spans[right])[:, None]
                given = joint > _GIVEN_FROM
                np.multiply.at(certainties, owners, np.where(given, probabilities, 1 - probabilities).prod(axis=1))
                np.add.at(missed, owners, (joint * ~given).sum(axis=1))
                for row, output in np.argwhere(given).tolist():
                    relation = classifier.outputs[output].between(pairs.spans[left[row]], pairs.spans[right[row]])
                    found[owners[row]][relation] = float(joint[row, output])
        return list(map(Found, found, certainties.tolist(), missed.tolist(), strict=True))

    @cached_property
    def _places(self) -> NDArray[np.int32]:
        """Each hashed feature's place among the keys, or -1."""
        places = np.full(BUCKETS, -1, np.int32)
        places[self.keys] = np.arange(len(self.keys))
        return places

    def _known(self, grams: Sparse) -> Sparse:
        """The same as `grams[:, self.keys]`, which would take time for every one of the million columns."""
        places = self._places[grams.indices]
        shape = grams.shape[0], len(self.keys)
        return csr_array((grams.data * (places >= 0), places.clip(0), grams.indptr), shape)


def fit_relations(types: Sequence[str], examples: Sequence[Example[Slots]], encoder: Encoder | None) -> RelationModel:
    examples = [example for example in examples if example.value.relations is not None]
    outputs: defaultdict[Labels, set[Output]] = defaultdict(set)
    furthest = 0
    for example in examples:
        for relation in example.value.relations or ():
            source, target, label = relation
            if label in types and 0 < (apart := example.value.spans_apart(relation)) <= MOST_APART:
                furthest = max(furthest, apart)
                outputs[min(source, target).label, max(source, target).label].add(Output(label, source < target))
    reach = min(MOST_APART, furthest + _SPARE_REACH)

    features: defaultdict[Labels, list[Features]] = defaultdict(list)
    ends: defaultdict[Labels, list[tuple[Example[Slots], Span, Span]]] = defaultdict(list)
    marked = [(example.document, example.value.spans) for example in examples]
    for texts, pairs in _batched_pairs(marked if outputs else [], encoder, reach):
        for labels, numbers, of_pairs in _by_labels(pairs, outputs):
            features[labels].append(of_pairs)
            ends[labels] += [
                (examples[texts[pairs.texts[left]]], pairs.spans[left], pairs.spans[right])
                for left, right in zip(pairs.left[numbers], pairs.right[numbers], strict=True)
            ]
    if not outputs:
        return RelationModel((), np.empty(0, np.int64), reach, encoder)
    keys = np.unique(np.concatenate([each.grams.indices for some in features.values() for each in some]))
    listed = {labels: sorted(outputs[labels]) for labels in sorted(outputs)}
    weights = _fit([_problem(listed[labels], features[labels], ends[labels], keys) for labels in listed], len(keys))
    return RelationModel(
        tuple(map(PairClassifier, listed, listed.values(), weights, strict=True)), keys.astype(np.int64), reach, encoder
    )


def _batched_pairs(marked: Sequence[Marked], encoder: Encoder | None, reach: int) -> Iterator[tuple[Indices, Pairs]]:
    """The pairs of some texts at a time, with the numbers of those texts."""
    texts = np.array([number for number, (_, spans) in enumerate(marked) if len(spans) > 1], np.int64)
    for batch in batches((len(words_of(marked[text][0])) for text in texts), _TOKENS_AT_ONCE):
        yield texts[batch], Pairs([marked[text] for text in texts[batch]], encoder, reach)


def _by_labels(pairs: Pairs, wanted: Iterable[Labels]) -> Iterator[tuple[Labels, Indices, Features]]:
    """For each two labels that some pairs have, those pairs' numbers and features."""
    groups = {labels: numbers for labels in wanted if len(numbers := pairs.between(*labels))}
    if groups:
        (vectors, grams), start = pairs.features(np.concatenate([*groups.values()])), 0
        for labels, numbers in groups.items():
            rows = slice(start, start := start + len(numbers))
            yield labels, numbers, Features(vectors[rows], grams[rows])


def _scores(vectors: Floats, grams: Sparse, weights: Floats) -> Floats:
    scores: Floats = vectors @ weights[: vectors.shape[1]] + grams @ weights[vectors.shape[1] :]
    return scores


class _Problem(NamedTuple):
    """The training pairs of one classifier."""

    vectors: Floats
    grams: Sparse  # Only the columns that these pairs have.
    rows: Indices  # Of all its features, among the model's.
    signs: Floats  # (pairs, outputs), like the next.
    counts: Floats


def _problem(
    outputs: list[Output],
    features: Sequence[Features],
    ends: Sequence[tuple[Example[Slots], Span, Span]],
    keys: Indices,
) -> _Problem:
    vectors, grams = np.concatenate([each.vectors for each in features]), vstack([each.grams for each in features])
    own_keys, columns = np.unique(grams.indices, return_inverse=True)
    grams = csr_array((grams.data, columns, grams.indptr), (len(vectors), len(own_keys)))
    signs, counts = np.zeros((2, len(ends), len(outputs)), np.float32)
    for row, (example, left, right) in enumerate(ends):
        known = example.known_labels
        for column, output in enumerate(outputs):
            signs[row, column] = 1 if output.between(left, right) in (example.value.relations or ()) else -1
            counts[row, column] = example.weight if known is None or relation_label(output.label) in known else 0
    rows = np.append(np.arange(vectors.shape[1]), vectors.shape[1] + keys.searchsorted(own_keys))
    return _Problem(vectors, grams, rows, signs, counts)


def _fit(problems: Sequence[_Problem], keys: int) -> list[Floats]:
    """Each classifier's weights: its own, plus those that all share. The optimiser has them in the prior's units."""
    sizes = [problems[0].vectors.shape[1] + keys, *(len(one.rows) * one.signs.shape[1] for one in problems)]
    bounds = np.cumsum(sizes)[:-1]

    def loss(point: Floats) -> tuple[float, Floats]:
        shared, *own = np.split(point, bounds)
        total, gradient = float(point @ point) / 2, point.copy()
        of_shared, *of_own = np.split(gradient, bounds)
        for (vectors, grams, rows, signs, counts), weights, slope in zip(problems, own, of_own, strict=True):
            weights = _OWN_SPREAD * weights.reshape(len(rows), -1) + _SHARED_SPREAD * shared[rows, None]
            margins = signs * _scores(vectors, grams, weights)
            residuals = -counts * signs * expit(-margins)
            by_weight = np.concatenate([(residuals.T @ vectors).T, grams.T @ residuals])
            slope += _OWN_SPREAD * by_weight.ravel()
            of_shared[rows] += _SHARED_SPREAD * by_weight.sum(axis=1)
            total -= float((counts * log_expit(margins)).sum())
        return total, gradient

    start = np.zeros(sum(sizes), np.float32)
    shared, *own = np.split(minimise(loss, start, np.copy, _STEPS, _CONVERGED)[0], bounds)
    fitted = [np.repeat(_SHARED_SPREAD * shared[:, None], one.signs.shape[1], axis=1) for one in problems]
    for one, weights, own_weights in zip(problems, fitted, own, strict=True):
        weights[one.rows] += _OWN_SPREAD * own_weights.reshape(len(one.rows), -1)
    return fitted
