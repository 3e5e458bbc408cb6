"""`tutee new KIND FILE --correct`, from the command to the export, on the fake Label Studio."""

import io
import json
import re
import zipfile

import pytest

from tests.correcting.helpers import accept, doubts, export, new, renamed, shown
from tests.projects.rig import TEXTS, answer
from tutee.kinds.forms.kind import FORMS
from tutee.projects.loop.prediction_handler import answer as predict
from tutee.projects.reports import downloads
from tutee.projects.reports.export import Contents
from tutee.store.corpora import load_files
from tutee.store.work import JobName

WRONG = 37
BANK = """# A comment.
( (S (NP-SBJ-1 (NNS Geese)) (VP (VBD tried) (S (NP-SBJ (-NONE- *-1)) (VP (TO to) (VP (VB land))))) (. .)))
( (S (NP (NN Fog) (VP (VBD fell))) (. .))
( (S (NP-SBJ (PRP We)) (VP (VBD left) (NP-TMP (NN today))) (. .)))
"""


def row(text, label="city"):
    value = answer(text)[0]["value"]
    return {"text": text, "spans": [{"start": value["start"], "end": value["end"], "label": label}], "batch": 3}


def write_rows(path, rows):
    path.write_text("".join(json.dumps(one) + "\n" for one in rows))
    return path


@pytest.fixture
def corpus(tmp_path):
    rows = [row(text, "person" if at == WRONG else "city") for at, text in enumerate(TEXTS[:70])]
    return write_rows(tmp_path / "cities.jsonl", rows)


def test_the_wrong_label_comes_first_and_only_its_row_changes(rig, corpus, tmp_path):
    new(rig, "slots", corpus)
    task = rig.studio.next_task(rig.project)
    assert task["data"]["text"] == TEXTS[WRONG]
    assert shown(task)[0]["value"]["labels"] == ["person"]
    assert all(part in doubts(task) for part in (f"cities.jsonl, line {WRONG + 1}", "A model", "is person here"))
    export(rig, out := tmp_path / "out.jsonl")
    assert out.read_bytes() == corpus.read_bytes()

    annotation = rig.studio.submit(task, renamed(task, "person", "city"))
    accept(rig, 3)
    assert "70 items, of which 1 are corrected" in export(rig, out)
    assert out.read_text() == corpus.read_text().replace("person", "city")
    diff = (tmp_path / "out.jsonl.diff").read_text()
    assert "#   removed  person “" in diff
    assert [line[0] for line in diff.splitlines() if line[:2] in ("-{", "+{")] == ["-", "+"]
    asked = downloads.request_download(rig.runtime, rig.project, Contents.CHANGES, ".diff", 0)
    assert downloads.read_download(rig.store, rig.project, asked).data.decode() == diff
    assert "1 of the 4 items" in rig.tutee("status", rig.project)

    rig.studio.delete_annotation(annotation["id"])
    export(rig, out)
    assert out.read_bytes() == corpus.read_bytes()
    assert "keeps no model" in rig.tutee("export", rig.project, "model", "--out", tmp_path / "m.tutee", code=1)
    assert "keeps its format" in rig.tutee("export", rig.project, "corpus", "--out", tmp_path / "a.csv", code=1)


def test_the_estimate_rests_on_a_random_sample_and_not_on_the_doubted_items(rig, corpus):
    new(rig, "slots", corpus, "--labels", "date")
    task = rig.studio.next_task(rig.project)
    rig.studio.submit(task, renamed(task, "person", "city"))
    rig.settle()
    assert rig.status()["correcting"]["error_rate"] is None
    rig.tutee("audit", rig.project, 12)
    rig.settle()
    accept(rig, 12)
    report = rig.status()["correcting"]
    assert (report["reviewed"], report["corrected"]) == (13, 1)
    assert 12 <= report["checks"] <= 13
    assert report["error_rate"]["low"] < 100 / 70 < report["error_rate"]["high"]
    rig.tutee("add-label", rig.project, "price")
    rig.run(JobName.RETRAIN)
    assert sum(job.name == JobName.SEARCH for job in rig.settle()) == 6
    assert "The label of" in doubts(rig.studio.next_task(rig.project))
    assert (rig.status()["model"], rig.status()["summary"]) == (None, "Up to date.")


def test_a_tree_keeps_its_traces_and_a_broken_one_stays_as_it_is(rig, tmp_path):
    (bank := tmp_path / "bank.mrg").write_bytes(BANK.replace("\n", "\r\n").encode("utf-16"))
    assert "bank.mrg, line 3: 1 of the tree's brackets stay open" in new(rig, "trees", bank, "--encoding", "utf-16")
    while task := rig.studio.next_task(rig.project):
        rig.studio.submit(task, renamed(task, "VB", "NN"))
    export(rig, out := tmp_path / "out.mrg")
    assert out.read_bytes() == BANK.replace("\n", "\r\n").replace("(VB land", "(NN land").encode("utf-16")
    assert "#   removed  VB “land”\n#   added    NN “land”\n" in (tmp_path / "out.mrg.diff").read_text()


