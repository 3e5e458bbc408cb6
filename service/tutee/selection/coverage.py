"""How much of the doubt about some texts each of them would settle: a soft facility location.

A doubt is a place in a text where the model may be wrong: some words, or the whole text. It has a vector, from the
encoder. Labelling a text settles the other texts' doubts as far as its own resemble them more than any labelled part
does, and a text's gain is the doubt that it would settle and that the batch has not. So a lone oddity is worth little,
and so is a second text on the same point. Each target has doubts of its own, and a share of the gain that follows its
expected errors.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Prediction
from tutee.core.learner import Floats
from tutee.selection.acquisition import Acquisition
from tutee.selection.strategy import QueryContext
from tutee.training.trainer import Trainer

Place = tuple[int, int, int]  # A text's number, and the first word and the stop of a stretch in it.

_LEAST_DOUBT = 0.02
_MOST_DOUBTS = 60  # In one text, for one target.
_SAMPLED = 700  # Doubts of a target that stand for all of them.
_LABELLED_WORDS = 12_000
_SATURATION = 4.0  # How fast a doubt loses its pull as the batch comes to resemble it.


class Doubt(NamedTuple):
    text: int
    first: int  # With `stop`, the words that it is about.
    stop: int
    errors: float


class _Sample(NamedTuple):
    """Some doubts, which stand for all of a target's."""

    settled: Floats  # (texts, doubts): how far labelling a text would settle each.
    errors: Floats  # That each stands for.
    owners: NDArray[np.int64]  # Their texts.


def weighs_doubts(trainer: Trainer[Any]) -> bool:
    """Whether doubts have sizes and vectors. Comparing them by their words alone did worse than not comparing them."""
    return trainer.learner.capabilities.calibrated and bool(trainer.resources.encoder or trainer.resources.sentences)


