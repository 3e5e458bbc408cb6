from pytest import approx

from tests.projects.rig import answer, tasks


def label(rig, count, seconds):
    for _ in range(count):
        task = rig.studio.next_task(rig.project)
        rig.studio.submit(task, answer(task["data"]["text"]), lead_time=seconds)


def test_the_status_says_what_suggestions_saved_once_tasks_are_timed(rig):
    rig.start(tasks(0, 30, labelled=True) + tasks(30, 120))
    assert rig.status()["time"] is None  # Imported labels have no times.
    label(rig, 25, 0.002)
    rig.settle()
    report = rig.status()
    time, [run, *later] = report["time"], report["edits"]
    suggested = sum(each["tasks"] for each in (run, *later))
    assert time["timed"] == 25 and suggested > 15
    assert time["spent"] == approx(25 * 0.002, rel=0.3)
    edits = sum(each["tasks"] * each["edits"] for each in (run, *later))
    parts = len(answer(tasks(30, 31)[0]["data"]["text"]))
    assert time["saved"] == approx(time["pace"]["edit"] * (suggested * parts - edits))
    assert time["summary"].startswith("Suggestions have saved about")
