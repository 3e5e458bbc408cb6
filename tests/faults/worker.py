"""A real worker that does to itself, at the right moment, what a file in its folder names."""

import os
import signal
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tutee_server.cli.main import main  # isort: skip

from tutee.projects.runtime import JobContext
from tutee.training.trainer import Trainer


def hang(monotonic=time.monotonic):
    """Never returns, and an hour passes."""
    time.monotonic = lambda: monotonic() + 3600
    threading.Event().wait()


FAULTS = {
    "SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "SIGSTOP": lambda: os.kill(os.getpid(), signal.SIGSTOP),
    "HANG": hang,
}


def obey(moment):
    for name, fault in FAULTS.items():
        with suppress(FileNotFoundError):
            Path(f"{name}-{sys.argv[-1]}-{moment}").unlink()
            fault()


@contextmanager
def stage(self, name, real=JobContext.stage):
    obey(f"before-{name}")
    with real(self, name):
        yield
        obey(name)


def fit(self, *arguments, real=Trainer.fit, **options):
    obey("fit")
    return real(self, *arguments, **options)


JobContext.stage = stage
Trainer.fit = fit
main(sys.argv[1:])
