"""Label Studio's exports, in the shapes that version 1.23 writes."""

import csv
import json

import pytest

from tests.slots.helpers import quoted, region
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.formats.annotations import Annotation, chosen_annotation
from tutee.kinds.slots.kind import SLOTS

TEXT = "🏳️‍🌈 Rome\r\nor New\nYork"
ROME = region(5, 9, text="Rome")
YORK = region(14, 22, text="New\\nYork")
MOOD = {"from_name": "mood", "type": "choices", "value": {"choices": ["glad"]}}


def annotation(number, *result, **more):
    return {"id": number, "updated_at": f"2027-01-0{number}T10:00:00.000000Z", "result": list(result), **more}


def task(number, text, *annotations):
    return {"id": number, "data": {"ad": text, "site": "web"}, "annotations": list(annotations), "predictions": [1]}


TASKS = [
    task(11, TEXT, annotation(2, YORK, MOOD), annotation(1, ROME)),
    task(12, "Nothing here", annotation(3)),
    task(13, "Not yet seen"),
    task(14, TEXT, annotation(4, ROME, was_cancelled=True)),
]


def flat_rows():
    for each in TASKS:
        for saved in each["annotations"] or [{"id": None, "updated_at": None, "result": []}]:
            if not saved.get("was_cancelled"):
                regions = [item["value"] for item in saved["result"] if item["type"] == "labels"]
                bookkeeping = {"id": each["id"], "annotation_id": saved["id"], "updated_at": saved["updated_at"]}
                yield each["data"] | bookkeeping | ({"label": regions} if regions else {})


def written(folder, rows):
    (folder / "export.json").write_text(json.dumps(rows))
    return folder / "export.json"


@pytest.fixture(params=["JSON", "JSON-MIN", "CSV"])
def export(request, tmp_path):
    if request.param != "CSV":
        return written(tmp_path, TASKS if request.param == "JSON" else list(flat_rows()))
    with (tmp_path / "export.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, ["annotation_id", "id", "label", "ad", "site", "updated_at"])
        writer.writeheader()
        writer.writerows(row | {"label": json.dumps(row["label"]) if "label" in row else ""} for row in flat_rows())
    return tmp_path / "export.csv"


def test_the_latest_annotation_and_an_empty_submit_count_but_not_a_skip(export):
    corpus = SLOTS.read_labelled(export, Reading())
    assert {e.document.id: quoted(e) for e in corpus.examples} == {"11": [("New\nYork", "city")], "12": []}
    assert corpus.problems == []


def test_as_a_pool_each_task_comes_once_without_its_labels(export):
    pool = SLOTS.read_pool(export, Reading())
    assert [item.document.text for item in pool[:3]] == [TEXT, "Nothing here", "Not yet seen"]
    assert set(pool[0].columns) - {"id"} == {"site"}


def test_ground_truth_beats_the_latest():
    given = annotation(1, ground_truth=True), annotation(2), annotation(3, was_cancelled=True), annotation(1)
    truth, latest, skip, first = map(Annotation.from_json, given)
    assert chosen_annotation([latest, truth, skip]) is truth
    assert chosen_annotation([skip, latest, first]) is latest
    assert chosen_annotation([skip]) is None


@pytest.mark.parametrize(
    ("text", "result", "cause"),
    [
        (TEXT, [region(7, 11, text="Oslo")], "but the span says 'Oslo'"),
        ("https://example.com/ad.txt", [region(0, 5)], "address of a text"),
        ("", [], "missing or empty"),
    ],
)
def test_an_unusable_task_is_reported_and_the_rest_are_read(tmp_path, text, result, cause):
    corpus = SLOTS.read_labelled(written(tmp_path, [task(1, text, annotation(1, *result)), *TASKS]), Reading("ad"))
    ((where, found),) = corpus.problems
    assert (where, len(corpus.examples)) == ("export.json, item 1", 2)
    assert cause in found


def test_every_control_on_the_text_is_read_and_others_and_empty_bulk_copies_are_reported(tmp_path):
    tasks = [
        task(
            1, TEXT, annotation(1, ROME, region(11, 13, ["word"], "second"), ROME | {"from_name": "x", "to_name": "y"})
        ),
        task(2, TEXT, annotation(1, parent_prediction=7)),
    ]
    corpus = SLOTS.read_labelled(written(tmp_path, [*tasks, *TASKS]), Reading())
    other, bulk = (problem.cause for problem in corpus.problems)
    assert "control 'x' are left out" in other and "in bulk" in bulk
    assert [example.document.id for example in corpus.examples] == ["1", "11", "12"]
    assert quoted(corpus.examples[0]) == [("Rome", "city"), ("or", "word")]


def test_a_span_on_a_space_costs_only_itself(tmp_path):
    corpus = SLOTS.read_labelled(written(tmp_path, [task(1, TEXT, annotation(1, region(4, 5), ROME))]), Reading())
    assert quoted(corpus.examples[0]) == [("Rome", "city")]
    assert "only spaces" in corpus.problems[0].cause


def test_an_export_of_another_kind_is_refused(tmp_path):
    with pytest.raises(TuteeError, match="<Labels> control"):
        note = {"from_name": "note", "type": "textarea", "value": {"text": ["odd"]}}
        SLOTS.read_labelled(written(tmp_path, [task(1, TEXT, annotation(1, note))]), Reading())
