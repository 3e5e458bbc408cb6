"""Fine-tuning in a project, on a tiny network."""

import time
from dataclasses import replace

import pytest
from sqlalchemy import select

import tutee
from tests.encoders.tiny import write_tiny_bert
from tests.projects.rig import TEXTS, tasks
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots
from tutee.projects.admin import actions
from tutee.projects.jobs import tuning
from tutee.store import queue
from tutee.store.tables.models import EncoderPart
from tutee.store.work import JobName

optimisation = pytest.importorskip("tutee.encoders.tuning.optimisation", reason="It needs EXTRAS=dev,tune")

ALL_BUT_ENCODING = [name for name in JobName if name != JobName.ENCODE]


@pytest.fixture
def project(rig, tmp_path):
    """A project with 30 labels, all of which count as checks. Each test has weights of its own, and so cold vectors."""
    words = sorted({word for text in TEXTS for word in text.split()})
    bert = write_tiny_bert(tmp_path / "bert", words, seed=list(str(tmp_path).encode()))
    made = rig.start(tasks(0, 30, labelled=True) + tasks(30, 90), config={"encoder": str(bert)})
    rig.tutee("audit", made, "--earlier-random")
    rig.settle()
    return made


def tune(rig, **options):
    rig.tutee("retrain", rig.project, "--tune")
    rig.settle(**options)
    return rig.status()


def stored_encoders(rig):
    with rig.store.session() as db:
        return set(db.scalars(select(EncoderPart.digest)))


def suggesting_models(rig):
    with rig.store.session() as db:
        return {entry.model for entry in queue.live_entries(db, rig.project)}


def halfway(monkeypatch, act):
    """Do something once, in the middle of the next run."""
    real, waiting = optimisation.tune_network, [act]

    def tune_network(checkpoint, draw, heads, recipe, seed, progress, saved):
        def interrupted(done, total):
            if waiting and done > total / 2:
                waiting.pop()()
            progress(done, total)

        return real(checkpoint, draw, heads, recipe, seed, interrupted, saved)

    monkeypatch.setattr(optimisation, "tune_network", tune_network)
    monkeypatch.setattr(tuning, "_REPORT_SECONDS", 0)


def test_a_tuned_model_goes_live_through_the_gate_and_no_round_runs_its_network(rig, project, monkeypatch, tmp_path):
    quick = rig.status()["model"]
    report = tune(rig, only=ALL_BUT_ENCODING)
    assert report["tuned"] and report["trained_on"] == 20 and report["estimate"]["checks"] == 10
    assert f"The tuned model {report['model']} serves" in report["gate"]["summary"]
    assert "tuned crf" in rig.tutee("status", project) and "tuned crf" in rig.tutee("models", project)

    with monkeypatch.context() as patch:
        patch.setattr("tutee.encoders.transformer.Transformer.__call__", None)
        rig.settle(only=[JobName.ROUND])
    assert quick in suggesting_models(rig) and rig.store.project(project).ranker == quick
    rig.settle()
    assert suggesting_models(rig) == {report["model"]}

    encoders = stored_encoders(rig)
    assert "nothing changed" in actions.wait_for(rig.store, project, JobName.TUNE, asked(rig), None).outcome
    rig.label(10)
    rig.settle()
    later = rig.status()
    assert later["tuned"] and later["trained_on"] == 30 and stored_encoders(rig) == encoders

    rig.tutee("export", project, "model", "--out", tmp_path / "model.tutee")
    rig.tutee("retrain", project, "--no-tune")
    rig.settle()
    assert not rig.status()["tuned"] and not stored_encoders(rig) and "tuned" not in rig.status()["gate"]["summary"]
    [prediction] = tutee.predict(tmp_path / "model.tutee", ["Sail to Oslo now"])
    assert [span["start"] for span in prediction.to_dict()["spans"]] == [8]


def asked(rig):
    since = time.time()
    tune(rig)
    return since


