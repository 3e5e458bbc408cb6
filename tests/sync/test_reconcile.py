"""Ordinary events in a connected project, none of which may leave tutee with a wrong label."""

import pytest

from tests.projects.rig import CONFIG, TEXTS, Rig, answer, tasks
from tutee.core.data import Document, Example
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots, Span
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_extras, load_labels
from tutee.projects.reports.export import export
from tutee.projects.sync import reconcile, scan
from tutee.projects.sync.label_config import rename_label
from tutee.projects.sync.lost import discard_lost, write_lost
from tutee.store.tables.projects import Project
from tutee.store.work import JobName

TWO_LABELS = SLOTS.editor.config(["city", "time"])


def examples(rig):
    with rig.store.session() as db:
        return {int(e.document.id): e for e in load_labels(db, ProjectContext(db.get_one(Project, rig.project)))}


def marked(rig):
    return {id_: [(e.document.text[a:b], label) for a, b, label in e.value.spans] for id_, e in examples(rig).items()}


def city(number):
    return TEXTS[number].split()[-2]


def with_time(text):
    start = text.rindex(" ") + 1
    value = {"start": start, "end": len(text), "text": text[start:], "labels": ["time"]}
    return [*answer(text), answer(text)[0] | {"id": "r2", "value": value}]


@pytest.fixture
def ids(rig):
    """Of a connected project, whose first six tasks are labelled."""
    rig.start(tasks(0, 6, labelled=True) + tasks(6, 30))
    return [task["id"] for task in rig.studio.export(rig.project)]


@pytest.mark.parametrize("quoted", [True, False])
def test_spans_follow_their_words_when_a_text_is_edited(rig, quoted):
    [task] = tasks(0, 1, labelled=True)
    if not quoted:
        del task["annotations"][0]["result"][0]["value"]["text"]
    rig.start([task, *tasks(1, 9)])
    for text in (f"URGENT! {TEXTS[0]}", f"Very URGENT! {TEXTS[0]}"):
        rig.studio.edit_task(1, {"text": text})
        rig.wait(40)
        assert marked(rig) == {1: [(city(0), "city")]}
        assert examples(rig)[1].document.text == text

    rig.studio.edit_task(1, {"text": "Something else altogether, with no place in it"})
    rig.settle()
    assert marked(rig) == {}
    assert city(0) in rig.status()["problems"][0]["cause"]


def test_a_second_control_above_the_first_costs_no_label_and_is_learned_too(rig, ids):
    before = marked(rig)
    other = '<Labels name="when" toName="text"><Label value="time"/></Labels>'
    rig.studio.change_project(rig.project, label_config=CONFIG.replace("<Labels ", f"{other}<Labels "))
    rig.settle()
    assert marked(rig) == before
    assert {example.known_labels for example in examples(rig).values()} == {frozenset(["city"])}
    assert ProjectContext(rig.store.project(rig.project)).targets.names == ("slots", "when")

    rig.studio.change_project(rig.project, label_config=CONFIG)
    rig.settle()
    assert marked(rig) == before
    assert {example.known_labels for example in examples(rig).values()} == {None}


def test_a_renamed_label_is_carried_over_to_labels_given_examples_and_suggestions(rig):
    given = Example(Document("", "Off to Nome now"), Slots((Span(7, 11, "city"),)))
    rig.start(tasks(0, 12, labelled=True) + tasks(12, 40), examples=[given])
    for name in ("town", "place"):
        rig.studio.change_project(rig.project, label_config=SLOTS.editor.config([name]))
        rig.settle()
        assert list(marked(rig).values()) == [[(city(number), name)] for number in range(12)]
        assert {example.known_labels for example in examples(rig).values()} == {None}
    with rig.store.session() as db:
        [extra] = load_extras(db, ProjectContext(db.get_one(Project, rig.project)), [])
    assert (extra.value.spans, extra.known_labels) == ((Span(7, 11, "place"),), None)
    suggested = [
        item
        for task in rig.label(9, result=lambda text: answer(text, "place"))
        for item in task["predictions"][0]["result"]
    ]
    assert {item["value"]["labels"][0] for item in suggested if item["type"] == "labels"} == {"place"}
    assert any("'city' is read as 'place'" in warning for warning in rig.status()["warnings"])


