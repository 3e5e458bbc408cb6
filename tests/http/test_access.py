import getpass
import json
import re
from dataclasses import replace

import pytest
from click.testing import CliRunner

from tests.live.harness import free_port, until
from tests.projects.rig import tasks
from tutee.core.settings import Settings
from tutee.projects.admin import actions, tokens
from tutee.projects.runtime import Runtime
from tutee.store.tokens import list_tokens
from tutee.store.work import jobs_of
from tutee_server.cli.main import main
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


def tutee(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.strip()


def calls(client, **request):
    """Each method of each route that is not open, and whether it gets past the guard."""
    for rule in client.application.url_map.iter_rules():
        path = re.sub(r"<.*?>", "1", re.sub(r"<any\((\w+).*?>", r"\1", rule.rule))
        for method in () if rule.rule in OPEN else rule.methods - {"HEAD", "OPTIONS"}:
            yield method, path, client.open(path, method=method, **request).status_code not in (401, 403)


def is_for_readers(method, path):
    harmless = ("/projects/1/try", "/projects/1/export", "/logout")
    return path not in {*PROTOCOL, "/metrics"} and (method == "GET" or path in harmless)


OPENS = {
    "metrics": lambda method, path: path == "/metrics",
    "predict": lambda method, path: path == "/api/projects/1/predict",
    "read": is_for_readers,
    "admin": lambda method, path: True,
}


@pytest.mark.parametrize("scopes", [*((scope,) for scope in OPENS), ("metrics", "predict")], ids="+".join)
def test_every_route_with_every_scope(client, scopes):
    token = tutee("token", "create", "someone", *(f"--scope={scope}" for scope in scopes))
    tried = list(calls(client, auth=("", token)))
    assert len(tried) > 20
    assert tried == [(method, path, any(OPENS[scope](method, path) for scope in scopes)) for method, path, _ in tried]
    assert (client.post("/login", data={"password": token}).status_code == 303) == (scopes[0] in ("read", "admin"))


def test_a_token_is_stored_hashed_and_ends_with_its_sessions_when_revoked(client, runtime):
    token = tutee("token", "create", "reader", "--scope", "read")
    client.post("/login", data={"password": token})
    assert "reader" in client.get("/").text
    assert [one["name"] for one in json.loads(tutee("token", "list", "--json"))["tokens"]] == ["reader"]
    with runtime.store.session() as db:
        assert token not in str([vars(one) for one in list_tokens(db)])
    assert "already" in CliRunner().invoke(main, ["token", "create", "reader", "--scope", "admin"]).output

    tutee("token", "revoke", "reader")
    tutee("token", "create", "reader", "--scope", "admin")
    assert client.get("/").status_code == 302
    assert client.get("/api/projects", auth=("", token)).status_code == 401


def test_the_audit_log_says_who_did_what_and_a_reader_sees_no_buttons(rig):
    project = rig.start(tasks(0, 6, labelled=True) + tasks(6, 20))
    runtime = Runtime(replace(rig.runtime.settings, broker_url=Settings.load().broker_url), rig.runtime.label_studio)
    client = create_app(runtime).test_client()
    lead, reader = (tokens.create(rig.store, name, [scope]) for name, scope in (("lead", "admin"), ("reader", "read")))
    client.post(f"/api/projects/{project}/rollback", json={"version": 1}, auth=("", lead))
    client.post(f"/api/projects/{project}/release", auth=("", reader))
    client.get(f"/api/projects/{project}/export/labels.jsonl", auth=("", reader))
    client.post(f"/api/projects/{project}/pause", auth=("", runtime.secret))
    actions.set_paused(rig.store, project, False)

    entries = client.get(f"/api/projects/{project}/log", auth=("", reader)).json["log"]
    assert [(entry["actor"].partition(" on ")[0], entry["what"]) for entry in entries] == [
        (getpass.getuser(), "Resumed."),
        ("administrator", "Paused."),
        ("reader", f"Downloaded project-{project}-labels.jsonl."),
        ("lead", "Model 1 is pinned, and serves until it is released."),
    ]
    as_reader, as_lead = (client.get(f"/projects/{project}/runs", auth=("", one)).text for one in (reader, lead))
    assert "Model 1 is pinned" in as_reader
    assert ">Pause<" in as_lead and ">Pause<" not in as_reader
