"""A real worker that does to itself, at the right moment, what a file in its folder names.

    worker.py PACE ARGUMENTS...

At the `quick` pace its leases and its waits after a failure are short, so that a test need not sit them out.
"""

import os
import signal
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tutee.store import leases, work

if sys.argv[1] == "quick":
    leases.LEASE_SECONDS, work._LONGEST_WAIT = 5.0, 2.0

from tutee.label_studio.predictions import Publisher
from tutee.projects.jobs import dispatch as jobs
from tutee.projects.jobs import schedule
from tutee.projects.loop import training
from tutee.projects.runtime import JobContext
from tutee.training.trainer import Trainer
from tutee_server.cli.main import main

if sys.argv[1] == "quick":
    schedule.POLL_SECONDS, jobs._RESEND_SECONDS, training.PAUSE_SECONDS = 3.0, 3.0, 1.0


def obey(moment):
    for number in (signal.SIGKILL, signal.SIGSTOP):
        with suppress(FileNotFoundError):
            Path(f"{number.name}-{sys.argv[-1]}-{moment}").unlink()
            os.kill(os.getpid(), number)


@contextmanager
def stage(self, name, real=JobContext.stage):
    with real(self, name):
        yield
        obey(name)


def put(self, *arguments, real=Publisher.put):
    obey("before-write")
    written_at = real(self, *arguments)
    obey("after-write")
    return written_at


def fit(self, *arguments, real=Trainer.fit):
    obey("fit")
    if Path("crash").exists():
        raise ZeroDivisionError
    return real(self, *arguments)


JobContext.stage, Publisher.put, Trainer.fit = stage, put, fit
main(sys.argv[2:])
