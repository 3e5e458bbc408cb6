"""An encoder that is named by its folder, or by its name on Hugging Face."""

import shutil

import pytest
from click.testing import CliRunner

import tutee
from tests.encoders.tiny import write_tiny_bert
from tests.projects.rig import TEXTS, tasks
from tutee.core.errors import TuteeError
from tutee.encoders.pretrained import SOURCES, fetch_encoder, pin_encoder
from tutee_server.cli.main import main

ROWS = [
    {
        "text": text,
        "spans": [{"start": text.rindex(" ") - 4, "end": text.rindex(" "), "label": "city"}],
        "choices": {"when": [text.split()[-1]]},
    }
    for text in TEXTS[:40]
]


@pytest.fixture
def on_another_machine(tmp_path, monkeypatch):
    """Gives tutee a cache of its own, and an empty one at each call."""

    def move(name):
        monkeypatch.setenv("TUTEE_CACHE_DIR", str(tmp_path / name))

    tutee.train("slots", ROWS, encoder="none")  # Compiled code is then loaded from the usual cache.
    move("first")
    return move


def test_a_folder_is_pinned_in_the_model_file(tmp_path, monkeypatch, on_another_machine):
    folder = write_tiny_bert(tmp_path / "my bert")
    monkeypatch.chdir(tmp_path)
    model = tutee.train("slots", ROWS[:30], encoder="my bert")
    assert model.info.encoder.startswith(f"{folder}@") and tutee.evaluate(model, ROWS[30:])["score"] > 90
    model.save("model.tutee")
    expected = [prediction.to_dict() for prediction in model.predict(TEXTS[50:53])]

    shutil.copytree(folder, "copy")
    write_tiny_bert(folder, seed=1)
    assert pin_encoder("my bert") != model.info.encoder
    on_another_machine("second")
    with pytest.raises(TuteeError, match="its files have changed"):
        tutee.load("model.tutee")
    assert CliRunner().invoke(main, ["encoder", "fetch", "copy"]).exit_code == 0
    assert [prediction.to_dict() for prediction in tutee.predict("model.tutee", TEXTS[50:53])] == expected


def test_a_project_keeps_the_revision_that_it_was_connected_with(rig, tmp_path, on_another_machine):
    folder = write_tiny_bert(tmp_path / "bert")
    rig.start(tasks(0, 20, labelled=True) + tasks(20, 60), config={"encoder": str(folder)})
    pinned = rig.status()["encoder"]
    write_tiny_bert(folder, seed=1)
    rig.label(10)
    rig.settle()
    assert rig.status()["encoder"] == pinned != pin_encoder(str(folder))
    assert rig.store.project(rig.project).serving > 1


def test_a_name_on_hugging_face_is_pinned_to_its_commit():
    english = SOURCES["english"]
    pinned = pin_encoder(english.repository)
    assert pinned == f"{english.repository}@{english.revision}" == pin_encoder(pinned)


@pytest.mark.parametrize(
    ("config", "spoil", "message"),
    [
        ({"model_type": "gpt2"}, None, "of the type 'gpt2'. Choose one of bert"),
        ({"hidden_act": "relu"}, None, "hidden_act is 'relu'"),
        ({"max_position_embeddings": 128}, None, "reads 128 pieces"),
        ({"num_hidden_layers": 3}, None, "lack encoder.layer.2"),
        ({}, lambda folder: (folder / "model.safetensors").unlink(), "has no model.safetensors"),
        ({}, lambda folder: (folder / "model.safetensors").write_text("?"), "cannot be read"),
        ({}, lambda folder: (folder / "config.json").write_text("[]"), "config.json cannot be read"),
        ({}, shutil.rmtree, "no such folder"),
    ],
)
def test_a_folder_that_cannot_be_used_is_refused_with_the_cause(tmp_path, config, spoil, message):
    folder = write_tiny_bert(tmp_path / "bert", **config)
    if spoil:
        spoil(folder)
    with pytest.raises(TuteeError, match=f"The encoder {folder}.* cannot be used.*{message}"):
        fetch_encoder(pin_encoder(str(folder)), tmp_path / "prepared")


def test_weights_that_have_changed_are_refused(tmp_path, monkeypatch):
    def download(repository, file, revision, cache_dir):
        assert revision == SOURCES["english"].revision
        (tmp_path / file).write_text("{}")
        return tmp_path / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(TuteeError, match="not the model that tutee was made for"):
        fetch_encoder("english", tmp_path / "encoders")
    assert not (tmp_path / "encoders" / "english-1").exists()
