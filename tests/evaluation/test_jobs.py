"""The background jobs on a real store, without Label Studio."""

import pytest
from sqlalchemy import delete, select, update

from tests.projects.team import EMPTY, GOOD, TEXTS, Team
from tutee.core.config import TrainingConfig
from tutee.core.errors import TuteeError
from tutee.projects.admin.actions import dismiss
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_extras
from tutee.projects.jobs import slices
from tutee.projects.jobs.evaluate import check_predictions
from tutee.projects.models import add_model
from tutee.store.database import change_project
from tutee.store.tables.labels import Label
from tutee.store.tables.models import ModelRecord
from tutee.store.tables.projects import Project
from tutee.store.tables.work import Work


@pytest.fixture
def team(tmp_path):
    return Team(f"sqlite:///{tmp_path / 'store.db'}", tmp_path)


def test_only_peoples_labels_of_check_tasks_are_counted(database_url, tmp_path):
    team = Team(database_url, tmp_path)
    team.save(range(19), GOOD, role="check")
    team.save(range(19, 25), GOOD, role="check", by_hand=False)
    team.save(range(25, 40), GOOD, role="chosen", edits=0)
    team.save(range(40, 45), GOOD, role="chosen", edits=2)
    found = team.finish()
    assert (found["estimate"], found["curve"], found["checks_needed"]) == (None, [], 1)
    assert "tutee audit 1 1" in found["estimate_summary"]
    edits = [(point["labels"], point["tasks"], point["edits"], point["unchanged"]) for point in found["edits"]]
    assert edits == [(35, 10, 0, 100), (45, 10, 1, 50)]

    team.save([45], GOOD, role="check")
    found = team.finish()
    assert (
        found["estimate"]["checks"] == len(check_predictions(team.store, ProjectContext(team.store.project(1)))) == 20
    )
    assert found["estimate"]["labels"]["city"]["support"] == 20
    assert [(point["model"], point["labels"]) for point in found["curve"]] == [(2, 46)]


def test_a_review_in_slices_keeps_to_its_model_and_gives_the_same_figures(team, tmp_path, monkeypatch):
    at_once = Team(f"sqlite:///{tmp_path / 'other.db'}", tmp_path)
    for each in (team, at_once):
        each.save(range(20), GOOD, role="check")
        each.save(range(20, 70), GOOD)
    expected = at_once.finish()["estimate"]

    monkeypatch.setattr(slices, "SLICE_SECONDS", -1)
    monkeypatch.setattr("tutee.projects.models.KEPT_FILES", 1)
    team.train()
    team.run("review")
    assert team.found()["estimate"] is None
    team.save(range(70, 100), EMPTY, role="check")
    team.train()
    while team.store.project(1).reviewing:
        team.run("review")
    assert team.found()["estimate"] == expected


def test_a_review_rests_but_not_for_a_retrained_model(team):
    team.save(range(12), GOOD, role="check")
    team.finish()
    team.rest("review", 100)
    team.save(range(12, 30), GOOD)
    team.train()
    assert 250 < team.run("review") < 301
    assert team.found()["gate"]["model"] == 1

    with team.store.session() as db:
        change_project(db, 1, candidate=2)
    team.train()
    team.run("review")
    assert (team.found()["gate"]["model"], team.found()["gate"]["verdict"]) == (2, "passed")


@pytest.fixture
def tripped(team):
    team.save(range(12), GOOD, role="check")
    team.save(range(12, 30), GOOD)
    team.finish()
    team.save(range(30, 100), EMPTY)
    gate = team.finish()["gate"]
    assert (gate["verdict"], gate["against"], team.store.project(1).serving) == ("tripped", 1, 1)
    assert {suspect["task"] for suspect in gate["suspects"]} == set(range(31, 101))
    return team


def test_service_resumes_once_the_labels_are_mended(tripped):
    tripped.save(range(30, 100), GOOD)
    tripped.train()
    with tripped.store.session() as db:
        db.execute(delete(Work))
    tripped.rest("review", -1000)
    tripped.run("review")
    assert (tripped.found()["gate"]["verdict"], tripped.store.project(1).serving) == ("passed", 3)
    with tripped.store.session() as db:
        assert "round" in db.scalars(select(Work.job)).all()


def test_a_cotrained_model_that_learned_nonsense_is_held_back_and_named(team):
    team.save(range(12), GOOD, role="check")
    team.finish()
    with team.store.session() as db:
        for text in TEXTS[12:100]:
            machine = {"source": "machine", "weight": 1.0, "known_labels": [], "row": {"spans": []}}
            db.add(Label(project_id=1, document=[text, None, None], **machine))
        setup = ProjectContext(db.get_one(Project, 1))
        version = add_model(db, setup, setup.trainer.fit(load_extras(db, setup, [])), "cotrain", 12)
        change_project(db, 1, candidate=version)
    gate = team.finish()["gate"]
    assert (gate["verdict"], gate["suspects"], team.store.project(1).serving) == ("tripped", [], 1)
    assert "Co-training" in gate["summary"]


def test_a_change_of_recipe_is_not_held_back(tripped):
    with tripped.store.session() as db:
        change_project(
            db, 1, config=TrainingConfig("slots", encoder="none", seed=5).to_json(), revision=Project.revision + 1
        )
    assert (tripped.finish()["gate"]["verdict"], tripped.store.project(1).serving) == ("skipped", 3)


def test_no_model_serves_once_every_label_is_gone(tripped):
    tripped.save(range(100))
    found = tripped.finish()
    assert (found["gate"]["model"], found["doubts"], tripped.store.project(1).serving) == (None, [], None)


def test_a_damaged_model_is_passed_over(team):
    team.save(range(12), GOOD, role="check")
    team.train()
    with team.store.session() as db:
        db.execute(update(ModelRecord).values(data=b"junk", created_at=0))
    assert team.run("review") is None
    assert team.store.project(1).reviewing is None


def test_doubts_are_listed_until_they_are_mended(team):
    team.save(range(60), GOOD)
    team.save([7], EMPTY)
    team.save([20], (2, False), GOOD)
    team.save([21], EMPTY, GOOD)  # One person, who thought again.
    doubts = team.finish()["doubts"]
    assert [(doubt["task"], doubt["cause"]) for doubt in doubts] == [(8, "contradicted"), (21, "disagreement")]
    assert doubts[0]["link"] == "http://studio/projects/1/data?task=8"

    team.save([7], GOOD)
    assert [doubt["task"] for doubt in team.found()["doubts"]] == [21]
    team.save([20], (2, True), GOOD)
    team.run("doubt")
    assert team.found()["doubts"] == []


def test_a_doubt_that_is_dismissed_stays_away_until_its_label_changes(team):
    team.save(range(60), GOOD)
    team.save([20], (2, False), GOOD)
    assert [doubt["task"] for doubt in team.finish()["doubts"]] == [21]
    with pytest.raises(TuteeError, match="task 5 is not in doubt"):
        dismiss(team.store, 1, 5)
    dismiss(team.store, 1, 21)
    assert team.found()["doubts"] == team.finish()["doubts"] == []
    team.save([20], (2, True), EMPTY)
    assert [doubt["task"] for doubt in team.finish()["doubts"]] == [21]
