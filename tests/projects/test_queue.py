"""The annotators' queue, as people meet it in the label stream."""

from random import Random

import pytest

from tests.projects.rig import CITIES, CONFIG, ERRANDS, answer, tasks
from tutee.core.errors import TuteeError
from tutee.kinds.notice import NOTICE
from tutee.label_studio.errors import LabelStudioError
from tutee.projects.admin.actions import audit
from tutee.projects.admin.disconnect import disconnect
from tutee.selection.checks import checks_due
from tutee.selection.planning import CHECK_REASON
from tutee.store.work import JobName

WRITES = ("create_prediction", "update_prediction", "import_predictions", "change_project")
DAYS = ["Monday", "Tuesday", "Friday", "Sunday", "tonight"]
POOL = [{"text": f"{errand} {city} {day}"} for day in DAYS for errand in ERRANDS for city in CITIES]
TAUGHT = tasks(0, 30, labelled=True)


def rounds(rig, within=0):
    """Run the rounds that webhooks have asked for, with no poll."""
    rig.settle(within, poll=False, only=[JobName.ROUND])


def team_of(rig, size):
    return [rig.studio.colleague(f"person{number}") for number in range(size)]


def prefilled(task):
    return bool(task["predictions"][0]["result"])


def writes(rig):
    return sum(rig.fake.requests[name] for name in WRITES)


def label_in_step(rig, count):
    """One person, who never outruns the rounds."""
    served = []
    for _ in range(count):
        served += rig.label()
        rounds(rig)
    return served


def postpone(rig, person, count):
    held = []
    for _ in range(count):
        held.append(person.next_task(rig.project))
        person.postpone(held[-1])
    return [task["id"] for task in held]


def test_forty_postponed_tasks_and_forty_people_at_once_leave_nobody_without_a_task_before_any_poll(rig):
    people = team_of(rig, 40)
    rig.start(TAUGHT + POOL)
    postponed = postpone(rig, rig.studio, 40)
    served = [person.next_task(rig.project) for person in people]
    assert len({*postponed, *(task["id"] for task in served)}) == 80
    assert all(map(prefilled, served))


def test_forty_people_who_signed_up_since_the_last_poll_all_get_a_task(rig):
    rig.start(POOL)
    assert all(person.next_task(rig.project)["predictions"] for person in team_of(rig, 40))


def test_postponed_tasks_are_not_counted_however_many_there_are_and_return_after_a_day(rig):
    rig.start(TAUGHT + POOL)
    postponed = []
    for _ in range(4):
        postponed += postpone(rig, rig.studio, 40)
        rig.wait(20)
    report = rig.status()
    assert len(set(postponed)) == report["taken"] == 160
    assert not set(postponed) & set(report["queue"])
    assert rig.studio.colleague("ada").next_task(rig.project)["id"] == report["queue"][0]
    rig.travel(25 * 3600)
    rig.settle()
    assert rig.status()["taken"] < 20


def test_the_status_says_when_every_task_that_is_left_is_held(rig):
    rig.start(tasks(0, 6))
    postpone(rig, rig.studio, 6)
    rig.settle()
    assert rig.studio.colleague("ada").next_task(rig.project) is None
    assert "Nobody can get a new task" in rig.status()["warnings"][0]
    rig.studio.add_tasks(rig.project, tasks(6, 8))
    rounds(rig, within=60)
    assert "Nobody can get a new task" not in str(rig.status()["warnings"])
    assert rig.studio.colleague("bo").next_task(rig.project)["predictions"]


def test_tasks_in_closed_tabs_are_found_out_once_someone_is_served_past_them(rig):
    gone = team_of(rig, 16)
    rig.start(TAUGHT + POOL, config={"batch": 50})
    held = {person.next_task(rig.project)["id"] for person in gone}
    label_in_step(rig, 8)
    assert not held & set(rig.status()["queue"])
    assert rig.status()["taken"] == 16


