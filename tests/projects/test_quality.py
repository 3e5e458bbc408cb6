"""The estimate, the gate and the label issues, as labels come and go."""

import re
from random import Random

import pytest

from tests.projects.quality import add_labelled, first_word, nothing, relabel, start_with_checks
from tests.projects.rig import Rig, answer, tasks
from tutee.projects.admin.actions import audit, declare_earlier_random, pin, release
from tutee.projects.context import ProjectContext
from tutee.projects.jobs import slices
from tutee.projects.measuring import kept_precision
from tutee.projects.reports import details
from tutee.projects.reports.quality import dismiss_issue, restore_issue
from tutee.store.work import JobName
from tutee.training.trainer import Trainer

ROUNDS = [JobName.ROUND, JobName.SCAN]


def precision(rig):
    project = rig.store.project(rig.project)
    return kept_precision(rig.store, ProjectContext(project), project.serving, 0.5)


def doubted(rig):
    return [issue["task"] for issue in rig.status()["doubts"]]


def test_there_is_a_rough_figure_by_50_labels_and_a_firm_one_from_20_checks(database_url, tmp_path):
    with Rig(tmp_path, database_url=database_url) as rig:
        rig.start(tasks(0, 160))
        rig.label(5)
        rig.settle()
        report = rig.status()
        assert (report["estimate"], report["curve"]) == (None, [])
        assert "Too few check tasks" in report["estimate_summary"]
        for _ in range(9):
            rig.label(5)
            rig.settle()
        report = rig.status()
        estimate = report["estimate"]
        assert (report["labelled"], estimate["model"], estimate["rough"]) == (50, report["model"], True)
        assert estimate["checks"] == report["checks"] == 20 - report["checks_needed"]
        assert estimate["labels"]["city"]["support"] == report["checks"]
        assert "rough" in report["estimate_summary"]
        assert report["curve"][-1]["labels"] == 50
        assert sum(point["tasks"] for point in report["edits"]) > 25

        start_with_checks(rig, 20)
        assert not rig.status()["estimate"]["rough"]
        assert "rough" not in rig.status()["estimate_summary"]


def test_predictions_that_were_turned_into_annotations_are_no_checks(rig):
    project = rig.start(tasks(0, 12, labelled=True) + tasks(12, 100))
    rig.label(8)
    rig.settle()
    checks = rig.status()["checks"]
    rig.studio.convert_predictions(project, rig.studio.queue(project))
    rig.settle()
    assert rig.status()["labelled"] > 20
    assert rig.status()["checks"] == checks


def test_invoices_that_differ_only_in_numbers_get_their_true_score(rig):
    rng = Random(0)
    texts = [f"Invoice {rng.randrange(10**5)} comes to {rng.randrange(1000, 10**4)} pounds" for _ in range(60)]
    labelled = [{"data": {"text": text}, "annotations": [{"result": answer(text)}]} for text in texts[:30]]
    project = rig.start(labelled + [{"text": text} for text in texts[30:]])
    declare_earlier_random(rig.store, project, True)
    rig.settle()
    assert rig.status()["estimate"]["score"] == 100
    assert doubted(rig) == []


def test_an_evaluation_in_slices_keeps_to_its_model_and_gives_the_same_figures(rig, monkeypatch):
    start_with_checks(rig, 12)
    add_labelled(rig, 12, 40, first_word)
    expected = details.models(rig.runtime, rig.project)[0]

    project = start_with_checks(rig, 12)
    add_labelled(rig, 12, 40, first_word, only=ROUNDS)
    monkeypatch.setattr(slices, "SLICE_SECONDS", -1)
    rig.run(JobName.EVALUATE)
    assert rig.store.project(project).evaluating == 2
    add_labelled(rig, 40, 70, only=ROUNDS)
    while rig.store.project(project).evaluating:
        rig.run(JobName.EVALUATE)
    latest, sliced, _ = details.models(rig.runtime, project)
    assert (latest["score"], sliced["score"], sliced["gate"]) == (None, expected["score"], expected["gate"])


def test_evaluation_rests_and_the_figure_then_says_that_it_is_an_earlier_models(rig, monkeypatch):
    monkeypatch.setattr("tutee.projects.jobs.evaluate._REST", 1e6)
    start_with_checks(rig)
    add_labelled(rig, 12, 30)
    report = rig.status()
    assert (report["model"], report["estimate"]["model"], report["estimate"]["serving"]) == (2, 1, False)
    assert re.search("Model 1 scores .* Model 2 serves now", report["estimate_summary"])

    rig.run(JobName.RETRAIN)  # Its model does not wait.
    rig.settle()
    assert (rig.status()["estimate"]["model"], rig.status()["gate"]["verdict"]) == (3, "passed")


def test_after_a_rollback_every_figure_is_the_pinned_models(rig, monkeypatch):
    project = rig.start(tasks(0, 5, labelled=True) + tasks(100, 160))
    relabel(rig, [task["id"] for task in rig.studio.export(project)[:5]], first_word)
    bad = rig.status()["model"]
    relabel(rig, [task["id"] for task in rig.studio.export(project)[:5]])
    for _ in range(2):
        audit(rig.store, project, 5)
        rig.settle()
        rig.label(10)
        rig.settle()
    good = rig.status()["estimate"]
    assert good["score"] > 90

    pin(rig.store, project, bad)
    assert rig.status()["estimate"] is None
    assert f"Model {bad} has no figure yet" in rig.status()["estimate_summary"]
    rig.settle()
    estimate = rig.status()["estimate"]
    assert (estimate["model"], estimate["serving"], estimate["learner"]) == (bad, True, "crf")
    assert estimate["score"] == estimate["labels"]["city"]["recall"] == 0
    assert rig.status()["gate"]["model"] == good["model"]

    monkeypatch.delattr(Trainer, "fit")
    assert re.search(f"about 0.0% .* for model {bad} ", precision(rig))
    release(rig.store, project)
    assert rig.status()["estimate"] == good
    assert re.search(f"about (9.|100).\\d% .* for model {good['model']} ", precision(rig))


