"""Fine-tuning through the library and the command, on a tiny network."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import onnx
import pytest
from click.testing import CliRunner

import tutee
from tests.encoders.tiny import write_tiny_bert
from tests.projects.rig import TEXTS
from tutee.core.errors import BadModel, TuteeError
from tutee.core.kind import Reading
from tutee.core.lessons import Lesson, Targets, each_word
from tutee.encoders.checkpoint import read_checkpoint
from tutee.encoders.pieces import Splitter
from tutee.encoders.preparation import convert
from tutee.encoders.recipe import Recipe
from tutee.encoders.sources import Source
from tutee.encoders.transformer import Transformer
from tutee.encoders.tuned import TunedEncoder, digest_of
from tutee.encoders.tuning.batches import word_windows
from tutee.kinds.trees.kind import TREES
from tutee_server.cli.main import main

optimisation = pytest.importorskip("tutee.encoders.tuning.optimisation", reason="It needs EXTRAS=dev,tune")

WORDS = sorted({word for text in TEXTS for word in text.split()})


def row(text):
    end, verb = text.rindex(" "), text.split()[0]
    city = {
        "start": end - 4,
        "end": end,
        "label": "city",
        "choices": {"side": ["west" if text[end - 4] < "L" else "east"]},
    }
    return {
        "text": text,
        "spans": [{"start": 0, "end": len(verb), "label": "first"}, city],
        "relations": [{"from": 0, "to": 1, "label": "towards"}],
        "choices": {"when": [text.split()[-1]]},
    }


ROWS = list(map(row, TEXTS[:60]))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"), WORDS)


@pytest.fixture(scope="module")
def tuned(bert):
    return tutee.train("slots", ROWS[:40], encoder=str(bert), tune=True, epochs=2)


def test_a_tuned_model_learns_a_whole_template(tuned):
    targets = tutee.evaluate(tuned, ROWS[40:])["targets"]
    assert set(targets) == {"spans", "relations", "side", "when"}
    assert all(target["score"] > 85 for target in targets.values()), targets
    assert tuned.info.tuned and tuned.trainer.tuned.words and tuned.trainer.tuned.sentences


def test_its_file_needs_neither_torch_nor_the_encoder_that_it_came_from(tmp_path):
    folder, path = write_tiny_bert(tmp_path / "bert", WORDS, seed=7), tmp_path / "model.tutee"
    data = tmp_path / "rows.jsonl"
    data.write_text("".join(json.dumps({"text": each["text"], "choices": each["choices"]}) + "\n" for each in ROWS))
    arguments = ["train", "slots", data, "--encoder", folder, "--tune", "--epochs", "1", "--out", path]
    assert CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).exit_code == 0
    assert "tuned: yes" in CliRunner().invoke(main, ["info", str(path)]).output
    (folder / "model.safetensors").unlink()
    script = (
        "import sys; sys.modules['torch'] = sys.modules['transformers'] = None; import tutee\n"
        f"print(tutee.predict({str(path)!r}, ['Sail to Nuuk soon {tmp_path.name}'])[0].to_dict()['choices'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{'when': ['soon']}"


def test_a_saved_model_predicts_the_same_and_a_changed_encoder_is_refused(tuned, tmp_path):
    tuned.save(path := tmp_path / "model.tutee")
    expected = [each.to_dict() for each in tuned.predict(TEXTS[60:65])]
    assert [each.to_dict() for each in tutee.predict(path, TEXTS[60:65])] == expected
    with ZipFile(path) as original, ZipFile(tmp_path / "changed.tutee", "w") as changed:
        for name in original.namelist():
            changed.writestr(name, original.read(name) + b"?" * (name == "encoder.zip"))
    with pytest.raises(TuteeError, match="tuned encoder is damaged"):
        tutee.load(tmp_path / "changed.tutee")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda graph: setattr(graph.node[0], "op_type", "Loop"),
        lambda graph: graph.initializer[0].external_data.add(key="location", value="notes.txt"),
    ],
)
def test_a_graph_that_could_do_more_than_arithmetic_is_not_run(tuned, spoil):
    data = io.BytesIO()
    with ZipFile(io.BytesIO(tuned.trainer.tuned.archive())) as original, ZipFile(data, "w") as changed:
        model = onnx.ModelProto.FromString(original.read("words/graph.onnx"))
        spoil(model.graph)
        changed.writestr("words/graph.onnx", model.SerializeToString())
    encoder = TunedEncoder(replace(tuned.trainer.tuned.tuning, digest=digest_of(data.getvalue())), data.getvalue)
    with pytest.raises(BadModel, match="not one that tutee builds"):
        encoder.words.encode([["Hello"]])


@pytest.mark.acceptance
def test_a_small_model_is_measured_on_labels_that_the_encoder_has_not_learned(bert):
    rows = [{"text": each["text"], "spans": each["spans"][:1]} for each in ROWS]
    model = tutee.train(
        "slots", rows, encoder=str(bert), tune=True, epochs=1, small=True, pool=TEXTS[60:90], most_loss=100
    )
    assert (model.info.checks, model.info.tuned, model.trainer.tuned) == (12, False, None)


def test_trees_are_tuned(bert):
    examples = TREES.read_labelled(TREES.sample.labelled, Reading()).examples[:8]
    rows = [{"text": one.document.text} | TREES.to_row(one.document, one.value) for one in examples]
    model = tutee.train("trees", rows, encoder=str(bert), tune=True, epochs=1)
    assert model.info.tuned and tutee.evaluate(model, rows)["score"] > 50


@pytest.mark.parametrize(
    ("kind", "data", "options", "message"),
    [
        ("slots", ROWS, {"encoder": "none"}, "no encoder to fine-tune"),
        ("slots", [{"text": "Oslo", "spans": []}], {"learner": "rapier"}, "no encoder to fine-tune"),
        ("slots", [{"text": "It is what it is", "spans": []}], {}, "nothing to fine-tune on"),
        ("forms", [{"text": "who is it", "form": "answer(A,person(A))"}], {}, "no fine-tuning for forms"),
    ],
)
def test_what_cannot_be_tuned_is_refused(kind, data, options, message):
    with pytest.raises(TuteeError, match=message):
        tutee.train(kind, data, tune=True, **options)


class Killed(Exception):
    pass


def tune_on_first_words(bert, progress=lambda done, total: None, saved=None):
    """Teach each word of a text what its first word is, which only attention can tell it."""
    checkpoint, firsts = read_checkpoint(bert), sorted({text.split()[0] for text in TEXTS})
    known = np.ones(len(firsts), np.bool_)
    texts = [tuple(text.split()) for text in TEXTS[:24]]
    lessons = [
        Lesson(words, (Targets("first", each_word(len(words)), np.full(len(words), firsts.index(words[0])), known),))
        for words in texts
    ]
    windows = word_windows(lessons, Splitter(checkpoint.tokenizer))
    recipe = Recipe(Source(str(bert), ""), for_sentences=False, epochs=30, rate=0.01)
    heads = {"first": lessons[0].targets[0]}
    return optimisation.tune_network(checkpoint, lambda rng: windows, heads, recipe, 0, progress, saved)


def test_tuning_teaches_the_exported_network_and_a_killed_run_goes_on_where_it_was(bert, tmp_path, monkeypatch):
    def spread(checkpoint, name):
        """How far apart the last words of texts with one first word lie, beside those of any two."""
        convert(checkpoint, (2,), tmp_path / name)
        sentences = [text.split() for text in TEXTS[24:]]
        lasts = np.array([vectors[-1] for vectors in Transformer(tmp_path / name)(sentences)])
        distances = np.linalg.norm(lasts[:, None] - lasts, axis=-1)
        verbs = np.array([words[0] for words in sentences])
        return distances[verbs[:, None] == verbs].mean() / distances.mean()

    whole = tune_on_first_words(bert)
    assert spread(whole, "tuned") < 0.5 < spread(read_checkpoint(bert), "frozen")

    def die_halfway(done, total):
        if done > total / 2:
            raise Killed

    monkeypatch.setattr(optimisation, "_SAVE_SECONDS", 0)
    with pytest.raises(Killed):
        tune_on_first_words(bert, die_halfway, tmp_path / "run" / "state")
    shares = []
    resumed = tune_on_first_words(bert, lambda done, total: shares.append(done / total), tmp_path / "run" / "state")
    name = "encoder.layer.1.output.dense.weight"
    assert shares[0] > 0.5 and np.allclose(resumed.weight(name), whole.weight(name), atol=1e-5)
