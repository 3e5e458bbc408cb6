"""The jobs that are wanted or running. This table is the truth; a message on a queue only says "look now"."""

import time
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, case, delete, select, update

from tutee.store.database import Transaction, changed_rows, insert
from tutee.store.tables.projects import Project
from tutee.store.tables.work import MOST_CRASHES, Run, Total, Work

_LONGEST_WAIT = 30.0  # After a failure; a repair is noticed within this.
_ALL_JOBS = select(Work).order_by(Work.project_id, Work.job, Work.part)  # Built once: each tick runs it.


class JobName(StrEnum):
    """The values are public: they stand in the API, the metrics and the logs."""

    ADOPT = "adopt"
    ROUND = "round"
    WARM_UP = "warm-up"
    SCAN = "scan"
    SWEEP = "sweep"
    REFIT = "refit"
    RETRAIN = "retrain"
    COTRAIN = "cotrain"
    SLOW_TRAINING = "slow-training"
    TUNE = "tuning"
    ENCODE = "encoding"
    EVALUATE = "review"
    LABEL_ISSUES = "doubt"
    EXPORT = "export"
    FILL = "fill"
    TEACHER = "teacher"
    TEAM = "team"
    SEARCH = "search"
    STANDING = "standing"


class Job(NamedTuple):
    project_id: int
    name: str
    part: int = 0

    @classmethod
    def of(cls, work: Work) -> Job:
        return cls(work.project_id, work.job, work.part)

    @property
    def row(self) -> ColumnElement[bool]:
        return and_(Work.project_id == self.project_id, Work.job == self.name, Work.part == self.part)


def enqueue(db: Transaction, job: Job, delay: float = 0.0) -> None:
    """Have the job run after this moment, at the latest in `delay` seconds."""
    due = time.time() + delay
    row = insert(db, Work).values(project_id=job.project_id, job=job.name, part=job.part, due_at=due)
    sooner = case((Work.due_at < due, Work.due_at), else_=due)
    db.execute(row.on_conflict_do_update(index_elements=list(Work.__table__.primary_key), set_={"due_at": sooner}))


def cancel(db: Transaction, project_id: int, name: JobName | None = None) -> None:
    """Drop a project's waiting jobs, or those of one name. A job that is running goes on."""
    waiting = delete(Work).where(Work.project_id == project_id, Work.owner.is_(None))
    db.execute(waiting.where(Work.job == name) if name else waiting)


def abort(db: Transaction, job: Job) -> bool:
    """Drop a job even if it is running, in which case it loses its lease. Returns whether there was one."""
    return changed_rows(db, delete(Work).where(job.row)) > 0


def retry_now(db: Transaction, project_id: int) -> None:
    """Let a project's failed jobs run at once, those that were given up included."""
    db.execute(update(Work).where(Work.project_id == project_id, Work.owner.is_(None)).values(busy_until=0, crashes=0))


def forget_work(db: Transaction, project_id: int) -> None:
    """Delete a project's jobs and the record of their runs. One that is running loses its lease."""
    for table in (Work, Run, Total):
        db.execute(delete(table).where(table.project_id == project_id))


def backoff(failures: int) -> float:
    """Seconds to wait before the next try."""
    return min(_LONGEST_WAIT, 2.0 ** min(failures, 10))


def all_jobs(db: Transaction) -> Sequence[Work]:
    return db.scalars(_ALL_JOBS).all()


def jobs_of(db: Transaction, project_id: int) -> Sequence[Work]:
    return db.scalars(select(Work).where(Work.project_id == project_id).order_by(Work.job, Work.part)).all()


def failures_of(db: Transaction, job: Job) -> int:
    """How many of the job's last runs failed in a row."""
    return db.scalar(select(Work.failures).where(job.row)) or 0


def failed_adoptions(db: Transaction) -> Sequence[Work]:
    """The failed jobs of projects that the store does not hold."""
    return db.scalars(select(Work).where(Work.error.is_not(None), Work.project_id.not_in(select(Project.id)))).all()


def is_due(now: float) -> ColumnElement[bool]:
    """Whether a job is wanted by now, and neither running, nor waiting after a failure, nor given up."""
    return and_(Work.due_at <= now, Work.owner.is_(None), Work.busy_until <= now, Work.crashes < MOST_CRASHES)


def due_jobs(db: Transaction) -> list[Job]:
    return [Job(*row) for row in db.execute(select(Work.project_id, Work.job, Work.part).where(is_due(time.time())))]


def mark_sent(db: Transaction, work: Work) -> bool:
    """Record that a message is being sent for a job. False if another process was first."""
    now = time.time()
    unsent = update(Work).where(Job.of(work).row, is_due(now), Work.sent_at == work.sent_at)
    return changed_rows(db, unsent.values(sent_at=now)) > 0
