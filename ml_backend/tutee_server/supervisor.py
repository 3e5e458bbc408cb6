"""Keeps a set of processes running, and stops them all together."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType

import httpx

from tutee.core.errors import TuteeError

log = logging.getLogger(__name__)

_LIFELINE = "TUTEE_SUPERVISED"
_GRACE_SECONDS = 5  # A job that is cut short is run again, so there is no need to wait for a long one.
_RESTART_SECONDS = 2


@dataclass
class _Child:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str]
    log_file: Path | None
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log_file.open("ab") if self.log_file else nullcontext() as output:
            # Ctrl+C reaches the supervisor alone. In a session of its own, Linux would ignore the child's niceness.
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=output or subprocess.DEVNULL,  # Logs go to standard error; here Celery only says goodbye.
                stderr=output,
                process_group=0,
            )

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None


class Supervisor:
    """A context that stops its children when it ends, and takes an interrupt as its normal end."""

    def __init__(self) -> None:
        self._children: list[_Child] = []
        self._standby: dict[tuple[str, ...], Callable[[], bool]] = {}
        self.held = ExitStack()  # Released once the children have stopped.

    def __enter__(self) -> Supervisor:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Under nohup it stays ignored.
                signal.signal(number, signal.default_int_handler)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, trace: TracebackType | None) -> bool:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        processes = [child.process for child in self._children if child.process]
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in processes:
            try:
                process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self.held.close()
        return kind is KeyboardInterrupt

    def start(
        self, name: str, command: Sequence[str], environment: Mapping[str, str], log_file: Path | None = None
    ) -> None:
        self._children.append(_Child(name, command, environment, log_file))
        self._children[-1].start()

    def start_tutee(self, *arguments: str) -> None:
        # -P keeps the working folder, with any tasks.py or service.py of the user's, off the import path.
        command = [sys.executable, "-P", "-m", "tutee_server.cli", *arguments]
        self.start(f"`tutee {' '.join(arguments)}`", command, {**os.environ, _LIFELINE: "1"})

    def start_tutee_when(self, needed: Callable[[], bool], *arguments: str) -> None:
        """Start a tutee process later, the first time that `needed` is true."""
        self._standby[arguments] = needed

    def wait_for(self, url: str) -> None:
        """Wait until an address answers. Raises if a child stops first."""
        while True:
            if stopped := next((child for child in self._children if not child.running), None):
                raise TuteeError(
                    f"{stopped.name} stopped while starting. See {stopped.log_file or 'its message above'}."
                )
            try:
                if httpx.get(url, trust_env=False).is_success:
                    return
            except httpx.HTTPError:
                pass
            time.sleep(0.3)

    def keep_running(self) -> None:
        """Restart each child that stops, until this process is interrupted."""
        while True:
            time.sleep(_RESTART_SECONDS)
            for child in self._children:
                if not child.running:
                    log.warning("%s stopped, and is being started again.", child.name)
                    child.start()
            for arguments, needed in list(self._standby.items()):
                if needed():
                    del self._standby[arguments]
                    self.start_tutee(*arguments)


def end_with_supervisor() -> None:
    """End this process when its supervisor dies, which closes its standard input. A killed one cannot stop it."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    if os.environ.get(_LIFELINE):
        threading.Thread(target=watch, daemon=True).start()
