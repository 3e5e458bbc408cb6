"""Turn a model from Hugging Face into a folder that tutee can run with no network."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path
from typing import cast

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from tutee.core.errors import TuteeError
from tutee.core.learner import Floats
from tutee.encoders.graph import Architecture, build_graph
from tutee.encoders.pretrained import Source
from tutee.encoders.transformer import WINDOW, Transformer
from tutee.text.tokens import split


def prepare(name: str, source: Source, folder: Path, architecture: Architecture) -> None:
    """Download, check and convert a model. The folder appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            tokenizer, weights = (
                hf_hub_download(source.repository, file, revision=source.revision, local_dir=scratch)
                for file in ("tokenizer.json", "model.safetensors")
            )
        except Exception as error:  # The hub's client raises its own errors, its HTTP library's, and OSError.
            raise TuteeError(
                f"The encoder {name} ({source.repository}) could not be downloaded: {type(error).__name__}. "
                f"Connect this machine to huggingface.co; or run `tutee encoder fetch {name} --out DIR` on one that is "
                "connected, copy DIR here and set TUTEE_ENCODER_DIR to it; or do without, with `--encoder none`."
            ) from error
        with Path(weights).open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != source.sha256:
                raise TuteeError(
                    f"The download of {source.repository} is not the model that tutee was made for. "
                    "Try again; if it stays so, check the mirror or proxy that HF_ENDPOINT or HTTPS_PROXY names."
                )
        built = Path(scratch, "built")
        built.mkdir()
        unpadded = json.loads(Path(tokenizer).read_bytes()) | {"padding": None, "truncation": None}
        (built / "tokenizer.json").write_text(json.dumps(unpadded, ensure_ascii=False), encoding="utf-8")
        _convert(weights, _calibration_sentences(name), built, architecture)
        shutil.rmtree(folder, ignore_errors=True)
        built.rename(folder)


def _convert(weights: str, sentences: list[list[str]], folder: Path, architecture: Architecture) -> None:
    with safe_open(weights, "np") as tensors:

        def weight(name: str) -> Floats:
            return cast(Floats, tensors.get_tensor(architecture.prefix + name))

        def build_and_run(means: Floats | None) -> Floats:
            (folder / "graph.onnx").write_bytes(build_graph(weight, means, architecture).SerializeToString())
            return np.concatenate(Transformer(folder)(sentences))

        table = tensors.get_slice(f"{architecture.prefix}embeddings.word_embeddings.weight")
        rows, width = table.get_shape()
        blocks = [table[start : min(rows, start + 8192)].astype(np.float16) for start in range(0, rows, 8192)]
        np.save(folder / "pieces.npy", np.concatenate(blocks))
        positions = weight("embeddings.position_embeddings.weight")[architecture.first_position :][: WINDOW + 2]
        np.save(folder / "positions.npy", positions + weight("embeddings.token_type_embeddings.weight")[0])
        vectors = build_and_run(build_and_run(None).mean(axis=0).reshape(-1, width))
    np.save(folder / "spread.npy", np.stack([vectors.mean(axis=0), vectors.std(axis=0)]))


def _calibration_sentences(name: str) -> list[list[str]]:
    """Ordinary text, on which each dimension's mean and standard deviation are measured."""
    samples = Path(__file__).with_name("calibration")
    files = [samples / f"{language}.txt" for language in sorted({"english", name})]
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    return [[line[start:end] for start, end in split(line)] for line in lines]
