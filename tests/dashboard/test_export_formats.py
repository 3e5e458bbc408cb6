from tests.projects.rig import tasks
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.store.work import JobName


def test_other_tools_formats_are_downloaded_from_the_export_page(site, rig, page, tmp_path):
    rig.start([*tasks(0, 12, labelled=True), *tasks(12, 20)])
    site.log_in("/export")
    for name, count in [("labels.zip", 12), ("pool.conll", 20)]:
        site.press(f"button[value='{name}']")
        rig.settle(poll=False, only=[JobName.EXPORT, JobName.FILL])
        page.reload()
        with page.expect_download() as download:
            page.click(".download a")
        download.value.save_as(tmp_path / name)
        assert len(SLOTS.read_labelled(tmp_path / name, Reading()).examples) == count


def test_a_small_model_is_made_from_the_export_page_with_both_scores(site, rig, page):
    rig.start([*tasks(0, 12, labelled=True), *tasks(12, 20)], config={"encoder": "english"})
    site.log_in("/export")
    site.press("button[value='small.tutee']")
    rig.settle(poll=False, only=[JobName.EXPORT])
    assert "and the full model's" in site.read("/export", ".download")
    assert page.is_visible(".download a")
