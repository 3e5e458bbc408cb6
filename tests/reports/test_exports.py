"""A project's exports, from the command's use case and over HTTP."""

import csv
import json
import threading

import pytest

from tests.live.harness import until
from tests.projects.rig import CONFIG, TEXTS, answer, tasks
from tutee.core.data import Document
from tutee.kinds.slots.kind import SLOTS
from tutee.projects.admin.actions import set_paused
from tutee.projects.jobs.dispatch import BACKGROUND, run_job
from tutee.projects.reports.downloads import list_downloads, read_download, request_download
from tutee.projects.reports.export import Contents, export
from tutee.store.downloads import delete_old_downloads
from tutee.store.heartbeats import beating, wait_until_alive
from tutee.store.work import Job, JobName, cancel, jobs_of
from tutee.training.model_file import read_model
from tutee.training.trainer import Trainer
from tutee_server.http.app import create_app

FORMULA = "=1+1 Fly to Oslo today"


@pytest.fixture
def exported(rig, tmp_path):
    """Exports a file, and gives its rows and the notes."""

    def run(name, **options):
        path = tmp_path / name
        notes = export(rig.runtime, rig.project, Contents(path.stem), path, **options)
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        rows = {".csv": csv.DictReader, ".jsonl": lambda lines: map(json.loads, lines)}.get(path.suffix, iter)(lines)
        return list(rows), "\n".join(notes)

    return run


def labelled(text, result):
    return {"data": {"text": text}, "annotations": [{"result": result}]}


def test_the_pool_has_peoples_labels_the_models_guesses_and_other_answers(rig, exported):
    tone = {"from_name": "tone", "to_name": "text", "type": "choices", "value": {"choices": ["dry"]}}
    pool = [labelled(TEXTS[0], [*answer(TEXTS[0]), tone]), *tasks(1, 12, labelled=True), *tasks(12, 20)]
    rig.start([*pool, {"data": {"text": FORMULA, "id": "own"}}])
    rig.label(1)  # No job runs after this one.

    rows, notes = exported("pool.csv")
    assert "Wrote 21 tasks: 13 filled in by people, 8 by model 1." in notes
    assert [row["city"] for row in rows[:20]] == [text.split()[-2] for text in TEXTS[:20]]
    assert (rows[0]["tone"], rows[20]["data.id"], rows[20]["text"]) == ("dry", "own", f"'{FORMULA}")
    assert exported("pool.jsonl")[0][20]["data"]["text"] == FORMULA

    rows, notes = exported("pool.jsonl", min_certainty=1.0)
    assert [bool(row["values"].get("city")) for row in rows] == [row["filled_by"] == "person" for row in rows]
    assert "values below 1" in notes


def test_a_guess_never_takes_the_place_of_a_persons_answer(rig, exported):
    misquoted = answer(TEXTS[12])
    misquoted[0]["value"]["text"] = "Narnia"
    partly_lost = [*answer(TEXTS[13]), {**answer(TEXTS[13], "planet")[0], "id": "r2"}]
    rig.start([*tasks(0, 12, labelled=True), labelled(TEXTS[12], misquoted), labelled(TEXTS[13], partly_lost)])

    rows, notes = exported("pool.jsonl")
    unusable, incomplete = rows[12:]
    assert (unusable["filled_by"], unusable["values"], "spans" in unusable) == (None, {}, False)
    assert "Narnia" in unusable["problem"]
    assert (incomplete["filled_by"], list(incomplete["values"])) == ("person", ["city"])
    assert "planet" in incomplete["problem"]
    assert f"task={unusable['id']}, as a guess must not stand for a person's answer" in notes
    assert f"task={incomplete['id']}: The span" in notes

    rows, notes = exported("labels.jsonl")
    assert len(rows) == 13
    assert f"task={unusable['id']}: " in notes.splitlines()[0]
    assert f"task={incomplete['id']}: The span" in notes.splitlines()[1]


def test_a_label_that_was_added_later_is_unknown_in_older_rows_and_not_absent(rig, exported):
    rig.start(tasks(0, 10, labelled=True) + tasks(10, 20))
    rig.travel(60)
    rig.studio.change_project(rig.project, label_config=SLOTS.editor.config(["city", "day"]))
    rig.settle()
    rows, notes = exported("pool.csv")
    assert {row["day"] for row in rows} == {"(unknown)"}  # The model has had no chance to learn it either.
    assert "The label day is unknown in 20 rows" in notes

    rig.travel(2 * 24 * 3600)
    [fresh] = rig.label(1)
    rig.settle()
    for row in exported("pool.csv")[0][:10]:
        assert (row["filled_by"], row["day"], row["day certainty"]) == ("person", "(unknown)", "")
    rows = {row["id"]: row for row in exported("pool.jsonl")[0]}
    assert [row["unknown"] for row in rows.values()] == [["day"]] * 10 + [[]] * 10
    assert (rows[min(rows)]["known_labels"], "known_labels" in rows[fresh["id"]]) == (["city"], False)

    lines, notes = exported("labels.conll")  # No text has a day yet, so the file has no such tag to be read as absent.
    assert lines.count("") == 11 and "10 labels say nothing about day" in notes
    assert len(exported("labels.jsonl")[0]) == 11