class Coverage:
    """Some texts, in order of priority. They keep that order where the model's doubts cannot be weighed."""

    def __init__(
        self,
        context: QueryContext,
        acquisition: Acquisition,
        texts: Sequence[Document],
        guesses: Sequence[Prediction[Any]],
    ) -> None:
        self._context, self._acquisition, self._texts = context, acquisition, texts
        self._words = [context.trainer.kind.words(text) for text in texts]
        self._values = np.array(list(map(acquisition.value, self._words, guesses, strict=True)), np.float32)
        weighed = weighs_doubts(context.trainer) and any(guess.parts for guess in guesses)
        samples = [_Sample(np.zeros((len(texts), 0), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))]
        labelled, places = self._labelled() if weighed else ([], {})
        for target, doubts in self._doubts(guesses).items() if weighed else ():
            known = [(len(texts) + text, first, stop) for text, first, stop in places.get(target, ())]
            vectors = self._vectors(target, [*texts, *labelled], [*(doubt[:3] for doubt in doubts), *known])
            settled, errors, owners = _sample(doubts, vectors, len(texts))
            wanted = acquisition.weight(target) * sum(doubt.errors for doubt in doubts)
            samples.append(_Sample(settled, errors * (wanted / max(float((settled @ errors).sum()), 1e-9)), owners))
        self._settled, self._pulls, self._owners = map(np.hstack, zip(*samples, strict=True))

    def best_first(self) -> Iterator[int]:
        """Each text once. The order allows for what is taken meanwhile."""
        waiting = np.ones(len(self._texts), np.bool_)
        while waiting.any():
            best = int(np.where(waiting, self._settled @ self._pulls * self._values, -1).argmax())
            waiting[best] = False
            yield best

    def take(self, text: int) -> None:
        self._pulls *= np.exp(-_SATURATION * self._settled[text]) * (self._owners != text)

    def _doubts(self, guesses: Sequence[Prediction[Any]]) -> dict[str, list[Doubt]]:
        """Each target's doubts, in the order of their texts. Parts that hang on the same words are one doubt."""
        kind, acquisition = self._context.trainer.kind, self._acquisition
        doubts: defaultdict[str, list[Doubt]] = defaultdict(list)
        for text, (document, words, guess) in enumerate(zip(self._texts, self._words, guesses, strict=True)):
            errors: defaultdict[str, defaultdict[tuple[int, int], float]] = defaultdict(lambda: defaultdict(float))
            for target, missed in acquisition.misses(words, guess).items():
                errors[target][0, len(words)] += missed
            doubtful = [part for part, why in guess.parts.items() if 1 - why.certainty >= _LEAST_DOUBT]
            for part, places in zip(doubtful, kind.deciding_words(document, doubtful), strict=True):
                amount = (1 - guess.parts[part].certainty) * acquisition.rarity(part.label)
                for place in places:
                    errors[acquisition.target(part.label)][place] += amount / len(places)
            plausible = acquisition.plausibility(words)  # Junk is much like other junk, and must not vouch for it.
            for target, by_place in errors.items():
                for place in nlargest(_MOST_DOUBTS, by_place, key=by_place.__getitem__):
                    if (amount := plausible * by_place[place]) >= _LEAST_DOUBT:
                        doubts[target].append(Doubt(text, *place, amount))
        return doubts

    def _labelled(self) -> tuple[list[Document], dict[str, list[Place]]]:
        """The latest labelled texts, and by target the places of their parts."""
        kind, words = self._context.trainer.kind, 0
        texts: list[Document] = []
        places: defaultdict[str, list[Place]] = defaultdict(list)
        for example in reversed(self._context.examples):
            if (words := words + len(kind.words(example.document))) > _LABELLED_WORDS:
                break
            parts = kind.parts(example.document, example.value)
            for part, stretches in zip(parts, kind.deciding_words(example.document, parts), strict=True):
                places[self._acquisition.target(part.label)] += [(len(texts), *stretch) for stretch in stretches]
            texts.append(example.document)
        return texts, {target: list(dict.fromkeys(some)) for target, some in places.items()}

    def _vectors(self, target: str, texts: Sequence[Document], places: Sequence[Place]) -> Floats:
        """The sum of each place's word vectors, or for a question about the text, the sentence encoder's vector."""
        resources = self._context.trainer.resources
        of_texts = {question.name for question in resources.schema.questions if not question.on_spans}
        if target in of_texts or not resources.encoder:
            assert resources.sentences
            return resources.sentences.encode([texts[text].text for text, _, _ in places])
        encoded = resources.encoder.encode(list(map(self._context.trainer.kind.words, texts)))
        rows = [vectors[:, resources.encoder.width // 2 :] for vectors in encoded]  # The half with more context.
        return np.array([rows[text][first:stop].sum(axis=0, dtype=np.float32) for text, first, stop in places])


def _sample(doubts: Sequence[Doubt], vectors: Floats, texts: int) -> _Sample:
    """`vectors` are the doubts', and then those of labelled parts."""
    owners = np.array([doubt.text for doubt in doubts])
    errors = np.array([doubt.errors for doubt in doubts], np.float32)
    # Priority sampling (Duffield, Lund and Thorup 2007): large doubts are all in it, and small ones stand for others.
    keys = errors / (1 - np.random.default_rng(0).random(len(errors), np.float32))
    order = np.argsort(-keys)
    sample, floor = order[:_SAMPLED], keys[order[_SAMPLED:]].max(initial=0)

    vectors = _unit(vectors)
    vectors = _unit(
        vectors - errors @ vectors[: len(doubts)] / errors.sum()
    )  # What all have in common tells none apart.
    likeness, of_labelled = np.split(np.maximum(vectors @ vectors[sample].T, 0) ** 2, [len(doubts)])
    likeness = np.maximum(likeness - of_labelled.max(axis=0, initial=0), 0)
    likeness[owners[:, None] == owners[sample]] = 0  # Being like itself does not make a text typical.
    unsettled = 1 - likeness * errors.clip(max=1)[:, None]
    present, starts = np.unique(owners, return_index=True)
    settled = np.zeros((texts, len(sample)), np.float32)
    settled[present] = [1 - rows.prod(axis=0) for rows in np.split(unsettled, starts[1:])]
    return _Sample(settled, errors[sample].clip(floor), owners[sample])


def _unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    return scaled
