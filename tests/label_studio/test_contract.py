"""What tutee relies on in Label Studio. Each test runs on the fake and on the real one."""

from operator import itemgetter

import pytest

from tests.projects.rig import CONFIG, TEXTS, Rig, answer, tasks
from tutee.label_studio.errors import LabelStudioError
from tutee.label_studio.names import QUEUE, RESERVE
from tutee.label_studio.protocol import timestamp

RANKED = {"sampling": "Uncertainty sampling", "model_version": QUEUE}


def ids(listed):
    return [task["id"] for task in listed]


def test_a_task_has_the_promised_fields(person):
    client = person.client()
    project, [first, second] = person.make_project(CONFIG, tasks(0, 1, labelled=True) + tasks(1, 2))
    written_at = client.create_prediction(second, result=answer(TEXTS[1]), score=0.25, model_version=QUEUE)
    person.save_draft({"id": second})
    imported, suggested = client.tasks(project, [second, first, second + 1000])

    assert (imported["data"], imported["draft_exists"], suggested["draft_exists"]) == ({"text": TEXTS[0]}, False, True)
    assert timestamp(imported["created_at"]) <= timestamp(imported["updated_at"]) < written_at
    [annotation] = imported["annotations"]
    unset = dict.fromkeys(["lead_time", "last_action", "updated_by", "parent_prediction"])
    known = {"result": answer(TEXTS[0]), "was_cancelled": False, "ground_truth": True} | unset
    assert annotation.items() >= known.items()
    assert annotation.keys() == {*known, "id", "completed_by", "created_at", "updated_at"}
    [prediction] = suggested["predictions"]
    assert itemgetter("result", "score", "model_version")(prediction) == (answer(TEXTS[1]), 0.25, QUEUE)

    assert client.update_prediction(prediction["id"], model_version=RESERVE) > written_at
    [prediction] = client.tasks(project, [second])[0]["predictions"]
    assert itemgetter("result", "score", "model_version")(prediction) == (answer(TEXTS[1]), 0.25, RESERVE)


def test_a_new_project_is_made_once_with_label_studios_defaults(person):
    client = person.client()
    remote = client.project(client.create_project("Made by a test", CONFIG))
    expected = {"title": "Made by a test", "description": "", "sampling": "Sequential sampling", "task_number": 0}
    assert remote.items() >= expected.items()


def test_pages_go_by_id_and_a_skip_is_not_counted_as_an_annotation(person):
    client = person.client()
    project, made = person.make_project(CONFIG, tasks(0, 2, labelled=True))
    client.import_tasks(project, [{"text": text} for text in TEXTS[2:5]])
    first = client.page(project, size=3)
    rest = client.page(project, first.last_id)
    assert (ids(first.tasks)[:2], first.remaining, len(rest.tasks), rest.remaining) == (made, 2, 2, 0)
    person.skip(rest.tasks[0])
    assert ids(client.page(project, annotated=True).tasks) == made
    assert itemgetter("task_number", "total_annotations_number")(client.project(project)) == (5, 2)


def test_which_changes_move_a_tasks_time(person):
    client = person.client()
    project, _ = person.make_project(CONFIG, [])
    assert client.last_change(project) is None
    first, second = person.add_tasks(project, tasks(0, 2))

    def moved(change, *arguments, **fields):
        before = client.last_change(project)
        change(*arguments, **fields)
        return ids(client.page(project, since=before).tasks)

    def annotation():
        return client.tasks(project, [first])[0]["annotations"][0]

    assert moved(person.submit, {"id": first}, []) == [first]
    assert moved(person.update_annotation, annotation()["id"], answer(TEXTS[0])) == [first]
    assert moved(person.rename_label, project, "city", "town") == []
    assert annotation()["result"] == answer(TEXTS[0], "town")
    assert moved(person.delete_annotation, annotation()["id"]) == [first]
    assert moved(person.edit_task, second, {"text": "Edited"}) == [second]
    assert moved(person.edit_field, project, [second], "text", "Again") == []
    assert moved(person.postpone, {"id": second}) == []
    assert moved(client.create_prediction, first, result=answer(TEXTS[0]), score=0.5, model_version=QUEUE) == [first]
    assert moved(person.convert_predictions, project, [first, second]) == [first]
    assert (annotation()["lead_time"], annotation()["updated_by"]) == (None, None)
    assert annotation()["parent_prediction"]
    assert moved(person.delete_tasks, project, [first]) == []
    assert [(task["data"], task["annotations"]) for task in person.export(project)] == [({"text": "Again"}, [])]


def test_a_task_that_cannot_be_sent_is_named_and_passed(person):
    client = person.client()
    broken = [{"data": {"text": "Half an emoji \ud83d"}}]
    project, made = person.make_project(CONFIG, tasks(0, 2) + broken + tasks(2, 3))
    page = client.page(project, size=3)
    assert (ids(page.tasks), page.unreadable, page.remaining, page.last_id) == (made[:2], [made[2]], 1, made[2])
    assert ids(client.tasks(project, made[1:])) == [made[1], made[3]]


