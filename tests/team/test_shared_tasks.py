"""Tasks that several people labelled, in a live project and in its export."""

import json

import pytest

from tests.projects.fake_studio import FakeStudio
from tests.projects.rig import TEXTS, Rig
from tests.team.helpers import CONFIG, SYNC, careful, label, learned, long_cities, marked, no_days, start
from tutee.core.kind import Reading
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.slots.kind import SLOTS
from tutee.projects.reports.export import Contents, export
from tutee.projects.team import actions
from tutee.store.tables.team import Standing


def exported(rig, folder, kind=SLOTS):
    (folder / "export.json").write_text(json.dumps(rig.studio.export(rig.project)))
    return kind.read_labelled(folder / "export.json", Reading())


def test_the_order_of_submitting_does_not_matter_and_an_export_reads_the_same(tmp_path):
    outcomes = []
    for order in (1, -1):
        with Rig(tmp_path / str(order), FakeStudio()) as rig:
            tasks, second = start(rig), rig.studio.colleague("second")
            for person, habit in [(rig.studio, careful), (second, no_days)][::order]:
                for some in (tasks[:5], tasks[5:12])[::order]:
                    label(person, some, habit)
                    rig.settle(only=SYNC)
            label(second, tasks[12:14], no_days)
            rig.settle(only=SYNC)
            outcomes.append(learned(rig))
            assert {int(e.document.id): e for e in exported(rig, tmp_path).examples} == outcomes[-1]
    assert outcomes[0] == outcomes[1]
    assert all([name for _, name in marked(outcomes[0][task["id"]])] == ["city", "day"] for task in tasks[:12])
    assert outcomes[0][tasks[12]["id"]].known_labels == {"city"}  # Alone, their silence on days says nothing either.


def test_what_is_learned_of_a_person_changes_their_other_tasks_and_is_unlearned_with_it(rig):
    tasks, second, third = start(rig), rig.studio.colleague("second"), rig.studio.colleague("third")
    label(rig.studio, tasks[:9])
    label(second, tasks[:9], long_cities)
    rig.settle(only=SYNC)
    disputed = learned(rig)[tasks[0]["id"]]
    assert (len(disputed.disputes), disputed.known_labels, len(marked(disputed))) == (2, {"day"}, 1)

    label(third, tasks[1:9])
    rig.settle(only=SYNC)
    settled = learned(rig)[tasks[0]["id"]]
    assert (settled.disputes, settled.known_labels, len(marked(settled)[0][0])) == ((), None, 4)

    rig.studio.delete_tasks(rig.project, [task["id"] for task in tasks[1:9]])
    rig.wait(120, only=SYNC)
    assert learned(rig) == {tasks[0]["id"]: disputed}


def test_changing_the_standing_of_someone_with_more_tasks_than_are_read_at_once(rig, monkeypatch):
    tasks, second, third = start(rig), rig.studio.colleague("second"), rig.studio.colleague("third")
    label(rig.studio, tasks[:12])
    label(second, tasks[:12], long_cities)
    label(third, tasks[:12], no_days)
    rig.settle(only=SYNC)
    before = learned(rig)
    actions.set_standing(rig.store, rig.project, "3", Standing.EXCLUDED)
    at_once = learned(rig)

    monkeypatch.setattr("tutee.projects.sync.tasks._AT_ONCE", 10)
    for standing, expected in [(Standing.NORMAL, before), (Standing.EXCLUDED, at_once)]:
        actions.set_standing(rig.store, rig.project, "3", standing)
        assert learned(rig) == expected


def test_a_later_annotation_replaces_the_same_persons_earlier_one(rig):
    [task, *_] = start(rig)
    label(rig.studio, [task], long_cities)
    label(rig.studio.colleague("second"), [task])
    label(rig.studio, [task])
    rig.settle(only=SYNC)
    assert (len(marked(example := learned(rig)[task["id"]])), example.disputes) == (2, ())


def test_the_mark_of_ground_truth_counts_when_a_person_set_it_and_not_when_an_import_did(rig):
    rig.start([{"data": {"text": TEXTS[0]}, "annotations": [{"result": long_cities(TEXTS[0])}]}], CONFIG)
    [task] = rig.studio.export(rig.project)
    for name in ("second", "third"):
        label(rig.studio.colleague(name), [{"id": task["id"], "data": task["data"]}])
    rig.settle(only=SYNC)
    assert len(marked(learned(rig)[task["id"]])[0][0]) == 4
    rig.studio.update_annotation(task["annotations"][0]["id"], long_cities(TEXTS[0]), ground_truth=True)
    rig.settle(only=SYNC)
    assert len(marked(learned(rig)[task["id"]])[0][0]) == 7


def test_one_unreadable_annotation_costs_only_itself(rig):
    [task, *_] = start(rig)
    label(rig.studio, [task])
    label(rig.studio.colleague("second"), [task], lambda text: careful("Not this text at all"))
    rig.settle(only=SYNC)
    assert len(marked(learned(rig)[task["id"]])) == 2
    assert "is left out" in rig.status()["problems"][0]["cause"]


@pytest.mark.parametrize("contents", [Contents.LABELS, Contents.POOL])
def test_exports_mark_what_is_in_dispute(rig, tmp_path, contents):
    [task, *_] = start(rig, 3)
    label(rig.studio, [task])
    label(rig.studio.colleague("second"), [task], long_cities)
    rig.settle(only=SYNC)
    notes = export(rig.runtime, rig.project, contents, tmp_path / "out.jsonl")
    row = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (sorted(len(one["text"]) for one in row["disputed"]), row["known_labels"]) == ([4, 7], ["day"])
    assert any("dispute city" in note for note in notes)
    if contents == Contents.LABELS:
        assert SLOTS.read_labelled(tmp_path / "out.jsonl", Reading()).examples == [*learned(rig).values()]


def test_a_form_in_dispute_is_reported_and_not_learned(rig, tmp_path):
    def form(text):
        return [{"from_name": "form", "to_name": "text", "type": "textarea", "value": {"text": [text]}}]

    project, [task] = rig.studio.make_project(FORMS.editor.config([]), [{"data": {"text": "What is here?"}}])
    rig.studio.submit({"id": task}, form("answer(A,here(A))"))
    rig.studio.colleague("second").submit({"id": task}, form("answer(A,there(A))"))
    rig.connect(project)
    rig.settle(only=SYNC)
    corpus = exported(rig, tmp_path, FORMS)
    assert (learned(rig), corpus.examples) == ({}, [])
    assert "different answers" in rig.status()["problems"][0]["cause"] and "different" in corpus.problems[0].cause
