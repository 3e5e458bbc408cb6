"""The Celery app. Its jobs carry ids and are only hints: what is due is in the store."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

from celery import Celery
from filelock import FileLock
from kombu import Exchange, Queue
from kombu.exceptions import OperationalError
from kombu.transport import TRANSPORT_ALIASES
from sqlalchemy.exc import SQLAlchemyError

from tutee.core.errors import TuteeError
from tutee.projects.jobs.dispatch import BACKGROUND, JOBS, ROUNDS, enqueue_periodic_jobs, run_job, take_due_jobs
from tutee.projects.runtime import Runtime
from tutee.store.database import StoreError
from tutee.store.work import Job

log = logging.getLogger(__name__)

TICK_SECONDS = 1.0
_EMBEDDED = "embedded+sqlite:///"
_BROKER_ERRORS = (OperationalError, SQLAlchemyError, OSError)


class Jobs:
    def __init__(self, runtime: Runtime, patient: bool = True) -> None:
        """One that is not `patient` gives up on a stalled broker at once, and leaves the job to the tick."""
        self.runtime = runtime
        url = runtime.settings.broker_url
        self._file = Path(url.removeprefix(_EMBEDDED)) if url.startswith(_EMBEDDED) else None
        if not self._file and not url.startswith(("redis://", "rediss://", "redis+socket://")):
            raise TuteeError("TUTEE_BROKER_URL must look like redis://host:6379/0. Leave it out on a single machine.")
        TRANSPORT_ALIASES["embedded"] = "tutee_worker.transport:Transport"
        seconds = 5.0 if patient else 0.25
        redis_options = {"socket_connect_timeout": seconds, "socket_timeout": seconds, "socket_keepalive": True}
        self.celery = Celery("tutee", fixups=[], set_as_current=False)
        self.celery.conf.update(
            broker_url=url,
            broker_transport_options={"max_retries": 0} | ({} if self._file else redis_options),
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            task_queues=[Queue(name, Exchange(name), routing_key=name) for name in (ROUNDS, BACKGROUND)],
            task_default_queue=ROUNDS,
            task_acks_late=True,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            beat_schedule={"tick": {"task": "tick", "schedule": TICK_SECONDS, "options": {"expires": 10}}},
        )

        def work(project_id: int, name: str, part: int) -> None:
            run_job(runtime, Job(project_id, name, part))
            self.dispatch()

        def tick() -> None:
            enqueue_periodic_jobs(runtime.store)
            self.dispatch()
            self._drop_spent_messages()

        self._work = self.celery.task(work, name="work", shared=False, throws=(StoreError,))
        self.celery.task(tick, name="tick", shared=False, throws=(StoreError,))
        if self._file:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(f"{self._file}.lock"), closing(sqlite3.connect(self._file, timeout=30)) as db:
                db.execute("PRAGMA journal_mode = WAL")
                self.reaches_broker()  # Makes the tables, which processes that start together would fight over.

    def dispatch(self) -> None:
        """Send the workers a message for each job that is due."""
        for job in take_due_jobs(self.runtime.store):
            try:
                self._work.apply_async(tuple(job), queue=JOBS[job.name].queue)
            except _BROKER_ERRORS as error:
                log.warning("The broker does not answer (%s). The job is kept in the store.", type(error).__name__)
                return

    def reaches_broker(self) -> bool:
        with self.celery.connection_for_write() as connection:
            try:
                connection.ensure_connection(max_retries=0)
                for queue in self.celery.conf.task_queues:
                    queue.declare(channel=connection.default_channel)
            except (*_BROKER_ERRORS, *connection.connection_errors, *connection.channel_errors):
                return False
        return True

    def _drop_spent_messages(self) -> None:
        if self._file:
            with closing(sqlite3.connect(self._file, timeout=30)) as db, db:
                db.execute("DELETE FROM kombu_message WHERE NOT visible")
