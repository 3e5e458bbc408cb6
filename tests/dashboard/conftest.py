"""The real Flask app on a loopback port, over the rig and its fake Label Studio."""

import threading

import pytest
from werkzeug.serving import make_server

from tutee_server.http.app import create_app


class Site:
    def __init__(self, rig, page, url):
        self.rig, self.page, self.url = rig, page, url

    def address(self, path=""):
        return f"{self.url}/projects/{self.rig.project}{path}"

    def log_in(self, path=""):
        self.page.goto(self.address(path))
        self.page.fill("#password", self.rig.runtime.secret)
        self.page.keyboard.press("Enter")
        self.page.wait_for_selector("#head")

    def read(self, path="", selector="main"):
        self.page.goto(self.address(path))
        return self.page.inner_text(selector)

    def press(self, selector):
        with self.page.expect_navigation():
            self.page.click(selector)

    def refresh(self):
        """Have the page update itself now, as it does every few seconds."""
        self.page.evaluate("refresh()")


@pytest.fixture
def site(rig, page):
    server = make_server("127.0.0.1", 0, create_app(rig.runtime), threaded=True)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}).start()
    yield Site(rig, page, f"http://127.0.0.1:{server.server_port}")
    server.shutdown()
