"""A live project with a teacher: its earlier predictions, or a server that is asked."""

import json
from random import Random

import pytest

import tutee
from tests.projects.quality import add_labelled, nothing
from tests.projects.rig import CONFIG, TEXTS, answer, tasks
from tests.teachers.stand_in import Reply, completion
from tutee.kinds.trees.kind import TREES
from tutee.projects.jobs.dispatch import JOBS
from tutee.projects.reports.downloads import read_download, request_download
from tutee.projects.reports.export import Contents
from tutee.selection.planning import LEFT_OVER_REASON
from tutee.store.tasks import load_documents, task_ids
from tutee.store.teacher_answers import open_answered
from tutee.store.work import JobName


def predicted(texts, label="city", version="theirs"):
    return [
        {"data": {"text": text}, "predictions": [{"result": answer(text, label), "model_version": version}]}
        for text in texts
    ]


def is_prefilled(task):
    values = [item["value"] for prediction in task["predictions"] for item in prediction["result"]]
    return values == [answer(task["data"]["text"])[0]["value"]]


def answers(rig):
    with rig.store.session() as db:
        documents = load_documents(db, rig.project, task_ids(db, rig.project))
    return {one.text: [span["label"] for span in json.loads(one.teacher)["spans"]] for one in documents if one.teacher}


def test_a_project_with_predictions_is_prefilled_from_its_first_task(rig):
    pool = predicted(TEXTS[:30]) + [{"text": text} for text in TEXTS[30:60]]
    project, _ = rig.studio.make_project(CONFIG, pool, model_version="theirs")
    assert "as a teacher; the first 60 tasks have the versions 'theirs' (30)" in rig.tutee(
        "connect", project, "--dry-run"
    )
    rig.connect(project)
    rig.settle()
    assert all(map(is_prefilled, rig.label(4)))
    rig.settle()
    assert rig.status()["teacher"]["answers"] == 30  # None of tutee's own has joined them.
    assert rig.status()["trained_on"] == 4


def test_the_other_tasks_are_ranked_once_those_with_an_answer_are_used_up(rig):
    rig.start(predicted(TEXTS[:16]) + [{"text": text} for text in TEXTS[16:160]])
    for _ in range(3):
        rig.label(6)
        rig.settle(only=[JobName.ROUND])
    with rig.store.session() as db:
        assert open_answered(db, rig.project)  # They are held back for later checks.
    assert LEFT_OVER_REASON not in rig.status()["reasons"][:5]


def test_a_project_without_another_model_has_no_teacher(rig):
    rig.start()
    rig.label(6)
    rig.settle()
    assert rig.status()["model"] and rig.status()["teacher"] is None


def test_the_version_in_use_counts_unless_another_is_named(rig):
    pool = predicted(TEXTS[:20], "OLD", "used")
    for task, later in zip(pool, predicted(TEXTS[:10], "NEW", "trial"), strict=False):
        task["predictions"] += later["predictions"]
    project, _ = rig.studio.make_project(CONFIG, pool, model_version="used")
    for source, expected in (("predictions", [["OLD"]] * 20), ("predictions:trial", [["NEW"]] * 10), ("none", [])):
        rig.connect(project, teacher=source)
        rig.settle()
        assert list(answers(rig).values()) == expected
    assert rig.status()["model"] is None
    rig.connect(project, teacher="predictions:tutee-queue")
    rig.settle()
    assert "so there is no teacher" in rig.status()["teacher"]["warning"]


def test_answers_follow_label_studio(rig):
    rig.start(predicted(TEXTS[:3]) + [{"text": text} for text in TEXTS[3:20]])
    first, second, third, fourth = rig.fake.tasks_of(rig.project)[:4]
    first["predictions"] = [one for one in first["predictions"] if one["model_version"] != "theirs"]
    rig.studio.edit_task(second["id"], {"text": "Nothing of the old text is left"})
    rig.studio.edit_task(third["id"], {"text": f"Now: {TEXTS[2]}"})
    rig.fake.add_prediction(fourth).update(result=[*answer(TEXTS[3]), "junk", {"type": "labels"}], model_version="new")
    rig.wait(60)
    assert answers(rig) == {"Nothing of the old text is left": [], f"Now: {TEXTS[2]}": ["city"], TEXTS[3]: ["city"]}


