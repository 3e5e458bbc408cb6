from tests.live.browser import screenshot
from tests.projects.rig import tasks


def test_the_overview_and_the_status_say_what_time_was_saved(site):
    rig = site.rig
    rig.start(tasks(0, 30, labelled=True) + tasks(30, 90))
    site.log_in()
    assert "once enough tasks have been timed" in site.read("", "#edits")
    rig.label(25)
    rig.settle()
    summary = rig.status()["time"]["summary"]
    assert summary in site.read("", "#edits") and summary in rig.tutee("status", rig.project)
    screenshot(site.page, "time")
