"""Logging in and out, and errors, in Chromium."""

import httpx

from tests.projects.rig import TEXTS, tasks
from tutee.projects.reports import details
from tutee.store.sessions import SESSION_SECONDS


def test_after_log_out_neither_the_old_cookie_nor_a_second_tab_shows_anything(site, rig, page):
    project = rig.start(tasks(0, 5, labelled=True) + tasks(5, 10))
    site.log_in()
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    form = {"form_token": page.input_value("input[name=form_token] >> nth=0")}
    labels = f"{site.url}/api/projects/{project}/export/labels.jsonl"
    with page.expect_popup() as opened:
        page.evaluate("address => window.open(address)", site.address("/queue"))
    second_tab = opened.value
    assert TEXTS[5] in second_tab.inner_text("#queue")

    with httpx.Client(cookies=cookies, trust_env=False) as thief:
        assert TEXTS[0] in thief.get(labels).text
    site.press("text=Log out")
    for method, address in [("GET", labels), ("POST", site.address("/pause"))]:
        assert httpx.request(method, address, data=form, cookies=cookies, trust_env=False).status_code == 401
    assert httpx.get(site.address("/queue"), cookies=cookies, trust_env=False).headers["location"].startswith("/login")
    assert not rig.status()["paused"]

    second_tab.wait_for_selector("#password")
    assert TEXTS[5] not in second_tab.content()
    page.go_back()
    page.wait_for_selector("#password")


def test_a_session_expires_even_in_a_tab_that_stays_open(site, rig, page):
    rig.start(tasks(0, 5))
    site.log_in("/queue")
    rig.travel(SESSION_SECONDS - 60)
    assert TEXTS[0] in site.read("/queue")
    rig.travel(120)
    page.wait_for_selector("#password")
    assert page.url.endswith("/queue")  # To return to.


def test_errors_are_pages(site, rig, page, monkeypatch):
    project = rig.start(tasks(0, 5))
    page.goto(f"{site.url}/api/projects/{project}/export/labels.jsonl")
    assert page.inner_text("h1") == "Log in"

    site.log_in()
    monkeypatch.setattr(details, "runs", lambda *_: 1 / 0)
    for path, status, cause in [
        ("/nowhere", 404, "not found"),
        ("/projects/999", 404, "does not know project 999"),
        (f"/projects/{project}/downloads/7", 404, "export it again"),
        (f"/api/projects/{project}/export/model.tutee", 400, "has no model yet"),
        (f"/projects/{project}/runs", 500, "internal error"),
    ]:
        assert page.goto(site.url + path).status == status
        assert page.inner_text("h1") == "That did not work"
        assert cause in page.inner_text("main")

    page.goto(site.address())
    page.context.clear_cookies()
    site.press("button:text('Pause')")
    assert page.inner_text("h1") == "Log in"
    assert "error" in httpx.get(f"{site.url}/api/projects", trust_env=False).json()
