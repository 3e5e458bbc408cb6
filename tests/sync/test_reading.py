"""How a task of Label Studio's becomes a label, or a reported problem."""

import pytest

from tutee.core.config import TrainingConfig
from tutee.formats.annotations import Annotation
from tutee.formats.shared import Decisions
from tutee.projects.context import ProjectContext
from tutee.projects.sync.reading import read_task
from tutee.store.tables.projects import Project
from tutee.store.tasks import TaskCopy

CONFIG = """<View><Labels name="ner" toName="t"><Label value="person" alias="PER"/></Labels>
<Text name="t" value="${}"/></View>"""
TEXT = {"text": "Ada wrote it"}


def read(data, *annotations, key="text"):
    project = Project(id=1, config=TrainingConfig("slots").to_json(), label_config=CONFIG.format(key))
    return read_task(
        ProjectContext(project), TaskCopy(1, data, [*map(Annotation.from_json, annotations)], 0.0, 0.0), Decisions()
    )


def annotation(control="ner", empty=False, day=1, **fields):
    value = {"start": 0, "end": 3, "labels": ["PER"]}
    region = {"from_name": control, "to_name": "t", "type": "labels", "value": value}
    saved = {"id": day, "updated_at": f"2027-01-0{day}T00:00:00Z", "completed_by": 1, "lead_time": 3.0}
    return saved | {"result": [] if empty else [region], **fields}


@pytest.mark.parametrize(
    ("key", "data"),
    [
        ("text", {"$undefined$": "Ada"}),
        ("doc.body", {"doc": {"body": "Ada"}}),
        ("docs[1].t", {"docs": [0, {"t": "Ada"}]}),
    ],
)
def test_the_text_is_found_where_the_editor_finds_it(key, data):
    assert read(data, key=key)[0].document.text == "Ada"


@pytest.mark.parametrize(
    ("data", "annotations", "cause"),
    [
        ({"body": "Ada"}, [], "its keys are body"),
        ({"text": " \n"}, [], "empty"),
        ({"text": "a " * 3_000_000}, [], "characters"),
        (TEXT | {"tutee_tokens": [[0, 99]]}, [], "do not fit"),
        (TEXT, [annotation(control="label")], "a control named 'label'"),
        (TEXT, [annotation(last_action="rejected")], "reviewer rejected"),
    ],
    ids=["missing", "empty", "too long", "tokens", "another control", "rejected"],
)
def test_what_cannot_be_used_is_reported(data, annotations, cause):
    reading, label = read(data, *annotations)
    assert (reading.state, label) == ("unusable", None)
    assert cause in reading.problem


@pytest.mark.parametrize("fields", [{"parent_prediction": 7, "lead_time": None}, {"last_action": "rejected"}])
def test_a_later_bulk_copy_or_rejected_annotation_does_not_replace_a_persons_label(fields):
    _, label = read(TEXT, annotation(), annotation(empty=True, day=2, **fields))
    assert label.row["spans"] == [{"start": 0, "end": 3, "label": "person"}]


def test_a_task_that_crashes_the_reader_is_set_aside(monkeypatch):
    monkeypatch.setattr("tutee.projects.sync.reading.read_annotation", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in read(TEXT, annotation())[0].problem
