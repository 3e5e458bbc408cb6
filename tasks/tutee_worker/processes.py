"""A worker and the scheduler, started from Python: Celery's own command would import a user's `tasks.py`."""

import ctypes
import os
import platform
import warnings
from collections.abc import Sequence
from pkgutil import resolve_name

from celery import signals
from celery.exceptions import SecurityWarning

from tutee.core.environment import threads
from tutee.projects.jobs.dispatch import JOBS, ROUNDS
from tutee.projects.runtime import Runtime
from tutee.store.heartbeats import beating, process_name
from tutee_worker.app import Jobs

_ROUND_THREADS = 4  # So that one project's long round holds up neither the tick nor other projects.
_M_ARENA_MAX = -8


def run_worker(runtime: Runtime, queues: Sequence[str]) -> None:
    """Jobs run on threads: nothing forks, they share the caches in memory, and the heavy parts release the GIL."""
    if platform.libc_ver()[0] == "glibc":  # Each thread would keep what its last big job freed, in a heap of its own.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    warnings.simplefilter("ignore", SecurityWarning)  # It asks root for --uid, an option of Celery's own command.
    if ROUNDS not in queues:
        os.nice(10)
        os.environ.setdefault("TUTEE_THREADS", str(max(1, threads() // 2)))
    for job in JOBS.values():
        resolve_name(job.function)
    _leave_logging_alone()
    worker = Jobs(runtime).celery.Worker(
        hostname=process_name(),
        queues=list(queues),
        pool="threads",
        concurrency=_ROUND_THREADS if ROUNDS in queues else 1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    with beating(runtime.store, queues):
        worker.start()


def run_scheduler(runtime: Runtime) -> None:
    """Beat keeps no file of its own: the tick reads every schedule from the store."""
    _leave_logging_alone()
    with beating(runtime.store, ["scheduler"]):
        Jobs(runtime).celery.Beat(scheduler="celery.beat:Scheduler", quiet=True, redirect_stdouts=False).run()


def _leave_logging_alone() -> None:
    signals.setup_logging.connect(lambda **_: None, weak=False)
