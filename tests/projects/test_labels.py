"""How a task of Label Studio's becomes a label, or a reported problem."""

import pytest

from tutee.core.config import TrainingConfig
from tutee.projects.context import ProjectContext
from tutee.projects.sync.labels import interpret
from tutee.store.tables.projects import Project

CONFIG = """<View><Labels name="ner" toName="t"><Label value="person" alias="PER"/></Labels>
<Text name="t" value="${}"/></View>"""
TEXT = {"text": "Ada wrote it"}


def setup(key="text", since=None):
    return ProjectContext(
        Project(
            id=1, config=TrainingConfig("slots").to_json(), label_config=CONFIG.format(key), labels_since=since or {}
        )
    )


def annotation(control="ner", empty=False, day=1, **fields):
    region = {
        "from_name": control,
        "to_name": "t",
        "type": "labels",
        "value": {"start": 0, "end": 3, "labels": ["PER"]},
    }
    saved = dict.fromkeys(("created_at", "updated_at"), f"2027-01-0{day}T00:00:00Z")
    by_hand = {"completed_by": 1, "updated_by": 1, "lead_time": 3.0, "parent_prediction": None, "was_cancelled": False}
    return {"id": day, "result": [] if empty else [region], **saved, **by_hand, **fields}


@pytest.mark.parametrize(
    ("key", "data"),
    [
        ("text", {"$undefined$": "Ada"}),
        ("doc.body", {"doc": {"body": "Ada"}}),
        ("docs[1].t", {"docs": [0, {"t": "Ada"}]}),
    ],
)
def test_the_text_is_found_where_the_editor_finds_it(key, data):
    assert interpret(setup(key), 1, data, [])["document"][0] == "Ada"


@pytest.mark.parametrize(
    ("data", "annotations", "cause"),
    [
        ({"body": "Ada"}, [], "its keys are body"),
        ({"text": " \n"}, [], "empty"),
        ({"text": "a " * 3_000_000}, [], "characters"),
        (TEXT | {"tutee_tokens": [[0, 99]]}, [], "do not fit"),
        (TEXT, [annotation(control="label")], "a control named 'label'"),
    ],
    ids=["missing", "empty", "too long", "tokens", "another control"],
)
def test_what_cannot_be_used_is_reported(data, annotations, cause):
    columns = interpret(setup(), 1, data, annotations)
    assert columns["state"] == "unusable"
    assert cause in columns["problem"]


def test_a_prediction_copied_in_bulk_does_not_replace_a_persons_label():
    copy = annotation(empty=True, day=2, parent_prediction=7, lead_time=None, updated_by=None)
    assert (
        interpret(setup(), 1, TEXT, [annotation(), copy])["digest"]
        == interpret(setup(), 1, TEXT, [annotation()])["digest"]
    )


def test_an_annotation_older_than_every_label_is_still_read():
    older = interpret(setup(since={"person": 2e9}), 1, TEXT, [annotation(empty=True)])
    assert older["state"] == "labelled"
    assert older["digest"] != interpret(setup(), 1, TEXT, [annotation(empty=True)])["digest"]
