"""What a project's models are built on, and what becomes of them."""

import time
from dataclasses import replace
from importlib.metadata import EntryPoint

import pytest
from sqlalchemy import select, update

from tests.projects.quality import add_labelled, first_word, nothing, relabel, start_with_checks
from tests.projects.rig import CONFIG, TEXTS, answer, tasks
from tutee.core.errors import TuteeError
from tutee.kinds import LEARNERS
from tutee.kinds.slots.learners.crf.learner import CrfLearner
from tutee.kinds.slots.value import Slots
from tutee.projects import models
from tutee.projects.admin.actions import pin
from tutee.projects.jobs import slow_training
from tutee.projects.jobs.dispatch import JOBS, SLOW
from tutee.projects.models import forget_models, open_model
from tutee.projects.reports import details
from tutee.store.tables.models import ModelRecord
from tutee.store.tables.projects import Note
from tutee.store.tables.queue import Ranking
from tutee.store.work import JobName
from tutee.training.trainer import Trainer

ROUNDS = [JobName.ROUND, JobName.SCAN]
QUICK = [name for name, job in JOBS.items() if job.queue != SLOW]


@pytest.fixture
def starts(monkeypatch):
    """The model that each training began from."""
    seen, fit = [], Trainer.fit

    def recording(trainer, examples, previous=None):
        seen.append(previous)
        return fit(trainer, examples, previous)

    monkeypatch.setattr(Trainer, "fit", recording)
    return seen


def model(rig, version):
    return open_model(rig.store, rig.project, version)[1]


def versions(rig):
    return [each["version"] for each in details.models(rig.runtime, rig.project)]


def test_a_model_never_builds_on_one_that_learned_a_deleted_or_changed_label(rig, starts):
    rig.start(tasks(100, 160))
    first = add_labelled(rig, 0, 10, only=ROUNDS)
    add_labelled(rig, 10, 20, only=ROUNDS)
    wrong = add_labelled(rig, 20, 30, first_word, only=ROUNDS)
    assert starts == [None, model(rig, 1), model(rig, 2)]

    rig.studio.delete_tasks(rig.project, wrong)
    rig.settle(only=ROUNDS)
    assert starts[3] is model(rig, 2)
    relabel(rig, first[:1], nothing, only=ROUNDS)
    assert starts[4:] == [None]


def test_old_models_are_thinned_out_but_not_one_with_a_role(rig, monkeypatch):
    monkeypatch.setattr("tutee.store.models.KEPT_NEWEST", 2)
    rig.start(tasks(100, 160))
    for start in range(7):
        add_labelled(rig, start, start + 1, only=ROUNDS)
        if start == 2:
            pin(rig.store, rig.project, 3)
    assert versions(rig) == [7, 6, 3, 1]
    with pytest.raises(TuteeError, match="no model 2"):
        pin(rig.store, rig.project, 2)


def test_a_damaged_model_is_replaced_and_the_run_says_so(rig):
    rig.start(tasks(0, 12, labelled=True) + tasks(100, 160))
    with rig.store.session() as db:
        db.execute(update(ModelRecord).values(data=b"junk", created_at=0))
    rig.settle()
    assert rig.status()["model"] == rig.status()["gate"]["model"] == 2
    assert any("damaged model 1" in run["outcome"] for run in details.runs(rig.runtime, rig.project))


def test_a_passing_failure_to_load_a_model_does_not_clear_its_pin(rig, monkeypatch):
    project = rig.start(tasks(0, 12, labelled=True) + tasks(100, 160))
    pin(rig.store, project, 1)

    def fail(*_):
        raise RuntimeError("can't start new thread")

    with monkeypatch.context() as patch:
        patch.setattr(CrfLearner, "load", fail)
        models._memory.clear()
        rig.run(JobName.ROUND)
    assert "new thread" in rig.status()["errors"][0]
    rig.travel(60)
    rig.settle()
    assert (rig.status()["model"], rig.status()["pinned"], rig.status()["errors"]) == (1, True, [])


def test_forgetting_drops_every_older_model_with_its_evidence_and_trains_from_cold(rig, starts):
    project = start_with_checks(rig, 30)
    text = "Fly to Zyxw today"
    [secret] = rig.studio.add_tasks(project, [{"data": {"text": text}, "annotations": [{"result": answer(text)}]}])
    rig.studio.colleague("second").submit({"id": secret}, [])
    rig.settle()
    pin(rig.store, project, 2)

    def stored():
        with rig.store.session() as db:
            return str(db.scalars(select(Note.value)).all()), db.scalars(select(ModelRecord.data)).all()

    assert "Zyxw" in stored()[0]
    rig.studio.delete_tasks(project, [secret])
    rig.settle(only=ROUNDS)
    with rig.store.changing(project) as db:
        assert forget_models(db, project, time.time()) == 3
    assert "Zyxw" not in stored()[0]
    assert stored()[1] == [None] * 3

    starts.clear()
    rig.settle()
    report = rig.status()
    assert (versions(rig), report["model"], report["pinned"], report["estimate"]["model"]) == ([4], 4, False, 4)
    assert starts[0] is None


