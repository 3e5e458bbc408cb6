"""What the transformers library computes, against which tutee's own ONNX graph is tested.

transformers cannot be installed beside tutee, whose tokenizers is newer. So its results are kept in reference.npz,
which this file records when it is run in an environment that has torch and transformers.
"""

from pathlib import Path
from zlib import crc32

import numpy as np

RECORDED = Path(__file__).with_suffix(".npz")
REPOSITORIES = {"english": "distilbert/distilroberta-base", "multilingual": "FacebookAI/xlm-roberta-base"}
WORDS = ("Seven", "herons", "flew", "over", "Llandudno", "at", "6")
WIDTH, INNER_WIDTH = 48, 96  # Of a small RoBERTa with made-up weights.
EMBEDDINGS = np.random.RandomState(0).normal(size=(2, 7, WIDTH)).astype(np.float32)


def small_weight(name):
    """A weight of the small model, which its name alone decides."""
    rng = np.random.RandomState(crc32(name.encode()))
    rows = INNER_WIDTH if "intermediate" in name else WIDTH
    if name.endswith("bias") or "LayerNorm" in name:
        return rng.normal(float(name.endswith("weight")), 0.2, rows).astype(np.float32)
    columns = INNER_WIDTH if "output" in name and "attention" not in name else WIDTH
    return rng.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)


def record():
    import torch
    from transformers import AutoModel, AutoTokenizer, RobertaConfig, RobertaModel

    def kept_layers(model, **inputs):
        with torch.no_grad():
            states = model.eval()(**inputs, output_hidden_states=True).hidden_states
        return torch.cat([states[2], states[5]], dim=-1).numpy()

    config = RobertaConfig(hidden_size=WIDTH, intermediate_size=INNER_WIDTH, num_hidden_layers=5, layer_norm_eps=1e-5)
    small = RobertaModel(config, add_pooling_layer=False)
    for name, weight in small.named_parameters():  # The graph's input is the sum of the embeddings.
        weight.data = torch.zeros_like(weight) if "_embeddings" in name else torch.tensor(small_weight(name))
    results = {"small": kept_layers(small, inputs_embeds=torch.tensor(EMBEDDINGS))}

    for name, repository in REPOSITORIES.items():
        tokenizer = AutoTokenizer.from_pretrained(repository, add_prefix_space=True)
        pieces = tokenizer(list(WORDS), is_split_into_words=True, return_tensors="pt")
        [states] = kept_layers(AutoModel.from_pretrained(repository), **pieces)
        results[name] = np.stack([states[slice(*pieces.word_to_tokens(at))].mean(axis=0) for at in range(len(WORDS))])
    np.savez_compressed(RECORDED, **{name: array.astype(np.float16) for name, array in results.items()})


if __name__ == "__main__":
    record()
