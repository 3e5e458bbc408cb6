"""The dashboard of a project that corrects a corpus, in Chromium."""

from tests.correcting.helpers import new, renamed
from tests.live.browser import screenshot

BANK = "( (S (NP-SBJ (NNS Geese)) (VP (VBD left) (NP (-NONE- *))) (. .)))\n"


def test_a_lead_follows_the_corrections_and_downloads_the_corpus_and_the_diff(site, rig, page, tmp_path):
    (bank := tmp_path / "bank.mrg").write_text(BANK)
    new(rig, "trees", bank)
    task = rig.studio.next_task(rig.project)
    rig.studio.submit(task, renamed(task, "VBD", "NNS"))
    rig.settle()
    site.log_in()
    assert "100.0% of the items needed a correction" in page.inner_text("main")
    screenshot(page, "correcting-dashboard")

    site.read("/export")
    for name, holds in {"corpus.mrg": BANK.replace("VBD", "NNS"), "changes.diff": "removed  VBD “left”"}.items():
        site.press(f"button[value='{name}']")
        with page.expect_download() as download:
            page.locator(".download", has_text=name).get_by_role("link", name="Download").click()
        assert holds in download.value.path().read_text()
