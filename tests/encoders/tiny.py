"""Small models with random weights, written as Hugging Face would write them. Making one needs no torch."""

import json
import string
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

WIDTH, LAYERS = 32, 2
_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_CHARACTERS, *(f"##{each}" for each in _CHARACTERS)]


def write_tiny_bert(folder, words=(), seed=0, **config):
    """A BERT that spells out all but `words`, with only a vocabulary for a tokenizer, as older models have."""
    folder, rng, vocabulary = Path(folder), np.random.default_rng(seed), list(dict.fromkeys([*_VOCABULARY, *words]))
    weights = {}

    def add(name, *shape):
        is_norm = name.endswith("LayerNorm")
        weights[f"bert.{name}.weight"] = np.ones(shape) if is_norm else rng.normal(0, 0.05, shape)
        if "_embeddings" not in name:
            weights[f"bert.{name}.bias"] = np.zeros(shape[0])

    for name, rows in {"word": len(vocabulary), "position": 256, "token_type": 2}.items():
        add(f"embeddings.{name}_embeddings", rows, WIDTH)
    add("embeddings.LayerNorm", WIDTH)
    for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
        for name in ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"):
            add(f"{layer}.{name}", WIDTH, WIDTH)
        add(f"{layer}.attention.output.LayerNorm", WIDTH)
        add(f"{layer}.intermediate.dense", 2 * WIDTH, WIDTH)
        add(f"{layer}.output.dense", WIDTH, 2 * WIDTH)
        add(f"{layer}.output.LayerNorm", WIDTH)
    sizes = {
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
    }
    described = {"model_type": "bert", "max_position_embeddings": 256, "vocab_size": len(vocabulary), **sizes, **config}
    folder.mkdir(parents=True, exist_ok=True)
    save_file({name: array.astype(np.float32) for name, array in weights.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(described))
    (folder / "vocab.txt").write_text("\n".join(vocabulary))
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    return folder
