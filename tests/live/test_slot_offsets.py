"""The real editor counts characters as tutee does, in suggestions and in what a person drags over."""

from tests.live.browser import drag, open_label_stream, submit
from tests.slots.helpers import targets_of
from tutee.core.data import Document, Prediction
from tutee.core.learner import Resources
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots, Span

LABELS = ["dragged", "a <b>&\"q'"]
CASES = {  # A text, what is suggested in it, and what is dragged over.
    "👩‍👩‍👧‍👦 Lima and 🏳️‍🌈 Oslo now": ("Lima", "Oslo"),
    "a\r\nb\r\n\r\nLima and\r\nOslo\r\nnow": ("Lima", "Oslo"),
    " New  York and San  Jose now": ("New  York", "San  Jose"),
    "Cafe\u0301 Zu\u0308rich AB-12-CD now": ("Zu\u0308rich", "AB-12"),
    "我们明天去北京和上海开会": ("北京", "上海"),
}


def span(text, words, label):
    return Span(text.index(words), text.index(words) + len(words), label)


def test_offsets_mean_the_same_characters_in_the_editor(studio, page):
    config = SLOTS.editor.config(LABELS)
    control, tasks = targets_of(config), []
    for text, (suggested, _) in CASES.items():
        guess = Prediction(Slots((span(text, suggested, LABELS[1]),)), 0.5)
        result = SLOTS.editor.to_result(control, Document("", text), guess, Resources())
        tasks.append({"data": {"text": text}, "predictions": [{"model_version": "test", "result": result}]})
    project, _ = studio.make_project(config, tasks)
    studio.call("PATCH", f"projects/{project}", {"model_version": "test"})

    open_label_stream(page, studio, project)

    for text, (suggested, dragged) in CASES.items():
        wanted = span(text, suggested, LABELS[1]), span(text, dragged, LABELS[0])
        shown = page.locator(f'.htx-highlight[data-start="{wanted[0].start}"][data-end="{wanted[0].end}"]')
        assert shown.text_content() == suggested
        page.locator(".lsf-label", has_text=LABELS[0]).click()
        drag(page, wanted[1].start, wanted[1].end)
        page.locator(".htx-highlight").nth(1).wait_for()
        assert SLOTS.editor.from_result(control, Document("", text), submit(page)["result"]).spans == wanted
