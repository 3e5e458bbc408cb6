"""Turn a model into a folder that tutee can run with no network."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tutee.core.errors import TuteeError
from tutee.core.learner import Floats
from tutee.encoders.checkpoint import Checkpoint, read_checkpoint
from tutee.encoders.graph import build_graph
from tutee.encoders.sources import Source, checkpoint_folder
from tutee.encoders.transformer import Transformer
from tutee.text.tokens import split

_MULTILINGUAL_PIECES = 100_000  # A model with a larger vocabulary is taken to know many languages.


def prepare(source: Source, folder: Path, for_sentences: bool) -> None:
    """Download, check and convert a model. The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        downloads = Path(scratch) if source.sha256 else None  # A user's model is used again, for sentences or tuning.
        original, built = checkpoint_folder(source, downloads), Path(scratch, "built")
        checkpoint = open_checkpoint(original)
        shape = checkpoint.architecture
        convert(checkpoint, (shape.layers,) if for_sentences else shape.middle_layers, built)
        shutil.rmtree(folder, ignore_errors=True)
        built.rename(folder)


def open_checkpoint(folder: Path) -> Checkpoint:
    try:
        return read_checkpoint(folder)
    except TuteeError:
        raise
    except Exception as error:  # safetensors and the tokenizer raise classes of their own, or bare Exception.
        raise TuteeError(f"Its files cannot be read ({error}).") from error


def convert(
    checkpoint: Checkpoint, kept_layers: Sequence[int], folder: Path, sample: Sequence[Sequence[str]] = ()
) -> None:
    """Write a network into a new folder. Each dimension's mean and spread are measured on the sentences of `sample`."""
    sentences = sample or _ordinary_sentences(len(checkpoint.pieces) > _MULTILINGUAL_PIECES)

    def build_and_run(means: Floats | None) -> Floats:
        graph = build_graph(checkpoint.weight, means, checkpoint.architecture, kept_layers)
        (folder / "graph.onnx").write_bytes(graph.SerializeToString())
        return np.concatenate(Transformer(folder)(sentences))

    folder.mkdir()
    (folder / "tokenizer.json").write_text(checkpoint.tokenizer, encoding="utf-8")
    np.save(folder / "pieces.npy", checkpoint.pieces)
    np.save(folder / "positions.npy", checkpoint.positions)
    vectors = build_and_run(build_and_run(None).mean(axis=0).reshape(-1, checkpoint.architecture.width))
    np.save(folder / "spread.npy", np.stack([vectors.mean(axis=0), vectors.std(axis=0).clip(1e-6)]))


def _ordinary_sentences(multilingual: bool) -> list[list[str]]:
    samples = Path(__file__).with_name("calibration")
    files = [samples / "english.txt", *([samples / "multilingual.txt"] if multilingual else [])]
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    return [[line[start:end] for start, end in split(line)] for line in lines]
