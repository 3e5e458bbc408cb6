"""Strategies to set beside `auto`, each from its paper. None won a place in the product.

Those that read a model's insides take the `crf` learner's, or a question's classifier.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from tutee.core.data import Document
from tutee.core.learner import Floats
from tutee.evaluation.effort import Pace
from tutee.kinds.slots.classifiers.features import text_features, unit
from tutee.kinds.slots.learners.crf.features import make_batch
from tutee.kinds.slots.learners.crf.training import marginals_of
from tutee.selection.diversity import Batch
from tutee.selection.strategy import Choice, Priorities, QueryContext

Texts = Sequence[Document]
Order = Callable[[QueryContext, Texts, int], Iterable[int]]


class Peer:
    """A strategy that orders the whole pool at once. Near-copies wait, as under every strategy."""

    def __init__(self, order: Order, context: QueryContext) -> None:
        self._order, self._context = order, context

    def priorities(self, documents: Texts) -> Priorities:
        return np.zeros(len(documents))

    def choose(self, documents: Texts, priorities: Priorities, size: int) -> list[Choice]:
        offers = (Choice(int(position), "") for position in self._order(self._context, documents, size))
        return Batch(self._context, documents).filled(offers, size)


def _lengths(context: QueryContext, texts: Texts) -> Any:
    return np.array([len(context.trainer.kind.words(text)) for text in texts])


def _certainties(context: QueryContext, texts: Texts) -> Any:
    return np.array([max(guess.certainty, 1e-300) for guess in context.model.predict(texts)])


def mean_vectors(trainer: Any, texts: Texts) -> Floats:
    vectors = trainer.resources.encoder.encode([trainer.kind.words(text) for text in texts])
    return unit(np.array([rows.mean(axis=0, dtype=np.float32) for rows in vectors]))


def normalised(context: QueryContext, texts: Texts, size: int) -> Iterable[int]:
    """The least log probability for each word (Shen et al. 2018)."""
    return np.argsort(np.log(_certainties(context, texts)) / _lengths(context, texts))


def gain_for_cost(context: QueryContext, texts: Texts, size: int) -> Iterable[int]:
    """The most uncertainty for each modelled second (Settles, Craven and Friedland 2008; Haertel et al. 2008)."""
    return np.argsort(np.log(_certainties(context, texts)) / Pace().seconds(1, _lengths(context, texts), 0))


def density(context: QueryContext, texts: Texts, size: int) -> Iterable[int]:
    """Least confidence, times the mean cosine with the pool (Settles and Craven 2008)."""
    vectors = mean_vectors(context.trainer, texts)
    return np.argsort((_certainties(context, texts) - 1) * (vectors @ vectors.mean(axis=0)))


def core_set(context: QueryContext, texts: Texts, size: int) -> Iterator[int]:
    """Greedy k-centre: the text that is furthest from all those labelled or chosen (Sener and Savarese 2018)."""
    vectors = mean_vectors(context.trainer, texts)
    nearest = (vectors @ mean_vectors(context.trainer, [one.document for one in context.examples]).T).max(axis=1)
    for _ in texts:
        yield (best := nearest.argmin())
        nearest = np.maximum(nearest, vectors @ vectors[best])


def badge(context: QueryContext, texts: Texts, size: int) -> Iterator[int]:
    """k-means++ on the dense weights' gradients, were each word's likeliest tag right (Ash et al. 2020)."""
    model: Any = context.model
    batch = make_batch(texts, model.spans.encoder, model.spans.lists)
    errors = marginals_of(model.spans.chains[0], batch)
    errors[np.arange(len(errors)), errors.argmax(axis=1)] -= 1
    by_text = zip(np.split(errors, batch.bounds[1:-1]), np.split(batch.vectors, batch.bounds[1:-1]), strict=True)
    gradients = np.array([(some.T @ vectors.astype(np.float32)).ravel() for some, vectors in by_text])
    squares = np.einsum("ij,ij->i", gradients, gradients).astype(np.float64)
    rng, best, distances = np.random.default_rng(len(context.examples)), squares.argmax(), np.inf
    for _ in texts:
        yield best
        distances = np.minimum(distances, (squares + squares[best] - 2 * (gradients @ gradients[best])).clip(0))
        distances[best] = 0
        best = rng.choice(len(texts), p=distances / distances.sum())


def small_text(name: str, context: QueryContext, texts: Texts, size: int) -> Iterable[int]:
    """One of small-text's own strategies, given tutee's classifier."""
    import small_text

    model: Any = context.model
    features = text_features(texts, context.trainer.resources.sentences)
    classifier = SimpleNamespace(predict_proba=model.questions[0].classifier.probabilities)
    return np.argsort(getattr(small_text, name)().score(classifier, features, None, None, None))


PEERS: dict[str, Order] = {
    "normalised": normalised,
    "gain-for-cost": gain_for_cost,
    "density": density,
    "core-set": core_set,
    "badge": badge,
    "breaking-ties": partial(small_text, "BreakingTies"),
    "entropy": partial(small_text, "PredictionEntropy"),
}
