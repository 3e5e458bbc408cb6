"""Sentence encoders, which give a whole text one vector. Each goes with the word encoder of the same name."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from tutee.core.home import cache_folder
from tutee.core.learner import Floats
from tutee.encoders.cached_encoder import CachedEncoder, Network, Vectors, Words
from tutee.encoders.pretrained import Source, fetch_model, prepared_folder, reporting_damage, vector_cache
from tutee.encoders.vector_cache import VectorCache

# The source of each, and its number of layers.
SENTENCE_ENCODERS = {
    "english": (
        Source(
            "sentence-transformers/all-MiniLM-L6-v2",
            "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
            "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        ),
        6,
    ),
    "multilingual": (
        Source(
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
            "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        ),
        12,
    ),
}
_WIDTH = 384
_VERSION = 1  # Of everything that decides a vector.
_MOST_PIECES = 900  # Four windows. The mean of many more says little about any of them.
_MOST_CHARACTERS = 6_000


class CachedSentenceEncoder:
    """Gives each text a vector. It shares the cache of word vectors, to which a text is one long word."""

    width = _WIDTH

    def __init__(self, name: str, disk: VectorCache) -> None:
        self.name = name
        self._vectors = CachedEncoder(name, _edition(name), _WIDTH, disk, lambda: _load_network(name))

    def encode(self, texts: Sequence[str]) -> Floats:
        rows = self._vectors.encode([(text[:_MOST_CHARACTERS],) for text in texts])
        vectors: Floats = np.concatenate([np.empty((0, _WIDTH), np.int8), *rows]).astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
        return vectors

    def cached(self, texts: Sequence[str]) -> list[bool]:
        return self._vectors.cached([(text[:_MOST_CHARACTERS],) for text in texts])


def open_sentence_encoder(name: str) -> CachedSentenceEncoder | None:
    """The sentence encoder that goes with the word encoder `name`, if any. It loads when a text needs it."""
    return _shared_encoder(name, cache_folder()) if name in SENTENCE_ENCODERS else None


def fetch_sentence_encoder(name: str, parent: Path | None = None) -> Path:
    """The folder of the prepared encoder, which is downloaded and built first if need be."""
    source, layers = SENTENCE_ENCODERS[name]
    folder = prepared_folder(_edition(name), parent)
    return fetch_model(name, source, folder, kept_layers=(layers,), prefix="", first_position=0, epsilon=1e-12)


@cache
def _shared_encoder(name: str, cache_place: Path) -> CachedSentenceEncoder:
    return CachedSentenceEncoder(name, vector_cache())


def _edition(name: str) -> str:
    return f"{name}-sentences-{_VERSION}"


def _load_network(name: str) -> Network:
    from tutee.encoders.transformer import Transformer

    folder = fetch_sentence_encoder(name)
    with reporting_damage(folder):
        transformer = Transformer(folder)

    def network(sentences: Sequence[Words]) -> list[Vectors]:
        means = transformer.text_means([text for (text,) in sentences], _MOST_PIECES)
        levels = np.rint(127 * means / np.abs(means).max(axis=1, keepdims=True)).astype(np.int8)
        return list(levels[:, None])

    return network
