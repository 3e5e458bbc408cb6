"""An encoder that looks in memory, then on disk, and runs its network only on what neither has."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from operator import attrgetter

import numpy as np
from cachetools import TTLCache
from numpy.typing import NDArray

from tutee.encoders.vector_cache import TOUCH_SECONDS, VectorCache, sweeping
from tutee.text.batches import batches

Words = tuple[str, ...]
Vectors = NDArray[np.int8]
Network = Callable[[Sequence[Words]], list[Vectors]]

_MEMORY_BYTES = 320 << 20
_LONGEST_IN_MEMORY = 100  # Words. Memory saves the cost of a lookup, which is little beside a longer text's bytes.
_WORDS_AT_ONCE = 8000


class CachedEncoder:
    def __init__(
        self, name: str, edition: str, width: int | Callable[[], int], disk: VectorCache, load: Callable[[], Network]
    ) -> None:
        """Wrap a network in the caches. `edition` sets its vectors apart from other encoders' on the disk.

        `width` may be a function, for a model that would have to be found in order to tell.
        """
        self.name = name
        self._width = width
        self._edition = edition
        self._disk = disk
        self._load = cache(load)
        # Entries expire, so that they are read again and the disk sees their use.
        self._memory: TTLCache[Words, Vectors] = TTLCache(_MEMORY_BYTES, TOUCH_SECONDS, getsizeof=attrgetter("nbytes"))
        self._lock = threading.Lock()
        self._loading = threading.Lock()

    @cached_property
    def width(self) -> int:
        return self._width() if callable(self._width) else self._width

    def network(self) -> Network:
        """The network, which is loaded on the first call."""
        with self._loading:
            return self._load()

    def encode(self, sentences: Sequence[Sequence[str]]) -> list[Vectors]:
        wanted = [tuple(sentence) for sentence in sentences]
        with self._lock:
            found = {words: vectors for words in wanted if (vectors := self._memory.get(words)) is not None}
        if missing := list(dict.fromkeys(words for words in wanted if words not in found)):
            fresh = self._read(missing)
            fresh |= self._compute([words for words in missing if words not in fresh])
            if not sweeping.get():
                with self._lock:
                    self._memory.update((words, fresh[words]) for words in fresh if len(words) <= _LONGEST_IN_MEMORY)
            found |= fresh
        return [found[words] for words in wanted]

    def cached(self, sentences: Sequence[Sequence[str]]) -> list[bool]:
        with self._lock:
            keys = [None if not words or tuple(words) in self._memory else self._key(words) for words in sentences]
        held = self._disk.holds([key for key in keys if key])
        return [key is None or key in held for key in keys]

    def _key(self, words: Sequence[str]) -> bytes:
        text = "\0".join([self._edition, *words])
        return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()

    def _vectors(self, data: bytes) -> Vectors:
        return np.frombuffer(data, np.int8).reshape(-1, self.width)

    def _read(self, sentences: list[Words]) -> dict[Words, Vectors]:
        keys = list(map(self._key, sentences))
        stored = self._disk.read(keys)
        return {
            words: self._vectors(data)
            for words, key in zip(sentences, keys, strict=True)
            if len(data := stored.get(key, b"")) == len(words) * self.width
        }

    def _compute(self, sentences: list[Words]) -> dict[Words, Vectors]:
        """Run the network and store its vectors. Sentences go in order of length, so that batches are full."""
        ordered = sorted(sentences, key=lambda words: sum(map(len, words)))
        computed: dict[Words, Vectors] = {}
        for batch in batches(map(len, ordered), _WORDS_AT_ONCE):
            data = [vectors.tobytes() for vectors in self.network()(ordered[batch])]
            self._disk.write(dict(zip(map(self._key, ordered[batch]), data, strict=True)))
            computed.update(zip(ordered[batch], map(self._vectors, data), strict=True))
        return computed
