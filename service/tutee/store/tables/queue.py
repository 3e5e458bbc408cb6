"""The ranking of the pool, and the annotators' queue."""

from typing import Any

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from tutee.store.tables.base import Base, project_key


class QueueEntry(Base):
    """A task that has, or is about to have, a prediction under the queue's version."""

    __tablename__ = "queue"
    project_id: Mapped[int] = project_key()
    task_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    generation: Mapped[int]  # That of the ranking; an entry of an older one is to be taken out.
    place: Mapped[int]
    reason: Mapped[str]


class Ranking(Base):
    __tablename__ = "rankings"
    project_id: Mapped[int] = project_key()
    generation: Mapped[int]
    model: Mapped[int | None]
    pool_revision: Mapped[int]
    head: Mapped[list[Any]]  # The most useful tasks in order, each with its reason.
    unranked: Mapped[int]  # Never scored by any model.
    stale: Mapped[int]  # Not scored by this one.
    scores: Mapped[bytes] = mapped_column(deferred=True)


class SweptShard(Base):
    """Scores from the background, until a round merges them into its ranking."""

    __tablename__ = "swept_shards"
    project_id: Mapped[int] = project_key()
    shard: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    scores: Mapped[bytes]
