"""The int8 graph gives what transformers gives, rounding aside, and is built only from the pinned weights."""

import numpy as np
import onnxruntime
import pytest

from tests.encoders.reference import EMBEDDINGS, RECORDED, REPOSITORIES, WIDTH, WORDS, small_weight
from tutee.core.errors import TuteeError
from tutee.encoders.graph import Architecture, build_graph
from tutee.encoders.pretrained import SOURCES, fetch_encoder
from tutee.encoders.transformer import Transformer


def relative_error(vectors, name):
    """Against how much the reference's vectors differ from one another, since all share a large mean."""
    with np.load(RECORDED) as recorded:
        expected = recorded[name].astype(np.float32)
    return np.linalg.norm(vectors - expected) / np.linalg.norm(expected - expected.mean(axis=-2, keepdims=True))


def test_the_graph_computes_robertas_layers():
    def run(means):
        graph = build_graph(small_weight, means, Architecture()).SerializeToString()
        return onnxruntime.InferenceSession(graph).run(None, {"embeddings": EMBEDDINGS})[0]

    means = run(None).mean(axis=(0, 1)).reshape(-1, WIDTH)
    assert relative_error(run(means), "small") < 0.06


@pytest.mark.parametrize("name", SOURCES)
def test_a_prepared_encoder_gives_the_vectors_of_its_pretrained_model(name):
    assert SOURCES[name].repository == REPOSITORIES[name]
    [vectors] = Transformer(fetch_encoder(name))([WORDS])
    assert relative_error(vectors, name) < {"english": 0.12, "multilingual": 0.25}[name]


def test_weights_that_have_changed_are_refused(tmp_path, monkeypatch):
    def download(repository, file, revision, local_dir):
        assert revision == SOURCES["english"].revision
        (tmp_path / file).write_text("{}")
        return tmp_path / file

    monkeypatch.setattr("tutee.encoders.preparation.hf_hub_download", download)
    with pytest.raises(TuteeError, match="not the model that tutee was made for"):
        fetch_encoder("english", tmp_path / "encoders")
    assert not (tmp_path / "encoders" / "english-1").exists()
