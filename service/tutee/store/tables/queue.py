"""The ranking of the pool, and the annotators' queue."""

from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from tutee.store.tables.base import Base, Typed, project_key


class Standing(StrEnum):
    """Where an entry stands in the queue."""

    WINDOW = "window"  # At the front, in the order of the newest ranking.
    SPARE = "spare"  # Behind the window, for when people take more tasks than tutee has heard of.
    TAKEN = "taken"  # Someone has opened or postponed it, so Label Studio gives it to nobody else.
    LEAVING = "leaving"  # To be withdrawn.


class RankedTask(NamedTuple):
    id: int
    reason: str


class QueueEntry(Base):
    """A task that has, or is about to have, a prediction under the queue's version."""

    __tablename__ = "queue"
    project_id: Mapped[int] = project_key()
    task_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    standing: Mapped[str]  # A Standing.
    place: Mapped[int] = mapped_column(default=0)
    reason: Mapped[str] = mapped_column(default="")
    taken_at: Mapped[float | None]  # When tutee noticed.
    model: Mapped[int | None]  # The one whose suggestion the prediction has.
    inputs: Mapped[str | None]  # A digest of what else the prediction was made from.


class QueueState(Base):
    """What a project's queue keeps beside its entries."""

    __tablename__ = "queue_states"
    project_id: Mapped[int] = project_key()
    pool_revision: Mapped[int]  # Counts everything but a new model that calls for a new ranking.
    generation: Mapped[int | None]  # Of the ranking that the window was planned from.
    audits: Mapped[int]  # Check tasks that were asked for beyond the usual share.
    audited: Mapped[list[int]] = mapped_column(Typed(list[int]))  # The tasks of the last audits, labelled or not.
    members: Mapped[int]  # Accounts in Label Studio.
    members_counted_at: Mapped[float]
    waiting_since: Mapped[float | None]  # Since when writes have waited for someone's Submit.

    # The last sweep: its shards, the project's model and `characters` as it began, and when the next may begin.
    sweep_shards: Mapped[int]
    swept_model: Mapped[int | None]
    swept_characters: Mapped[int | None] = mapped_column(BigInteger)
    sweep_after: Mapped[float]


class Ranking(Base):
    __tablename__ = "rankings"
    project_id: Mapped[int] = project_key()
    generation: Mapped[int]  # Counts the project's rankings.
    model: Mapped[int | None]
    pool_revision: Mapped[int]
    head: Mapped[list[RankedTask]] = mapped_column(Typed(list[RankedTask]))  # The most useful tasks, in order.
    complete: Mapped[bool]  # Whether the head has every task that may be ranked.
    unranked: Mapped[int]  # Tasks that no model has scored.
    stale: Mapped[int]  # Tasks that this one has not.
    scores: Mapped[bytes] = mapped_column(deferred=True)


class SweptShard(Base):
    """Scores from the background, until a round merges them into its ranking."""

    __tablename__ = "swept_shards"
    project_id: Mapped[int] = project_key()
    shard: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    scores: Mapped[bytes]
