"""Find relations between spans, by logistic regression on each pair (`pairs`).

There is a classifier for each two labels that the examples relate, in their order in the text. It has an output for
each type and direction that they were related by, so a pair may have several relations. It is trained on the examples'
own spans. On predicted spans, a relation's certainty is its probability times the certainties of its two ends.

Limits: labels that no example relates are never related, and neither are spans much further apart than in the examples.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, vstack
from scipy.special import expit, log_expit

from tutee.core.data import Document, Example, Json
from tutee.core.learner import Encoder, Floats
from tutee.core.schema import relation_label
from tutee.kinds.slots.classifiers.features import Features, Indices, Sparse
from tutee.kinds.slots.classifiers.pairs import Pairs
from tutee.kinds.slots.limits import MOST_APART
from tutee.kinds.slots.value import Relation, Slots, Span
from tutee.text.batches import batches
from tutee.text.tokens import words_of

Marked = tuple[Document, Sequence[Span]]

_VARIANCE = 16.0  # Of the Gaussian prior on each weight.
_STEPS = 60
_GIVEN_FROM = 0.3  # The certainty at which a relation is given. F1 is best at about half of what it can reach.
_SPARE_REACH = 2  # Spans beyond the furthest relation of the examples.
_TOKENS_AT_ONCE = 6000


class Output(NamedTuple):
    label: str
    forwards: bool  # Whether the relation goes from the left span to the right one.

    def between(self, left: Span, right: Span) -> Relation:
        return Relation(left, right, self.label) if self.forwards else Relation(right, left, self.label)


class PairClassifier(NamedTuple):
    labels: tuple[str, str]
    outputs: list[Output]
    keys: Indices  # The sparse features that the examples have.
    weights: Floats  # Their rows come after the dense features'.


class Found(NamedTuple):
    relations: dict[Relation, float]  # Each with its certainty.
    certainty: float  # That just these hold, if the spans are right.


@dataclass(frozen=True)
class RelationModel:
    classifiers: tuple[PairClassifier, ...]
    reach: int
    encoder: Encoder | None

    @classmethod
    def load(cls, meta: Json, arrays: Mapping[str, NDArray[Any]], encoder: Encoder | None) -> RelationModel:
        classifiers = tuple(
            PairClassifier(
                (left, right),
                [Output(*output) for output in outputs],
                arrays[f"relations.{number}.keys"],
                arrays[f"relations.{number}.weights"],
            )
            for number, (left, right, outputs) in enumerate(meta["classifiers"])
        )
        return cls(classifiers, meta["reach"], encoder)

    def save(self) -> tuple[Json, dict[str, NDArray[Any]]]:
        arrays: dict[str, NDArray[Any]] = {}
        for number, classifier in enumerate(self.classifiers):
            arrays |= {f"relations.{number}.keys": classifier.keys, f"relations.{number}.weights": classifier.weights}
        listed = [[*each.labels, [list(output) for output in each.outputs]] for each in self.classifiers]
        return {"classifiers": listed, "reach": self.reach}, arrays

    def predict(self, documents: Sequence[Document], spans: Sequence[Mapping[Span, float]]) -> list[Found]:
        """Find each text's relations. `spans` are its spans, in order, with their certainties."""
        found: list[dict[Relation, float]] = [{} for _ in documents]
        certainties = np.ones(len(documents))
        marked = [(document, list(some)) for document, some in zip(documents, spans, strict=True)]
        for texts, pairs in _batched_pairs(marked if self.classifiers else [], self.encoder, self.reach):
            of_spans = np.array([certainty for text in texts for certainty in spans[text].values()])
            for classifier in self.classifiers:
                if not len(numbers := pairs.between(*classifier.labels)):
                    continue
                left, right = pairs.left[numbers], pairs.right[numbers]
                owners, (vectors, grams) = texts[pairs.texts[left]], pairs.features(numbers)
                probabilities = expit(_scores(vectors, _columns(grams, classifier.keys), classifier.weights))
                joint = probabilities * (of_spans[left] * of_spans[right])[:, None]
                given = joint > _GIVEN_FROM
                np.multiply.at(certainties, owners, np.where(given, probabilities, 1 - probabilities).prod(axis=1))
                for row, output in np.argwhere(given).tolist():
                    relation = classifier.outputs[output].between(pairs.spans[left[row]], pairs.spans[right[row]])
                    found[owners[row]][relation] = float(joint[row, output])
        return list(map(Found, found, certainties.tolist(), strict=True))


