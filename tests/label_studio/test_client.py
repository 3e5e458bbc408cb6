"""The HTTP client, against scripted answers: the hosted service, other servers in front, and bad moments."""

import json
from pathlib import Path

import httpx
import pytest

from tutee.core.settings import Settings
from tutee.label_studio import client as client_module
from tutee.label_studio.client import Client
from tutee.label_studio.errors import LabelStudioError


def client_of(answer):
    """`answer` takes a request, and returns a status and a body."""

    def handle(request):
        status, body = answer(request)
        return httpx.Response(status, stream=httpx.ByteStream(json.dumps(body).encode()))

    settings = Settings(Path(), "", "", label_studio_url="http://label-studio.test", label_studio_key="key")
    return Client(settings, httpx.MockTransport(handle))


def scripted(monkeypatch, *answers):
    monkeypatch.setattr(client_module, "_PAUSE_SECONDS", 0)
    left, asked = list(answers), []

    def answer(request):
        asked.append(f"{request.method} {request.url.path}")
        return left.pop(0)

    return client_of(answer), asked


def test_an_import_waits_for_the_rate_limit_and_then_for_its_end(monkeypatch):
    under_way, done = (200, {"status": "in_progress"}), (200, {"status": "completed"})
    client, asked = scripted(monkeypatch, (429, {}), (201, {"import": 7}), under_way, (429, {}), done)
    client.import_tasks(1, [{"text": "a"}])
    assert asked == ["POST /api/projects/1/import"] * 2 + ["GET /api/projects/1/imports/7/"] * 3


def test_an_import_that_fails_in_the_background_says_why(monkeypatch):
    client, _ = scripted(monkeypatch, (201, {"import": 7}), (200, {"status": "failed", "error": "The quota is spent."}))
    with pytest.raises(LabelStudioError, match="The quota is spent"):
        client.import_tasks(1, [{"text": "a"}])


@pytest.mark.parametrize(("saved", "status"), [([2, 3], 201), ([3], 500)], ids=["run twice", "failed once saved"])
def test_a_locked_database_leaves_one_project(saved, status):
    projects = {1: ""}

    def answer(request):
        if request.method == "POST":
            projects.update(dict.fromkeys(saved, json.loads(request.content)["description"]))
            return status, {"id": saved[-1]}
        if request.method == "GET":
            return 200, {"results": [{"id": id_, "description": text} for id_, text in projects.items()]}
        project = int(request.url.path.split("/")[3])
        if request.method == "DELETE":
            del projects[project]
        else:
            projects[project] = json.loads(request.content)["description"]
        return 200, {"id": project}

    assert client_of(answer).create_project("Jobs", "<View/>") == 3
    assert projects == {1: "", 3: ""}


def test_a_page_that_times_out_is_asked_for_again_in_half():
    sizes = []

    def answer(request):
        size, whole = int(request.url.params["page_size"]), request.url.params["fields"] == "all"
        if whole:
            sizes.append(size)
            if size > 1000:
                raise httpx.ReadTimeout("slow")
        return 200, {"total": 3000, "tasks": [{"id": n + 1} for n in range(size)]}

    assert client_of(answer).page(1).remaining == 2000
    assert sizes == [2000, 1000]