def test_a_lone_annotators_new_window_is_not_mistaken_for_taken(rig):
    rig.start(TAUGHT + POOL)
    for _ in range(12):
        task = rig.studio.next_task(rig.project)
        rounds(rig)  # A new window comes in front of the task that is open.
        rig.studio.submit(task, answer(task["data"]["text"]))
    rounds(rig)
    assert rig.status()["taken"] == 0


def test_the_window_grows_with_the_people_at_work(rig):
    people = team_of(rig, 12)
    rig.start(TAUGHT + POOL)
    before = set(rig.status()["queue"])
    for person in people:
        rig.label(1, person)
    rounds(rig)
    assert len(rig.status()["queue"]) >= len(before) + 12
    assert rig.status()["queue"] == rig.studio.queue(rig.project)


def test_the_first_batch_is_blank_and_from_then_on_checks_are_spread_out(rig):
    rig.start(POOL)
    served = label_in_step(rig, 30)
    blank = [number for number, task in enumerate(served, 1) if not prefilled(task)]
    assert set(blank) >= {1, 2, 3, 4, 5, 10, 15, 20, 25, 30}
    assert rig.status()["checks"] == checks_due(30, 5) == 10


@pytest.mark.parametrize(("size", "seed"), [(1, 0), (2, 1), (5, 2), (5, None), (10, None)])
def test_once_a_model_exists_four_of_anyones_first_five_tasks_are_prefilled(rig, size, seed):
    """People take turns, in a fixed order or a random one, and each has a task open all the time."""
    people = team_of(rig, size)
    rig.start(TAUGHT + POOL)
    served = {person: [person.next_task(rig.project)] for person in people}
    turns = people * 5
    if seed is not None:
        Random(seed).shuffle(turns)
    for person in turns:
        task = served[person][-1]
        person.submit(task, answer(task["data"]["text"]))
        served[person].append(person.next_task(rig.project))
        rounds(rig)
    assert all(sum(map(prefilled, own[:5])) >= 4 for own in served.values())
    assert not all(prefilled(task) for own in served.values() for task in own)


def test_a_label_costs_few_writes_and_a_poll_none(rig):
    rig.start(TAUGHT + POOL)
    assert (rig.fake.requests["import_predictions"], rig.fake.requests["create_prediction"]) == (1, 0)
    before = writes(rig)
    label_in_step(rig, 30)
    assert writes(rig) - before <= 2.5 * 30
    assert rig.status()["queue"] == rig.studio.queue(rig.project)
    rig.wait(120)
    before = writes(rig)
    rig.wait(120)
    assert writes(rig) == before


def test_writes_wait_for_the_submit_of_someone_who_has_a_draft_but_not_for_ever(rig):
    rig.start(TAUGHT + POOL)
    for submits in (True, False):
        rig.label(5)
        task = rig.studio.next_task(rig.project)
        rig.studio.save_draft(task)
        before = writes(rig)
        rounds(rig)
        assert writes(rig) == before
        if submits:
            rig.studio.submit(task, answer(task["data"]["text"]))
        rounds(rig, within=0 if submits else 15)
        assert writes(rig) > before
        assert rig.status()["queue"] == [each for each in rig.studio.queue(rig.project) if each != task["id"]]


@pytest.mark.parametrize("failing", range(4))
def test_a_publication_that_breaks_off_is_finished_by_the_next(rig, failing):
    rig.start(POOL)
    rig.label(5)
    last = writes(rig) + failing

    def fail(request):
        if request in WRITES and writes(rig) > last:
            raise LabelStudioError("It is down.")

    rig.fake.before_request = fail
    rig.run(JobName.ROUND)
    rig.fake.before_request = lambda request: None
    rig.settle()
    assert rig.status()["queue"] == rig.studio.queue(rig.project)
    assert all(len(task["predictions"]) <= 1 for task in rig.fake.tasks_of(rig.project))