def fit_relations(types: Sequence[str], examples: Sequence[Example[Slots]], encoder: Encoder | None) -> RelationModel:
    examples = [example for example in examples if example.value.relations is not None]
    outputs: defaultdict[tuple[str, str], set[Output]] = defaultdict(set)
    furthest = 0
    for example in examples:
        for relation in example.value.relations or ():
            source, target, label = relation
            if label in types and 0 < (apart := example.value.spans_apart(relation)) <= MOST_APART:
                furthest = max(furthest, apart)
                outputs[min(source, target).label, max(source, target).label].add(Output(label, source < target))
    reach = min(MOST_APART, furthest + _SPARE_REACH)

    features: defaultdict[tuple[str, str], list[Features]] = defaultdict(list)
    ends: defaultdict[tuple[str, str], list[tuple[Example[Slots], Span, Span]]] = defaultdict(list)
    marked = [(example.document, example.value.spans) for example in examples]
    for texts, pairs in _batched_pairs(marked if outputs else [], encoder, reach):
        for labels in outputs:
            if len(numbers := pairs.between(*labels)):
                features[labels].append(pairs.features(numbers))
                ends[labels] += [
                    (examples[texts[pairs.texts[left]]], pairs.spans[left], pairs.spans[right])
                    for left, right in zip(pairs.left[numbers], pairs.right[numbers], strict=True)
                ]
    classifiers = (_fit(labels, sorted(outputs[labels]), features[labels], ends[labels]) for labels in sorted(outputs))
    return RelationModel(tuple(classifiers), reach, encoder)


def _batched_pairs(marked: Sequence[Marked], encoder: Encoder | None, reach: int) -> Iterator[tuple[Indices, Pairs]]:
    """The pairs of some texts at a time, with the numbers of those texts."""
    texts = np.array([number for number, (_, spans) in enumerate(marked) if len(spans) > 1], np.int64)
    for batch in batches((len(words_of(marked[text][0])) for text in texts), _TOKENS_AT_ONCE):
        yield texts[batch], Pairs([marked[text] for text in texts[batch]], encoder, reach)


def _columns(grams: Sparse, keys: Indices) -> Sparse:
    """The same as `grams[:, keys]`, which would take time for every one of the million columns."""
    places = keys.searchsorted(grams.indices).clip(max=len(keys) - 1)
    return csr_array((grams.data * (keys[places] == grams.indices), places, grams.indptr), (grams.shape[0], len(keys)))


def _scores(vectors: Floats, grams: Sparse, weights: Floats) -> Floats:
    scores: Floats = vectors @ weights[: vectors.shape[1]] + grams @ weights[vectors.shape[1] :]
    return scores


def _fit(
    labels: tuple[str, str],
    outputs: list[Output],
    features: Sequence[Features],
    ends: Sequence[tuple[Example[Slots], Span, Span]],
) -> PairClassifier:
    vectors, grams = np.concatenate([each.vectors for each in features]), vstack([each.grams for each in features])
    keys = np.unique(grams.indices).astype(np.int64)
    grams = grams[:, keys]
    signs, counts = np.zeros((2, len(ends), len(outputs)), np.float32)
    for row, (example, left, right) in enumerate(ends):
        known = example.known_labels
        for column, output in enumerate(outputs):
            signs[row, column] = 1 if output.between(left, right) in (example.value.relations or ()) else -1
            counts[row, column] = example.weight if known is None or relation_label(output.label) in known else 0

    def loss(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins = signs * _scores(vectors, grams, point.reshape(-1, len(outputs)).astype(np.float32))
        slopes = -counts * signs * expit(-margins)
        gradient = np.concatenate([vectors.T @ slopes, grams.T @ slopes]).ravel() + point / _VARIANCE
        return float(point @ point / (2 * _VARIANCE) - (counts * log_expit(margins)).sum()), gradient

    start = np.zeros((vectors.shape[1] + len(keys)) * len(outputs))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS, "ftol": 1e-4}).x
    return PairClassifier(labels, outputs, keys, best.reshape(-1, len(outputs)).astype(np.float32))
