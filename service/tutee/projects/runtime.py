"""What one process needs to work on projects, and what one job needs while it runs."""

import hmac
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from tutee.core.settings import Settings
from tutee.label_studio.protocol import LabelStudio
from tutee.store.database import Store, Transaction
from tutee.store.labels import projects_with_unread_labels
from tutee.store.leases import Lease
from tutee.store.settings import read_setting, write_setting
from tutee.store.tables.projects import Project

DEFAULT_PORT = 9090


class Runtime:
    """The settings, the store and Label Studio, as one process uses them. Each is opened on first use."""

    def __init__(self, settings: Settings, label_studio: LabelStudio | None = None) -> None:
        self.settings = settings
        if label_studio:
            self.label_studio = label_studio

    @cached_property
    def store(self) -> Store:
        store = Store(self.settings.database_url)
        with store.session() as db:
            migrated = projects_with_unread_labels(db)
        for project_id in migrated:
            from tutee.projects.sync.tasks import read_migrated_labels

            read_migrated_labels(store, project_id)
        return store

    @cached_property
    def label_studio(self) -> LabelStudio:
        from tutee.label_studio.client import Client  # The SDK takes a second to import.

        return Client(self.settings)

    @cached_property
    def secret(self) -> str:
        return self.settings.secret or self.store.secret()

    @cached_property
    def token(self) -> str:
        """What Label Studio is given. Annotators can read it there, so it opens the protocol's routes alone."""
        return self.derive("label studio")

    def derive(self, purpose: str) -> str:
        """A key for one purpose, which changes with the secret and does not reveal it."""
        return hmac.new(self.secret.encode(), purpose.encode(), "sha256").hexdigest()[:40]

    @property
    def url(self) -> str:
        """tutee as Label Studio reaches it: TUTEE_URL, or else what the server last announced."""
        with self.store.session() as db:
            announced = read_setting(db, "url")
        return self.settings.url or announced or f"http://127.0.0.1:{DEFAULT_PORT}"

    def announce(self, url: str) -> None:
        with self.store.session() as db:
            write_setting(db, "url", self.settings.url or url)


def open_runtime() -> Runtime:
    return Runtime(Settings.load())


@dataclass
class JobContext:
    """One run of a job: its lease, and the time that its stages took."""

    runtime: Runtime
    lease: Lease
    stages: dict[str, float] = field(default_factory=dict)
    error: str | None = None  # A failure that the job went on from.

    @property
    def project_id(self) -> int:
        return self.lease.job.project_id

    def project(self, db: Transaction | None = None) -> Project:
        """The project as it is now, since other jobs and commands change it too; with `db`, in that transaction."""
        return db.get_one(Project, self.project_id) if db else self.runtime.store.project(self.project_id)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.stages[name] = self.stages.get(name, 0.0) + time.perf_counter() - started
