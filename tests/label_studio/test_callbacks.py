"""The calls that Label Studio makes to tutee: the same from the fake and from the real one, and what they set off."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler

import pytest
from sqlalchemy import event

from tests.live.harness import serving, until
from tests.projects.rig import CONFIG, TEXTS, answer, tasks
from tutee.core.settings import Settings
from tutee.label_studio.errors import BackendRefuses
from tutee.label_studio.names import PROJECT_HEADER, QUEUE, RESERVE
from tutee.label_studio.protocol import BackendState
from tutee.label_studio.wiring import find_backend, is_wired, unwire, wire
from tutee.projects.runtime import Runtime
from tutee.store.work import JobName, jobs_of
from tutee_server.http.app import create_app

TOKEN = "a-token"
EVENTS = [
    "TASKS_CREATED",
    "ANNOTATION_CREATED",
    "ANNOTATION_UPDATED",
    "ANNOTATIONS_DELETED",
    "ANNOTATIONS_CREATED",
    "TASKS_DELETED",
    "PROJECT_UPDATED",
]


@pytest.fixture
def listener(person):
    """The address of a stand-in for tutee, and the webhooks that it has taken."""
    taken = []

    def respond(route, project, token, body):
        if token != TOKEN:
            return None
        if route == "webhook":
            taken.append((project, body))
        return {"model_version": RESERVE}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply({})

        def do_POST(self):
            scheme, _, secret = self.headers.get("Authorization", "").partition(" ")
            token = base64.b64decode(secret).decode().partition(":")[2] if scheme == "Basic" else secret
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply(respond(self.path.strip("/"), int(self.headers.get(PROJECT_HEADER, 0)), token, body))

        def reply(self, body):
            self.send_response(401 if body is None else 200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with serving(Handler) as url:
        if hasattr(person, "fake"):
            person.fake.servers[url] = respond
        yield url, taken


def test_wiring_needs_an_answer_and_the_token_and_can_be_undone(person, listener):
    client, (url, _) = person.client(), listener
    project, _ = person.make_project(CONFIG, [])
    with pytest.raises(BackendRefuses):
        wire(client, project, None, url, "wrong", interactive=False)
    assert (client.backends(project), client.webhooks(project)) == ([], {})

    wire(client, project, None, url, TOKEN, interactive=True)
    backend = find_backend(client, project, "another address")
    assert (backend.url, backend.state, backend.interactive) == (url, BackendState.CONNECTED, True)
    assert is_wired(client, project, backend, TOKEN)
    assert client.project(project)["model_version"] == backend.title

    unwire(client, project, url)
    assert (client.backends(project), client.webhooks(project), client.project(project)["model_version"]) == (
        [],
        {},
        "",
    )


def test_each_change_sends_its_event_with_no_payload(person, listener):
    client, (url, taken) = person.client(), listener
    project, _ = person.make_project(CONFIG, [])
    wire(client, project, None, url, TOKEN, interactive=False)

    first, second = person.add_tasks(project, tasks(0, 2))
    annotation = person.submit({"id": first}, [])["id"]
    person.update_annotation(annotation, answer(TEXTS[0]))
    person.delete_annotation(annotation)
    client.create_prediction(second, result=answer(TEXTS[1]), score=0.5, model_version=QUEUE)
    person.edit_task(first, {"text": "Edited"})
    person.convert_predictions(project, [second])
    person.delete_tasks(project, [first])
    person.change_project(project, title="Renamed")
    assert taken == [(project, {"action": action}) for action in EVENTS]


@pytest.fixture
def server(rig):
    """The web application, on the rig's store."""
    return create_app(Runtime(Settings.load(), rig.fake)).test_client()


@pytest.mark.parametrize("action", EVENTS)
def test_each_event_brings_a_round(rig, server, action):
    project, _ = rig.studio.make_project(CONFIG, [])
    rig.connect(project)
    rig.settle(only=[JobName.ROUND])
    [webhook] = rig.fake.webhooks(project).values()

    def rounds():
        with rig.store.session() as db:
            return [work for work in jobs_of(db, project) if work.job == JobName.ROUND]

    assert not rounds()
    assert server.post("/webhook", json={"action": action}, headers=dict(webhook.headers)).status_code == 200
    until(rounds)


def test_setup_reads_nothing_from_the_store_so_no_model_can_slow_it(rig, server):
    project = rig.start(tasks(0, 10, labelled=True))
    assert rig.status()["model"]

    def set_up():
        return server.post("/setup", json={"project": f"{project}.1", "schema": CONFIG}, auth=("", rig.runtime.token))

    set_up()  # The first call reads the secret.
    threads = []
    engine = server.application.extensions["tutee"].runtime.store.engine
    event.listen(engine, "before_cursor_execute", lambda *_: threads.append(threading.current_thread()))
    assert set_up().json == {"model_version": RESERVE}
    until(lambda: threads)
    assert threading.current_thread() not in threads