def test_an_edited_text_gets_a_new_suggestion_wherever_it_stands_in_the_queue(rig):
    rig.start(TAUGHT + POOL)
    last = rig.status()["queue"][-1]
    rig.studio.edit_task(last, {"text": "Now we drove to Oslo today"})
    rig.settle()
    [prediction] = rig.fake.database.tasks[last]["predictions"]
    assert [region["value"]["start"] for region in prediction["result"]] == [16]


def test_spare_tasks_get_the_newest_models_suggestions_once_people_pause(rig):
    rig.start([{"data": task["data"], "annotations": [{"result": []}]} for task in TAUGHT[:2]] + POOL)
    assert not any(prefilled(rig.fake.database.tasks[task]) for task in rig.status()["queue"])
    rig.label(20)
    rig.wait(60)
    report = rig.status()
    chosen = [task for task, reason in zip(report["queue"], report["reasons"], strict=True) if reason != CHECK_REASON]
    assert sum(prefilled(rig.fake.database.tasks[task]) for task in chosen) > 40


def test_a_skipped_task_goes_to_nobody_else_and_one_with_no_text_is_never_queued(rig):
    project, ids = rig.studio.make_project(CONFIG, [{"text": " "}, *POOL[:3]])
    rig.connect(project)
    rig.settle()
    skipped = rig.studio.next_task(project)
    rig.studio.skip(skipped)
    served = rig.label(2, rig.studio.colleague("ada"))  # Before any round has heard of the skip.
    assert {skipped["id"], *(task["id"] for task in served)} == set(ids[1:])
    disconnect(rig.runtime, project)
    assert rig.studio.project(project)["skip_queue"] == "REQUEUE_FOR_OTHERS"


def test_an_audit_comes_first_and_leaves_the_usual_checks_as_they_were(rig):
    rig.start(TAUGHT + POOL)
    assert audit(rig.store, rig.project, 12).startswith("12 more check tasks")
    rounds(rig)
    assert [prefilled(task) for task in label_in_step(rig, 17)] == [False] * 12 + [True] * 4 + [False]


def test_an_audit_takes_only_the_tasks_that_are_left_and_none_of_a_later_import(rig):
    rig.start(TAUGHT + POOL[:5])
    assert audit(rig.store, rig.project, 20).startswith("5 more check tasks")
    rounds(rig)
    assert not any(map(prefilled, label_in_step(rig, 5)))
    assert (rig.status()["checks"], rig.status()["queue"]) == (5, [])
    with pytest.raises(TuteeError, match="no task left"):
        audit(rig.store, rig.project, 1)
    rig.studio.add_tasks(rig.project, POOL[5:60])
    rounds(rig)
    assert "Nothing is left" not in rig.status()["summary"]
    assert sum(map(prefilled, label_in_step(rig, 10))) == 8


def test_a_task_that_was_open_with_a_suggestion_when_an_audit_took_it_is_no_check(rig):
    rig.start(TAUGHT + POOL[:4])
    task = rig.studio.next_task(rig.project)
    rig.travel(5)
    audit(rig.store, rig.project, 4)
    rounds(rig)
    rig.studio.submit(task, answer(task["data"]["text"]), lead_time=5)
    rounds(rig)
    assert prefilled(task) and rig.status()["checks"] == 0


def test_every_task_of_a_small_pool_is_reached_through_the_queue(rig):
    rig.start(POOL[:25])
    assert all(task["predictions"] for task in label_in_step(rig, 25))
    assert rig.status()["pool"] == 0
    assert rig.status()["checks"] == checks_due(25, 5)


@pytest.mark.parametrize("own", ["", "Mark the cities."])
def test_the_instructions_say_why_tasks_are_blank_unless_the_team_has_its_own(rig, own):
    project, _ = rig.studio.make_project(CONFIG, POOL[:3], expert_instruction=own)
    rig.connect(project)
    assert rig.studio.project(project)["expert_instruction"] == (own or NOTICE)
    disconnect(rig.runtime, project)
    assert rig.studio.project(project)["expert_instruction"] == own