def test_a_tuned_model_that_is_worse_never_serves(rig, project, monkeypatch):
    real = type(SLOTS).fit

    def fit(kind, learner, examples, previous, resources):
        if resources.encoder.name.startswith("tuned"):
            examples = [replace(example, value=Slots()) for example in examples]
        return real(kind, learner, examples, previous, resources)

    monkeypatch.setattr(type(SLOTS), "fit", fit)
    assert actions.wait_for(rig.store, project, JobName.TUNE, asked(rig), None).held_back
    assert not rig.status()["tuned"] and "is held back: it scores 0.0" in rig.status()["gate"]["summary"]


@pytest.mark.acceptance
def test_without_checks_it_waits_for_some_that_it_has_not_learned(rig, project):
    rig.tutee("audit", project, "--no-earlier-random")
    rig.settle()
    assert not tune(rig)["tuned"] and "held back until it can be compared" in rig.status()["gate"]["summary"]
    rig.tutee("audit", project, "--earlier-random")
    rig.settle()
    assert not rig.status()["tuned"]
    rig.tutee("audit", project, 12)
    rig.settle()
    rig.label(12)
    rig.settle()
    assert rig.status()["tuned"] and rig.status()["estimate"]["checks"] == 10


def test_a_run_shows_its_progress_and_can_be_cancelled(rig, project, monkeypatch):
    def cancel():
        [job] = [job for job in rig.status()["background"] if job["job"] == "tuning"]
        assert job["summary"].startswith("Fine-tuning bert on") and 30 < job["done"] <= 50
        assert "Cancelled" in rig.tutee("retrain", project, "--cancel")

    halfway(monkeypatch, cancel)
    report = tune(rig)
    assert not (report["tuned"] or report["errors"] or report["background"] or stored_encoders(rig))
    assert "No tuning" in rig.tutee("retrain", project, "--cancel")
    assert tune(rig)["tuned"]


@pytest.mark.acceptance
def test_a_paused_run_goes_on_with_the_labels_that_it_began_with(rig, project, monkeypatch):
    halfway(monkeypatch, lambda: rig.tutee("pause", project))
    assert not tune(rig)["tuned"] and not stored_encoders(rig)
    rig.label(5)
    rig.tutee("resume", project)
    since = time.time()
    rig.settle()
    assert "on 20 labels" in actions.wait_for(rig.store, project, JobName.TUNE, since, None).outcome
    assert rig.status()["trained_on"] == 25


def test_forgetting_deleted_tasks_reaches_tuned_encoders_and_a_run_under_way(rig, project, monkeypatch):
    tune(rig)
    before = stored_encoders(rig)

    def forget():
        rig.studio.delete_tasks(project, [task["id"] for task in labelled[:1]])
        rig.tutee("forget", project, "--deleted")
        assert not stored_encoders(rig)

    labelled = rig.label(3)
    halfway(monkeypatch, forget)
    since = asked(rig)
    assert "on 22 labels" in actions.wait_for(rig.store, project, JobName.TUNE, since, None).outcome
    assert len(stored_encoders(rig) - before) == len(stored_encoders(rig)) == 1


@pytest.mark.acceptance
def test_a_schedule_tunes_and_old_encoders_are_not_kept(rig, project):
    assert "give --schedule too" in rig.tutee("connect", project, "--tune", code=1)
    rig.tutee("connect", project, "--tune", "--schedule", "*/10 * * * *")
    seen = set()
    for _ in range(3):
        rig.label(3)
        rig.wait(600, step=600)
        rig.settle()
        seen |= stored_encoders(rig)
    assert rig.status()["tuned"] and len(seen) == 3 and len(stored_encoders(rig)) == 2


def test_a_project_without_an_encoder_is_told_at_once(rig):
    assert "no encoder to fine-tune" in rig.tutee("retrain", rig.start(), "--tune", code=1)