def test_a_files_teacher_key_prefills_a_new_project(rig, tmp_path):
    rows = [{"text": text, "teacher": {"spans": [answer(text)[0]["value"]]}} for text in TEXTS[:20]]
    (tmp_path / "pool.jsonl").write_text("\n".join(map(json.dumps, rows)))
    made = rig.tutee("new", "slots", tmp_path / "pool.jsonl", "--labels", "city", "--encoder", "none", "--json")
    rig.project = json.loads(made.splitlines()[-1])["project"]
    rig.settle()
    assert is_prefilled(rig.label()[0])


def test_the_teacher_is_compared_on_the_checks_and_found_no_longer_needed(rig):
    def spoiled(task):
        return predicted([task["data"]["text"]], "OTHER")[0] if "Oslo" in task["data"]["text"] else task

    rig.start([spoiled(task) for task in predicted(TEXTS[:80])])
    assert rig.status()["teacher"]["comparison"] is None
    rig.tutee("audit", rig.project, 25)
    rig.settle()
    assert not any(map(is_prefilled, rig.label(25)))
    rig.settle()
    report = rig.status()["teacher"]
    compared = report["comparison"]
    assert (compared["model"], compared["checks"]) == (rig.status()["model"], 25)
    assert compared["alone"]["score"] == compared["with_teacher"]["score"] == 100 > compared["alone"]["low"]
    assert report["needed"] is False
    assert "The teacher is no longer needed" in rig.tutee("status", rig.project)


def riddles(count):
    """Tasks in which only the teacher knows which of four words is meant, and the right result for each text."""
    words = ["".join(Random(number).choices("bdfgklmnprst", k=4)) for number in range(4 * count)]
    pool = []
    for at in range(0, len(words), 4):
        text, start = " ".join(words[at : at + 4]), 5 * Random(at).randrange(4)
        value = {"start": start, "end": start + 4, "text": text[start : start + 4], "labels": ["city"]}
        pool.append({"data": {"text": text}, "predictions": [{"result": [answer(text)[0] | {"value": value}]}]})
    return pool, {task["data"]["text"]: task["predictions"][0]["result"] for task in pool}


def test_a_teacher_that_has_not_answered_the_pool_is_not_in_the_figures(rig, tmp_path):
    pool, right = riddles(60)  # As an earlier backend leaves a project: it predicted each task as that was opened.
    labelled = [task | {"annotations": [{"result": right[task["data"]["text"]]}]} for task in pool[:30]]
    rig.start(labelled + [task["data"] for task in pool[30:]])
    rig.tutee("audit", rig.project, "--earlier-random")
    rig.settle()
    report = rig.status()
    compared, score = report["teacher"]["comparison"], report["estimate"]["score"]
    assert score == compared["alone"]["score"] < compared["with_teacher"]["low"]

    said = rig.tutee("export", rig.project, "pool", "--min-certainty", 0.01, "--out", tmp_path / "pool.jsonl")
    assert "too few check tasks" in said  # Alone it marks next to nothing. With the teacher, all would be right.
    assert "distilled" not in rig.tutee("export", rig.project, "model", "--out", tmp_path / "model.tutee")
    assert tutee.load(tmp_path / "model.tutee").info.score == score


def test_a_model_that_was_rolled_back_to_is_distilled_without_the_later_labels(rig, tmp_path):
    rig.start(tasks(0, 10, labelled=True) + predicted(TEXTS[100:110]))
    good = rig.status()["model"]
    add_labelled(rig, 10, 100, nothing, only=[JobName.ROUND])
    rig.tutee("rollback", rig.project, good)
    assert "distilled" in rig.tutee("export", rig.project, "model", "--out", tmp_path / "model.tutee")
    assert tutee.load(tmp_path / "model.tutee").predict([TEXTS[50]])[0].to_dict()["spans"]


def test_letting_a_helpful_teacher_go_does_not_trip_the_gate(rig):
    pool, right = riddles(60)
    rig.start(pool)
    rig.tutee("audit", rig.project, 20)
    rig.settle()
    rig.label(20, result=right.get)
    rig.settle()
    report = rig.status()["teacher"]
    assert report["needed"] and report["comparison"]["with_teacher"]["low"] > report["comparison"]["alone"]["high"]
    rig.connect(rig.project, teacher="none")
    rig.settle()
    assert (rig.status()["teacher"], rig.status()["gate"]["verdict"]) == (None, "skipped")


def test_an_exported_model_is_distilled_and_claims_no_score(rig, tmp_path):
    rig.start(predicted(TEXTS[:60]))
    download = request_download(rig.runtime, rig.project, Contents.MODEL, ".tutee", 0)
    assert JobName.EXPORT in [job.name for job in rig.settle()]
    file = read_download(rig.store, rig.project, download)
    assert "It needs no teacher" in file.notes[-1]
    (tmp_path / "model.tutee").write_bytes(file.data)
    model = tutee.load(tmp_path / "model.tutee")
    assert (model.info.score, model.info.trained_on) == (None, 0)
    assert model.predict(["Fly to Oslo soon"])[0].to_dict()["spans"] == [{"start": 7, "end": 11, "label": "city"}]


