import re

import pytest

from tests.live.harness import free_port, until
from tutee.core.settings import Settings
from tutee.projects.runtime import Runtime
from tutee.store.work import jobs_of
from tutee_server.http.app import LARGEST_REQUEST, create_app

OPEN = {"/health", "/ready", "/login", "/static/<path:filename>"}
PROTOCOL = {"/setup", "/predict", "/webhook", "/versions"}


@pytest.fixture
def runtime():
    return Runtime(Settings.load())


@pytest.fixture
def client(runtime):
    return create_app(runtime).test_client()


def reachable(client, **request):
    """The routes on which some method gets past the guard."""
    found = set()
    for rule in client.application.url_map.iter_rules():
        path = re.sub(r"<any\((\w+).*?>", r"\1", rule.rule)
        path = re.sub(r"<.*?>", "1", path)
        for method in rule.methods:
            response = client.open(path, method=method, **request)
            if response.status_code not in (401, 403) and not (response.location or "").startswith("/login?"):
                found.add(rule.rule)
    return found


def test_only_the_named_routes_are_open(client):
    assert reachable(client) == reachable(client, auth=("tutee", "wrong")) == OPEN


def test_label_studios_token_opens_only_the_protocol(client, runtime):
    assert reachable(client, auth=("tutee", runtime.token)) == OPEN | PROTOCOL
    assert reachable(client, headers={"Authorization": f"Bearer {runtime.token}"}) == OPEN | PROTOCOL
    assert client.post("/login", data={"password": runtime.token}).status_code == 401


def test_the_secret_opens_everything(client, runtime):
    every = {rule.rule for rule in client.application.url_map.iter_rules()}
    assert reachable(client, auth=("", runtime.secret)) == every


def test_a_session_changes_nothing_without_its_forms_token(client, runtime):
    assert client.post("/login?next=//elsewhere.example", data={"password": runtime.secret}).location == "/"
    assert "No projects yet" in client.get("/").text
    assert client.post("/projects/1/pause").status_code == client.post("/api/projects/1/pause").status_code == 403


@pytest.mark.parametrize("body", [b"", b"[]", b'{"project": "x"}', b'{"project": "1.2", "tasks": [3]}', b"\xff"])
def test_a_bad_request_is_refused_with_its_cause(client, runtime, body):
    response = client.post("/predict", data=body, auth=("", runtime.token))
    assert (response.status_code, list(response.json)) == (400, ["error"])


def test_a_request_past_the_limit_is_refused_unread(client, runtime):
    size = {"CONTENT_LENGTH": str(LARGEST_REQUEST + 1)}
    response = client.post("/predict", data=b"{}", environ_overrides=size, auth=("", runtime.token))
    assert (response.status_code, list(response.json)) == (413, ["error"])


def test_an_unknown_project_gets_no_predictions(client, runtime):
    body = {"project": "7.1", "tasks": [{"id": 1, "data": {"text": "a"}}] * 2}
    assert client.post("/predict", json=body, auth=("", runtime.token)).json == {"results": [[], []]}


def test_readiness_needs_a_worker_and_health_does_not(client, runtime):
    assert client.get("/health").status_code == 200
    ready = client.get("/ready")
    assert (ready.status_code, ready.json) == (503, {"store": True, "broker": True, "worker": False})
    assert 'tutee_queue_depth{queue="rounds"} 0.0' in client.get("/metrics", auth=("", runtime.secret)).text


def test_the_webhook_answers_while_the_broker_is_down(monkeypatch):
    monkeypatch.setenv("TUTEE_BROKER_URL", f"redis://127.0.0.1:{free_port()}")
    runtime = Runtime(Settings.load())
    client = create_app(runtime).test_client()
    assert client.post("/webhook?project=1", json={"action": "ANNOTATION_CREATED"}, auth=("", runtime.token)).json == {}
    assert client.get("/ready").json["broker"] is False


@pytest.mark.parametrize(("on_submission", "jobs"), [(0, {"round", "retrain"}), (1, {"round"})])
def test_start_training_retrains_unless_every_submit_sends_it(client, runtime, on_submission, jobs):
    def wanted(project_id):
        with runtime.store.session() as db:
            return {work.job for work in jobs_of(db, project_id)}

    body = {"action": "START_TRAINING", "project": {"id": 1, "min_annotations_to_start_training": on_submission}}
    client.post("/webhook", json=body, auth=("", runtime.token))
    client.post("/webhook?project=2", json={}, auth=("", runtime.token))
    until(lambda: wanted(2) and wanted(1) >= jobs)
    assert wanted(1) == jobs
