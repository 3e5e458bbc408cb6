"""A fine-tuned encoder: a zip of prepared networks, which goes wherever its model goes and runs without torch."""

import hashlib
import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources.abc import Traversable

from tutee.core.errors import BadModel
from tutee.encoders.cached_encoder import CachedEncoder, Network
from tutee.encoders.prepared import sentence_network, word_network
from tutee.encoders.pretrained import vector_cache
from tutee.encoders.sentences import CachedSentenceEncoder

WORDS, SENTENCES = "words", "sentences"  # The archive's folders.


@dataclass(frozen=True)
class Tuning:
    """What is known of a tuned encoder without its archive."""

    digest: str  # Of the archive.
    encoder: str  # The name of the frozen one that it stands in for.
    word_width: int  # Of its vectors; 0 if it has no such network.
    sentence_width: int


class TunedEncoder:
    """Gives the encoders that learners use. The archive is read only when a text is not in the cache."""

    def __init__(self, tuning: Tuning, read: Callable[[], bytes]) -> None:
        self.tuning = tuning
        self._read = read
        self.words = self._encoder(WORDS, tuning.word_width, word_network)
        vectors = self._encoder(SENTENCES, tuning.sentence_width, sentence_network)
        self.sentences = CachedSentenceEncoder(vectors) if vectors else None

    def archive(self) -> bytes:
        if digest_of(data := self._read()) != self.tuning.digest:
            raise BadModel("The model's tuned encoder is damaged or gone. Tune it again.")
        return data

    def _encoder(self, folder: str, width: int, load: Callable[[Traversable], Network]) -> CachedEncoder | None:
        name = f"tuned-{self.tuning.digest}-{folder}"
        return CachedEncoder(name, name, width, vector_cache(), partial(self._load, folder, load)) if width else None

    def _load(self, name: str, load: Callable[[Traversable], Network]) -> Network:
        from tutee.encoders.graph import check_graph

        data = self.archive()
        try:
            folder = zipfile.Path(io.BytesIO(data), f"{name}/")
            check_graph((folder / "graph.onnx").read_bytes())
            return load(folder)
        except Exception as error:  # ONNX Runtime and the tokenizer raise classes of their own, or bare Exception.
            raise BadModel(f"The model's tuned encoder cannot be used ({error}). Tune it again.") from error


def digest_of(archive: bytes) -> str:
    return hashlib.sha256(archive).hexdigest()[:40]