def test_a_server_is_asked_off_the_rounds_path_once_a_text_and_within_the_budget(rig, server, llm):
    project, _ = rig.studio.make_project(CONFIG, [{"text": text} for text in TEXTS[:45] * 2])
    rig.connect(project, teacher_budget=30, **llm)
    rig.settle(only=[name for name in JOBS if name != JobName.TEACHER])
    assert rig.status()["queue"] and not server.requests
    rig.settle()
    assert is_prefilled(rig.label()[0])
    while rig.status()["teacher"]["spent"] < 30:
        rig.label(20)
        rig.settle(only=[JobName.ROUND, JobName.TEACHER])
    assert len(server.texts) == len(set(server.texts)) == 30
    assert any("budget of 30 texts is spent" in warning for warning in rig.status()["warnings"])
    rig.connect(project, teacher_budget=400)
    rig.settle(only=[JobName.ROUND, JobName.TEACHER])
    assert len(server.texts) == len(set(server.texts)) == 45


def test_no_check_task_is_shown_to_the_teacher_as_an_example(rig, server, llm):
    rig.start([{"text": text} for text in TEXTS[:60]], teacher_budget=30, **llm)
    served = rig.label(10)
    rig.settle()
    rig.connect(rig.project, teacher_budget=200)
    rig.settle()
    checks = {task["data"]["text"] for task in served if not is_prefilled(task)}
    shown = {message["content"] for _, _, body in server.requests for message in body["messages"][1:-1:2]}
    assert checks and shown and not shown & checks


def test_labelling_goes_on_while_the_teacher_is_down_and_it_is_asked_again_when_it_says(rig, server, llm):
    server.instead = lambda text, body: Reply(429, headers={"Retry-After": "300"})
    rig.start(**llm)
    assert len(rig.label(6)) == 6
    rig.settle()
    report = rig.status()
    assert (report["state"], report["trained_on"], report["teacher"]["spent"], len(server.texts)) == ("idle", 6, 0, 4)
    assert "answers HTTP 429" in report["teacher"]["warning"]
    server.instead = lambda text, body: None
    rig.settle(within=400)
    assert (rig.status()["teacher"]["warning"], rig.status()["teacher"]["answers"] > 50) == (None, True)


def test_a_text_that_the_teacher_fails_on_holds_up_no_other(rig, server, llm):
    server.instead = lambda text, body: {TEXTS[0]: Reply(500), TEXTS[1]: completion("Pwned!")}.get(text)
    rig.start([{"text": text} for text in TEXTS[:20]], **llm)
    assert answers(rig).keys() == set(TEXTS[2:20])
    assert server.texts.count(TEXTS[1]) == 1


def test_nonsense_does_not_use_up_the_budget(rig, server, llm):
    server.instead = lambda text, body: completion("Hello!")
    rig.start(**llm)
    assert rig.status()["teacher"]["spent"] == 12
    assert "made no sense" in rig.status()["teacher"]["warning"]


def test_a_key_does_not_follow_to_another_teacher_and_is_not_stored(rig, server, llm, monkeypatch):
    monkeypatch.setenv("THEIR_KEY", "sk-hush")
    rig.start([{"text": text} for text in TEXTS[:8]], teacher_key_env="THEIR_KEY", **llm)
    assert {headers.get("Authorization") for _, headers, _ in server.requests} == {"Bearer sk-hush"}
    assert not any(b"sk-hush" in path.read_bytes() for path in rig.runtime.settings.home.glob("store.db*"))
    server.requests.clear()
    rig.tutee("connect", rig.project, "--teacher", server.url)
    rig.settle()
    assert {headers.get("Authorization") for _, headers, _ in server.requests} == {None}
    assert list(answers(rig).values()) == [["LOC"]] * 8


def test_a_worker_without_the_key_says_so(rig, server, llm):
    rig.start(teacher_key_env="UNSET_KEY", **llm)
    assert "UNSET_KEY" in rig.status()["teacher"]["warning"] and not server.requests


def test_a_project_of_trees_refuses_a_teacher(rig, llm):
    project, _ = rig.studio.make_project(TREES.editor.config(["S", "NP"]), [])
    with pytest.raises(tutee.TuteeError, match="trees cannot have one"):
        rig.connect(project, **llm)