def test_a_confirmed_rename_is_asked_about_again_when_its_successor_is_replaced(rig, ids):
    rig.studio.change_project(rig.project, label_config=CONFIG.replace('"city"', '"town"'))
    rig.run(JobName.ROUND)
    rename_label(rig.store, rig.project, "city", "town")
    rig.studio.change_project(rig.project, label_config=CONFIG.replace('"city"', '"price"'))
    rig.run(JobName.ROUND)
    assert any("'city' is read as 'price'" in warning for warning in rig.status()["warnings"])


def test_a_pinned_model_serves_a_renamed_label_under_its_new_name(rig, tmp_path):
    rig.start(tasks(0, 12, labelled=True) + tasks(12, 20))
    rig.tutee("rollback", rig.project, 1)
    rig.studio.change_project(rig.project, label_config=CONFIG.replace('"city"', '"town"'))
    rig.settle(only=[JobName.ROUND])
    queued = [rig.fake.database.tasks[task]["predictions"][0] for task in rig.studio.queue(rig.project)]
    assert {item["value"]["labels"][0] for prediction in queued for item in prediction["result"]} == {"town"}
    notes = export(rig.runtime, rig.project, "pool", tmp_path / "pool.csv")
    assert notes == ["Wrote 20 tasks: 12 filled in by people, 8 by model 1."]
    assert "city" not in (tmp_path / "pool.csv").read_text()


def test_a_label_that_the_config_lacks_costs_only_its_spans_until_the_user_names_its_successor(rig):
    pool = [task | {"annotations": [{"result": with_time(task["data"]["text"])}]} for task in tasks(0, 4)]
    rig.start(pool + tasks(4, 9), TWO_LABELS)
    another_colour = TWO_LABELS.replace('"time" background="#15803d"', '"when" background="red"')
    rig.studio.change_project(rig.project, label_config=another_colour)
    rig.settle()
    report = rig.status()
    assert marked(rig)[1] == [(city(0), "city")]
    assert (report["trained_on"], [problem["task"] for problem in report["problems"]]) == (4, [1, 2, 3, 4])
    assert "'time' is not in the labelling config" in report["problems"][0]["cause"]

    for successor, labels, known in (("when", ["city", "when"], None), (None, ["city"], {"city"})):
        rename_label(rig.store, rig.project, "time", successor)
        assert ([label for _, label in marked(rig)[1]], examples(rig)[1].known_labels) == (labels, known)
    with pytest.raises(TuteeError, match="It has city, when"):
        rename_label(rig.store, rig.project, "city", "when")


def test_a_new_label_is_unknown_to_a_person_until_they_use_it_or_a_day_has_passed(rig, ids):
    with_old_tab = rig.studio.colleague("old tab")
    rig.studio.change_project(rig.project, label_config=TWO_LABELS)
    rig.settle()
    served = [*rig.label(1, result=with_time), *rig.label(1), *rig.label(1, with_old_tab)]
    rig.travel(25 * 3600)
    served += rig.label(1, with_old_tab)
    rig.settle()
    known = [examples(rig)[task_id].known_labels for task_id in (ids[0], *(task["id"] for task in served))]
    assert known == [{"city"}, None, None, {"city"}, None]


def test_predictions_turned_into_annotations_cannot_outweigh_people(rig, ids):
    rig.studio.convert_predictions(rig.project, rig.studio.queue(rig.project))
    rig.settle()
    weights = {task_id: example.weight for task_id, example in examples(rig).items()}
    assert [weights.pop(task_id) for task_id in ids[:6]] == [1.0] * 6
    assert len(weights) > 6
    assert 0 < sum(weights.values()) <= 5


def test_as_many_tasks_deleted_as_imported_while_tutee_was_stopped(rig, ids):
    rig.studio.delete_tasks(rig.project, ids[:10])
    new = rig.studio.add_tasks(rig.project, tasks(40, 46, labelled=True) + tasks(46, 50))
    rig.travel(3600)
    rig.settle()
    assert list(marked(rig)) == new[:6]
    assert rig.status()["pool"] == 24


