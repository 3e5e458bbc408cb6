"""What a lead is told of the team, and what they can do about it."""

import json
from random import Random

import pytest

from tests.projects.rig import TEXTS
from tests.team.helpers import SYNC, careful, label, learned, long_cities, marked, no_days, regions, start
from tutee.consensus.agreement import krippendorff_alpha
from tutee.consensus.habits import accepts_everything
from tutee.projects.admin.disconnect import disconnect
from tutee.projects.context import ProjectContext
from tutee.projects.training_data import TrainingData
from tutee.store.work import JobName


def report(rig):
    return json.loads(rig.tutee("team", rig.project, "--json"))


def habits(rig):
    return {person["id"]: [habit["summary"] for habit in person["habits"]] for person in report(rig)["people"]}


def test_alpha_is_that_of_krippendorffs_worked_example():
    """Four coders and twelve units, with gaps: "Computing Krippendorff's alpha-reliability" (2011), section C."""
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert krippendorff_alpha(units) == pytest.approx(0.743, abs=0.001)
    assert krippendorff_alpha(["aa", "aa"]) is None


def test_accepting_everything_is_named_only_beside_people_who_do_not():
    unread = dict.fromkeys(map(str, range(25)), True)
    assert accepts_everything(unread, [True, False] * 20).summary == "accepts every suggestion"
    assert accepts_everything(unread, [True] * 38 + [False] * 2) is None
    assert accepts_everything(dict.fromkeys("123456", True), [True, False] * 20) is None


def test_habits_are_named_on_shared_tasks_once_there_is_evidence(rig):
    tasks, second = start(rig), rig.studio.colleague("second")
    label(rig.studio, tasks[:20], long_cities)
    label(second, tasks[:3], no_days)
    rig.settle()
    assert habits(rig) == {1: [], 2: []}

    label(second, tasks[3:20], no_days)
    rig.settle(within=600)
    assert habits(rig) == {1: [], 2: ["never marks `day`", "leaves out a leading “to”"]}
    assert "user2@example.com never marks `day`. See `tutee team 1`." in rig.status()["warnings"]
    printed = rig.tutee("team", rig.project)
    assert "Agreement on 20 shared tasks: F1 0.0." in printed and "lacks “" in printed


def test_with_one_annotation_a_task_models_name_the_careless_person_alone(rig):
    tasks, random = start(rig, 100), Random(0)
    people = [rig.studio, rig.studio.colleague("second"), rig.studio.colleague("third")]

    def careless(text):
        return [region for region in careful(text) if random.random() < 0.6]

    for at, habit in enumerate([careful, careful, careless]):
        label(people[at], tasks[at:90:3], habit)
    rig.settle(within=600)
    found = habits(rig)
    assert (found[1], found[2], bool(found[3])) == ([], [], True)
    accuracy = [person["accuracy"] for person in report(rig)["people"]]
    assert accuracy[2]["against"] == "models" and accuracy[2]["high"] < 95

    rig.tutee("team", rig.project, "--exclude", "user3@example.com", code=1)  # Nobody says yes.
    assert len(learned(rig)) == 90
    rig.tutee("team", rig.project, "--exclude", 3, "--yes")
    assert (len(learned(rig)), rig.status()["unusable"]) == (60, 30)
    rig.tutee("team", rig.project, "--include", 3, "--yes")
    assert len(learned(rig)) == 90


def test_one_annotator_starts_no_job_of_the_teams(rig):
    label(rig.studio, start(rig)[:20])
    assert JobName.TEAM not in {job.name for job in rig.settle(within=600)}
    assert [person["labels"] for person in report(rig)["people"]] == [20]


def test_a_verdict_beats_a_ground_truth_and_trust_until_it_is_undone(rig):
    [task, *_], second = start(rig), rig.studio.colleague("second")
    label(rig.studio, [task])
    [theirs] = label(second, [task], long_cities)
    rig.settle(only=SYNC)

    def city():
        return [len(words) for words, name in marked(learned(rig)[task["id"]]) if name == "city"]

    assert city() == []
    rig.tutee("team", rig.project, "--trust", 1, "--yes")
    assert city() == [4]
    second.update_annotation(theirs["id"], theirs["result"], ground_truth=True)
    rig.settle(only=SYNC)
    assert city() == [7]
    rig.tutee("team", rig.project, "--settle", task["id"], 1)
    second.update_annotation(theirs["id"], theirs["result"], ground_truth=True)
    rig.settle(only=SYNC)
    assert city() == [4]
    rig.tutee("team", rig.project, "--unsettle", task["id"])
    assert city() == [7]
    assert len(rig.studio.export(rig.project)[0]["annotations"]) == 2
    assert "no verdict" in rig.tutee("team", rig.project, "--unsettle", task["id"], code=1)


def test_a_share_of_tasks_goes_to_a_second_person_blind_and_is_taken_back(rig):
    start(rig, 60)
    first = {task["id"] for task in rig.label(20, result=careful)}
    rig.tutee("team", rig.project, "--second-opinions", 0.2)
    for _ in range(3):
        rig.settle(only=SYNC)
    assert report(rig)["waiting"] == 4
    assert rig.studio.next_task(rig.project)["id"] not in first

    second = rig.studio.colleague("second")
    again = rig.label(3, second, careful)
    assert {task["id"] for task in again} <= first
    assert all(prediction["result"] == [] for task in again for prediction in task["predictions"])
    rig.settle(within=600)
    assert (report(rig)["agreement"]["tasks"], report(rig)["agreement"]["not_blind"]) == (3, 0)

    disconnect(rig.runtime, rig.project)
    assert second.next_task(rig.project)["id"] not in first


def test_a_gold_file_is_never_trained_on_and_gives_the_estimate_and_peoples_accuracy(rig, tmp_path):
    tasks = start(rig, 60)
    rows = [
        {"text": text, "spans": [one["value"] | {"label": one["value"]["labels"][0]} for one in careful(text)]}
        for text in TEXTS[:12]
    ]
    (tmp_path / "gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    label(rig.studio, tasks[:12], no_days)
    label(rig.studio.colleague("second"), tasks[12:40])
    rig.tutee("connect", rig.project, "--gold", tmp_path / "gold.jsonl")
    rig.settle(within=600)
    with rig.store.session() as db:
        trained = TrainingData.load(db, ProjectContext(rig.store.project(rig.project))).examples
    assert [example.document.text for example in trained] == TEXTS[12:40]
    assert (rig.status()["estimate"]["checks"], rig.status()["trained_on"]) == (12, 28)
    accuracy = next(person for person in report(rig)["people"] if person["id"] == 1)["accuracy"]
    assert (accuracy["against"], round(accuracy["score"])) == ("gold", 67)

    label(rig.studio, tasks[40:], lambda text: regions(text, (0, 2, "day")))
    rig.settle(within=600)
    assert "on the same 12 check tasks" in rig.status()["gate"]["summary"]
    rig.tutee("connect", rig.project, "--no-gold")
    rig.settle()
    assert rig.status()["trained_on"] == 60