def test_the_label_stream_serves_the_lowest_score_that_nobody_else_holds(person):
    client, other = person.client(), person.colleague("other")
    project, made = person.make_project(CONFIG, tasks(0, 4))
    for task, score in zip(made, (0.3, 0.1, 0.2), strict=False):
        client.create_prediction(task, result=[], score=score, model_version=QUEUE)
    client.change_project(project, **RANKED)
    assert person.queue(project) == [made[1], made[2], made[0]]

    opened = person.next_task(project)
    assert opened["id"] == person.next_task(project)["id"] == made[1]
    person.postpone(opened)
    person.skip(skipped := person.next_task(project))
    assert (skipped["id"], person.next_task(project)["id"]) == (made[2], made[0])
    served = other.next_task(project)
    assert (served["id"], len(served["predictions"])) == (made[2], 1)
    other.submit(served, [])
    assert other.next_task(project) is None, "the rest of the queue is locked, and the fourth task is not served"

    person.submit(person.next_task(project), [])
    unranked = person.next_task(project)
    assert (unranked["id"], unranked["predictions"]) == (made[3], [])
    person.submit(unranked, [])
    assert person.next_task(project)["id"] == made[1]


def test_a_task_that_needs_two_annotations_goes_to_the_next_person_first(person):
    project, _ = person.make_project(CONFIG, tasks(0, 5), maximum_annotations=2, sampling="Uniform sampling")
    person.submit(started := person.next_task(project), [])
    assert person.next_task(project)["id"] != started["id"]
    assert person.colleague("other").next_task(project)["id"] == started["id"]


def test_what_is_refused(person):
    client = person.client()
    project, [task] = person.make_project(CONFIG, tasks(0, 1))

    def status(request, *arguments, **fields):
        with pytest.raises(LabelStudioError) as raised:
            request(*arguments, **fields)
        return raised.value.status

    assert status(client.change_project, project, model_version="has no predictions") == 400
    client.create_prediction(task, result=[], score=0.5, model_version=QUEUE)
    [prediction] = client.tasks(project, [task])[0]["predictions"]
    client.change_project(project, **RANKED)
    client.change_project(project, show_collab_predictions=False)
    assert client.project(project)["model_version"] == ""
    person.delete_tasks(project, [task])
    assert status(client.create_prediction, task, result=[], score=0.5, model_version=QUEUE) == 400
    assert status(client.update_prediction, prediction["id"], score=0.1) == 404
    person.delete_project(project)
    assert status(client.project, project) == status(client.page, project) == 404


def test_a_restored_backup_gives_its_ids_again(person):
    project, _ = person.make_project(CONFIG, tasks(0, 1))
    backup = person.backup()
    lost = person.add_tasks(project, tasks(1, 3))
    person.restore(backup)
    assert person.add_tasks(project, tasks(5, 7)) == lost
    assert [task["data"]["text"] for task in person.export(project)] == [TEXTS[0], *TEXTS[5:7]]


def test_the_loop_runs(person, tmp_path):
    with Rig(tmp_path, person) as rig:
        project = rig.start(tasks(0, 10, labelled=True) + tasks(10, 16))
        assert ids(rig.label(2)) == rig.status()["queue"][:2]
        rig.settle()
        assert (rig.status()["trained_on"], rig.status()["queue"]) == (12, person.queue(project))


def test_predictions_are_imported_all_at_once_or_not_at_all(person):
    client = person.client()
    project, [first, second] = person.make_project(CONFIG, tasks(0, 2))
    before = client.last_change(project)
    blank = {"result": [], "score": 0.5, "model_version": QUEUE}
    with pytest.raises(LabelStudioError) as refused:
        client.import_predictions(project, {first: blank, second + 1000: blank})
    assert refused.value.status == 400
    client.import_predictions(project, {first: blank, second: blank | {"result": answer(TEXTS[1]), "score": 0.25}})
    assert person.queue(project) == [second, first]
    assert (client.last_change(project), client.project(project)["total_predictions_number"]) == (before, 2)


def test_colleagues_are_counted_their_drafts_are_seen_and_their_skips_can_be_final(person):
    client = person.client()
    project, [_, second, third] = person.make_project(CONFIG, tasks(0, 3))
    client.change_project(project, skip_queue="IGNORE_SKIPPED")
    organization = client.project(project)["organization"]
    members = client.count_members(organization)
    colleague = person.colleague("ada")
    assert client.count_members(organization) > members
    colleague.skip(colleague.next_task(project))
    colleague.postpone(colleague.next_task(project))
    assert client.drafted(project) == {second}
    assert person.next_task(project)["id"] == third
