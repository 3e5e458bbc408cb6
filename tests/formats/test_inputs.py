"""The small files in inputs/, each in a shape that people bring, give the right value or name the cause."""

import json
from pathlib import Path

import pytest

import tutee
from tests.formats.test_commands import tutee as command
from tests.slots.helpers import quoted
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.library.inputs import Reader
from tutee.projects.reports.export import Contents, export
from tutee.store.tasks import document_of, find_tasks, task_ids

INPUTS = Path(__file__).with_name("inputs")
MARA, TARNOW, VISBY = ("Mara Quill", "person"), ("Tarnow", "place"), ("Visby", "place")
TAGS = {"labels": "O,B-person,I-person,B-place,I-place"}


class Heard(tutee.Monitor):
    def __init__(self):
        self.warnings, self.lines = [], []
        self.warn, self.inform = self.warnings.append, self.lines.append


@pytest.mark.parametrize(
    ("name", "options", "title", "spans", "warning"),
    [
        ("brat", {}, "brat", [[MARA, TARNOW], [VISBY]], None),
        ("brat/b.ann", {}, "brat", [[VISBY]], None),
        ("csv-with-own-id.csv", {}, "Label Studio's CSV", [[TARNOW], [VISBY]], None),
        ("dataturks.jsonl", {}, "JSON Lines", [[MARA], [VISBY]], None),
        ("doccano-old.jsonl", {}, "doccano's JSON Lines", [[("Mara Quill", "7")]], "doccano's numbers"),
        ("doccano-utf16.jsonl", {}, "doccano's JSON Lines", [[VISBY]], "UTF-16"),
        ("integer-ner-tags.jsonl", TAGS, "JSON Lines", [[MARA], [VISBY]], None),
        ("integer-tags.jsonl", TAGS, "JSON Lines", [[MARA], [VISBY]], None),
        ("intents-and-slots.jsonl", {}, "JSON Lines", [[("Monday", "date")], [], [("Friday", "date")]], None),
        ("old-tasks.json", {}, "Label Studio's JSON", [[TARNOW], [VISBY]], None),
        ("one-bad-region.json", {}, "Label Studio's JSON", [[MARA, TARNOW], [VISBY]], "only spaces"),
        ("shifted-offsets.json", {}, "Label Studio's JSON", [[VISBY], [VISBY]], None),
        ("span-pairs.json", {}, "JSON", [[MARA], [VISBY], []], None),
        ("stale-quote.json", {}, "Label Studio's JSON", [[MARA], [VISBY]], None),
        ("taxonomy-spans.json", {}, "Label Studio's JSON", [[("Visby", "place / town")]], None),
        ("two-labels-controls.json", {}, "Label Studio's JSON", [[MARA, TARNOW], [VISBY]], None),
        (
            "two-tag-columns.tsv",
            {},
            "CoNLL",
            [[("Bank of Tarnow", "ORG"), ("Tarnow", "LOC"), ("Mara", "PER")], [("Visby", "LOC")]],
            None,
        ),
        ("webanno.tsv", {}, "WebAnno TSV", [[MARA, VISBY]], None),
    ],
)
def test_a_labelled_file_gives_its_spans_and_says_what_it_was(name, options, title, spans, warning):
    heard = Heard()
    assert [quoted(example) for example in Reader(SLOTS, options, heard).examples(INPUTS / name)] == spans
    [line] = heard.lines
    assert f", as {title}: " in line and all(label in line for some in spans for _, label in some)
    assert [warning in each for each in heard.warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("html-labels.json", "marked on HTML"),
        ("integer-tags.jsonl", "--labels O,B-person"),
        ("no-text-column.csv", "no column named 'text'"),
        ("sentences.conllu", "no usable examples"),
    ],
)
def test_what_cannot_be_learned_from_is_named(tmp_path, name, cause):
    assert cause in command("train", "slots", INPUTS / name, "--out", tmp_path / "model", status=1).stderr


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("sentences.conllu", ["Mara sleeps.", "Ferries sail."]),
        ("fenced.csv", ["Off to Visby"]),
        ("integer-tags.jsonl", ["Mara Quill left .", "Visby is cold ."]),
        ("brat", ["Mara Quill opened a bakery in Tarnow.\n", "The ferry to Visby leaves at noon.\n"]),
        ("dataturks.jsonl", ["Mara Quill opened a bakery in Tarnow.", "The ferry to Visby leaves at noon."]),
    ],
)
def test_as_a_pool_a_file_gives_its_texts_and_none_of_its_labels(name, texts):
    pool = SLOTS.read_pool(INPUTS / name, Reading())
    assert [(item.document.text, item.columns) for item in pool] == [(text, {}) for text in texts]


def test_intents_are_answers_and_brats_links_are_relations():
    examples = SLOTS.read_labelled(INPUTS / "intents-and-slots.jsonl", Reading()).examples
    assert [one.value.answers()["intents"] for one in examples] == [
        ("card", "freeze"),
        ("balance",),
        ("card", "order_new"),
    ]
    first, second = SLOTS.read_labelled(INPUTS / "brat", Reading()).examples
    assert (first.value.relations, second.value.relations) == (((*first.value.spans, "lives_in"),), ())


def test_labels_names_the_numbers_for_the_command_and_the_library(tmp_path):
    path, model = INPUTS / "integer-ner-tags.jsonl", tmp_path / "model"
    said = command("train", "slots", path, "--labels", TAGS["labels"], "--encoder", "none", "--out", model).stderr
    assert f"Read 2 texts from {path}, as JSON Lines: person 1, place 1." in said
    assert tutee.load(model).info.labels == ("person", "place")
    assert "F1 100.0" in command("evaluate", model, path, "--labels", TAGS["labels"]).stdout
    assert tutee.train("slots", path, encoder="none", **TAGS).info.labels == ("person", "place")
    [prediction] = tutee.predict(model, INPUTS / "whole-file-pool.json")
    assert "address of a text" in prediction.error


def started(rig, name, config="plain"):
    tasks = json.loads((INPUTS / f"{name}.json").read_text(encoding="utf-8"))
    rig.start(
        [{key: task[key] for key in task if key != "id"} for task in tasks], (INPUTS / f"{config}.xml").read_text()
    )


@pytest.mark.parametrize(
    ("name", "config"),
    [("two-labels-controls",) * 2, ("one-bad-region", "plain"), ("stale-quote", "plain"), ("shifted-offsets", "plain")],
)
def test_a_project_reads_its_tasks_as_their_export_is_read(rig, tmp_path, name, config):
    started(rig, name, config)
    export(rig.runtime, rig.project, Contents.LABELS, tmp_path / "labels.jsonl")
    live, filed = (
        SLOTS.read_labelled(path, Reading()) for path in (tmp_path / "labels.jsonl", INPUTS / f"{name}.json")
    )
    assert [one.value for one in live.examples] == [one.value for one in filed.examples]


@pytest.mark.parametrize(
    ("name", "config", "seen"),
    [
        ("joined-text", "joined-text", ["Story: Off to Visby"]),
        ("question-answering", "question-answering", ["Who left?", "Which town?"]),
        ("whole-file-pool", "plain", ["address of a text"]),
    ],
)
def test_a_project_takes_the_text_that_the_editor_shows(rig, name, config, seen):
    started(rig, name, config)
    with rig.store.session() as db:
        tasks = find_tasks(db, rig.project, task_ids(db, rig.project)).values()
        shown = [task.problem or document_of(task.id, task.document).text for task in tasks]
    assert all(part in text for part, text in zip(seen, shown, strict=True))
