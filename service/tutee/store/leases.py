"""Leases, which let one process at a time run a job.

A thread renews the lease while the job runs. If the process dies, the lease runs out and the job is due again. If it
only slept, it finds on waking that the lease is gone, and can write nothing more. A job that shows no sign of life for
its time limit has hung, and its lease is ended for it. A death and a hang both count as a crash, and a job that
crashes several times in a row is given up until someone asks for it again.
"""

import logging
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import ColumnElement, delete, select, update

from tutee.core.errors import TuteeError
from tutee.store.database import Store, StoreError, Transaction, changed_rows, count_rows
from tutee.store.tables.work import Work
from tutee.store.work import Job, backoff, enqueue, failures_of, is_due

log = logging.getLogger(__name__)

LEASE_SECONDS = 20.0
_HOLDING_LIMIT = 1800.0  # So that a command or an export that hangs does not stop a project's rounds for good.
_DIED = "Its worker died while running it. If this repeats, check the worker's log and its memory."


class LeaseLost(TuteeError):
    def __init__(self) -> None:
        super().__init__("This job's lease ran out, and another worker may have taken over.")


class Lease:
    def __init__(
        self, store: Store, job: Job, owner: str, time_limit: float, on_hang: Callable[[], None] | None
    ) -> None:
        self.job = job
        self._store = store
        self._mine = job.row & (Work.owner == owner)
        self._until = time.time() + LEASE_SECONDS
        self._time_limit = time_limit
        self._on_hang = on_hang
        self._last_sign = time.monotonic()
        self._ended = threading.Event()
        threading.Thread(target=self._keep, daemon=True).start()

    @contextmanager
    def session(self) -> Iterator[Transaction]:
        """A transaction that has the project to itself, and commits only while the lease is held."""
        self._last_sign = time.monotonic()
        with self._renewing() as db:
            yield db

    def check(self) -> None:
        """Raise if the lease is lost. Call it before each write to anything but the store, and during long work."""
        self._last_sign = time.monotonic()
        if time.time() > self._until - LEASE_SECONDS / 2:
            with self._renewing():
                pass

    def is_wanted_again(self) -> bool:
        """Whether the job has been asked for since this run began."""
        with self._store.session() as db:
            return count_rows(db, self._mine, Work.due_at <= time.time()) > 0

    def release(self, error: str | None = None) -> None:
        """End the lease. A job that failed runs again after a wait."""
        self._ended.set()
        with self._store.session() as db:
            released = update(Work).where(self._mine).values(owner=None, crashes=0, error=error)
            if error is None:
                db.execute(delete(Work).where(self._mine, Work.due_at.is_(None)))
                db.execute(released.values(busy_until=0.0, failures=0))
            else:
                now = time.time()
                failures = failures_of(db, self.job)
                db.execute(released.values(due_at=now, busy_until=now + backoff(failures), failures=failures + 1))

    @contextmanager
    def _renewing(self) -> Iterator[Transaction]:
        until = time.time() + LEASE_SECONDS
        with self._store.changing(self.job.project_id) as db:
            if not changed_rows(db, update(Work).where(self._mine).values(busy_until=until)):
                raise LeaseLost
            yield db
        self._until = until

    def _keep(self) -> None:
        while not self._ended.wait(min(LEASE_SECONDS, self._time_limit) / 5):
            if time.monotonic() - self._last_sign > self._time_limit:
                self._end_as_hung()
                return
            try:
                with self._renewing():
                    pass
            except LeaseLost:
                return
            except StoreError as error:
                log.warning("A lease could not be renewed. %s", error)

    def _end_as_hung(self) -> None:
        cause = f"It hung: it showed no progress for {self._time_limit / 60:.0f} minutes. The worker's log shows where."
        self._until = 0.0
        with (
            suppress(StoreError),
            self._store.session() as db,
        ):  # If the job holds the store's lock, the lease runs out.
            _record_crash(db, self.job, self._mine, cause)
        if self._on_hang:
            self._on_hang()


def claim(
    store: Store, job: Job, time_limit: float = math.inf, on_hang: Callable[[], None] | None = None
) -> Lease | None:
    """Take the lease of a job, if it is due. The time limit doubles with each crash, in case the job is only slow."""
    with store.session() as db:
        owner = _take(db, job, is_due)
        crashes = db.scalar(select(Work.crashes).where(job.row)) or 0
    return Lease(store, job, owner, time_limit * 2**crashes, on_hang) if owner else None


@contextmanager
def holding(store: Store, job: Job) -> Iterator[Lease]:
    """Wait for a running job to end, and keep it from running during the block. It runs afterwards."""
    while True:
        with store.session() as db:
            enqueue(db, job)
            owner = _take(db, job, lambda now: Work.owner.is_(None))
        if owner:
            break
        time.sleep(0.1)
    lease = Lease(store, job, owner, _HOLDING_LIMIT, None)
    try:
        yield lease
    finally:
        with store.session() as db:
            enqueue(db, job)
        lease.release()


def end_if_expired(db: Transaction, job: Job) -> None:
    """Make a job due again if its worker has stopped renewing its lease."""
    _record_crash(db, job, Work.owner.is_not(None) & (Work.busy_until <= time.time()), _DIED)


def _take(db: Transaction, job: Job, free: Callable[[float], ColumnElement[bool]]) -> str | None:
    """Take a job's lease, and return the new owner's name. None if the job is not free."""
    end_if_expired(db, job)
    owner = uuid.uuid4().hex
    now = time.time()
    taken = update(Work).values(owner=owner, due_at=None, sent_at=0.0, busy_until=now + LEASE_SECONDS)
    return owner if changed_rows(db, taken.where(job.row, free(now))) else None


def _record_crash(db: Transaction, job: Job, condition: ColumnElement[bool], cause: str) -> None:
    counted = update(Work).values(failures=Work.failures + 1, crashes=Work.crashes + 1, error=cause)
    if changed_rows(db, counted.where(job.row, condition).values(owner=None, due_at=time.time(), busy_until=0.0)):
        log.error("The %s of project %d failed. %s", job.name, job.project_id, cause)
