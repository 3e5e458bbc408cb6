"""Small models, from files and from a project."""

import json
import re

import pytest
from click.testing import CliRunner

import tutee
from tests.projects.rig import TEXTS, tasks
from tests.slots.helpers import whole_postings
from tutee.core.errors import TuteeError
from tutee.encoders.transformer import Transformer
from tutee.evaluation import small_model
from tutee.projects.reports.downloads import list_downloads, read_download, request_download
from tutee.projects.reports.export import Contents
from tutee_server.cli.main import main


def test_a_small_model_learns_every_target_from_the_pool_and_runs_no_transformer(tmp_path, monkeypatch):
    rows = whole_postings()
    for name, some in [("labelled", rows[:24]), ("pool", [{"text": row["text"]} for row in rows[24:70]])]:
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, some)))
    monkeypatch.chdir(tmp_path)
    command = "train slots labelled.jsonl --small --pool pool.jsonl --most-loss 50 --out small.tutee"
    said = CliRunner().invoke(main, command.split(), catch_exceptions=False).stderr
    assert "learned from 46 unlabelled texts. On 24 labels that neither had learned" in said

    assert re.search(r": field [\d.]+ against [\d.]+; relations .*; spans ", said)

    monkeypatch.setattr(Transformer, "_states", None)
    model = tutee.load("small.tutee")
    assert f"is {model.info.score:.1f} (" in said and f"full model's {model.info.full_score:.1f} (" in said
    assert (model.info.encoder, model.info.checks, model.info.trained_on) == ("english-static", 24, 24)
    targets = tutee.evaluate(model, rows[200:])["targets"]
    assert targets["spans"]["score"] > 70 and all(target["score"] > 20 for target in targets.values())


def test_no_model_is_scored_on_a_text_that_it_or_its_teacher_learned(rows, monkeypatch):
    learned = {}

    def distil(model, student, labels, pool, progress, real=small_model.distil):
        fitted = real(model, student, labels, pool, progress)
        learned[id(fitted)] = {*(one.document.text for one in labels), *(one.text for one in pool)}, fitted
        return fitted

    def predict_labels(kind, model, labels, real=small_model.predict_labels):
        assert not learned.get(id(model), [set()])[0] & {one.document.text for one in labels}
        return real(kind, model, labels)

    monkeypatch.setattr(small_model, "distil", distil)
    monkeypatch.setattr(small_model, "predict_labels", predict_labels)
    tutee.train("slots", rows[:12], small=True, pool=rows[:16], most_loss=100)
    assert len(learned) == 5


def test_a_much_worse_student_is_refused_with_both_scores(rows):
    with pytest.raises(TuteeError, match=r"much worse.*its F1 is \d.*full model's \d.*--most-loss \d"):
        tutee.train("slots", rows[:12], small=True, pool=[])


def test_what_cannot_be_made_or_measured_is_refused(rows):
    with pytest.raises(TuteeError, match="takes 10 labels"):
        tutee.train("slots", rows[:5], small=True, pool=rows[5:9])
    with pytest.raises(TuteeError, match="runs no transformer"):
        tutee.train("slots", rows[:12], encoder="none", small=True, pool=rows[12:20])
    with pytest.raises(TuteeError, match="no small model of trees"):
        tutee.train(
            "trees", [{"tree": "(S (NP (NNS Dogs)) (VP (VBP bark)))"}], learner="pcfg", small=True, pool=["Dogs bark."]
        )
    with pytest.raises(TuteeError, match="for a small model"):
        tutee.train("slots", rows[:12], most_loss=3)


def test_a_project_exports_one_by_the_command_and_by_a_job(rig, tmp_path):
    rig.start(tasks(0, 20, labelled=True) + tasks(20, 40), config={"encoder": "english"})
    said = rig.tutee("export", rig.project, "model", "--small", "--out", tmp_path / "small.tutee")
    assert "20 unlabelled texts. On 20 labels" in said and "Wrote a small version of model" in said
    model = tutee.load(tmp_path / "small.tutee")
    assert (model.info.project, model.info.encoder) == (rig.project, "english-static")
    found = [guess.to_dict()["template"]["city"] for guess in model.predict(TEXTS[50:60])]
    assert found == [[text.split()[-2]] for text in TEXTS[50:60]]
    assert "goes with" in rig.tutee("export", rig.project, "labels", "--small", "--out", tmp_path / "a.jsonl", code=2)

    download = request_download(rig.runtime, rig.project, Contents.SMALL, ".tutee", 0)
    [(waiting, failure)] = list_downloads(rig.store, rig.project)
    assert (waiting.size, failure) == (None, None)
    rig.settle()
    assert read_download(rig.store, rig.project, download).data == (tmp_path / "small.tutee").read_bytes()
