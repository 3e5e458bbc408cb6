from tests.live.browser import screenshot
from tests.projects.rig import TEXTS
from tests.teachers.test_projects import predicted


def test_the_overview_shows_the_teacher_and_tutee_with_and_without_it(site):
    rig = site.rig
    rig.start(predicted(TEXTS[:40], version="<b>theirs</b>"), teacher="predictions:<b>theirs</b>")
    site.log_in()
    assert "Too early to say" in site.read("", "#teacher")
    rig.tutee("audit", rig.project, 20)
    rig.settle()
    rig.label(20)
    rig.settle()
    card, model = site.read("", "#teacher"), rig.status()["model"]
    assert site.page.locator("#teacher tbody th").all_inner_texts() == [
        "The teacher",
        f"Model {model} with it",
        f"Model {model} alone",
    ]
    assert "The teacher is no longer needed" in card and "<b>theirs</b>" in card
    screenshot(site.page, "teacher")
