"""Reading pages from a server that is slow, or fails."""

import pytest

from tests.projects.fake_studio import FakeStudio
from tests.projects.rig import CONFIG
from tutee.label_studio.errors import LabelStudioError, TimedOut
from tutee.label_studio.fake import FakeLabelStudio
from tutee.label_studio.paging import Listing


class Limited(FakeLabelStudio):
    """It times out on more than `slow_above` whole tasks, and sends at most `largest` of anything."""

    slow_above = largest = 10_000
    timeouts = 0

    def _list_tasks(self, query):
        page = super()._list_tasks(query)
        if query.listing is Listing.WHOLE and len(page.tasks) > self.slow_above:
            self.timeouts += 1
            raise TimedOut("slow")
        sent = page.tasks[: self.largest]
        return page._replace(tasks=sent, remaining=page.remaining + len(page.tasks) - len(sent))


def project_of(count, broken=()):
    fake = Limited()
    FakeStudio(fake).make_project(CONFIG, [{"text": "\ud83d" if n in broken else "Fine"} for n in range(1, count + 1)])
    return fake


def read_all(fake):
    pages = [fake.page(1)]
    while pages[-1].remaining:
        pages.append(fake.page(1, pages[-1].last_id))
    return [task["id"] for page in pages for task in page.tasks], [id_ for page in pages for id_ in page.unreadable]


def test_a_page_that_times_out_is_halved_and_the_size_is_kept():
    fake = project_of(3000)
    fake.slow_above = 900
    assert read_all(fake) == (list(range(1, 3001)), [])
    assert fake.timeouts == 2


def test_a_server_that_times_out_on_everything_is_not_asked_for_ever_smaller_pages():
    fake = project_of(3000)

    def hang(request):
        raise TimedOut("frozen")

    fake.before_request = hang
    with pytest.raises(TimedOut):
        fake.page(1)
    assert fake.requests.total() == 2


@pytest.mark.parametrize("broken", [[1], [300], [7, 8, 9, 200]])
def test_unreadable_tasks_are_found_by_halving_and_then_remembered(broken):
    fake = project_of(300, broken)
    expected = ([n for n in range(1, 301) if n not in broken], broken)
    assert read_all(fake) == expected
    assert fake.requests.total() <= 25 * len(broken)
    fake.requests.clear()
    assert read_all(fake) == expected
    assert fake.requests.total() <= 3 + 4 * len(broken)

    FakeStudio(fake).edit_task(broken[0], {"text": "Mended"})
    assert read_all(fake)[1] == broken[1:]


@pytest.mark.parametrize("failing", [range(1, 1000), range(3, 1000)], ids=["from the start", "from the halving on"])
def test_a_server_that_fails_everything_is_not_blamed_on_a_task(failing):
    fake = project_of(300, [300])

    def fail(request):
        if fake.requests.total() in failing:
            raise LabelStudioError("down", 500)

    fake.before_request = fail
    with pytest.raises(LabelStudioError, match="down"):
        fake.page(1)
    assert fake.requests.total() < 15


def test_a_cap_on_the_size_of_pages_hides_no_task():
    fake = project_of(250)
    fake.largest = 30
    assert [task["id"] for task in fake.tasks(1, range(300, 0, -1))] == list(range(1, 251))
