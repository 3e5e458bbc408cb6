"""A real Label Studio and real tutee processes, on loopback."""

import shutil

import pytest

from tests.live.browser import new_page
from tests.live.harness import Stack, any_label_studio, free_port, redis_server


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    with any_label_studio(tmp_path_factory.mktemp("studio")) as found:
        yield found


@pytest.fixture(scope="session")
def stack(studio, tmp_path_factory):
    """`tutee up` on SQLite and the embedded transport, shared by the tests, which each make a project."""
    with Stack(studio, tmp_path_factory.mktemp("stack")).running() as running:
        yield running


@pytest.fixture(scope="session")
def loop_stack(request, studio, tmp_path_factory):
    """`tutee up` on Redis, or where that is not installed, on the embedded transport."""
    if not (redis := shutil.which("redis-server")):
        yield request.getfixturevalue("stack")
        return
    folder, port = tmp_path_factory.mktemp("redis-stack"), free_port()
    stack = Stack(studio, folder, TUTEE_BROKER_URL=f"redis://127.0.0.1:{port}/0")
    with redis_server(redis, folder, port), stack.running():
        yield stack


@pytest.fixture(autouse=True)
def disconnected_afterwards(request):
    """So that the shared stacks do not go on polling the projects of finished tests."""
    stacks = [request.getfixturevalue(name) for name in ("stack", "loop_stack") if name in request.fixturenames]
    yield
    for each in stacks:
        each.forget_projects()


@pytest.fixture(scope="module")
def chromium(program):
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium"), args=quiet) as browser,
    ):
        yield browser


@pytest.fixture
def page(chromium):
    with new_page(chromium) as opened:
        yield opened