def test_a_model_that_was_in_training_during_forgetting_is_not_kept(rig, monkeypatch):
    project = rig.start(tasks(0, 12, labelled=True) + tasks(100, 160))
    fit = Trainer.fit

    def interrupted(*given):
        with rig.store.changing(project) as db:
            forget_models(db, project, time.time())
        return fit(*given)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "fit", interrupted)
        rig.run(JobName.RETRAIN)
    assert versions(rig) == []


def test_the_encoder_follows_the_pool(rig):
    project, _ = rig.studio.make_project(CONFIG, [{"text": f"This is the {n}th text of the pool"} for n in range(8)])
    rig.connect(project, config={"encoder": "auto"})
    rig.settle(only=ROUNDS)
    assert rig.status()["encoder"] == "english"
    before = rig.store.project(project).revision
    rig.studio.add_tasks(project, [{"text": f"Это текст номер {n}"} for n in range(200)])
    rig.settle(only=ROUNDS)
    assert rig.status()["encoder"] == "multilingual"
    assert rig.store.project(project).revision > before


class SlowLearner(CrfLearner):
    """A crf that declares itself slow, and can be made to learn nothing."""

    capabilities = replace(CrfLearner.capabilities, slow=True)
    is_useless = False

    def fit(self, examples, previous, resources):
        self.trained_on.append({example.document.text for example in examples})
        if self.is_useless:
            examples = [replace(example, value=Slots()) for example in examples]
        return super().fit(examples, None, resources)


SLOW_LEARNER = SlowLearner()


@pytest.fixture
def slow(monkeypatch):
    entry = EntryPoint("slots.tortoise", f"{__name__}:SLOW_LEARNER", LEARNERS.group)
    monkeypatch.setitem(LEARNERS.entries, entry.name, entry)
    monkeypatch.setattr(SLOW_LEARNER, "trained_on", [], raising=False)
    return SLOW_LEARNER


def ranked_by(rig):
    with rig.store.session() as db:
        return db.get(Ranking, rig.project).model


def test_a_slow_learner_hands_over_through_the_gate_while_the_quick_one_ranks(rig, slow):
    project = start_with_checks(rig)
    rig.connect(project, config={"learner": "tortoise"})
    add_labelled(rig, 12, 40, only=QUICK)
    assert (slow.trained_on, rig.status()["model"], rig.status()["estimate"]["learner"]) == ([], 2, "crf")

    rig.settle()
    report = rig.status()
    assert slow.trained_on == [set(TEXTS[10:40])]
    assert (report["model"], ranked_by(rig)) == (3, 2)
    assert [report["estimate"][key] for key in ("model", "learner", "checks")] == [3, "tortoise", 10]
    assert "Model 3 of tortoise serves" in report["gate"]["summary"]

    add_labelled(rig, 40, 50, only=QUICK)
    assert (rig.status()["model"], ranked_by(rig), len(slow.trained_on)) == (3, 4, 1)
    rig.settle()
    assert (rig.status()["model"], len(slow.trained_on)) == (5, 2)

    rig.connect(project, config={"learner": "crf"})
    rig.settle()
    assert (rig.status()["model"], rig.status()["learner"]) == (ranked_by(rig), "crf")
    assert "tortoise" not in rig.status()["gate"]["summary"]


def test_a_slow_model_outlasts_the_rounds_that_pass_while_it_is_at_the_gate(rig, slow, monkeypatch):
    project = start_with_checks(rig)
    add_labelled(rig, 12, 40)
    rig.connect(project, config={"learner": "tortoise"})
    monkeypatch.setattr("tutee.store.models.KEPT_NEWEST", 2)
    real, waiting = slow_training.measure, [40, 41, 42]

    def measure(*arguments):
        while waiting:
            at = waiting.pop()
            add_labelled(rig, at, at + 1, only=[JobName.ROUND])
        return real(*arguments)

    monkeypatch.setattr(slow_training, "measure", measure)
    rig.run(JobName.SLOW_TRAINING)
    assert (rig.status()["model"], ranked_by(rig)) == (3, 6)


def test_a_slow_model_that_is_clearly_worse_is_held_back(rig, slow, monkeypatch):
    project = start_with_checks(rig)
    add_labelled(rig, 12, 40)
    rig.connect(project, config={"learner": "tortoise"})
    rig.settle()
    champion = rig.status()["model"]
    assert rig.status()["learner"] == "tortoise"

    monkeypatch.setattr(slow, "is_useless", True)
    add_labelled(rig, 40, 50)
    assert rig.status()["model"] == champion
    assert f"Model {versions(rig)[0]} of tortoise is held back" in rig.status()["gate"]["summary"]
    assert details.models(rig.runtime, project)[0]["gate"] == "tripped"
