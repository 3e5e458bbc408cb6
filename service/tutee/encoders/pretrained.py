"""The frozen encoders: which there are, how `auto` chooses, where they are kept, and whether a model fits one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import regex

from tutee.core.environment import number_setting
from tutee.core.errors import BadModel
from tutee.core.home import cache_folder
from tutee.core.learner import Encoder
from tutee.core.plugins import Registry
from tutee.encoders.cached_encoder import CachedEncoder, Network, Vectors
from tutee.encoders.prepared import (
    fetch_model,
    is_prepared,
    layer_width,
    prepared_folder,
    reporting_damage,
    word_network,
)
from tutee.encoders.sources import Source, pin, source_of
from tutee.encoders.vector_cache import VectorCache
from tutee.text.tokens import sample_of

ENCODERS: Registry[Callable[[], Encoder]] = Registry(
    "tutee.encoders", "encoder", keywords=("auto", "none", "OWNER/MODEL on Hugging Face", "a folder")
)
SOURCES = {
    "english": Source(
        "distilbert/distilroberta-base",
        "fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b",
        "2b11ca9cf3d2cbb44cc1a93ad96aedc2894231ae6e33e2d2268c3d7b1ff97663",
    ),
    "multilingual": Source(
        "FacebookAI/xlm-roberta-base",
        "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
        "6fd4797bc397c3b8b55d6bb5740366b57e6a3ce91c04c77f22aafc0c128e6feb",
    ),
}
_WIDTH = 768  # Of their layers.
_VERSION = 1  # Of everything that decides a vector: the graph, the windows, the calibration.
_PROBE = ("Seven", "grey", "herons", "flew", "over", "Lisbon", "at", "6", ".")
# Frequent in English and, unlike "a", "in" or "to", rare in other languages.
_ENGLISH = regex.compile(
    r"the|and|of|for|with|from|that|this|what|which|how|you|your|are|have|has|would|it|at|by|my|some|please|she|they"
)
# Frequent in other languages of the Latin script, and rare in English, even in names.
_FOREIGN = regex.compile(
    r"und|der|ist|nicht|mit|für|ein|eine|wir|ich|auf|zu|von|les|une|est|pour|dans|avec|vous|que|una|para|por|com|não|che"
    r"|della|sono|het|een|niet|voor|och|att|og|på|nie|się|jest|bir|yang|untuk"
)
_FOREIGN_TEXTS = 0.15  # With more than this share of the texts in other languages, English alone will not do.


def choose_encoder(texts: Sequence[str]) -> str:
    """Settle `auto`: `english` if the letters are nearly all ASCII, and nearly all of the texts look English."""
    sampled = texts[:: len(texts) // 500 + 1]
    if sum(map(_looks_foreign, sampled)) > _FOREIGN_TEXTS * len(sampled):
        return "multilingual"
    words = regex.findall(r"\p{L}+", sample_of(texts).lower())
    letters = "".join(words)
    foreign = sum(not letter.isascii() for letter in letters)
    english = sum(bool(_ENGLISH.fullmatch(word)) for word in words)
    return "english" if foreign <= 0.03 * len(letters) and english >= 0.04 * len(words) else "multilingual"


def _looks_foreign(text: str) -> bool:
    """Whether a text seems not to be English. Each is judged alone, lest a few long ones outweigh many short."""
    words = regex.findall(r"\p{L}+", text[:2000].lower())
    foreign = sum(not word.isascii() or bool(_FOREIGN.fullmatch(word)) for word in words)
    return foreign > sum(bool(_ENGLISH.fullmatch(word)) for word in words)


def cache_cap() -> int:
    """The most bytes of word vectors to keep on disk."""
    return int(number_setting("TUTEE_CACHE_GB", 4) * 1e9)


def vector_cache() -> VectorCache:
    """This host's cache, which all encoders share."""
    return VectorCache(cache_folder() / "vectors.db", cache_cap())


def pin_encoder(name: str) -> str:
    """The name under which to keep a user's choice: a model on Hugging Face or in a folder gets its revision."""
    return name if name in ("auto", "none", *ENCODERS.names()) else pin(name)


def open_encoder(name: str) -> Encoder | None:
    """The encoder of this name, or None for `none`. Each is made once, and must itself load its weights late."""
    if source_of(name):
        return _shared_encoder(name, cache_folder())
    return None if name == "none" else _opened(name, cache_folder())


def encoder_source(name: str) -> Source | None:
    """The model behind a word encoder, unless that is a plug-in."""
    return SOURCES.get(name) or source_of(name)


def english() -> Encoder:
    return _shared_encoder("english", cache_folder())


def multilingual() -> Encoder:
    return _shared_encoder("multilingual", cache_folder())


def preload_encoder(name: str) -> None:
    """Start loading an encoder on another thread, if it is on this machine. Any fault is raised by its first use."""
    if encoder_source(name) and is_prepared(prepared_folder(edition(name))):
        import_module("tutee.encoders.transformer")  # On that thread, the import would keep waiting for the GIL.
        ThreadPoolExecutor(1).submit(_shared_encoder(name, cache_folder()).network)


def fetch_encoder(name: str, parent: Path | None = None) -> Path:
    """The folder of the prepared encoder, which is downloaded and built first if need be."""
    source = encoder_source(name)
    assert source is not None
    return fetch_model(name, source, prepared_folder(edition(name), parent))


def edition(name: str, for_sentences: bool = False) -> str:
    """What an encoder's folder is called, and what sets its vectors apart in the cache."""
    source = source_of(name)
    return f"{source.short_name if source else name}{'-sentences' * for_sentences}-{_VERSION}"


def custom_width(name: str) -> int | None:
    """The width of the layers of a model that a user has named. Any other name gives None."""
    folders = (prepared_folder(edition(name, for_sentences)) for for_sentences in (False, True))
    return layer_width(name, source, *folders) if (source := source_of(name)) else None


def probe(encoder: Encoder) -> Vectors:
    """The vectors of one fixed sentence, which a model file keeps."""
    return encoder.encode([_PROBE])[0]


def check_probe(encoder: Encoder, recorded: Vectors) -> None:
    """Refuse a model whose vectors are not the ones that this machine computes, rounding aside."""
    here, there = probe(encoder).astype(float).ravel(), recorded.astype(float).ravel()
    if here.shape != there.shape or here @ there < 0.95 * np.linalg.norm(here) * np.linalg.norm(there):
        raise BadModel(
            f"The encoder {encoder.name} gives other vectors here than where this model was trained. "
            "Train the model again on this machine."
        )


@cache
def _opened(name: str, cache_place: Path) -> Encoder:
    return ENCODERS.load(name)()


@cache
def _shared_encoder(name: str, cache_place: Path) -> CachedEncoder:
    def width() -> int:
        return 2 * (custom_width(name) or _WIDTH)

    return CachedEncoder(name, edition(name), width, vector_cache(), lambda: _load_network(fetch_encoder(name)))


def _load_network(folder: Path) -> Network:
    with reporting_damage(folder):
        return word_network(folder)
