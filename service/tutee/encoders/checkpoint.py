"""Read a model in Hugging Face's layout. BERT and its kin are one network under several names, and BERT's are used."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer
from tokenizers.processors import RobertaProcessing

from tutee.core.errors import TuteeError
from tutee.core.learner import Floats
from tutee.encoders.architecture import WINDOW, Architecture, read_architecture

_TABLE = "embeddings.word_embeddings.weight"
_TOKEN_TYPES = "embeddings.token_type_embeddings.weight"
_ROWS_AT_ONCE = 8192
_IN_BERT = {
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    # DistilBERT's names.
    "transformer.layer": "encoder.layer",
    "q_lin": "self.query",
    "k_lin": "self.key",
    "v_lin": "self.value",
    "out_lin": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}


class Checkpoint(NamedTuple):
    """A network's weights in full precision, with its tokenizer."""

    architecture: Architecture
    tokenizer: str  # As JSON.
    pieces: NDArray[np.float16]  # The embedding of each.
    positions: Floats  # What is added to those, at each place in a window.
    weight: Callable[[str], Floats]  # Any other, by its name.


def read_checkpoint(folder: Path) -> Checkpoint:
    import ml_dtypes  # noqa: F401  It teaches numpy bfloat16, in which some models are saved.

    architecture = read_architecture(folder)
    tensors = safe_open(folder / "model.safetensors", "np")
    stored = tensors.keys()
    prefix = next((name.removesuffix(_TABLE) for name in stored if name.endswith(_TABLE)), "")
    names = {_in_bert(name.removeprefix(prefix)): name for name in stored}

    def stored_as(name: str) -> str:
        if name not in names:
            raise TuteeError(f"Its weights lack {name}, so they are not those of the model that config.json describes.")
        return str(names[name])

    def weight(name: str) -> Floats:
        return np.asarray(tensors.get_tensor(stored_as(name)), np.float32)

    table = tensors.get_slice(stored_as(_TABLE))
    rows, _ = table.get_shape()
    blocks = [table[at : min(rows, at + _ROWS_AT_ONCE)].astype(np.float16) for at in range(0, rows, _ROWS_AT_ONCE)]
    positions = weight("embeddings.position_embeddings.weight")[architecture.first_position :][: WINDOW + 2]
    if _TOKEN_TYPES in names:
        positions = positions + weight(_TOKEN_TYPES)[0]
    return Checkpoint(architecture, _tokenizer(folder), np.concatenate(blocks), positions, weight)


def _in_bert(name: str) -> str:
    for theirs, berts in _IN_BERT.items():
        name = name.replace(theirs, berts)
    return name


def _tokenizer(folder: Path) -> str:
    """The tokenizer, set neither to pad nor to truncate. Older models have only the vocabulary to make it from."""
    if (folder / "tokenizer.json").exists():
        described = (folder / "tokenizer.json").read_text(encoding="utf-8")
    elif (folder / "vocab.txt").exists():
        settings = folder / "tokenizer_config.json"
        lowercase = json.loads(settings.read_bytes()).get("do_lower_case", True) if settings.exists() else True
        described = BertWordPieceTokenizer(str(folder / "vocab.txt"), lowercase=lowercase).to_str()
    else:
        bytewise = ByteLevelBPETokenizer(str(folder / "vocab.json"), str(folder / "merges.txt"))
        end, start = ((mark, bytewise.token_to_id(mark)) for mark in ("</s>", "<s>"))
        bytewise.post_processor = RobertaProcessing(end, start)
        described = bytewise.to_str()
    return json.dumps(json.loads(described) | {"padding": None, "truncation": None}, ensure_ascii=False)
