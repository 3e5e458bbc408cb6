"""The int8 graph gives what transformers gives, rounding aside."""

import numpy as np
import pytest

from tests.encoders.tiny import write_tiny_bert
from tutee.encoders.pretrained import encoder_source, fetch_encoder, pin_encoder
from tutee.encoders.sources import checkpoint_folder
from tutee.encoders.transformer import Transformer

torch = pytest.importorskip("torch", reason="It needs the extra tune: make test EXTRAS=dev,tune")
transformers = pytest.importorskip("transformers")

WORDS = ["Seven", "herons", "flew", "over", "Llandudno", "at", "6"]
SIZES = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 3, "num_attention_heads": 4}


def relative_error(name, layers):
    """Against how much the reference's vectors differ from one another, since all share a large mean."""
    folder = checkpoint_folder(encoder_source(name))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, add_prefix_space=True)
    pieces = tokenizer(WORDS, is_split_into_words=True, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    with torch.no_grad():
        states = model(pieces["input_ids"], output_hidden_states=True).hidden_states
    [kept] = torch.cat([states[layer] for layer in layers], dim=-1).numpy()
    expected = np.stack([kept[slice(*pieces.word_to_tokens(at))].mean(axis=0) for at in range(len(WORDS))])
    [vectors] = Transformer(fetch_encoder(name))([WORDS])
    return np.linalg.norm(vectors - expected) / np.linalg.norm(expected - expected.mean(axis=0))


@pytest.mark.parametrize(
    ("model_type", "config", "dtype"),
    [
        ("bert", SIZES, torch.float32),
        ("bert", SIZES, torch.bfloat16),
        ("electra", SIZES | {"embedding_size": 48}, torch.float16),
        ("roberta", SIZES | {"layer_norm_eps": 1e-5}, torch.float32),
        ("xlm-roberta", SIZES, torch.float32),
        ("camembert", SIZES, torch.float32),
        ("distilbert", {"dim": 48, "hidden_dim": 96, "n_layers": 3, "n_heads": 4}, torch.float32),
    ],
)
def test_a_folder_of_each_type_gives_the_vectors_of_transformers(tmp_path, monkeypatch, model_type, config, dtype):
    monkeypatch.setenv("TUTEE_ENCODER_DIR", str(tmp_path / "prepared"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(write_tiny_bert(tmp_path / "vocabulary"))
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, vocab_size=len(tokenizer), initializer_range=0.1, **config)
    transformers.AutoModelForTokenClassification.from_config(config).to(dtype).save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    assert relative_error(pin_encoder(str(tmp_path / "model")), (1, 3)) < 0.06


@pytest.mark.parametrize(
    ("name", "layers", "most"),
    [
        ("english", (2, 5), 0.12),
        pytest.param("multilingual", (2, 5), 0.25, marks=pytest.mark.acceptance),
        pytest.param("dslim/bert-base-NER", (4, 8), 0.2, marks=pytest.mark.acceptance),
        pytest.param("distilbert/distilbert-base-uncased", (2, 5), 0.2, marks=pytest.mark.acceptance),
    ],
)
def test_a_prepared_encoder_gives_the_vectors_of_its_pretrained_model(name, layers, most):
    assert relative_error(pin_encoder(name), layers) < most