def test_edits_that_move_no_timestamp_are_found_in_a_pool_of_many_pages(rig, monkeypatch):
    monkeypatch.setattr(scan, "_ROLLING_PAGE", 10)
    rig.start(tasks(0, 100) + tasks(100, 104, labelled=True), TWO_LABELS)
    rig.studio.rename_label(rig.project, "city", "time")
    rig.studio.edit_field(rig.project, [50], "text", "Edited")
    rig.wait(40)
    assert {label for spans in marked(rig).values() for _, label in spans} == {"time"}
    with rig.store.session() as db:
        assert scan.ids_stored_before(db, rig.project, 1e12, 0, None, False) == set(range(1, 105))


def test_an_export_has_an_edit_that_no_job_has_found_yet(rig, ids, tmp_path):
    rig.studio.edit_field(rig.project, ids[:1], "text", f"Now: {TEXTS[0]}")
    export(rig.runtime, rig.project, "labels", tmp_path / "labels.jsonl")
    first = SLOTS.read_labelled(tmp_path / "labels.jsonl", Reading()).examples[0]
    assert first.document.text[slice(*first.value.spans[0][:2])] == city(0)
    assert first.document.text.startswith("Now")


@pytest.mark.parametrize("stopped", [False, True], ids=["running", "stopped while ids are given again"])
def test_what_a_restored_backup_lost_can_be_saved_and_its_tasks_are_served_again(rig, ids, tmp_path, stopped):
    backup = rig.studio.backup()
    lost = [task["data"]["text"] for task in rig.label(7)]
    rig.studio.add_tasks(rig.project, tasks(40, 42, labelled=True))
    rig.settle()
    rig.studio.restore(backup)
    if stopped:
        rig.studio.add_tasks(rig.project, tasks(50, 52))
    rig.wait(40)
    report = rig.status()
    assert (report["labelled"], report["trained_on"], report["pool"]) == (6, 6, 24 + 2 * stopped)
    assert any("9 annotations" in warning for warning in report["warnings"])

    assert write_lost(rig.store, rig.project, tmp_path / "lost.json") == 9
    saved = SLOTS.read_labelled(tmp_path / "lost.json", Reading()).examples
    assert {example.document.text for example in saved} == {*lost, *TEXTS[40:42]}
    assert all(len(example.value.spans) == 1 for example in saved)
    discard_lost(rig.store, rig.project)
    assert not any("annotations" in warning for warning in rig.status()["warnings"])

    for _ in range(6):
        rig.label(5)
        rig.settle()
    assert rig.status()["pool"] == 0


def test_a_backup_from_before_the_connection_disconnects_but_what_it_lost_is_kept(rig, monkeypatch):
    project, _ = rig.studio.make_project(CONFIG, tasks(0, 30))
    backup = rig.studio.backup()
    rig.travel(60)
    rig.connect(project)
    rig.settle()
    rig.label(4)
    rig.settle()
    rig.studio.restore(backup)
    monkeypatch.setattr(reconcile, "scan_slice", lambda job: None)  # As in a pool that one slice does not cover.
    rig.settle()
    report = rig.status()
    assert (report["state"], report["labelled"]) == ("disconnected", 0)
    assert any("4 annotations" in warning for warning in report["warnings"])


def test_a_scan_that_a_disconnect_cut_short_goes_on_after_the_next_connect(rig, ids):
    with rig.store.changing(rig.project) as db:
        scan.start_scan(db, db.get_one(Project, rig.project))
    rig.tutee("disconnect", rig.project)
    rig.studio.delete_tasks(rig.project, ids[:2])
    rig.connect(rig.project)
    rig.settle()
    assert rig.status()["labelled"] == 4


@pytest.mark.parametrize("job", [JobName.SCAN, JobName.RETRAIN])
def test_another_project_that_got_the_same_id_replaces_no_label(rig, job):
    backup = rig.studio.backup()
    rig.start(tasks(0, 4, labelled=True))
    rig.studio.restore(backup)
    rig.studio.make_project(CONFIG, tasks(50, 52))
    rig.travel(60)
    rig.run(job)
    report = rig.status()
    assert report["labelled"] == 4
    assert "is not the one" in report["errors"][0]


