"""Each process shows that it lives by a row that it keeps fresh."""

import logging
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from sqlalchemy import delete, select

from tutee.store.database import Store, StoreError, Transaction, insert
from tutee.store.tables.work import Heartbeat

log = logging.getLogger(__name__)

SERVER = "server"
SCHEDULER = "scheduler"  # A worker's roles are the names of its queues.
_SECONDS = 5.0


def process_name() -> str:
    return f"tutee-{os.getpid()}@{socket.gethostname()}"


def alive(db: Transaction, on_this_host: bool = False) -> Counter[str]:
    """How many processes of each role have been heard from lately."""
    recent = select(Heartbeat.role).where(Heartbeat.seen_at > time.time() - 4 * _SECONDS)
    if on_this_host:
        recent = recent.where(Heartbeat.name.endswith(f"@{socket.gethostname()}", autoescape=True))
    return Counter(db.scalars(recent))


def wait_until_alive(store: Store, role: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with store.session() as db:
            if alive(db)[role]:
                return
        time.sleep(0.2)


@contextmanager
def beating(store: Store, roles: Sequence[str]) -> Iterator[None]:
    """Keep this process's rows fresh during the block, and delete them afterwards."""
    stopped = threading.Event()

    def keep_beating() -> None:
        while not stopped.is_set():
            try:
                with store.session() as db:
                    for role in roles:
                        _beat(db, role)
            except StoreError as error:
                log.warning("%s", error)
            stopped.wait(_SECONDS)

    threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        with suppress(StoreError), store.session() as db:
            forgotten = Heartbeat.seen_at < time.time() - 3600
            db.execute(delete(Heartbeat).where((Heartbeat.name == process_name()) | forgotten))


def _beat(db: Transaction, role: str) -> None:
    seen = {"seen_at": time.time()}
    row = insert(db, Heartbeat).values(name=process_name(), role=role, **seen)
    db.execute(row.on_conflict_do_update(index_elements=list(Heartbeat.__table__.primary_key), set_=seen))
