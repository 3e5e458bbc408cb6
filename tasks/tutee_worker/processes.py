"""A worker and the scheduler, started from Python: Celery's own command would import a user's `tasks.py`."""

import ctypes
import faulthandler
import logging
import os
import platform
import sys
import warnings
from collections.abc import Sequence
from pkgutil import resolve_name

from celery import beat, signals
from celery.exceptions import SecurityWarning

from tutee.core.environment import threads
from tutee.projects.jobs.dispatch import JOBS, ROUNDS
from tutee.projects.runtime import Runtime
from tutee.store.database import StoreError
from tutee.store.heartbeats import SCHEDULER, beating, process_name
from tutee_worker.app import Jobs

log = logging.getLogger(__name__)

_ROUND_THREADS = 4  # So that one project's long round does not hold up other projects.
_BACKGROUND_NICENESS = 10
_M_ARENA_MAX = -8


def run_worker(runtime: Runtime, queues: Sequence[str]) -> None:
    """Run the jobs of some queues until the process is stopped.

    Jobs run on threads: nothing forks, they share the caches in memory, and the heavy parts release the GIL.
    """
    if platform.libc_ver()[0] == "glibc":  # Each thread would keep what its last big job freed, in a heap of its own.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    warnings.simplefilter("ignore", SecurityWarning)  # It asks root for --uid, an option of Celery's own command.
    if ROUNDS not in queues:
        os.nice(max(0, _BACKGROUND_NICENESS - os.nice(0)))
        os.environ.setdefault("TUTEE_THREADS", str(max(1, threads() // 2)))
    for job in JOBS.values():
        resolve_name(job.function)
    _leave_logging_alone()
    worker = Jobs(runtime, on_hang=_start_afresh).celery.Worker(
        hostname=process_name(),
        queues=list(queues),
        pool="threads",
        concurrency=_ROUND_THREADS if ROUNDS in queues else len(queues),
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    with beating(runtime.store, queues):
        worker.start()


def _start_afresh() -> None:
    """Replace this process by a new one. Nothing else can stop a hung thread, or free the locks that it holds."""
    log.error("This worker is starting afresh to be rid of a hung job. Its threads were here:")
    faulthandler.dump_traceback()
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])


class _LocalScheduler(beat.Scheduler):  # type: ignore[misc]
    """Runs periodic tasks in the scheduler's own process, where they wait for no worker and no broker."""

    producer = None

    def adjust(self, n: float, drift: float = 0.0) -> float:
        """How long to sleep. Beat's own rule wakes it 10 ms early, and it then spins until the task is due."""
        return n

    def apply_entry(self, entry: beat.ScheduleEntry, producer: None = None) -> None:
        try:
            self.app.tasks[entry.task]()
        except Exception as error:
            log.error("The %s failed. %s", entry.task, error, exc_info=not isinstance(error, StoreError))


def run_scheduler(runtime: Runtime) -> None:
    """Tick until the process is stopped. Beat keeps no file: the tick reads every schedule from the store."""
    _leave_logging_alone()
    with beating(runtime.store, [SCHEDULER]):
        Jobs(runtime).celery.Beat(scheduler=_LocalScheduler, quiet=True, redirect_stdouts=False).run()


def _leave_logging_alone() -> None:
    signals.setup_logging.connect(lambda **_: None, weak=False)