def test_the_exported_model_is_the_serving_one(rig, tmp_path):
    rig.start(tasks(0, 12, labelled=True) + tasks(12, 20))
    [note] = export(rig.runtime, rig.project, Contents.MODEL, tmp_path / "model")
    assert note.startswith("Wrote model 1, trained on 12 labels.")
    unseen = TEXTS[50:60]
    predictions = read_model(tmp_path / "model")[1].predict([Document("", text) for text in unseen])
    found = [
        text[span.start : span.end]
        for text, guess in zip(unseen, predictions, strict=True)
        for span in guess.value.spans
    ]
    assert found == [text.split()[-2] for text in unseen]


def test_the_server_leaves_the_pool_to_a_worker_and_still_gives_the_file(rig, monkeypatch):
    project = rig.start(tasks(0, 25, labelled=True) + tasks(25, 40))
    set_paused(rig.store, project, True)
    rig.settle()
    client, answers, trained_on = create_app(rig.runtime).test_client(), [], set()

    def get(name):
        return client.get(f"/api/projects/{project}/export/{name}", auth=("", rig.runtime.secret))

    def fit(*arguments, real=Trainer.fit, **options):
        trained_on.add(threading.current_thread())
        return real(*arguments, **options)

    monkeypatch.setattr(Trainer, "fit", fit)
    assert len(get("labels.jsonl").text.splitlines()) == 25
    assert get("model.tutee").data.startswith(b"PK")
    assert (get("pool.doc").status_code, get("pool.csv?min_certainty=2").status_code) == (400, 400)
    refused = get("pool.csv")
    assert (refused.status_code, "No worker is running" in refused.json["error"]) == (503, True)

    with beating(rig.store, [BACKGROUND]):
        wait_until_alive(rig.store, BACKGROUND, 60)
        request = threading.Thread(target=lambda: answers.append(get("pool.jsonl?min_certainty=0.5")))
        request.start()
        until(lambda: rig.settle(within=0, poll=False, only=[JobName.EXPORT, JobName.FILL]) is not None and answers)
        request.join()
    assert len(answers[0].text.splitlines()) == 40
    assert "Wrote 40 tasks: 25 filled in by people" in json.loads(answers[0].headers["X-Tutee-Notes"])[0]
    assert request not in trained_on

    rig.travel(25 * 3600)
    with rig.store.session() as db:
        delete_old_downloads(db)
    assert list_downloads(rig.store, project) == []


def test_a_large_pool_is_filled_in_parts_by_one_model_in_any_order(rig, exported):
    padding = " ." * 20_000
    pool = [{"data": {"text": text + padding}} for text in TEXTS[100:130]]
    project, _ = rig.studio.make_project(CONFIG, tasks(0, 10, labelled=True) + pool)
    rig.connect(project)
    rig.settle(only=[JobName.ADOPT, JobName.ROUND])
    version = rig.status()["model"]
    whole, _ = exported("pool.jsonl")

    download, cancelled = (request_download(rig.runtime, project, Contents.POOL, ".jsonl", 0.0) for _ in range(2))
    rig.settle(poll=False, only=[JobName.EXPORT])
    with rig.store.session() as db:
        fills = [Job.of(work) for work in jobs_of(db, project) if work.job == JobName.FILL]
    assert len(fills) == 6
    rig.studio.add_tasks(project, tasks(10, 12, labelled=True))
    rig.settle(only=[JobName.ROUND])
    assert rig.status()["model"] > version
    for fill in (fills[2], fills[0], fills[0]):
        run_job(rig.runtime, fill)
    rig.settle(poll=False, only=[JobName.EXPORT])
    assert [(0 < one.done < one.total, failure) for one, failure in list_downloads(rig.store, project)] == [
        (False, None),
        (True, None),
    ]

    run_job(rig.runtime, fills[1])
    rig.settle(poll=False, only=[JobName.EXPORT])
    file = read_download(rig.store, project, download)
    assert [json.loads(line) for line in file.data.splitlines()] == whole
    assert file.notes == [f"Wrote 40 tasks: 10 filled in by people, 30 by model {version}."]

    with rig.store.session() as db:
        cancel(db, project)
    rig.travel(10)
    assert {one.id: failure for one, failure in list_downloads(rig.store, project)}[cancelled].startswith("Its job was")
