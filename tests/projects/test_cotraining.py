"""Co-training a live project."""

from dataclasses import replace
from itertools import product

import pytest

from tests.live.annotator import Annotator
from tests.projects.quality import start_with_checks
from tutee.core.errors import TuteeError
from tutee.kinds.slots.value import Slots, Span
from tutee.projects.admin.actions import undo_cotraining
from tutee.projects.context import ProjectContext
from tutee.projects.loop.ranking import held_for_checks
from tutee.projects.machine_labels import disputed_tasks
from tutee.projects.reports import details
from tutee.projects.training_data import TrainingData
from tutee.semisupervised.cotraining import Cotraining
from tutee.store.work import JobName

LABELLED = 15


@pytest.fixture
def annotator():
    """Whole postings for the two learners to disagree on, and short notices on which they can agree."""
    made, notices = Annotator.for_stock_project(), {}
    titles = ["Baker", "Nurse", "Welder", "Driver", "Tailor", "Porter", "Plumber", "Florist"]
    for title, town in product(titles, ["Leeds", "Oslo", "Lyon", "Cork", "Turin", "Ghent", "Porto", "Bern", "Riga"]):
        text = f"Wanted: {title} in {town}."
        notices[text] = {Span(8, 8 + len(title), "title"), Span(12 + len(title), len(text) - 1, "location")}
    made.answers = notices | made.answers
    return made


def machine_labels(rig):
    with rig.store.session() as db:
        data = TrainingData.load(db, ProjectContext(rig.store.project(rig.project)))
    return {int(example.document.id): example for example in data.machine}


def outcomes(rig):
    return " ".join(run["outcome"] for run in details.runs(rig.runtime, rig.project))


def cotrain(rig):
    rig.run(JobName.COTRAIN)
    rig.settle()


def test_agreed_tasks_teach_and_disputed_ones_go_to_people(rig, annotator):
    project = rig.start(annotator.tasks(0, 90), annotator.config(), config={"strategy": "random"}, partner="rapier")
    annotator.label_next(rig.studio, project, LABELLED)
    rig.settle()
    cotrain(rig)
    assert "co-trained crf and rapier" in outcomes(rig)
    report, taught = rig.status(), machine_labels(rig)
    with rig.store.session() as db:
        held = held_for_checks(db, ProjectContext(rig.store.project(project)))
        disputed = set(disputed_tasks(db, project))
    assert details.models(rig.runtime, project)[0]["cause"] == "cotrain"
    assert disputed and disputed <= set(rig.studio.queue(project)[:8])
    assert taught and taught.keys().isdisjoint([*held, *disputed])
    assert all(example.weight < 1 for example in taught.values())
    assert sum(len(task["annotations"]) for task in rig.studio.export(project)) == report["labelled"] == LABELLED

    cotrain(rig)
    assert "nothing changed" in outcomes(rig)

    labelled, deleted, *others = taught
    annotator.label(rig.studio, next(task for task in rig.studio.export(project) if task["id"] == labelled))
    rig.studio.delete_tasks(project, [deleted])
    rig.settle()
    assert rig.status()["model"] > report["model"]
    assert list(machine_labels(rig)) == others

    assert f"Withdrew {len(others)} machine labels" in undo_cotraining(rig.store, project)
    rig.settle()
    assert not machine_labels(rig)
    assert "from cold" in outcomes(rig)


def test_the_schedule_co_trains(rig):
    project = start_with_checks(rig)
    with pytest.raises(TuteeError, match="no learner 'span'"):
        rig.connect(project, partner="span")
    rig.connect(project, schedule="0 3 * * *", cotrain=True)
    rig.wait(24 * 3600, step=24 * 3600)
    rig.settle()
    assert machine_labels(rig)
    assert rig.status()["gate"]["model"] == rig.status()["model"] == 2


def test_machine_labels_that_trip_the_gate_are_named_and_taken_back(rig, monkeypatch):
    start_with_checks(rig)
    examples = Cotraining.examples
    monkeypatch.setattr(
        Cotraining, "examples", lambda *given: [replace(one, value=Slots(), weight=5.0) for one in examples(*given)]
    )
    rig.run(JobName.COTRAIN)
    rig.settle(only=[JobName.COTRAIN])
    rig.run(JobName.ROUND)
    rig.run(JobName.EVALUATE)
    report = rig.status()
    assert (report["gate"]["verdict"], report["gate"]["suspects"], report["model"]) == ("tripped", [], 1)
    assert "Co-training" in report["gate"]["summary"]

    rig.settle()
    assert "as the gate has tripped" in outcomes(rig)
    assert (machine_labels(rig), rig.status()["gate"]["verdict"]) == ({}, "passed")
    assert rig.status()["model"] > 2