def test_a_pinned_models_figure_takes_in_the_checks_that_come_later(rig):
    project = start_with_checks(rig)
    pin(rig.store, project, 1)
    rig.label(12)
    rig.settle()
    report = rig.status()
    assert report["estimate"]["model"] == 1
    assert report["estimate"]["checks"] == report["checks"] > 12


@pytest.fixture
def careless(rig):
    """The labels that have tripped the gate. Model 2 is the best."""
    start_with_checks(rig)
    add_labelled(rig, 12, 30)
    ids = add_labelled(rig, 30, 100, nothing)
    report = rig.status()
    assert (report["gate"]["verdict"], report["gate"]["against"], report["model"]) == ("tripped", 2, 2)
    assert {suspect["task"] for suspect in report["gate"]["suspects"]} == set(ids)
    return ids


def test_while_the_gate_is_tripped_the_figures_are_the_fallbacks(rig, careless):
    estimate = rig.status()["estimate"]
    assert (estimate["model"], estimate["serving"]) == (2, True)
    assert estimate["score"] > 90 > details.models(rig.runtime, rig.project)[0]["score"]
    assert "for model 2 " in precision(rig)


def test_wrong_labels_lead_the_gates_list_with_reason_person_and_label_and_are_among_the_doubts(rig):
    start_with_checks(rig)
    right = add_labelled(rig, 12, 20, only=ROUNDS)
    wrong = add_labelled(rig, 20, 60, first_word, only=ROUNDS)
    rig.settle()
    suspects = rig.status()["gate"]["suspects"]
    assert {suspect["task"] for suspect in suspects[:40]} == set(wrong)
    assert {suspect["task"] for suspect in suspects[40:]} == set(right)
    assert suspects[0]["annotator"] == rig.studio.user
    assert re.fullmatch("city “\\w+”", suspects[0]["label"])
    assert f"this label has {suspects[0]['label']} where the model has city" in suspects[0]["reason"]
    assert set(doubted(rig)[:40]) == set(wrong)


def test_service_resumes_once_the_labels_are_mended(rig, careless):
    relabel(rig, careless)
    report = rig.status()
    assert (report["gate"]["verdict"], report["model"], report["doubts"]) == ("passed", 4, [])


def test_service_resumes_once_the_labels_are_deleted(rig, careless):
    rig.studio.delete_tasks(rig.project, careless)
    rig.settle()
    report = rig.status()
    assert (report["gate"]["verdict"], report["model"], report["trained_on"]) == ("passed", 4, 30)


def test_a_change_of_config_is_not_held_back(rig, careless):
    rig.connect(rig.project, config={"seed": 5})
    rig.settle()
    assert (rig.status()["gate"]["verdict"], rig.status()["model"]) == ("skipped", 4)


def test_no_model_serves_once_every_label_is_gone(rig, careless):
    rig.studio.delete_tasks(rig.project, [task["id"] for task in rig.studio.export(rig.project) if task["annotations"]])
    rig.settle()
    report = rig.status()
    assert (report["gate"]["model"], report["doubts"], report["model"]) == (None, [], None)


def test_a_contradicted_label_is_listed_until_it_is_mended(rig):
    rig.start(tasks(0, 60, labelled=True))
    assert doubted(rig) == []
    [wrong] = add_labelled(rig, 60, 61, nothing)
    [issue] = rig.status()["doubts"]
    assert (issue["task"], issue["cause"]) == (wrong, "contradicted")
    assert issue["link"].endswith(f"data?task={wrong}")
    relabel(rig, [wrong], only=ROUNDS)
    assert doubted(rig) == []


@pytest.fixture
def disputed(rig):
    """A task on which a second person disagrees with the imported label."""
    task = rig.studio.export(rig.start(tasks(0, 4, labelled=True)))[3]
    rig.travel(1)
    rig.studio.colleague("second").submit(task, [])
    rig.settle()
    assert [(issue["task"], issue["cause"]) for issue in rig.status()["doubts"]] == [(task["id"], "disagreement")]
    return task


def test_a_disagreement_is_listed_until_a_ground_truth_is_marked(rig, disputed):
    rig.travel(1)
    imported = disputed["annotations"][0]
    rig.studio.update_annotation(imported["id"], imported["result"], ground_truth=True)
    rig.settle()
    assert doubted(rig) == []


def test_a_dismissal_is_listed_can_be_undone_and_lasts_until_the_label_changes(rig, disputed):
    def do(action, task=disputed["id"]):
        with rig.store.session() as db:
            return action(db, rig.project, task)

    assert not do(dismiss_issue, disputed["id"] - 1)
    assert do(dismiss_issue)
    rig.run(JobName.LABEL_ISSUES)
    [dismissed] = rig.status()["dismissed"]
    assert (doubted(rig), dismissed["task"]) == ([], disputed["id"])
    assert "disagree" in dismissed["reason"]

    assert do(restore_issue)
    assert (doubted(rig), rig.status()["dismissed"]) == ([disputed["id"]], [])
    assert not do(restore_issue)

    do(dismiss_issue)
    rig.travel(1)
    second = rig.studio.export(rig.project)[3]["annotations"][1]
    rig.studio.update_annotation(second["id"], first_word(disputed["data"]["text"]))
    rig.settle()
    assert (doubted(rig), rig.status()["dismissed"]) == ([disputed["id"]], [])
