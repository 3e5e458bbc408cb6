"""What the form editor is sent in a live project: labelled questions beside a task, and replies to its calls."""

import pytest

from tests.projects.rig import Rig
from tutee.kinds.forms.kind import FORMS
from tutee.projects.admin.forget import forget_deleted_tasks
from tutee.projects.loop.prediction_handler import answer

LABELLED = {
    "Who wrote Moth Atlas?": "answer(A,wrote(A,'Moth Atlas'))",
    "How many books are there, Zanzibar?": "answer(A,count(B,book(B),A))",
    "Which books did Ada Quill write?": "answer(A,(book(A),wrote('Ada Quill',A)))",
    "Who wrote Salt Lantern again?": "answer(A,wrot(A,'Salt Lantern'))",
}
ASKED = "Who wrote Glass Comet?"


@pytest.fixture
def rig(tmp_path, program):
    program("swipl")
    with Rig(tmp_path) as rig:
        pool = [{"text": text} for text in (*LABELLED, ASKED)]
        rig.start(pool, FORMS.editor.config([]), config={"learner": "chill", **FORMS.sample.options})
        for task in rig.studio.export(rig.project)[:-1]:
            value = {"text": [LABELLED[task["data"]["text"]]]}
            rig.studio.submit(task, [{"from_name": "form", "to_name": "text", "type": "textarea", "value": value}])
        rig.settle()
        yield rig


def shown_beside(rig, text):
    [task] = [task for task in rig.runtime.label_studio.page(rig.project).tasks if task["data"]["text"] == text]
    items = [item for one in task["predictions"] for item in one["result"] if item["from_name"] == "tutee_examples"]
    return "".join(item["value"]["text"][0] for item in items)


def test_the_nearest_question_comes_first_and_a_form_with_an_unknown_predicate_is_not_shown(rig):
    shown = shown_beside(rig, ASKED)
    assert shown.startswith("Who wrote Moth Atlas?\n    answer(A,wrote(A,'Moth Atlas'))\n")
    assert len(shown.splitlines()) == 6 and "wrot(" not in shown


def test_forget_takes_a_deleted_question_out_of_other_tasks_predictions(rig):
    assert "Zanzibar" in shown_beside(rig, ASKED)
    rig.studio.delete_tasks(rig.project, [rig.studio.export(rig.project)[1]["id"]])
    forget_deleted_tasks(rig.runtime, rig.project)
    assert "Zanzibar" not in str(rig.runtime.label_studio.page(rig.project).tasks)
    rig.settle()
    assert len(shown_beside(rig, ASKED).splitlines()) == 4


def test_only_a_check_gets_a_reply_that_redraws_the_editor(rig):
    task = {"id": 5, "data": {"text": ASKED}}
    typed = {"from_name": "form", "value": {"text": ["answer(A,book(A))"]}}
    [checked] = answer(rig.runtime, rig.project, [task], {"result": [typed]})
    assert [item["from_name"] for item in checked["result"]] == ["note"]
    assert answer(rig.runtime, rig.project, [task], {"result": []}) == [[]]  # The call on moving to the next task.
