"""Run forms on a project's facts, in a long-lived SWI-Prolog process (sandbox.pl) that is restarted when it is lost.

A form may call only the facts' own predicates and harmless built-ins (guard.pl), so it cannot reach files, the network
or a shell. It runs on a snapshot of the facts, under limits on inferences, time and memory. In case a rule swallows
those limits, this side keeps a deadline of its own.
"""

import json
import os
import selectors
import shutil
import subprocess
import threading
import time
import weakref
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple, cast

from tutee.core.data import Json
from tutee.core.errors import TuteeError, Unusable
from tutee.kinds.forms.printing import show
from tutee.kinds.forms.terms import Term

LISTED = 1_000
_OPTIONS = ("-q", "-f", "none", "--no-packs", "--no-tty", "--stack-limit=256m", "--table-space=256m")
_LOADING_SECONDS = 60.0
_GRACE_SECONDS = 0.5
_TOO_SLOW = "The form took too long and was stopped. Look for a goal that shares no variable with the others."
_sandbox_lock = threading.Lock()


class Limits(NamedTuple):
    inferences: int  # What usually stops a form, and the same on a busy machine as on an idle one.
    seconds: float


QUICK = Limits(1_500_000, 1.0)  # For someone who is waiting.
PATIENT = Limits(30_000_000, 10.0)


class Answer(NamedTuple):
    values: tuple[str, ...]  # The first LISTED, in Prolog's standard order.
    total: int
    digest: str  # Of all of them.


class CannotRun(TuteeError):
    """No form can be run: SWI-Prolog is missing, or the facts do not load."""


class UnknownPredicate(Unusable):
    """A form calls a predicate that the facts do not define."""


def run_form(form: Term, facts: str, limits: Limits = PATIENT) -> Answer:
    """Run a form on the facts. Raises Unusable if this form does not run, and CannotRun if none would."""
    with _sandbox_lock:
        sandbox = _sandbox(facts, os.getpid())  # A forked worker must not share its parent's pipes.
    return sandbox.run(show(form), limits)


class _Process:
    def __init__(self) -> None:
        if not (program := shutil.which("swipl")):
            raise CannotRun(
                "SWI-Prolog is not installed, so forms cannot be run. "
                "Install it (apt install swi-prolog-nox, or brew install swi-prolog) so that `swipl` is on the PATH."
            )
        self._child = subprocess.Popen(
            [program, *_OPTIONS, str(Path(__file__).with_suffix(".pl"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl+C is for tutee. This process ends with its input.
        )
        self.stop = weakref.finalize(self, _stop, self._child, os.getpid())

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: Json, seconds: float) -> Json | None:
        """Send a request and return the reply. If none comes in time, stop the process and return None."""
        requests, replies = cast("IO[bytes]", self._child.stdin), cast("IO[bytes]", self._child.stdout)
        deadline, reply = time.monotonic() + seconds, b""
        try:
            requests.write(json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n")
            requests.flush()
            with selectors.DefaultSelector() as selector:
                selector.register(replies, selectors.EVENT_READ)
                while selector.select(deadline - time.monotonic()) and (chunk := os.read(replies.fileno(), 1 << 16)):
                    if (reply := reply + chunk).endswith(b"\n"):
                        return cast(Json, json.loads(reply, strict=False))
        except BrokenPipeError:
            pass
        finally:
            if not reply.endswith(b"\n"):  # Also on an interrupt: a late reply would be taken for the next one.
                self.stop()
        return None


def _stop(child: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        child.kill()
        child.communicate()


class _Sandbox:
    def __init__(self, facts: str) -> None:
        self._facts = facts
        self._lock = threading.Lock()
        self._process: _Process | None = None
        self._load_error = ""  # Why the facts do not load.
        self._predicates: list[tuple[str, int]] = []
        self._reply = lru_cache(maxsize=5_000)(self._ask)

    def run(self, form: str, limits: Limits) -> Answer:
        match self._reply(form, limits):
            case {"values": values, "count": total, "digest": digest}:
                return Answer(tuple(values), total, digest)
            case {"unknown": [name, arity]}:
                raise UnknownPredicate(f"Unknown predicate {show(name)}/{arity}.{self._suggestion(name, arity)}")
            case {"forbidden": [name, arity]}:
                raise Unusable(f"{show(name)}/{arity} is not allowed: a form may only look things up in the facts.")
            case {"limit": "memory"}:
                raise Unusable("The form needs too much memory. Look for a goal that has endless solutions.")
            case {"limit": _}:
                raise Unusable(_TOO_SLOW)
            case reply:
                raise Unusable(f"The form does not run: {reply['error'][:300].rstrip('.')}.")

    def _ask(self, form: str, limits: Limits) -> Json:
        with self._lock:
            if not (self._process and self._process.alive):
                self._process = self._start()
            request = {"form": form, "listed": LISTED, **limits._asdict()}
            reply = self._process.ask(request, limits.seconds + _GRACE_SECONDS)
        if reply is None:
            raise Unusable(_TOO_SLOW)
        return reply

    def _start(self) -> _Process:
        if not self._load_error:
            process = _Process()
            reply = process.ask({"facts": self._facts}, _LOADING_SECONDS)
            if reply and "predicates" in reply:
                self._predicates = sorted(map(tuple, reply["predicates"]))
                return process
            process.stop()
            self._load_error = (reply or {}).get("error", "SWI-Prolog stopped, or did not finish")[:300].rstrip(".")
        raise CannotRun(f"The facts do not load ({self._load_error}). Mend the file and give it again with --facts.")

    def _suggestion(self, name: str, arity: int) -> str:
        for nearest in get_close_matches(name, [known for known, _ in self._predicates], n=1, cutoff=0):
            arities = [count for known, count in self._predicates if known == nearest]
            return f" The nearest known one is {show(nearest)}/{min(arities, key=lambda count: abs(count - arity))}."
        return ""


@lru_cache(maxsize=8)
def _sandbox(facts: str, process_id: int) -> _Sandbox:
    return _Sandbox(facts)
