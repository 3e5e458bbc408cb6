"""The notice of why a task is blank, in Label Studio's own editor."""

import pytest
from playwright.sync_api import expect

from tests.live import browser
from tests.live.annotator import Annotator
from tests.projects.rig import Rig
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Prediction
from tutee.core.label_config import LabelConfig
from tutee.kinds.notice import NOTICE
from tutee.label_studio.names import QUEUE
from tutee.training.trainer import make_trainer

TEXT = "Fly to Oslo"
ROWS = {
    "slots": {"spans": [{"start": 7, "end": 11, "label": "VP"}]},
    "trees": {"tree": "(VP Fly to Oslo)"},
    "forms": {"form": "answer(A,city(A))"},
}


@pytest.mark.parametrize(
    "name", ["slots", *(pytest.param(name, marks=pytest.mark.acceptance) for name in ("trees", "forms"))]
)
def test_only_a_blank_task_says_why_it_is_blank_and_the_notice_is_never_saved(studio, page, name):
    trainer = make_trainer(TrainingConfig(name, encoder="none"))
    editor, document = trainer.kind.editor, Document("1", TEXT)
    config = editor.config(["VP"])
    targets = editor.targets(LabelConfig.parse(config))
    guess = Prediction(trainer.kind.from_row(document, ROWS[name]), 0.5, {})
    suggested, blank = (editor.to_result(targets, document, one, trainer.resources) for one in (guess, None))
    tasks = [
        {"data": {"text": TEXT}, "predictions": [{"result": result, "score": score, "model_version": QUEUE}]}
        for result, score in ((suggested, 0.1), (blank, 0.2))
    ]
    project, _ = studio.make_project(config, tasks)
    studio.change_project(project, sampling="Uncertainty sampling", model_version=QUEUE)

    page.add_init_script("localStorage.setItem('dm:labelstream:mode', 'all')")
    browser.open_label_stream(page, studio, project, ready=".lsf-richtext__container")
    notice = page.get_by_text(NOTICE)
    expect(notice).to_be_hidden()
    assert "tutee leaves" not in str(browser.submit(page)["result"])
    expect(notice).to_be_in_viewport(timeout=30_000)
    browser.screenshot(page, f"blank-{name}")
    if name == "forms":
        page.locator(".tutee-form textarea").first.fill(ROWS[name]["form"])
    assert {item["from_name"] for item in browser.submit(page)["result"]} <= {"words", "form", "tutee_check"}


@pytest.mark.acceptance
def test_in_a_teams_own_config_the_instructions_say_it(studio, page, tmp_path):
    annotator = Annotator.for_stock_project()
    with Rig(tmp_path, studio) as rig:
        project = rig.start(annotator.tasks(0, 3), annotator.config())
    browser.open_label_stream(page, studio, project, ready=".lsf-richtext__container")
    page.get_by_role("button", name="Instructions").click()
    expect(page.get_by_text(NOTICE)).to_be_visible()
    page.wait_for_timeout(500)
    browser.screenshot(page, "blank-own-config")
