"""Settling disputes of each kind by choosing one of the answers on the screen."""

import pytest

from tests.team.helpers import SYNC, learned
from tutee.core.data import Document, Prediction
from tutee.core.errors import TuteeError
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.trees.kind import TREES
from tutee.projects.context import ProjectContext
from tutee.projects.team import actions
from tutee.projects.team.report import team_report
from tutee.projects.team.review import worst_cases
from tutee.store.work import JobName

TEXT = Document("1", "dogs chase red cars")
TOPICS = """<View><Text name="text" value="$text"/>
<Choices name="topic" toName="text"><Choice value="pets"/><Choice value="cars"/></Choices></View>"""


def disagree(rig, config, *rows):
    """Each row is one person's answer to the project's one task. Returns its case."""
    project, [task] = rig.studio.make_project(config, [{"data": {"text": TEXT.text}}])
    rig.connect(project)
    context = ProjectContext(rig.store.project(project))
    for person, row in zip([rig.studio, rig.studio.colleague("second")], rows, strict=True):
        prediction = Prediction(context.kind.from_row(TEXT, row), 1.0)
        result = context.kind.editor.to_result(context.targets, TEXT, prediction, context.trainer.resources)
        person.submit({"id": task}, result)
    rig.settle(only=SYNC)
    with rig.store.session() as db:
        [case] = worst_cases(db, context, 10)
    return case


@pytest.mark.parametrize(
    ("config", "rows"),
    [
        (TOPICS, [{"choices": {"topic": [answer]}} for answer in ("pets", "cars")]),
        (FORMS.editor.config([]), [{"form": f"answer(A,{name}(A))"} for name in ("dog", "car")]),
        (
            TREES.editor.config(["S", "NP"]),
            [
                {"tree": "(S (X dogs) (X chase) (NP (X red) (X cars)))"},
                {"tree": "(S (X dogs) (NP (X chase) (X red)) (X cars))"},
            ],
        ),
    ],
    ids=["choices", "forms", "trees"],
)
def test_the_chosen_answer_becomes_the_label(rig, config, rows):
    case = disagree(rig, config, *rows)
    assert [option.people for option in case.options[:2]] == [[1], [2]]
    with pytest.raises(TuteeError, match="no longer has that answer"):
        actions.settle(rig.store, rig.project, 1, "stale")
    actions.settle(rig.store, rig.project, 1, case.options[1].key)
    assert (learned(rig)[1].value, learned(rig)[1].disputes) == (case.options[1].value, ())


def test_a_verdict_ends_with_the_text_that_it_was_given_on(rig):
    case = disagree(rig, TOPICS, *({"choices": {"topic": [answer]}} for answer in ("pets", "cars")))
    actions.settle(rig.store, rig.project, 1, case.options[0].key)
    rig.studio.edit_task(1, {"text": TEXT.text, "note": "Another field"})
    rig.settle(only=SYNC)
    assert learned(rig)[1].value == case.options[0].value

    rig.studio.edit_task(1, {"text": "red cars need new tyres"})
    first, second = rig.studio.export(rig.project)[0]["annotations"]
    rig.studio.update_annotation(first["id"], second["result"])
    rig.settle(only=SYNC)
    assert learned(rig)[1].value == case.options[1].value


def test_agreement_on_a_question_is_an_alpha(rig):
    disagree(rig, TOPICS, *({"choices": {"topic": [answer]}} for answer in ("pets", "cars")))
    rig.run(JobName.TEAM)
    with rig.store.session() as db:
        agreement = team_report(db, rig.runtime.settings, rig.store.project(rig.project))["agreement"]
    assert (agreement["score"], agreement["alphas"]) == (None, {"topic": 0.0})


def test_a_verdict_ends_with_the_last_of_its_tasks_annotations(rig):
    case = disagree(rig, TOPICS, *({"choices": {"topic": [answer]}} for answer in ("pets", "cars")))
    actions.settle(rig.store, rig.project, 1, case.options[0].key)
    annotations = rig.studio.export(rig.project)[0]["annotations"]
    for annotation in annotations:
        rig.studio.delete_annotation(annotation["id"])
    rig.settle(only=SYNC)
    rig.studio.submit({"id": 1}, annotations[1]["result"])
    rig.settle(only=SYNC)
    assert learned(rig)[1].value == case.options[1].value