def test_a_folder_comes_back_whole(rig, tmp_path):
    files = {"a/one.mrg": BANK.encode(), "logo.png": b"\x89\x81\0"}
    files["two.mrg"] = b"(S (NP (NN Fog)) (VP (VBD fell)))"
    for name, data in files.items():
        (tmp_path / "bank" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "bank" / name).write_bytes(data)
    new(rig, "trees", tmp_path / "bank")
    while task := rig.studio.next_task(rig.project):
        rig.studio.submit(task, renamed(task, "NN", "VB") if "Fog" in task["data"]["text"] else shown(task))
    files["two.mrg"] = files["two.mrg"].replace(b"NN", b"VB")
    export(rig, out := tmp_path / "out")
    assert {p.relative_to(out).as_posix(): p.read_bytes() for p in out.rglob("*") if p.is_file()} == files
    asked = downloads.request_download(rig.runtime, rig.project, Contents.CORPUS, ".zip", 0)
    with zipfile.ZipFile(io.BytesIO(downloads.read_download(rig.store, rig.project, asked).data)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == files


def test_a_form_is_corrected(rig, tmp_path):
    source = FORMS.sample.labelled
    new(rig, "forms", source, only=[JobName.ROUND])
    assert "submit it as it is" in rig.studio.project(rig.project)["expert_instruction"]
    task = rig.studio.next_task(rig.project)
    [form] = next(item["value"]["text"] for item in shown(task) if item["from_name"] == "form")
    rig.studio.submit(task, renamed(task, form, "answer(A,book(A))"))
    accept(rig, 2)
    export(rig, out := tmp_path / "out.jsonl")
    assert out.read_text() == source.read_text().replace(form, "answer(A,book(A))", 1)


def test_answers_that_cannot_be_trusted_change_nothing_and_are_listed(rig, tmp_path):
    corpus = write_rows(tmp_path / "a.jsonl", [row(text) for text in TEXTS[:4]])
    new(rig, "slots", corpus, "--labels", "person")
    rig.studio.change_project(rig.project, maximum_annotations=2)
    kim = rig.studio.colleague("kim")
    for turn, second in enumerate(["person", "city", "person"]):
        task = rig.studio.next_task(rig.project)
        rig.studio.submit(task, renamed(task, "city", "person"))
        kim.submit(task, renamed(task, "city", second))
        if turn == 2:
            rig.studio.edit_task(task["id"], task["data"] | {"text": task["data"]["text"] + "!"})
    output = export(rig, out := tmp_path / "out.jsonl")
    assert out.read_text() == corpus.read_text().replace("city", "person", 1)
    assert "Its annotators differ" in output
    assert "Its text was edited" in output


def test_a_task_outside_the_queue_is_offered_the_files_label(rig, corpus, tmp_path):
    new(rig, "slots", corpus, only=[JobName.ROUND])
    last = rig.studio.export(rig.project)[-1]
    [entry] = predict(rig.runtime, rig.project, [last], None)
    assert entry["result"][0]["value"] == answer(TEXTS[69])[0]["value"]
    rig.studio.submit(last, [])
    assert "submitted blank" in export(rig, out := tmp_path / "out.jsonl")
    assert out.read_bytes() == corpus.read_bytes()


def test_a_deleted_task_stays_in_the_file_until_it_is_forgotten(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("TUTEE_CACHE_DIR", str(tmp_path / "cache"))  # `forget` empties the cache of vectors.
    rows = [row(text) for text in ["Zyxq went to Oslo today", *TEXTS[:3]]]
    new(rig, "slots", corpus := write_rows(tmp_path / "a.jsonl", rows), "--labels", "person")
    rig.studio.delete_tasks(rig.project, [rig.studio.export(rig.project)[0]["id"]])
    rig.settle()
    export(rig, out := tmp_path / "out.jsonl")
    assert out.read_bytes() == corpus.read_bytes()
    rig.tutee("forget", rig.project, "--deleted")
    rig.settle()
    task = rig.studio.next_task(rig.project)
    rig.studio.submit(task, renamed(task, "city", "person"))
    export(rig, out)
    wanted = [row(one["text"], "person") if one["text"] == task["data"]["text"] else one for one in rows[1:]]
    assert out.read_bytes() == write_rows(tmp_path / "wanted.jsonl", wanted).read_bytes()
    assert not any(b"Zyxq" in file.read_bytes() for file in (tmp_path / "home").rglob("*") if file.is_file())
    rig.tutee("disconnect", rig.project)
    rig.tutee("forget", rig.project)
    with rig.store.session() as db:
        assert not load_files(db, rig.project)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.jsonl", '{"text": "To Oslo", "template": {"city": ["Oslo"]}}', "no offsets"),
        ("a.jsonl", '{"text": "\\ud83d\\ude00 To Oslo", "label": [[6, 10, "city"]]}', "in place"),
        ("a.txt", "To Oslo\nTo Lima\n", "in place"),
        ("a.json", json.dumps([{"data": {"text": TEXTS[0]}, "annotations": [{"result": answer(TEXTS[0])}]}]), "line 1"),
    ],
)
def test_a_file_that_cannot_be_written_back_is_refused_at_once(rig, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in rig.tutee("new", "slots", tmp_path / name, "--correct", code=1)
    assert not rig.fake.database.projects


def test_a_row_with_no_label_does_not_shift_the_others(rig, tmp_path):
    rows = [{"text": TEXTS[0]}, row(TEXTS[1]), row(TEXTS[2])]
    new(rig, "slots", corpus := write_rows(tmp_path / "a.jsonl", rows), "--labels", "person")
    task = rig.studio.next_task(rig.project)
    rig.studio.submit(task, renamed(task, "city", "person"))
    export(rig, out := tmp_path / "out.jsonl")
    assert task["data"]["text"] == TEXTS[1]
    assert out.read_text() == corpus.read_text().replace("city", "person", 1)


def test_a_class_is_corrected_in_its_column(rig, tmp_path):
    (corpus := tmp_path / "a.csv").write_text("text,sentiment\nIt rains,good\nIt snows,bad\n")
    new(rig, "slots", corpus)
    while task := rig.studio.next_task(rig.project):
        rig.studio.submit(task, renamed(task, "good", "bad"))
    export(rig, out := tmp_path / "out.csv")
    assert out.read_text() == corpus.read_text().replace("good", "bad")


def test_a_blank_answer_counts_only_if_the_task_opened_with_its_label(rig, tmp_path):
    new(rig, "slots", corpus := write_rows(tmp_path / "a.jsonl", [row(text) for text in TEXTS[:2]]))
    rig.studio.submit(rig.studio.next_task(rig.project), [])
    rig.tutee("disconnect", rig.project)  # The other task leaves the queue.
    rig.studio.submit(rig.studio.next_task(rig.project), [], parent_prediction=None)
    rig.tutee("connect", rig.project)
    assert "submitted blank" in export(rig, out := tmp_path / "out.jsonl")
    assert (corpus.read_text().count("city"), out.read_text().count("city")) == (2, 1)


def test_a_label_that_had_no_button_is_not_taken_for_removed(rig, tmp_path):
    rows = [row(text) for text in TEXTS[:2]]
    new(rig, "slots", corpus := write_rows(tmp_path / "a.jsonl", rows), "--labels", "person")
    config = rig.studio.project(rig.project)["label_config"]
    rig.studio.change_project(rig.project, label_config=re.sub('<Label value="city"[^>]*>', "", config))
    rig.settle()
    accept(rig, 1)
    rig.studio.change_project(rig.project, label_config=config)
    rig.settle()
    assert "had no button for city" in export(rig, out := tmp_path / "out.jsonl")
    assert out.read_bytes() == corpus.read_bytes()


def test_function_tags_cannot_be_switched_on_once_trees_were_accepted_without_them(rig, tmp_path):
    (bank := tmp_path / "bank.mrg").write_text(BANK)
    new(rig, "trees", bank, "--set", "function_tags=false")
    rig.tutee("connect", rig.project, "--set", "tags=false")
    rig.settle()
    accept(rig, 1)
    assert "would change what" in rig.tutee("connect", rig.project, "--set", "function_tags=true", code=1)
    rig.tutee("connect", rig.project, "--learner", "pcfg")
    export(rig, out := tmp_path / "out.mrg")
    assert out.read_text() == BANK


def test_ground_truth_settles_a_tag(rig, tmp_path):
    (bank := tmp_path / "bank.mrg").write_text("(S (NP (NN Fog)) (VP (VBD fell)))")
    new(rig, "trees", bank)
    task = rig.studio.next_task(rig.project)
    annotation = rig.studio.submit(task, result := renamed(task, "VBD", "VBN"))
    rig.studio.colleague("kim").submit(task, shown(task))
    out = tmp_path / "out.mrg"
    assert "Its annotators differ" in export(rig, out)
    rig.studio.update_annotation(annotation["id"], result, ground_truth=True)
    export(rig, out)
    assert out.read_text() == bank.read_text().replace("VBD", "VBN")


def test_what_needs_a_model_is_refused(rig, corpus, tmp_path):
    new(rig, "slots", corpus, only=[JobName.ROUND])
    for command, *options in (
        ("connect", "--gold", corpus),
        ("connect", "--teacher", "predictions"),
        ("retrain", "--tune"),
        ("rollback",),
    ):
        assert "keeps no model" in rig.tutee(command, rig.project, *options, code=1)
    assert "Export the `corpus`" in rig.tutee("export", rig.project, "pool", "--out", tmp_path / "pool.csv")
