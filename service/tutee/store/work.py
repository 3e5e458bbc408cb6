"""Wanted jobs and their leases. This table is the truth; a message on a queue only says "look now".

A job runs under a lease that a thread renews. If its process dies the lease runs out and the job is due again. If the
process only slept, it finds on waking that the lease is gone, and can write nothing more.
"""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, case, delete, or_, select, update
from sqlalchemy.orm import Session

from tutee.core.errors import TuteeError
from tutee.store.database import Store, StoreError, insert
from tutee.store.tables.work import Work

log = logging.getLogger(__name__)

LEASE_SECONDS = 20.0
LONGEST_WAIT = 30.0  # After a failure; a repair is noticed within this.


class JobName(StrEnum):
    """The values are public: they stand in the API, the metrics and the logs."""

    ADOPT = "adopt"
    ROUND = "round"
    WARM_UP = "warm-up"
    SCAN = "scan"
    SWEEP = "sweep"
    RETRAIN = "retrain"
    COTRAIN = "cotrain"
    EVALUATE = "review"
    LABEL_ISSUES = "doubt"


class Job(NamedTuple):
    project_id: int
    name: str
    part: int = 0

    @property
    def row(self) -> ColumnElement[bool]:
        return and_(Work.project_id == self.project_id, Work.job == self.name, Work.part == self.part)


class LeaseLost(TuteeError):
    def __init__(self) -> None:
        super().__init__("This job's lease ran out, and another worker may have taken over.")


def enqueue(db: Session, job: Job, delay: float = 0.0) -> None:
    """Have the job run after this moment, at the latest in `delay` seconds."""
    due = time.time() + delay
    row = insert(db, Work).values(project_id=job.project_id, job=job.name, part=job.part, due_at=due)
    sooner = case((Work.due_at < due, Work.due_at), else_=due)
    db.execute(row.on_conflict_do_update(index_elements=list(Work.__table__.primary_key), set_={"due_at": sooner}))


def backoff(failures: int) -> float:
    """Seconds to wait before the next try."""
    return min(LONGEST_WAIT, 2.0 ** min(failures, 10))


def is_due(now: float) -> ColumnElement[bool]:
    """Wanted, or left behind by a worker that died; and neither running nor waiting after a failure."""
    return and_(Work.busy_until <= now, or_(Work.due_at <= now, Work.owner.is_not(None)))


class Lease:
    def __init__(self, store: Store, job: Job, owner: str) -> None:
        self.job = job
        self._store = store
        self._mine = and_(job.row, Work.owner == owner)
        self._until = time.time() + LEASE_SECONDS
        self._ended = threading.Event()
        threading.Thread(target=self._keep, daemon=True).start()

    @contextmanager
    def session(self) -> Iterator[Session]:
        """A transaction that has the project to itself, and commits only while the lease is held."""
        until = time.time() + LEASE_SECONDS
        with self._store.changing(self.job.project_id) as db:
            if not db.scalar(update(Work).where(self._mine).values(busy_until=until).returning(Work.job)):
                raise LeaseLost
            yield db
        self._until = until

    def check(self) -> None:
        """Call before each write to anything but the store."""
        if time.time() > self._until - LEASE_SECONDS / 2:
            with self.session():
                pass

    def release(self, error: str | None = None) -> None:
        self._ended.set()
        with self._store.session() as db:
            if error is None:
                db.execute(delete(Work).where(self._mine, Work.due_at.is_(None)))
                db.execute(update(Work).where(self._mine).values(owner=None, busy_until=0.0, failures=0, error=None))
            elif (failures := db.scalar(select(Work.failures).where(self._mine))) is not None:
                now, wait = time.time(), backoff(failures)
                values = {"due_at": now, "busy_until": now + wait, "failures": failures + 1, "error": error}
                db.execute(update(Work).where(self._mine).values(owner=None, **values))

    def _keep(self) -> None:
        while not self._ended.wait(LEASE_SECONDS / 5):
            try:
                with self.session():
                    pass
            except LeaseLost:
                return
            except StoreError as error:
                log.warning("A lease could not be renewed. %s", error)


_DIED = "Its worker died while running it. If this repeats, check the worker's log and its memory."


def claim(store: Store, job: Job) -> Lease | None:
    """The lease of a job that is due."""
    return _take(store, job, is_due(time.time()))


@contextmanager
def holding(store: Store, job: Job) -> Iterator[Lease]:
    """Wait for a running job to end, and keep it from running during the block. It runs afterwards."""
    while True:
        with store.session() as db:
            enqueue(db, job)
        if lease := _take(store, job, or_(Work.owner.is_(None), Work.busy_until <= time.time())):
            break
        time.sleep(0.1)
    try:
        yield lease
    finally:
        with store.session() as db:
            enqueue(db, job)
        lease.release()


def _take(store: Store, job: Job, free: ColumnElement[bool]) -> Lease | None:
    owner, died = uuid.uuid4().hex, Work.owner.is_not(None)
    taken = update(Work).values(
        owner=owner,
        due_at=None,
        sent_at=0.0,
        busy_until=time.time() + LEASE_SECONDS,
        failures=Work.failures + case((died, 1), else_=0),
        error=case((died, _DIED), else_=Work.error),
    )
    with store.session() as db:
        won = db.scalar(taken.where(job.row, free).returning(Work.job))
    return Lease(store, job, owner) if won else None