def test_nothing_counts_as_lost_when_it_was_deleted_or_has_come_back(rig, ids, tmp_path):
    older = rig.studio.backup()
    rig.label(3)
    rig.settle()
    newer = rig.studio.backup()
    for backup in (older, newer):
        rig.studio.restore(backup)
        rig.wait(40)
    rig.studio.delete_tasks(rig.project, ids[:1])
    rig.studio.delete_annotation(rig.studio.export(rig.project)[0]["annotations"][0]["id"])
    rig.wait(60)
    assert rig.status()["labelled"] == 7
    assert write_lost(rig.store, rig.project, tmp_path / "lost.json") == 0


def test_a_suggested_task_that_is_shortened_and_then_labelled_stops_nothing(rig, ids):
    rig.label(5)
    rig.settle()
    task = rig.studio.next_task(rig.project)
    assert any(item["type"] == "labels" for item in task["predictions"][0]["result"])
    rig.studio.edit_task(task["id"], {"text": "To Oslo"})
    rig.studio.submit(task, answer("To Oslo "))
    rig.settle()
    assert marked(rig)[task["id"]] == [("Oslo", "city")]


def test_a_task_that_label_studio_cannot_send_is_named_and_set_aside_until_it_is_mended(rig, ids):
    [bad] = rig.studio.add_tasks(rig.project, [{"data": {"text": "Half a pair: \ud83d"}}])
    rig.label(5)
    rig.wait(60)
    report = rig.status()
    assert (report["trained_on"], [problem["task"] for problem in report["problems"]]) == (11, [bad])

    rig.studio.edit_task(bad, {"text": "Mended"})
    rig.settle()
    assert (rig.status()["problems"], rig.status()["pool"]) == ([], 20)


def test_a_malformed_annotation_does_not_stop_the_export_of_the_pool(rig, tmp_path):
    pool = tasks(0, 3, labelled=True)
    pool[0]["annotations"][0]["result"] += [
        {"type": "choices", "value": {"choices": ["It names no control"]}},
        {"id": [1], "from_name": ["note"], "type": "textarea", "value": {"text": ["Lists for names"]}},
    ]
    rig.connect(rig.studio.make_project(CONFIG, pool)[0])
    assert "3 filled in by people" in export(rig.runtime, rig.project, "pool", tmp_path / "pool.jsonl")[-1]


def test_label_studios_clock_may_be_far_from_tutees(rig):
    rig.fake.clock_ahead = -7200
    rig.start()
    rig.label(5)
    rig.settle(only=[JobName.ROUND])
    assert rig.status()["trained_on"] == 5


def test_a_sync_reads_only_what_changed_and_an_idle_project_costs_a_bounded_page(rig, monkeypatch):
    monkeypatch.setattr(scan, "_ROLLING_PAGE", 20)
    rig.start(tasks(0, 160))
    rig.wait(40)
    rig.label(1)
    rig.fake.requests.clear()
    rig.fake.tasks_sent = 0
    rig.run(JobName.ROUND)
    assert rig.fake.requests.total() <= 6
    assert rig.fake.tasks_sent <= 1 + len(rig.status()["queue"]) + 1

    rig.wait(60)
    rig.fake.tasks_sent = 0
    rig.wait(20)
    assert rig.fake.tasks_sent <= 20 + 1 + len(rig.status()["queue"])


def test_more_tasks_can_be_forgotten_than_a_statement_has_parameters(tmp_path, database_url):
    with Rig(tmp_path, database_url=database_url) as rig:
        rig.start(tasks(0, 3, labelled=True))
        with rig.store.changing(rig.project) as db:
            scan.forget_tasks(db, db.get_one(Project, rig.project), range(1, 70_000))
        assert rig.status()["labelled"] == 0


def test_a_null_character_in_a_doubted_span_stops_no_round(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr("tutee.selection.auto.Auto._reason", lambda *_: "most in doubt: city “Os\0lo”")
    with Rig(tmp_path, database_url=database_url) as rig:
        project, _ = rig.studio.make_project(CONFIG, tasks(0, 6, labelled=True) + tasks(6, 30))
        rig.connect(project)
        rig.settle(only=[JobName.ROUND])
        assert "most in doubt: city “Os lo”" in rig.status()["reasons"]
