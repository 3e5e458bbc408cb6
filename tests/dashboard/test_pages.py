"""The pages and their buttons, in Chromium."""

import csv
import json

import httpx
from click.testing import CliRunner

from tests.live.browser import screenshot
from tests.projects.quality import add_labelled, nothing, start_with_checks
from tests.projects.rig import TEXTS, answer, tasks
from tutee.core.kind import Reading
from tutee.kinds import find_kind
from tutee.kinds.slots.kind import SLOTS
from tutee.label_studio.errors import LabelStudioError
from tutee.projects.admin import actions
from tutee.store.work import JobName
from tutee_server.cli.main import main

MARKUP = '<img src=x onerror="document.title=1">'
LABEL = "<b>city</b>"


def test_every_page_shows_markup_as_text_and_fits_a_phone(site, rig, page):
    def labelled(text, label=LABEL):
        return {"data": {"text": text}, "annotations": [{"result": answer(text, label)}]}

    pool = [*map(labelled, TEXTS[:22]), labelled(f"{MARKUP} Oslo now", MARKUP), {"data": {"text": MARKUP}}]
    project, _ = rig.studio.make_project(SLOTS.editor.config([LABEL]), pool + tasks(30, 40), title="Trips <i>2027</i>")
    rig.connect(project)
    actions.declare_earlier_random(rig.store, project, True)
    rig.settle()
    add_labelled(rig, 40, 42, nothing)

    requested, faults = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    site.log_in("/export")
    site.press("text=labels.jsonl")
    expected = {
        "overview": LABEL,
        "queue": MARKUP,
        "labels": MARKUP,
        "try": "Predict",
        "models": "Roll back to 1",
        "export": "onerror",
        "runs": "trained model",
        "projects": "<i>2027</i>",
    }
    for name, text in expected.items():
        page.goto({"overview": site.address(), "projects": site.url}.get(name, site.address(f"/{name}")))
        assert text in page.inner_text("main")
        assert page.locator("main img, main i, th b").count() == 0
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            edges = page.locator("button, .button").evaluate_all("all => all.map(b => b.getBoundingClientRect().right)")
            assert max(edges) <= width
            screenshot(page, f"dashboard-{name}-{width}")

    page.goto(site.address("/try"))
    page.fill("#text", f"{MARKUP} Fly to Oslo today")
    site.press("button:text('Predict')")
    assert "onerror" in page.inner_text(".drawn")
    assert page.locator(".drawn mark").count() > 0
    assert page.locator("main img").count() == 0
    screenshot(page, "dashboard-prediction")
    assert faults == []
    assert all(url.startswith(site.url) for url in requested)


def test_buttons_stay_on_their_page_and_offer_only_what_can_be_done(site, rig, page):
    rig.start(tasks(0, 8, labelled=True) + tasks(8, 13))
    site.log_in("/queue")
    site.press("button:text('Pause')")
    assert page.url == site.address("/queue")
    assert page.locator("#head button").all_inner_texts() == ["Resume"]

    page.focus("a.button.primary")
    actions.set_paused(rig.store, rig.project, False)
    page.wait_for_selector("button:text('Retrain')")  # It updates by itself.
    assert page.evaluate("document.activeElement.textContent") == "Open in Label Studio"

    page.goto(site.address())
    assert page.locator("main code:text('tutee audit')").count() == 0
    page.fill("input[name=count]", "20")
    site.press("button:text('Queue check tasks')")
    queued = int(page.inner_text(".notice.good").split()[0])
    assert 0 < queued <= 5
    assert "No other task is left" in page.inner_text(".notice.good")


def test_enter_dismisses_the_task_that_the_keyboard_was_on_and_undo_brings_it_back(site, rig, page):
    def doubts():
        return [doubt["task"] for doubt in rig.status()["doubts"]]

    start_with_checks(rig, checks=40)
    add_labelled(rig, 40, 44, nothing)
    first, second, third, *_ = doubts()
    site.log_in("/labels")

    page.focus(f"#doubts tr:has(a:text-is('#{third}')) button")
    actions.dismiss(rig.store, rig.project, first)  # Someone else, so the rows move up.
    site.refresh()
    assert f"#{first}" in page.inner_text("#dismissed")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert (second in doubts(), third in doubts()) == (True, False)

    page.focus(f"#doubts tr:has(a:text-is('#{second}')) button")
    actions.dismiss(rig.store, rig.project, second)
    site.refresh()
    assert page.evaluate("document.activeElement.tagName") == "BODY"

    site.press(f"#dismissed tr:has(a:text-is('#{third}')) button")
    assert f"#{third}" in page.inner_text("#doubts")


