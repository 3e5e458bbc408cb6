"""Jobs, their runs, and the processes that run them."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from tutee.store.tables.base import JSON_COLUMN, Base

MOST_CRASHES = 3  # In a row, before a job is given up.
FAILED_STAGE = "failed"


class Work(Base):
    """A job that is wanted or running. One row holds both, so at most one of each exists."""

    __tablename__ = "work"
    project_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # Perhaps not adopted yet.
    job: Mapped[str] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # The shard, for jobs that have them.
    due_at: Mapped[float | None]
    sent_at: Mapped[float] = mapped_column(default=0.0)
    owner: Mapped[str | None]
    busy_until: Mapped[float] = mapped_column(default=0.0)  # The end of the lease, or of the wait after a failure.
    failures: Mapped[int] = mapped_column(default=0)  # In a row, of any sort.
    crashes: Mapped[int] = mapped_column(default=0)  # Runs in a row that hung, or whose worker died.
    error: Mapped[str | None]

    @property
    def given_up(self) -> bool:
        return self.crashes >= MOST_CRASHES

    def is_wanted(self, now: float) -> bool:
        """Whether its time has come, though it may still be waiting after a failure."""
        return self.due_at is not None and self.due_at <= now and not self.given_up


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = (Index("runs_by_time", "project_id", "started_at"),)
    id: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[int]
    job: Mapped[str]
    started_at: Mapped[float]
    seconds: Mapped[float]
    stages: Mapped[dict[str, float]] = mapped_column(JSON_COLUMN)  # Stage to seconds.
    outcome: Mapped[str]
    error: Mapped[str | None]


class Total(Base):
    """Counts and seconds that only grow, for the metrics."""

    __tablename__ = "totals"
    project_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    job: Mapped[str] = mapped_column(primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)  # A stage's name, or FAILED_STAGE.
    count: Mapped[int]
    seconds: Mapped[float]


class Heartbeat(Base):
    __tablename__ = "heartbeats"
    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)  # server, scheduler, or the name of a queue.
    seen_at: Mapped[float]
