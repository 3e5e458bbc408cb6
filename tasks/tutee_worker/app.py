"""The Celery app. Its messages carry ids and are only hints: what is due is in the store."""

import logging
import sqlite3
import ssl
import time
from collections.abc import Callable
from typing import Any

from celery import Celery
from kombu import Exchange, Queue
from kombu.exceptions import OperationalError

from tutee.core.errors import TuteeError
from tutee.projects.jobs.dispatch import JOBS, QUEUES, ROUNDS, run_job, take_due_jobs
from tutee.projects.jobs.schedule import enqueue_periodic_jobs
from tutee.projects.runtime import Runtime
from tutee.store.database import StoreError
from tutee.store.downloads import delete_old_downloads
from tutee.store.work import Job

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_TIDY_SECONDS = 600.0
_EMBEDDED = "embedded+sqlite:///"
_BROKER_ERRORS = (OperationalError, sqlite3.Error, OSError)


class Jobs:
    """Sends the jobs that are due to the workers, and runs them there."""

    def __init__(
        self, runtime: Runtime, broker_timeout: float = 5.0, on_hang: Callable[[], None] | None = None
    ) -> None:
        self.runtime = runtime
        self.celery = Celery("tutee", fixups=[], set_as_current=False)
        self.celery.conf.update(
            **_broker_settings(runtime.settings.broker_url, broker_timeout),
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            task_queues=[Queue(name, Exchange(name), routing_key=name) for name in QUEUES],
            task_default_queue=ROUNDS,
            task_acks_late=True,
            task_ignore_result=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            beat_schedule={
                "tick": {"task": "tick", "schedule": _TICK_SECONDS},
                "tidy": {"task": "tidy", "schedule": _TIDY_SECONDS},
            },
        )

        def work(project_id: int, name: str, part: int) -> None:
            run_job(runtime, Job(project_id, name, part), on_hang)
            self.dispatch()

        def tick() -> None:
            enqueue_periodic_jobs(runtime.store, time.time())
            self.dispatch()

        def tidy() -> None:
            with runtime.store.session() as db:
                delete_old_downloads(db)

        self._work = self.celery.task(work, name="work", shared=False, throws=(StoreError,))
        self.celery.task(tick, name="tick", shared=False)
        self.celery.task(tidy, name="tidy", shared=False)

    def dispatch(self) -> None:
        """Send the workers a message for each job that is due."""
        for job in take_due_jobs(self.runtime.store):
            try:
                self._work.apply_async(tuple(job), queue=JOBS[job.name].queue)
            except _BROKER_ERRORS as error:
                log.warning("The broker does not answer (%s). The job is kept in the store.", error)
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


def _broker_settings(url: str, timeout: float) -> dict[str, Any]:
    if url.startswith(_EMBEDDED):
        return {
            "broker_url": "embedded",  # kombu wants a host's name.
            "broker_transport": "tutee_worker.transport:Transport",
            "broker_transport_options": {"max_retries": 0, "path": url.removeprefix(_EMBEDDED)},
        }
    if not url.startswith(("redis://", "rediss://", "redis+socket://")):
        raise TuteeError("TUTEE_BROKER_URL must look like redis://host:6379/0. Leave it out on a single machine.")
    options = {"max_retries": 0, "socket_connect_timeout": timeout, "socket_timeout": timeout, "socket_keepalive": True}
    settings = {"broker_url": url, "broker_transport_options": options}
    if url.startswith("rediss://"):  # Unless it is told to, kombu checks no certificate.
        settings["broker_use_ssl"] = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return settings
