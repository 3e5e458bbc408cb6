"""Record what people do to projects, and read that record. An entry never quotes a task's text."""

import getpass
import os
import socket
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Concatenate, ParamSpec, TypedDict

from tutee.store.audit_log import add_entry, newest_entries
from tutee.store.database import Store

actor: ContextVar[str | None] = ContextVar("actor", default=None)  # The server sets it to each request's token.

P = ParamSpec("P")
Action = Callable[Concatenate[Store, int, P], str]


class LogEntry(TypedDict):
    at: float
    actor: str
    project: int | None
    what: str


def record(store: Store, project_id: int | None, what: str) -> None:
    """Add an entry in the name of the request's token or, in a command, of the user who runs it."""
    with store.session() as db:
        add_entry(db, actor.get() or _local_user(), project_id, what)


def recorded[**P](action: Action[P]) -> Action[P]:
    """Have an action on a project record the sentence that it returns."""

    @wraps(action)
    def run(store: Store, project_id: int, /, *arguments: P.args, **options: P.kwargs) -> str:
        done = action(store, project_id, *arguments, **options)
        record(store, project_id, done)
        return done

    return run


def read_log(store: Store, project_id: int | None, count: int = 100) -> list[LogEntry]:
    """The newest entries of one project, or of the whole installation."""
    with store.session() as db:
        entries = newest_entries(db, project_id, count)
    return [LogEntry(at=one.at, actor=one.actor, project=one.project_id, what=one.what) for one in entries]


def _local_user() -> str:
    try:
        user = getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        user = str(os.getuid())
    return f"{user} on {socket.gethostname()}"
