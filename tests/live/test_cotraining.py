import time
from itertools import product

import pytest
from sqlalchemy import select

from tests.live.annotator import Annotator
from tests.live.harness import until
from tutee.kinds.slots.value import Span
from tutee.projects.context import ProjectContext
from tutee.projects.loop.ranking import held_for_checks
from tutee.projects.reports.details import runs
from tutee.store.database import change_project
from tutee.store.tables.labels import Label
from tutee.store.tables.models import ModelRecord
from tutee.store.tables.projects import Project
from tutee.store.work import Job, enqueue

LABELLED = 15


@pytest.fixture
def annotator():
    """Whole postings for the two learners to disagree on, and short notices on which they can agree."""
    made, notices = Annotator(), {}
    titles = ["Baker", "Nurse", "Welder", "Driver", "Tailor", "Porter", "Plumber", "Florist"]
    for title, town in product(titles, ["Leeds", "Oslo", "Lyon", "Cork", "Turin", "Ghent", "Porto", "Bern", "Riga"]):
        text = f"Wanted: {title} in {town}."
        notices[text] = {Span(8, 8 + len(title), "title"), Span(12 + len(title), len(text) - 1, "location")}
    made.answers = notices | made.answers
    return made


@pytest.fixture
def project(stack, studio, annotator):
    pool, labels = annotator.pool_file(stack.folder, 90), ",".join(annotator.labels)
    made = stack.new(
        "slots", pool, "--labels", labels, "--partner", "rapier", "--encoder", "none", "--strategy", "random"
    )
    annotator.label_next(studio, made, LABELLED)
    stack.settled(made, trained_on=LABELLED)
    return made


def machine_labels(stack, project):
    with stack.runtime.store.session() as db:
        mine = (Label.project_id == project, Label.source == "machine")
        return {extra.task_id: extra for extra in db.scalars(select(Label).where(*mine))}


def change(stack, project, **columns):
    with stack.runtime.store.session() as db:
        change_project(db, project, **columns)
        enqueue(db, Job(project, "round"))


def test_agreed_tasks_teach_and_disputed_ones_go_to_people(stack, studio, annotator, project):
    assert "Co-trained crf and rapier" in stack.tutee("retrain", project, "--cotrain", "--wait")
    report, taught = stack.settled(project, labelled=LABELLED), machine_labels(stack, project)
    with stack.runtime.store.session() as db:
        held = held_for_checks(db, ProjectContext(db.get_one(Project, project)))
        assert db.get_one(ModelRecord, (project, report["model"])).cause == "cotrain"
    disputed = [task for task, reason in zip(report["queue"], report["reasons"], strict=True) if "disagree" in reason]
    assert disputed and set(disputed) <= set(studio.queue(project)[:8])
    assert taught and taught.keys().isdisjoint([*held, *disputed])
    assert all(extra.weight < 1 for extra in taught.values())

    assert studio.call("GET", f"projects/{project}/")["total_annotations_number"] == LABELLED
    stack.tutee("export", project, "labels", "--out", exported := stack.folder / "people.jsonl")
    assert len(exported.read_text().splitlines()) == LABELLED
    assert "Nothing changed" in stack.tutee("retrain", project, "--cotrain", "--wait")

    labelled, deleted, *others = taught
    annotator.label(studio, studio.call("GET", f"tasks/{labelled}/"))
    studio.call("DELETE", f"tasks/{deleted}/")
    assert stack.settled(project, trained_on=LABELLED + 1)["model"] > report["model"]
    until(lambda: list(machine_labels(stack, project)) == others)

    assert f"Withdrew {len(others)} machine labels" in stack.tutee("retrain", project, "--no-cotrain", "--wait")
    assert not machine_labels(stack, project)


def test_the_schedule_co_trains_and_a_tripped_gate_takes_the_labels_back(stack, project):
    before = stack.status(project)["model"]
    assert "no learner 'span'" in stack.run("connect", project, "--partner", "span").stderr
    stack.tutee("connect", project, "--schedule", "0 3 * * *", "--cotrain", "--partner", "crf")
    change(stack, project, scheduled_at=time.time())
    until(lambda: machine_labels(stack, project), what=stack.log.read_text)
    cotrained = stack.wait(project, lambda report: report["gate"]["model"] == report["model"] > before)["model"]

    change(stack, project, fallback=before)
    until(lambda: not machine_labels(stack, project))
    stack.wait(project, lambda report: report["model"] > cotrained)
    for outcome in ("as the gate has tripped", "from cold"):
        until(lambda outcome=outcome: any(outcome in run["outcome"] for run in runs(stack.runtime, project)))
