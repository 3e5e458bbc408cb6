"""A model run over many texts, of which any may be unusable."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from tutee.core.data import Document, Json, Prediction
from tutee.core.environment import threads
from tutee.core.errors import Unusable
from tutee.core.kind import Kind
from tutee.core.learner import Model
from tutee.core.matrix_threads import one_matrix_thread
from tutee.encoders.vector_cache import passing_through
from tutee.formats.labelled import check_text
from tutee.kinds.base import BaseKind, Recorder
from tutee.text.batches import batches, in_batches

_CHARACTERS_AT_ONCE = 100_000  # Bounds the word vectors in memory.
_BATCHES_AHEAD = 2  # The encoder spreads one over all cores; the other fills the gaps.


def predict_each[A](
    kind: BaseKind[A], model: Model[A], documents: Sequence[Document]
) -> Iterator[Prediction[A] | Unusable]:
    """For each text in turn, its prediction or why it has none."""
    for batch in batches((len(document.text) for document in documents), _CHARACTERS_AT_ONCE):
        faults = [fault_of(kind, document) for document in documents[batch]]
        usable = [document for document, fault in zip(documents[batch], faults, strict=True) if not fault]
        with one_matrix_thread:
            predictions = iter(model.predict(usable) if usable else ())
        yield from (fault or next(predictions) for fault in faults)


def predict_stream[A](
    kind: BaseKind[A], model: Model[A], documents: Iterable[Document]
) -> Iterator[Prediction[A] | Unusable]:
    """As `predict_each`, for any number of texts. Later batches are encoded while the caller takes earlier ones."""

    def in_passing(batch: list[Document]) -> list[Prediction[A] | Unusable]:
        with passing_through():  # A large file must not push a project's vectors out of the cache, or fill the memory.
            return list(predict_each(kind, model, batch))

    waiting = in_batches(documents, lambda document: len(document.text) + 1, _CHARACTERS_AT_ONCE)
    yield from predict_each(kind, model, next(waiting, []))
    with ThreadPoolExecutor(min(threads(), _BATCHES_AHEAD)) as pool:
        for outcomes in pool.map(in_passing, waiting, buffersize=_BATCHES_AHEAD):
            yield from outcomes


def fault_of[A](kind: Kind[A], document: Document) -> Unusable | None:
    """Why a model cannot be given this text, or None if it can."""
    try:
        check_text(kind, document)
    except Unusable as error:
        return error
    return None


def predicted_row[A](kind: Kind[A], document: Document, outcome: Prediction[A] | Unusable, recorder: Recorder) -> Json:
    """A text's outcome as a row of JSON Lines."""
    row = {"id": document.id, "text": document.text}
    if isinstance(outcome, Unusable):
        return row | {"certainty": 0.0} | kind.to_row(document, None) | {"error": str(outcome)}
    return (
        row
        | {"certainty": float(outcome.certainty)}
        | kind.to_row(document, outcome.value)
        | recorder(document, outcome)
    )


def explained_parts[A](kind: BaseKind[A], document: Document, prediction: Prediction[A]) -> list[Json]:
    """Each part of a prediction, with its certainty and its reason."""
    return [
        {"label": part.label, "text": kind.describe(document, part), "certainty": float(certainty), "reason": reason}
        for part, (certainty, reason) in prediction.parts.items()
    ]
