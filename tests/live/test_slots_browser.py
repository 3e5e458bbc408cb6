from tests.live import browser
from tests.live.annotator import Annotator
from tutee.core.data import Evidence, Part
from tutee.kinds.slots.value import Span
from tutee.projects.models import open_serving


def test_a_correction_in_the_editor_is_in_the_next_model(stack, studio, page):
    annotator = Annotator()
    project = stack.new(
        "slots",
        annotator.pool_file(stack.folder, 80),
        "--labels",
        ",".join(annotator.labels),
        "--title",
        "Job postings",
    )
    annotator.label_next(studio, project, 15)
    stack.settled(project, trained_on=15)
    # The task stays with this account, so the browser opens the same one.
    while not (task := studio.next_task(project))["predictions"][0]["result"]:
        annotator.label(studio, task)  # A check task, which has no suggestion.
    labelled = studio.call("GET", f"projects/{project}/")["total_annotations_number"]
    region = min(task["predictions"][0]["result"], key=lambda region: region["value"]["start"])
    first = region["value"]

    browser.open_label_stream(page, studio, project)
    browser.screenshot(page, "slots")
    other = next(label for label in annotator.labels if label != first["labels"][0])
    browser.select(page, page.locator(".htx-highlight").first)
    page.locator(".lsf-label", has_text=other).first.click()
    page.keyboard.press("Escape")
    assert browser.submit(page)["task"] == task["id"]

    stack.settled(project, trained_on=labelled + 1)
    correction, example = Span(first["start"], first["end"], other), stack.training_examples(project)[-1]
    _, model = open_serving(stack.runtime.store, stack.runtime.store.project(project))
    assert correction in example.value.spans
    # One label against fifteen may not win outright, but it must at least have shaken the old answer.
    old = model.predict([example.document])[0].parts.get(Part(first["labels"][0], correction[:2]), Evidence(0))
    assert old.certainty < 0.9 * region["score"]
