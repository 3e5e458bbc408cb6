"""Starting the real processes, and using them as people do."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest
from sqlalchemy import update

from tutee.core.settings import Settings, local_login_file
from tutee.label_studio import local
from tutee.label_studio.client import Client
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels
from tutee.projects.reports.status import status
from tutee.projects.runtime import Runtime
from tutee.store.tables.projects import Project

TUTEE = str(Path(sys.executable).with_name("tutee"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, seconds=180, what=None):
    """The condition's first true value. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting. {what() if what else ''}"
        time.sleep(0.15)
    return value


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.HTTPError:
        return False


@contextmanager
def process(command, log, **options):
    with log.open("ab") as output:
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=output, **options)
    try:
        yield child
    finally:
        child.terminate()
        try:
            child.wait(20)
        except subprocess.TimeoutExpired:
            child.kill()
        child.stdin.close()


@contextmanager
def serving(handler):
    """A web server on loopback, in a thread. Yields its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def own_label_studio(home, **environment):
    login = local.local_login(home, free_port())
    command, log = local.command(local.install(), login), home / "label-studio.log"
    with process(command, log, env=local.environment(home, login) | environment):
        until(lambda: answers(f"{login.url}/health"), 500, log.read_text)
        yield login


@contextmanager
def any_label_studio(home):
    """TEST_LABEL_STUDIO_URL, _TOKEN and _PASSWORD name one that is running, which saves a minute.

    If the tests may also roll it back, TEST_LABEL_STUDIO_DATABASE names its SQLite file.
    """
    if url := os.environ.get("TEST_LABEL_STUDIO_URL"):
        password, token = os.environ.get("TEST_LABEL_STUDIO_PASSWORD", ""), os.environ["TEST_LABEL_STUDIO_TOKEN"]
        yield Studio(
            local.Login(url, "admin@example.com", password, token), os.environ.get("TEST_LABEL_STUDIO_DATABASE")
        )
    else:
        with own_label_studio(home) as login:
            yield Studio(login, local_login_file(home).with_name("label_studio.sqlite3"))


def redis_server(program, folder, port):
    return process(
        [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""], folder / "redis.log", cwd=folder
    )


class Studio:
    """The real Label Studio, as one person uses it. tests/projects/fake_studio.py has the same methods."""

    def __init__(self, login, database=None):
        self.login, self.url, self.database = login, login.url, database
        headers = {"Authorization": f"Token {login.token}"}
        self.http = httpx.Client(base_url=f"{login.url}/api/", headers=headers, timeout=300, trust_env=False)

    def call(self, method, path, body=None, **parameters):
        content = None if body is None else json.dumps(body)  # Escaped, so that a lone surrogate can be sent.
        headers = {"Content-Type": "application/json"}
        response = self.http.request(method, path, content=content, headers=headers, params=parameters)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text[:500]}"
        return response.json() if response.content else None

    def client(self):
        """What tutee is given."""
        return Client(Settings(Path(), "", "", label_studio_url=self.url, label_studio_key=self.login.token))

    def make_project(self, config, tasks, **settings):
        project = self.call("POST", "projects/", {"title": "A test", "label_config": config, **settings})["id"]
        return project, self.add_tasks(project, tasks)

    def add_tasks(self, project, tasks):
        return self.call("POST", f"projects/{project}/import", tasks, return_task_ids=True)["task_ids"] if tasks else []

    def next_task(self, project):
        """What the label stream serves, or None once it has nothing."""
        response = self.http.post("dm/actions", params={"id": "next_task", "project": project}, json={})
        return None if response.status_code == 404 else response.raise_for_status().json()

    def submit(self, task, result, **fields):
        """As the editor does, naming the prediction that it started from."""
        parent = next((prediction["id"] for prediction in task.get("predictions", ())), None)
        body = {"result": result, "parent_prediction": parent, "lead_time": 0.01, **fields}
        return self.call("POST", f"tasks/{task['id']}/annotations/", body)

    def skip(self, task):
        return self.submit(task, [], was_cancelled=True)

    def save_draft(self, task, result=(), postponed=False):
        return self.call("POST", f"tasks/{task['id']}/drafts", {"result": list(result), "was_postponed": postponed})

    def postpone(self, task):
        self.save_draft(task, postponed=True)

    def update_annotation(self, annotation, result, **fields):
        self.call("PATCH", f"annotations/{annotation}/", {"result": result, **fields})

    def delete_annotation(self, annotation):
        self.call("DELETE", f"annotations/{annotation}/")

    def edit_task(self, task, data):
        self.call("PATCH", f"tasks/{task}/", {"data": data})

    def edit_field(self, project, tasks, name, value):
        """The Data Manager's way, which moves no time and sends no webhook."""
        self._act("add_data_field", project, tasks, value_name=name, value_type="String", value=value)

    def delete_tasks(self, project, tasks):
        self._act("delete_tasks", project, tasks)

    def convert_predictions(self, project, tasks):
        self._act("predictions_to_annotations", project, tasks)

    def rename_label(self, project, old, new):
        """In the annotations alone, which moves no time and sends no webhook."""
        self.call("POST", "labels/bulk", {"project": project, "old_label": [old], "new_label": [new]})

    def project(self, project):
        return self.call("GET", f"projects/{project}/")

    def change_project(self, project, **fields):
        self.call("PATCH", f"projects/{project}/", fields)

    def delete_project(self, project):
        self.call("DELETE", f"projects/{project}/")

    def export(self, project):
        """Every task with its annotations, as the Export button gives them."""
        tasks = self.call("GET", f"projects/{project}/export", exportType="JSON", download_all_tasks=True)
        return sorted(tasks, key=lambda task: task["id"])

    def backup(self):
        copy = sqlite3.connect(":memory:")
        with closing(self.open_database()) as database:
            database.backup(copy)
        return copy

    def restore(self, backup):
        """Takes back all projects, so the ids that were given since are given again."""
        with closing(self.open_database()) as database:
            backup.backup(database)

    def open_database(self):
        if self.database is None:
            pytest.skip("this test opens the database, which needs a Label Studio of the tests' own")
        return sqlite3.connect(self.database, timeout=60)

    def _act(self, action, project, tasks, **form):
        selected = {"selectedItems": {"all": False, "included": list(tasks)}}
        self.call("POST", "dm/actions", selected | form, id=action, project=project)

    def queue(self, project):
        """The unlabelled tasks that have a prediction in the queue, in the order in which they would be served."""
        tasks = self.call("GET", "tasks/", project=project, page_size=100_000, include="id,total_annotations")["tasks"]
        unlabelled = {task["id"] for task in tasks if not task["total_annotations"]}
        queued = [p for p in self.call("GET", "predictions/", project=project) if p["model_version"] == "tutee-queue"]
        return [p["task"] for p in sorted(queued, key=lambda p: p["score"]) if p["task"] in unlabelled]

    def colleague(self, name):
        """Another account in the same organisation."""
        invite = self.call("GET", "invite")["invite_url"]
        with httpx.Client(base_url=self.url, timeout=60, trust_env=False) as browser:
            path = invite[invite.index("/user/") :]
            browser.get(path)
            email, password = f"{name}-{time.time_ns()}@example.com", "a-long-password-1"
            form = {"email": email, "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            browser.post(path, data=form | {"how_find_us": "Search engine", "allow_newsletters": "false"})
            token = browser.get("/api/current-user/token").raise_for_status().json()["token"]
        return Studio(local.Login(self.url, email, password, token), self.database)


class Stack:
    """One installation of tutee, in a folder that also holds a user's own tasks.py and service.py."""

    def __init__(self, studio, folder, tutee=TUTEE, **settings):
        self.studio, self.folder, self.command, self.port = studio, folder, tutee, free_port()
        self.url, self.log = f"http://127.0.0.1:{self.port}", folder / "tutee.log"
        inherited = {n: v for n, v in os.environ.items() if not n.startswith(("TUTEE_", "LABEL_STUDIO_"))}
        self.environment = inherited | {
            "TUTEE_CACHE_DIR": os.environ["TUTEE_CACHE_DIR"],
            "TUTEE_HOME": str(folder / "home"),
            "LABEL_STUDIO_URL": studio.url,
            "LABEL_STUDIO_API_KEY": studio.login.token,
            **settings,
        }
        for name in ("tasks.py", "service.py"):
            (folder / name).write_text("raise SystemExit('the user\\'s own file was imported')")
        with patch.dict(os.environ, self.environment, clear=True):
            self.runtime = Runtime(Settings.load())

    def start(self, *arguments, **settings):
        """A context in which a tutee command runs."""
        return process([self.command, *map(str, arguments)], self.log, env=self.environment | settings, cwd=self.folder)

    @contextmanager
    def running(self):
        with self.start("up", "--port", self.port):
            until(lambda: answers(f"{self.url}/ready"), what=self.log.read_text)
            yield self

    def run(self, *arguments, **settings):
        command = [self.command, *map(str, arguments)]
        return subprocess.run(command, env=self.environment | settings, cwd=self.folder, capture_output=True, text=True)

    def tutee(self, *arguments, **settings):
        """The output of a command that must succeed."""
        finished = self.run(*arguments, **settings)
        assert finished.returncode == 0, finished.stdout + finished.stderr
        return finished.stdout

    def new(self, kind, file, *options):
        project = json.loads(self.tutee("new", kind, file, "--json", *options))["project"]
        self.settled(project)
        return project

    def status(self, project):
        return status(self.runtime, project)

    def wait(self, project, condition, seconds=180):
        """The first status that meets the condition."""

        def met():
            report = self.status(project)
            return condition(report) and report

        return until(met, seconds, lambda: f"{self.status(project)}\n{self.log.read_text()[-4000:]}")

    def settled(self, project, **expected):
        """The status once no round is due and it has these values."""
        return self.wait(project, lambda report: report.items() >= {"state": "idle", **expected}.items())

    def training_examples(self, project):
        """What the next model would be trained on; once the project has settled, what the last one was."""
        with self.runtime.store.session() as db:
            return load_labels(db, ProjectContext(db.get_one(Project, project)))

    def forget_projects(self):
        with self.runtime.store.session() as db:
            db.execute(update(Project).values(connected=False))
