"""Every figure names its model, and is the serving one's unless it says otherwise."""

import re

from tests.live.browser import screenshot
from tests.projects.quality import add_labelled, first_word, start_with_checks
from tests.projects.rig import tasks
from tutee.projects.admin import actions
from tutee.projects.reports import details
from tutee.store.work import JobName


def scores(rig):
    return {model["version"]: model["score"] for model in details.models(rig.runtime, rig.project)}


def assert_pages_show(site, version, learner, other):
    """No figure of the model `other` is to be seen, but in its own row of the Models page."""
    rig, page = site.rig, site.page
    report = rig.status()
    estimate, shown, hidden = report["estimate"], f"{scores(rig)[version]:.1f}", f"{scores(rig)[other]:.1f}"
    assert (report["model"], estimate["model"], f"{estimate['score']:.1f}") == (version, version, shown)
    assert shown != hidden

    figures = site.read("", "#figures")
    assert re.search(
        rf"Estimated F1\s+{shown}\D.*for model {version}\s+Serving model\s+{version}\s+{learner} on", figures, re.S
    )
    assert re.match(rf"Model {version} scores \w+ {shown},", page.inner_text("#curve p"))
    assert page.locator("#curve .ring").count() == 1
    by_label = estimate["labels"]["city"]
    assert page.inner_text("#by-label h2").startswith(f"By label, for model {version}")
    assert page.inner_text("#by-label tbody").split()[1:3] == [
        f"{by_label[key]:.0f}" for key in ("precision", "recall")
    ]
    assert shown in site.read("/models", "tr:has(.serving)")
    assert learner in page.inner_text("tr:has(.serving)")

    page.goto(site.address("/try"))
    page.fill("#text", "Fly to Oslo tomorrow")
    site.press("button:text('Predict')")
    assert page.inner_text("#prediction h2").startswith(f"Model {version} ")

    page.goto(site.address("/export"))
    page.fill("[name=min_certainty]", "0.01")
    site.press("text=pool.csv")
    rig.settle()
    site.refresh()
    assert f"by model {version}." in page.inner_text(".download >> nth=0")
    assert f"model {other}" not in page.inner_text(".download >> nth=0").lower()

    page.goto(site.url)
    assert re.search(rf"F1 {shown}\D.* for model {version}\b", page.inner_text("#projects"))


def test_after_a_rollback(site, rig, page):
    rig.start(tasks(0, 1, labelled=True) + tasks(100, 160), config={"learner": "rapier"})
    rig.connect(rig.project, config={"learner": "crf"})
    actions.audit(rig.store, rig.project, 22)
    rig.settle()
    rig.label(22)
    rig.settle()
    newest = rig.status()["model"]

    site.log_in("/models")
    site.press("button:text-is('Roll back to 1')")
    assert "Model 1 is pinned" in page.inner_text(".notice.good")
    rig.settle()
    assert_pages_show(site, 1, "rapier", other=newest)

    page.goto(site.address("/models"))
    site.press("button:has-text('Release')")
    rig.settle()
    assert_pages_show(site, newest, "crf", other=1)


def test_after_the_gate_has_tripped(site, rig, page):
    start_with_checks(rig, checks=22)
    wrong = add_labelled(rig, 22, 100, first_word)
    gate = rig.status()["gate"]
    assert (gate["verdict"], gate["against"]) == ("tripped", 1)

    site.log_in()
    screenshot(page, "dashboard-tripped")
    assert_pages_show(site, 1, "crf", other=gate["model"])

    site.press("text=See the list")
    task, text, label, person, reason = page.locator("#suspects tbody tr >> nth=0").locator("td").all_inner_texts()
    assert int(task.removeprefix("#")) in wrong
    assert text.split()[0] in label
    assert re.fullmatch(r"user \d+", person)
    assert reason == gate["suspects"][0]["reason"] != ""


def test_a_rough_figure_and_an_earlier_models_figure_say_so(site, rig, page):
    start_with_checks(rig, checks=12)
    site.log_in()
    assert page.locator("#figures .pill, #by-label .pill").all_inner_texts() == ["rough", "rough"]
    assert "tutee audit" not in page.inner_text("main")
    assert "rough" in site.read("/models", "tr:has(.serving)")
    page.goto(site.url)
    assert "rough" in page.inner_text("#projects")

    add_labelled(rig, 12, 20, only=[JobName.ROUND])
    assert rig.status()["model"] == 2
    assert "for model 1, not the serving one" in site.read("", "#figures")
