"""How much of the doubt about some texts each of them would settle: a soft facility location.

A doubt is a place in a text where the model may be wrong: some words, or the whole text. It has a vector, from the
encoder. Labelling a text settles the other texts' doubts as far as its own resemble them, and a text's gain is the
doubt that it would settle and that the batch has not. So a lone oddity is worth little, and so is a second text on the
same point. Each target has doubts of its own, and a share of the gain that follows its expected errors.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from heapq import nlargest
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from tutee.core.data import Document, Prediction
from tutee.core.learner import Floats
from tutee.selection.acquisition import Acquisition
from tutee.selection.strategy import QueryContext

_LEAST_DOUBT = 0.02
_MOST_DOUBTS = 60  # In one text, for one target.
_SAMPLED = 700  # Doubts of a target that stand for all of them.
_SATURATION = 3.0  # How fast a doubt loses its pull as the batch comes to resemble it.
_HASHED_WIDTH = 256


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
        weighed = context.trainer.learner.capabilities.calibrated and any(guess.parts for guess in guesses)
        samples = [_Sample(np.zeros((len(texts), 0), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))]
        for target, doubts in self._doubts(guesses).items() if weighed else ():
            settled, errors, owners = _sample(doubts, self._vectors(target, doubts), len(texts))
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

    def _vectors(self, target: str, doubts: Sequence[Doubt]) -> Floats:
        """The sentence encoder's for a question about the text, or else the sum of the words' own."""
        resources = self._context.trainer.resources
        of_texts = {question.name for question in resources.schema.questions if not question.on_spans}
        if target in of_texts and resources.sentences:
            return resources.sentences.encode([self._texts[doubt.text].text for doubt in doubts])
        if resources.encoder:  # The upper half of a vector knows more of the word's context.
            rows = [vectors[:, resources.encoder.width // 2 :] for vectors in resources.encoder.encode(self._words)]
        else:
            rows = [np.array([*map(_hashed, words)], np.int8).reshape(-1, _HASHED_WIDTH) for words in self._words]
        return np.array([rows[text][first:stop].sum(axis=0, dtype=np.float32) for text, first, stop, _ in doubts])


def _sample(doubts: Sequence[Doubt], vectors: Floats, texts: int) -> _Sample:
    owners = np.array([doubt.text for doubt in doubts])
    errors = np.array([doubt.errors for doubt in doubts], np.float32)
    # Priority sampling (Duffield, Lund and Thorup 2007): large doubts are all in it, and small ones stand for others.
    keys = errors / (1 - np.random.default_rng(0).random(len(errors), np.float32))
    order = np.argsort(-keys)
    sample, floor = order[:_SAMPLED], keys[order[_SAMPLED:]].max(initial=0)

    vectors = _unit(vectors)
    vectors = _unit(vectors - errors @ vectors / errors.sum())  # What all doubts have in common tells none apart.
    likeness = np.maximum(vectors @ vectors[sample].T, 0) ** 2
    likeness[owners[:, None] == owners[sample]] = 0  # Being like itself does not make a text typical.
    unsettled = 1 - likeness * errors.clip(max=1)[:, None]
    present, starts = np.unique(owners, return_index=True)
    settled = np.zeros((texts, len(sample)), np.float32)
    settled[present] = [1 - rows.prod(axis=0) for rows in np.split(unsettled, starts[1:])]
    return _Sample(settled, errors[sample].clip(floor), owners[sample])


@lru_cache(maxsize=50_000)
def _hashed(word: str) -> NDArray[np.int8]:
    """A word's vector where there is no encoder. It is like no other word's."""
    seed = crc32(word.casefold().encode(errors="replace"))
    return np.random.default_rng(seed).integers(-100, 101, _HASHED_WIDTH, np.int8)


def _unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)
    return scaled
