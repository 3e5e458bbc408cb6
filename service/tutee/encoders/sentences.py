"""Sentence encoders, which give a whole text one vector. Each goes with the word encoder of the same name."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from tutee.core.home import cache_folder
from tutee.core.learner import Floats, SentenceEncoder
from tutee.encoders.cached_encoder import CachedEncoder, Network
from tutee.encoders.prepared import fetch_model, prepared_folder, reporting_damage, sentence_network
from tutee.encoders.pretrained import SOURCES, custom_width, edition, vector_cache
from tutee.encoders.sources import Source, source_of

SENTENCE_ENCODERS = {
    "english": Source(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    ),
    "multilingual": Source(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    ),
}
_WIDTH = 384  # Of those.
_MOST_CHARACTERS = 6_000


class CachedSentenceEncoder:
    """Gives each text a vector. It shares the cache of word vectors, to which a text is one long word."""

    def __init__(self, vectors: CachedEncoder) -> None:
        self.name = vectors.name
        self._vectors = vectors

    @property
    def width(self) -> int:
        return self._vectors.width

    def encode(self, texts: Sequence[str]) -> Floats:
        rows = self._vectors.encode([(text[:_MOST_CHARACTERS],) for text in texts])
        vectors: Floats = np.concatenate([np.empty((0, self.width), np.int8), *rows]).astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
        return vectors

    def cached(self, texts: Sequence[str]) -> list[bool]:
        return self._vectors.cached([(text[:_MOST_CHARACTERS],) for text in texts])


def open_sentence_encoder(name: str) -> SentenceEncoder | None:
    """The sentence encoder that goes with the word encoder `name`, if any. It loads when a text needs it."""
    if name.removesuffix("-static") in SOURCES.keys() - {name}:
        from tutee.encoders.static import StaticSentenceEncoder, open_static  # It imports numba.

        return StaticSentenceEncoder(open_static(name))
    return _shared_encoder(name, cache_folder()) if sentence_source(name) else None


def sentence_source(name: str) -> Source | None:
    """The model behind that sentence encoder. A model that a user has named serves for both."""
    return SENTENCE_ENCODERS.get(name) or source_of(name)


def fetch_sentence_encoder(name: str, parent: Path | None = None) -> Path:
    """The folder of the prepared encoder, which is downloaded and built first if need be."""
    source = sentence_source(name)
    assert source is not None
    return fetch_model(name, source, prepared_folder(edition(name, for_sentences=True), parent), for_sentences=True)


@cache
def _shared_encoder(name: str, cache_place: Path) -> CachedSentenceEncoder:
    width, kept_as = lambda: custom_width(name) or _WIDTH, edition(name, for_sentences=True)
    return CachedSentenceEncoder(CachedEncoder(name, kept_as, width, vector_cache(), lambda: _load_network(name)))


def _load_network(name: str) -> Network:
    folder = fetch_sentence_encoder(name)
    with reporting_damage(folder):
        return sentence_network(folder, centred=name not in SENTENCE_ENCODERS)
