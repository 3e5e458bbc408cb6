"""tutee in the test's own process: the product's `connect` and jobs, on the fake Label Studio or on a real one.

No worker runs. `settle` runs the jobs that are due, and moves the clock on to those that are due soon.
"""

import time
from random import Random
from unittest.mock import patch

import httpx
import time_machine
from click.testing import CliRunner
from sqlalchemy import select

from tests.projects.fake_studio import FakeStudio
from tutee.core.settings import Settings
from tutee.kinds.slots.kind import SLOTS
from tutee.label_studio.names import RESERVE
from tutee.projects.admin.connect import connect
from tutee.projects.admin.update import ProjectUpdate
from tutee.projects.jobs.dispatch import run_job
from tutee.projects.jobs.schedule import enqueue_periodic_jobs
from tutee.projects.reports.status import status
from tutee.projects.runtime import Runtime
from tutee.store.tables.projects import Project
from tutee.store.tables.work import MOST_CRASHES, Work
from tutee.store.work import Job, JobName, enqueue
from tutee_server.cli.main import main

CITIES = ["Oslo", "Lima", "Kyiv", "Riga", "Bern", "Doha", "Baku", "Suva", "Apia", "Rome"]
ERRANDS = ["Fly to", "Send it to", "We drove to", "A train to", "Go back to", "Ship these to", "Walk to", "Sail to"]
TEXTS = [f"{errand} {city} {when}" for when in ("today", "soon") for errand in ERRANDS for city in CITIES]
Random(0).shuffle(TEXTS)
CONFIG = SLOTS.editor.config(["city"])


def answer(text, label="city"):
    """The right result for one of TEXTS."""
    end = text.rindex(" ")
    value = {"start": end - 4, "end": end, "text": text[end - 4 : end], "labels": [label]}
    return [{"id": "r1", "from_name": "slots", "to_name": "text", "type": "labels", "value": value}]


def tasks(start, stop, labelled=False):
    """Some of TEXTS, ready to import."""
    return [
        {"data": {"text": text}, "annotations": [{"result": answer(text)}] if labelled else []}
        for text in TEXTS[start:stop]
    ]


class Rig:
    """One installation. Use it in a `with` block, which puts the clock back at its end."""

    def __init__(self, home, studio=None, database_url=None, url="http://tutee.test:9090"):
        self.studio = studio or FakeStudio()
        self.fake = getattr(self.studio, "fake", None)
        database_url = database_url or f"sqlite:///{home / 'store.db'}"
        self.runtime = Runtime(
            Settings(
                home, database_url, f"embedded+sqlite:///{home / 'broker.db'}", label_studio_public_url=self.studio.url
            ),
            self.studio.client(),
        )
        self.store = self.runtime.store
        self.project = None  # The one that was connected last, which methods take by default.
        self.loses_webhooks = False
        self._hints, self._journeys = [], []
        self.listen(url)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def close(self):
        while self._journeys:
            self._journeys.pop().stop()
        self.store.engine.dispose()

    def listen(self, url):
        """Answer Label Studio's calls at this address, and no longer at the last, as a restarted server does."""
        if self.fake:
            self.fake.servers = {at: server for at, server in self.fake.servers.items() if server != self._serve}
            self.fake.servers[url] = self._serve
        self.runtime.announce(url)

    def start(self, pool=None, label_config=CONFIG, **update):
        """Make a project, of 60 unlabelled texts by default, connect it and settle. Returns its id."""
        project, _ = self.studio.make_project(label_config, tasks(100, 160) if pool is None else pool)
        self.connect(project, **update)
        self.settle()
        return project

    def connect(self, project, kind=None, config=None, examples=None, **options):
        """`tutee connect`, with no encoder unless `config` names one. A real Label Studio is only polled."""
        options = options if self.fake else {"poll_only": True} | options
        connect(self.runtime, project, ProjectUpdate(kind, {"encoder": "none"} | (config or {}), options, examples))
        self.project = project

    def tutee(self, *arguments, code=0, typed=None):
        """Run a command in this process. Returns what it printed, errors included."""
        environment = {
            "TUTEE_HOME": str(self.runtime.settings.home),
            "TUTEE_DATABASE_URL": self.runtime.settings.database_url,
        }
        with (
            patch("tutee.label_studio.client.Client", lambda settings: self.runtime.label_studio),
            patch("httpx.get", return_value=httpx.Response(200)),  # `doctor` asks for the server, and none runs.
        ):
            words = list(map(str, arguments))
            finished = CliRunner().invoke(main, words, typed, env=environment, catch_exceptions=False)
        assert finished.exit_code == code, finished.output
        return finished.output

    def label(self, count=1, person=None, result=answer):
        """Label what the label stream serves. Returns those tasks."""
        person, served = person or self.studio, []
        while len(served) < count and (task := person.next_task(self.project)):
            person.submit(task, result(task["data"]["text"]))
            served.append(task)
        return served

    def status(self, project=None):
        return status(self.runtime, project or self.project)

    def run(self, name, project=None):
        """Run one job once, now."""
        job = Job(project or self.project, name)
        with self.store.session() as db:
            enqueue(db, job)
        run_job(self.runtime, job)

    def settle(self, within=60, poll=True, only=None, failing=False):
        """Run jobs until none is due in the next `within` seconds. Returns the jobs that ran.

        `poll` begins with a round for each project, as the tick would in time. `only` names the jobs that may run.
        A job that fails fails the test, unless `failing` is set.
        """
        if poll:
            with self.store.session() as db:
                self._hints += [
                    Job(id_, JobName.ROUND) for id_ in db.scalars(select(Project.id).where(Project.connected))
                ]
        ran, deadline = [], time.time() + within
        while work := self._next_work(only):
            wait = max(work.due_at, work.busy_until) - time.time()
            if wait > 0:
                if time.time() + wait > deadline:
                    break
                self.travel(wait + 0.001)
            ran.append(Job(work.project_id, JobName(work.job), work.part))
            run_job(self.runtime, ran[-1])
            with self.store.session() as db:
                error = db.scalar(select(Work.error).where(ran[-1].row))
            assert failing or error is None, f"{ran[-1]} failed: {error}"
            assert len(ran) < 500, f"It does not settle: {ran[-10:]}"
        return ran

    def wait(self, seconds, step=20, **options):
        """Let time pass, with a tick every `step` seconds."""
        end = time.time() + seconds
        while time.time() < end:
            self.travel(min(step, end - time.time()))
            enqueue_periodic_jobs(self.store, time.time())
            self.settle(within=0, poll=False, **options)

    def travel(self, seconds):
        """Move the clock on, the fake's too, while nothing runs."""
        self._journeys.append(time_machine.travel(time.time() + seconds))
        self._journeys[-1].start()

    def _next_work(self, only):
        with self.store.session() as db:
            while self._hints:
                enqueue(db, self._hints.pop())
            waiting = select(Work).where(Work.due_at.is_not(None), Work.owner.is_(None), Work.crashes < MOST_CRASHES)
            rows = db.scalars(waiting.where(Work.job.in_(only)) if only else waiting).all()
        return min(rows, key=lambda work: max(work.due_at, work.busy_until), default=None)

    def _serve(self, route, project, token, body):
        """As the server does, it answers at once and enqueues afterwards."""
        if token != self.runtime.token:
            return None
        if route == "setup":
            self._hints.append(Job(project, JobName.ADOPT))
        elif not self.loses_webhooks:
            self._hints.append(Job(project, JobName.ROUND))
        return {"model_version": RESERVE}
