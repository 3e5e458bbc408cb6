import re

from playwright.sync_api import expect

from tests.live import browser
from tutee.core.kind import Reading
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.reading import read_term

SAMPLE = FORMS.sample


def test_a_form_is_edited_checked_and_submitted(stack, studio, page, program):
    program("swipl")
    project = stack.new(
        "forms", SAMPLE.pool, "--labelled", SAMPLE.labelled, "--facts", SAMPLE.options["facts"], "--encoder", "none"
    )
    forms = {
        example.document.text: show(example.value) for example in FORMS.read_labelled(SAMPLE.pool, Reading()).examples
    }
    # The task stays with this account, so the browser opens the same one.
    while (task := studio.next_task(project))["predictions"][0]["result"][0]["value"]["text"] == [""]:  # A check task.
        value = {"text": [forms[task["data"]["text"]]]}
        studio.submit(task, [{"from_name": "form", "to_name": "text", "type": "textarea", "value": value}])

    page.add_init_script("localStorage.setItem('dm:labelstream:mode', 'all')")  # As Label All Tasks does.
    browser.open_label_stream(page, studio, project, ready=".tutee-form textarea")
    box, note = page.locator(".tutee-form textarea").first, page.locator(".tutee-note")
    expect(box).to_have_value(re.compile(r"^answer\(A,"))
    expect(note).to_contain_text("Answer: ")
    expect(page.locator(".tutee-examples")).to_contain_text("answer(A,")
    browser.screenshot(page, "forms")
    expect(page.locator(".tutee-predicates")).to_contain_text("borrowed('Noor','Salt Lantern')")
    for typed, said in [
        ("answer(A,wrote(A 'Moth Atlas'))", "Syntax error at character 18"),
        ("answer(A,wrot(A,'Moth Atlas'))", "Unknown predicate wrot/2. The nearest known one is wrote/2."),
        ("answer(A,wrote(A,'Moth Atlas'))", "Answer: Kenji Mori"),
    ]:
        box.click()
        box.fill("")
        expect(page.get_by_test_id("bottombar-submit-button")).to_have_css("pointer-events", "none")
        page.keyboard.type(typed[:9])
        page.keyboard.press("Shift+Enter")  # No reply may come to this, or it would redraw the box.
        page.keyboard.type(typed[9:], delay=40)
        page.keyboard.press("Tab")
        expect(note).to_be_hidden()  # It is about another form.
        page.get_by_text("Check", exact=True).click()
        expect(note).to_contain_text(said, timeout=60_000)
        expect(note).to_be_visible()
        expect(box).to_have_value(typed)
    held = []
    page.route(re.compile("interactive"), lambda route: held.append(route))
    saved = browser.submit(page)
    assert saved["task"] == task["id"] and {item["from_name"] for item in saved["result"]} == {"form", "tutee_check"}

    # The editor calls tutee on moving to the next task. A busy tutee's reply comes in the middle of the typing.
    expect(page.locator(".tutee-question")).not_to_contain_text(task["data"]["text"])
    box.fill("")
    page.keyboard.type(typed[:9], delay=100)
    assert held
    for route in held:
        route.continue_()
    page.keyboard.type(typed[9:], delay=100)
    expect(page.locator(".requesting")).to_have_count(0, timeout=60_000)
    expect(box).to_have_value(typed)

    def learned(_):
        return any(e.document.text == task["data"]["text"] for e in stack.training_examples(project))

    stack.wait(project, learned)
    [example] = [e for e in stack.training_examples(project) if e.document.text == task["data"]["text"]]
    assert example.value == read_term(typed)
