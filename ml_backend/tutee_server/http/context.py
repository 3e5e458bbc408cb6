"""What the routes share, and the thread that passes their hints on."""

import logging
import queue
import threading
import time
from typing import cast

from flask import abort, current_app, request

from tutee.core.data import Json
from tutee.projects.runtime import Runtime
from tutee.store.database import StoreError
from tutee.store.work import Job, enqueue
from tutee_worker.app import Jobs

log = logging.getLogger(__name__)

_RETRY_SECONDS = 2
_BROKER_TIMEOUT = 0.25  # A request gives up on a stalled broker at once, and leaves the job to the tick.


class Context:
    """One app's runtime, and its way to the workers."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.jobs = Jobs(runtime, _BROKER_TIMEOUT)
        self._hints: queue.SimpleQueue[Job] = queue.SimpleQueue()
        threading.Thread(target=self._pass_hints_on, daemon=True).start()

    def hint(self, job: Job) -> None:
        """Have a job enqueued, without waiting: a Submit waits for its webhook, and the store or broker could stall."""
        self._hints.put(job)

    def _pass_hints_on(self) -> None:
        while True:
            jobs = {self._hints.get()}
            while not self._hints.empty():
                jobs.add(self._hints.get())
            try:
                for job in jobs:
                    with self.runtime.store.session() as db:
                        enqueue(db, job)
                self.jobs.dispatch()
            except StoreError as error:  # The tick would make up for a round, but not for Start Training.
                log.warning("%s Trying again.", error)
                time.sleep(_RETRY_SECONDS)
                for job in jobs:
                    self.hint(job)
            except Exception as error:  # Nothing would make up for a lost thread.
                log.warning("A hint was dropped. %s", error)


def context() -> Context:
    return cast(Context, current_app.extensions["tutee"])


def json_body() -> Json:
    body = request.get_json(force=True)
    return body if isinstance(body, dict) else abort(400, "The body must be a JSON object.")
