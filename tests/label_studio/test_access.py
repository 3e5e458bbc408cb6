"""Reaching the real Label Studio: under a sub-path, and with each type of token."""

import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import time_machine

from tests.live.harness import serving
from tests.projects.rig import CONFIG, Rig, tasks
from tutee.core.settings import Settings
from tutee.label_studio.client import Client
from tutee.label_studio.errors import LabelStudioError


def client_of(url, key):
    return Client(Settings(Path(), "", "", label_studio_url=url, label_studio_key=key))


@pytest.fixture(scope="module")
def personal_token(studio):
    return studio.colleague("ops").call("POST", "token/")["token"]


@pytest.fixture
def proxy(studio):
    """Serves Label Studio under /label-studio with no Date header, and refuses the access tokens in `expired`."""
    state = SimpleNamespace(tokens=[], expired=set())

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            token = self.headers.get("Authorization", "")
            if not self.path.startswith("/label-studio/"):
                answer = httpx.Response(404, text="Not here")
            elif token in state.expired:
                answer = httpx.Response(401, json={"detail": "Given token not valid for any token type"})
            else:
                headers = {"Authorization": token, "Content-Type": "application/json"}
                answer = upstream.request(
                    self.command, self.path.removeprefix("/label-studio"), content=body, headers=headers
                )
            if token.startswith("Bearer") and token not in state.tokens:
                state.tokens.append(token)
            self.send_response_only(answer.status_code)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = do_PATCH = do_DELETE = relay

    with httpx.Client(base_url=studio.url, timeout=120, trust_env=False) as upstream, serving(Handler) as url:
        state.url = f"{url}/label-studio"
        yield state


def test_the_loop_runs_under_a_sub_path_with_a_personal_token(studio, proxy, personal_token, tmp_path):
    with Rig(tmp_path, studio) as rig:
        rig.runtime.label_studio = client_of(proxy.url, personal_token)
        project, _ = studio.make_project(CONFIG, tasks(0, 6, labelled=True) + tasks(6, 9))
        rig.connect(project)
        rig.settle(within=0)
        assert rig.status()["trained_on"] == 6
        assert studio.queue(project) == rig.status()["queue"] != []


def test_an_access_token_is_renewed_when_either_clock_says_that_it_has_expired(studio, proxy, personal_token):
    client = client_of(proxy.url, personal_token)
    project, _ = studio.make_project(CONFIG, [])
    for request in (lambda: client.page(project), lambda: client.change_project(project, description="Written")):
        client.user_email()
        proxy.expired.update(proxy.tokens)
        request()
    assert len(proxy.tokens) == 3
    with time_machine.travel(time.time() + 600):
        assert client.project(project)["description"] == "Written"
    assert len(proxy.tokens) == 4


def test_with_legacy_tokens_off_a_personal_one_works_and_a_legacy_one_is_explained(studio, personal_token):
    studio.open_database().close()  # Skips a Label Studio that others use.
    access = studio.call("POST", "token/refresh/", {"refresh": personal_token})["access"]

    def allow_legacy_tokens(allowed):
        headers = {"Authorization": f"Bearer {access}"}
        studio.http.post(
            "jwt/settings", json={"legacy_api_tokens_enabled": allowed}, headers=headers
        ).raise_for_status()

    allow_legacy_tokens(False)
    try:
        with pytest.raises(LabelStudioError, match="is a legacy token, and this Label Studio has those turned off"):
            studio.client().user_email()
        assert client_of(studio.url, personal_token).user_email().startswith("ops-")
    finally:
        allow_legacy_tokens(True)
