"""A project in a real store, labelled without Label Studio."""

import time
from dataclasses import replace
from random import Random

from sqlalchemy import select

from tutee.core.config import TrainingConfig
from tutee.core.settings import Settings
from tutee.kinds.slots.kind import SLOTS
from tutee.projects.jobs import slices
from tutee.projects.jobs.dispatch import run_job
from tutee.projects.loop.training import train_if_due
from tutee.projects.reports.quality import findings
from tutee.projects.runtime import JobContext, Runtime
from tutee.projects.sync.tasks import store_tasks
from tutee.store.database import change_project
from tutee.store.labels import find_labels
from tutee.store.leases import holding
from tutee.store.tables.labels import Task
from tutee.store.tables.projects import Project
from tutee.store.tables.work import Run, Work
from tutee.store.work import Job, enqueue

CITIES = ["Oslo", "Lima", "Kyiv", "Riga", "Bern", "Doha", "Baku", "Suva", "Apia", "Rome"]
ERRANDS = ["Fly to", "Send it to", "We drove to", "A train to", "Go back to", "Ship these to", "Walk to", "Sail to"]
TEXTS = [f"{errand} {city} {when}" for when in ("today", "soon") for errand in ERRANDS for city in CITIES]
Random(0).shuffle(TEXTS)


class Team:
    def __init__(self, url, home):
        self.runtime = Runtime(Settings(home, url, "", label_studio_public_url="http://studio"))
        self.store = self.runtime.store
        config, label_config = TrainingConfig("slots", encoder="none").to_json(), SLOTS.editor.config(["city"])
        with self.store.session() as db:
            db.add(Project(id=1, created_at="", title="", config=config, encoder="none", label_config=label_config))
        self.save(range(100, 160))

    def save(self, ids, *answers, **columns):
        """Each answer is an annotator, and whether they marked the city."""
        sent = []
        for at in ids:
            end, when = TEXTS[at].rindex(" "), f"2026-01-01T00:{at // 60:02}:{at % 60:02}Z"
            region = {"from_name": "slots", "to_name": "text", "type": "labels"}
            region["value"] = {"start": end - 4, "end": end, "labels": ["city"]}
            saved = {"created_at": when, "updated_at": when, "was_cancelled": False}
            saved["parent_prediction"] = columns.get("by_hand") is False
            annotations = [
                saved | {"id": turn, "completed_by": who, "result": [region] * marked}
                for turn, (who, marked) in enumerate(answers)
            ]
            sent.append(saved | {"id": at + 1, "data": {"text": TEXTS[at]}, "annotations": annotations})
        with holding(self.store, Job(1, "round")) as lease:
            store_tasks(JobContext(self.runtime, lease), sent, time.time())
        with self.store.session() as db:
            for at in ids:
                task = db.get_one(Task, (1, at + 1))
                task.random_key, task.role = at / 1000, columns.get("role")
                for label in find_labels(db, 1, [task.id]).values():
                    label.edits = columns.get("edits")
            change_project(db, 1, revised_at=0)

    def train(self):
        with holding(self.store, Job(1, "round")) as lease:
            train_if_due(JobContext(self.runtime, lease))

    def run(self, job):
        """One slice; returns the seconds until the job is due again, or None."""
        with self.store.session() as db:
            enqueue(db, Job(1, job))
        run_job(self.runtime, Job(1, job))
        with self.store.session() as db:
            assert db.scalars(select(Run.error).where(Run.error.is_not(None))).all() == []
            due_at = db.scalar(select(Work.due_at).where(Job(1, job).row))
        return due_at and due_at - time.time()

    def rest(self, job, seconds):
        with self.store.session() as db:
            progress = slices.SlicedRun.load(db, Job(1, job))
            replace(progress, seconds=seconds).save(db, finished=True)

    def finish(self):
        """Train and review, with no rests."""
        self.train()
        for job in ("review", "doubt"):
            self.rest(job, -1000)
            while self.run(job) is not None:
                pass
        return self.found()

    def found(self):
        with self.store.session() as db:
            return findings(db, self.runtime.settings, db.get_one(Project, 1))


GOOD, EMPTY = (1, True), (1, False)
