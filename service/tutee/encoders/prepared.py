"""Networks that are ready to run: where they are kept, and how they are loaded."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from tutee.core.environment import setting
from tutee.core.errors import TuteeError
from tutee.core.home import cache_folder
from tutee.core.learner import VECTOR_STEP
from tutee.encoders.architecture import read_architecture
from tutee.encoders.cached_encoder import Network, Vectors, Words
from tutee.encoders.sources import Source, config_folder, naming

log = logging.getLogger(__name__)

_MOST_PIECES = 900  # Of a text: four windows. The mean of many more says little about any of them.


def prepared_folder(edition: str, parent: Path | None = None) -> Path:
    """Where an edition of an encoder is kept: under `parent`, or else where the settings say."""
    return Path(parent or setting("TUTEE_ENCODER_DIR") or cache_folder() / "encoders", edition)


def is_prepared(folder: Path) -> bool:
    return (folder / "spread.npy").exists()


def fetch_model(name: str, source: Source, folder: Path, for_sentences: bool = False) -> Path:
    """Download and prepare a model unless `folder` holds it."""
    if not is_prepared(folder):
        from filelock import FileLock

        from tutee.encoders.preparation import prepare

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / f"{folder.name}.lock"), naming(name):
            if not is_prepared(folder):
                log.warning("Preparing the encoder %s, once.", source.repository)
                prepare(source, folder, for_sentences)
    return folder


def layer_width(name: str, source: Source, *folders: Path) -> int:
    """The width of a model's layers, from any of the folders that it may have been prepared in, or else its config."""
    for folder in filter(is_prepared, folders):
        with reporting_damage(folder):
            return int(np.load(folder / "positions.npy", mmap_mode="r").shape[1])
    with naming(name):
        return read_architecture(config_folder(source)).width


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Turn any failure to load a prepared encoder into an error that names the fix."""
    try:
        yield
    except Exception as error:  # ONNX Runtime and the tokenizer raise classes of their own, or bare Exception.
        raise TuteeError(f"The encoder in {folder} is damaged. Delete that folder to have it rebuilt.") from error


def word_network(folder: Traversable) -> Network:
    """Load a network that gives each word a vector, whose dimensions have been made alike in mean and spread."""
    from tutee.encoders.transformer import Transformer, load_array

    mean, deviation = load_array(folder / "spread.npy")
    scale = 1 / (deviation * VECTOR_STEP)
    return partial(
        Transformer(folder), finish=lambda vectors: np.rint((vectors - mean) * scale).clip(-127, 127).astype(np.int8)
    )


def sentence_network(folder: Traversable, centred: bool = False) -> Network:
    """Load a network that gives one vector to each sentence of one word, which is a whole text.

    A model that was not trained to compare sentences points them all one way, which `centred` takes off.
    """
    from tutee.encoders.transformer import Transformer, load_array

    transformer = Transformer(folder)
    centre = load_array(folder / "spread.npy")[0] if centred else 0

    def network(sentences: Sequence[Words]) -> list[Vectors]:
        means = transformer.text_means([text for (text,) in sentences], _MOST_PIECES) - centre
        levels = np.rint(127 * means / np.abs(means).max(axis=1, keepdims=True)).astype(np.int8)
        return list(levels[:, None])

    return network
