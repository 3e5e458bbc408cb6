"""Encoders that run no network: a word's vector comes from a transformer's table of embeddings alone.

They are about a hundred times as fast as the transformer and know far less, so they are meant for a student that has
a whole pool to learn from. The upper half of a vector is the word's own, and the lower sums up the words around it.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tutee.core.compiled import fast_kernel
from tutee.core.learner import VECTOR_STEP, Floats
from tutee.encoders.cached_encoder import Vectors
from tutee.encoders.prepared import reporting_damage
from tutee.encoders.pretrained import fetch_encoder
from tutee.text.tokens import words_in

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_WIDTH = 768  # Of the embeddings.
_WORDS_KEPT = 60_000  # About 55 MB.
_BEFORE, _AFTER = 0.8, 0.5  # How a word's part in its neighbours' context fades with each step.


class StaticEncoder:
    width = 2 * _WIDTH

    def __init__(self, name: str) -> None:
        """The name is that of the encoder whose embeddings are used, then `-static`."""
        self.name = name
        self._vector = lru_cache(maxsize=_WORDS_KEPT)(self._embed)

    def encode(self, sentences: Sequence[Sequence[str]]) -> list[Vectors]:
        own = self.own_vectors(chain.from_iterable(sentences))
        bounds = np.cumsum([0, *map(len, sentences)])
        vectors = np.empty((len(own), self.width), np.int8)
        _with_context(own, bounds, _BEFORE, _AFTER, vectors)
        return [vectors[start:end] for start, end in pairwise(bounds.tolist())]

    def cached(self, sentences: Sequence[Sequence[str]]) -> list[bool]:
        return [True] * len(sentences)

    def own_vectors(self, words: Iterable[str]) -> Vectors:
        """The words' vectors out of context."""
        return np.frombuffer(b"".join(map(self._vector, words)), np.int8).reshape(-1, _WIDTH)

    @cached_property
    def _table(self) -> tuple[Tokenizer, NDArray[np.float16], Floats]:
        """The tokenizer, the pieces' embeddings and their mean."""
        from tokenizers import Tokenizer

        folder = fetch_encoder(self.name.removesuffix("-static"))
        with reporting_damage(folder):
            pieces = np.asarray(np.load(folder / "pieces.npy", mmap_mode="r"))
            centre = pieces[:: len(pieces) // 2000].mean(axis=0, dtype=np.float32)
            return Tokenizer.from_file(str(folder / "tokenizer.json")), pieces, centre

    def _embed(self, word: str) -> bytes:
        tokenizer, pieces, centre = self._table
        ids = tokenizer.encode(" " + word[:100].encode(errors="replace").decode(), add_special_tokens=False).ids
        vector = pieces[ids].sum(axis=0, dtype=np.float32) - len(ids) * centre
        vector *= _WIDTH**0.5 / VECTOR_STEP / max(float(vector @ vector), 1e-9) ** 0.5
        return bytes(np.rint(vector).clip(-127, 127).astype(np.int8))


class StaticSentenceEncoder:
    """Gives a text the mean of its words' vectors."""

    width = _WIDTH

    def __init__(self, words: StaticEncoder) -> None:
        self.name = words.name
        self._words = words

    def encode(self, texts: Sequence[str]) -> Floats:
        sums = [self._words.own_vectors(words_in(text)).sum(axis=0, dtype=np.float32) for text in texts]
        vectors: Floats = np.array(sums, np.float32).reshape(-1, _WIDTH)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
        return vectors

    def cached(self, texts: Sequence[str]) -> list[bool]:
        return [True] * len(texts)


open_static = cache(StaticEncoder)
english = partial(open_static, "english-static")
multilingual = partial(open_static, "multilingual-static")


@fast_kernel
def _with_context(own: Vectors, bounds: NDArray[np.int64], before: float, after: float, vectors: Vectors) -> None:
    width = own.shape[1]
    fade_before, fade_after = np.float32(before), np.float32(after)
    running = np.empty(width, np.float32)
    for sentence in range(len(bounds) - 1):
        running[:] = 0
        for t in range(bounds[sentence], bounds[sentence + 1]):
            word, context, upper = own[t], vectors[t, :width], vectors[t, width:]
            for d in range(width):
                context[d] = min(max(np.int32(running[d]), np.int32(-127)), np.int32(127))
                running[d] = fade_before * (running[d] + np.float32(word[d]))
            for d in range(width):
                upper[d] = word[d]
        running[:] = 0
        for t in range(bounds[sentence + 1] - 1, bounds[sentence] - 1, -1):
            word, context = own[t], vectors[t, :width]
            for d in range(width):
                context[d] = min(max(np.int32(running[d] + np.float32(context[d])), np.int32(-127)), np.int32(127))
                running[d] = fade_after * (running[d] + np.float32(word[d]))