def test_a_finished_pool_that_gets_more_tasks_is_no_longer_finished(site, rig):
    rig.start(tasks(0, 12, labelled=True))
    site.log_in()
    assert site.read().count("Nothing is left to label") == 2
    rig.studio.add_tasks(rig.project, tasks(12, 15))
    rig.settle()
    shown = site.read()
    assert ("3 to go" in shown, "Nothing is left" in shown) == (True, False)


def test_a_download_has_its_notes_beside_it(site, rig, page):
    def down(request):
        raise LabelStudioError("Label Studio does not answer.")

    misquoted = answer(TEXTS[8])
    misquoted[0]["value"]["text"] = "Narnia"
    unusable = {"data": {"text": TEXTS[8]}, "annotations": [{"result": misquoted}]}
    rig.start([*tasks(0, 8, labelled=True), unusable, *tasks(9, 20)])
    [problem] = rig.status()["problems"]
    rig.fake.before_request = down

    site.log_in("/export")
    site.press("text=labels.jsonl")
    notes = page.inner_text(".download")
    assert "may lack the newest labels" in notes
    assert f"Left out #{problem['task']}: " in notes
    assert page.get_attribute(".download a.task", "href") == problem["link"]

    site.press("text=pool.csv")
    assert "on its way" in page.inner_text(".download >> nth=0")
    assert "Making an export" in page.inner_text("#head")
    rig.settle(poll=False, only=[JobName.EXPORT, JobName.FILL])
    site.refresh()
    with page.expect_download() as download:
        page.click(".download >> nth=0 >> text=Download")
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert [row["filled_by"] for row in csv.DictReader(file)] == ["person"] * 8 + [""] + ["model"] * 11


def test_try_it_says_when_there_is_nothing_to_show(site, rig, page):
    def predict(text):
        page.goto(site.address("/try"))
        page.fill("#text", text)
        site.press("button:text('Predict')")
        return page.inner_text("main")

    rig.start(tasks(0, 12, labelled=True))
    site.log_in()
    assert "There are no words in that" in predict("   ")
    predict("Fly to Oslo tomorrow")
    assert page.locator("#prediction thead th").all_inner_texts() == ["Key", "Holds", "Label", "Text", "Certainty"]
    assert page.locator("#prediction tbody tr").first.inner_text().split() == ["city", "Oslo"]

    forms = find_kind("forms")
    project, _ = rig.studio.make_project(forms.editor.config([]), [{"data": {"text": "who wrote emma"}}])
    examples = forms.read_labelled(forms.sample.labelled, Reading()).examples[:4]
    rig.connect(project, "forms", {"learner": "chill"}, examples)
    rig.settle(only=[JobName.ROUND])
    assert "finds no answer for this text" in predict("zzz qqq")


def test_the_api_and_the_command_agree(site, rig, monkeypatch):
    def tutee(*arguments):
        return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False).stdout

    project = start_with_checks(rig)
    monkeypatch.setenv("TUTEE_HOME", str(rig.runtime.settings.home))
    monkeypatch.setenv("LABEL_STUDIO_PUBLIC_URL", rig.studio.url)
    with httpx.Client(base_url=f"{site.url}/api/projects/", auth=("", rig.runtime.secret), trust_env=False) as api:
        report = api.get(str(project)).json()
        assert report == json.loads(tutee("status", project, "--json"))
        assert report["estimate_summary"] in tutee("status", project)
        assert api.get(f"{project}/models").json() == json.loads(tutee("models", project, "--json"))
        assert "crf" in tutee("models", project)
        assert api.post(f"{project}/predict", json={"text": "Fly to Oslo tomorrow"}).json()["spans"]
        assert api.post(f"{project}/predict", json={"texts": [1]}).status_code == 400
        refusal = api.post(f"{project}/rollback", json={"version": 999}).json()["error"]
        assert refusal.startswith(f"Project {project} has no model 999")
