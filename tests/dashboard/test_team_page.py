"""A lead on the Team page, in Chromium."""

from playwright.sync_api import expect

from tests.team.helpers import label, learned, long_cities, marked, no_days, start
from tutee.projects.reports import details


def test_a_lead_finds_the_habit_settles_ten_disputes_undoes_one_and_changes_the_model(site, rig, page):
    tasks = start(rig)
    label(rig.studio, tasks[:12], long_cities)
    label(rig.studio.colleague("second"), tasks[:12], no_days)
    rig.settle(within=600)

    def suggested_city():
        [row] = details.predict(rig.runtime, rig.project, ["Fly to Oslo soon"])
        return [span["end"] - span["start"] for span in row["spans"] if span["label"] == "city"]

    before = rig.status()["model"], suggested_city()
    site.log_in()
    site.press("text=the Team page")
    expect(page.locator("#habits")).to_contain_text("user2@example.com never marks day")

    page.keyboard.press("2")  # The first task is out of sight, so this only shows it.
    expect(page.locator(".case.current")).to_be_in_viewport()
    for count in range(1, 11):
        page.keyboard.press("2")
        expect(page.locator("#counts")).to_contain_text(f" {count} settled")
    page.keyboard.press("u")
    expect(page.locator("#counts")).to_contain_text(" 9 settled")
    assert sum(len(marked(example)) == 1 and not example.disputes for example in learned(rig).values()) >= 9

    rig.settle(within=600)
    assert rig.status()["model"] > before[0] and suggested_city() == [4] != before[1]


def test_excluding_a_person_shows_the_effect_first(site, rig, page):
    tasks = start(rig)
    label(rig.studio, tasks[:20])
    label(rig.studio.colleague("second"), tasks[20:], long_cities)
    rig.settle(within=600)
    site.log_in("/team")
    site.press("[aria-label='Exclude: user2@example.com']")
    expect(page.locator("#proposal button")).to_have_text(["Cancel"])
    rig.settle()
    site.refresh()
    expect(page.locator("#proposal")).to_contain_text("20 would be left out. The estimate would go from")
    assert len(learned(rig)) == 40
    site.press("#proposal .primary")
    assert len(learned(rig)) == 20

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
