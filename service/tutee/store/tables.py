"""The store's tables. Times are seconds since the epoch. Users' text is held as JSON, which can carry any character."""

import time
from typing import Any, TypedDict

from sqlalchemy import JSON, BigInteger, ColumnElement, Double, ForeignKey, Index, LargeBinary, Text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from tutee.core.data import Json

UNTRAINED = -1  # In place of a revision, while no model has learned the whole of any.
_JSON = JSON(none_as_null=True)


class Wiring(TypedDict):
    """The backend and the webhook that tutee made or adopted."""

    ml: int
    webhooks: int
    url: str
    token: str  # A digest of the one that they hold.
    at: float


class TrainingFailure(TypedDict):
    error: str
    count: int
    retry_at: float


class Base(DeclarativeBase):
    type_annotation_map = {  # noqa: RUF012
        Json: _JSON,
        list[Any]: _JSON,
        float: Double,
        str: Text,
        bytes: LargeBinary,
    }


def _project_key() -> Mapped[int]:
    return mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True)


class Setting(Base):
    __tablename__ = "settings"
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class Project(Base):
    __tablename__ = "projects"
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # Label Studio's.
    created_at: Mapped[str]  # Label Studio's too: it tells this project from another with the same id.
    title: Mapped[str]
    connected: Mapped[bool] = mapped_column(default=True)
    connected_at: Mapped[float] = mapped_column(default=time.time)  # For the first time.
    paused: Mapped[bool] = mapped_column(default=False)

    # What the user chose.
    config: Mapped[Json] = mapped_column("recipe")
    encoder: Mapped[str | None]  # What `auto` settled on.
    poll_only: Mapped[bool] = mapped_column(default=False)
    prefill_checks: Mapped[bool] = mapped_column(default=False)
    random_before: Mapped[float | None]  # The team says that labels older than this were drawn at random.
    audits: Mapped[int] = mapped_column(default=0)  # Check tasks asked for beyond the usual share.
    schedule: Mapped[str | None]
    time_zone: Mapped[str] = mapped_column(default="UTC")
    scheduled_at: Mapped[float | None]
    cotrain: Mapped[bool] = mapped_column(default=False)  # As part of the scheduled retrain.
    partner: Mapped[str | None]  # The learner to co-train with; None is the kind's strongest.

    # The project in Label Studio.
    label_config: Mapped[str]
    labels_since: Mapped[Json] = mapped_column(default=dict)  # Label to when it was first seen in the config.
    old_settings: Mapped[Json] = mapped_column(default=dict)
    wiring: Mapped[Wiring | None] = mapped_column(_JSON)

    # How far the copy of its tasks has come.
    cursor: Mapped[float | None]  # By Label Studio's clock.
    synced_at: Mapped[float] = mapped_column(default=0.0)
    scan_after: Mapped[int | None] = mapped_column(BigInteger)  # The last id read by a full scan under way.
    scanned_counts: Mapped[list[int] | None] = mapped_column(_JSON)  # Tasks and annotations, as that scan began.
    characters: Mapped[int] = mapped_column(BigInteger, default=0)  # Of all texts ever added; it numbers the shards.

    # Learning. `revision` counts the changes to labels and to the config.
    revision: Mapped[int] = mapped_column(default=0)
    revised_at: Mapped[float] = mapped_column(default=0.0)
    trained_revision: Mapped[int] = mapped_column(default=UNTRAINED)
    cold_revision: Mapped[int] = mapped_column(default=UNTRAINED)
    training_failure: Mapped[TrainingFailure | None] = mapped_column(_JSON)
    latest: Mapped[int | None]  # These six are model versions.
    candidate: Mapped[int | None]  # Trained in the background, and waiting for a round to take it over.
    fallback: Mapped[int | None]  # Set by the gate while the latest models are clearly worse.
    pinned: Mapped[int | None]
    best: Mapped[int | None]  # What the gate compares new models with.
    reviewing: Mapped[int | None]  # Under review, or to be reviewed at once.

    # Ranking. `pool_revision` counts everything but a new model that calls for a new one.
    pool_revision: Mapped[int] = mapped_column(default=0)
    sweep_shards: Mapped[int] = mapped_column(default=0)
    swept: Mapped[list[int | None] | None] = mapped_column(_JSON)  # `serving` and `characters` as a sweep last began.
    sweep_after: Mapped[float] = mapped_column(default=0.0)

    @property
    def serving(self) -> int | None:
        return self.pinned or self.fallback or self.latest


class Task(Base):
    __tablename__ = "tasks"
    __table_args__ = (
        Index("tasks_by_state", "project_id", "state", "lot", "id"),
        Index("tasks_by_shard", "project_id", "shard"),
        Index("tasks_by_role", "project_id", "role", "state"),
    )
    project_id: Mapped[int] = _project_key()
    id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    random_key: Mapped[float] = mapped_column("lot")  # Its place in the pool's one random order, in 0-1.
    shard: Mapped[int]
    updated_at: Mapped[float]  # By Label Studio's clock.
    stored_at: Mapped[float]
    state: Mapped[str]  # open, labelled, skipped or unusable.
    role: Mapped[str | None]  # check, or chosen once it has been in the queue for another reason.
    problem: Mapped[str | None]

    digest: Mapped[str | None]  # Of the label and its text.
    labelled_at: Mapped[float | None]
    annotator: Mapped[int | None]
    annotation_count: Mapped[int] = mapped_column(default=0)
    by_hand: Mapped[bool] = mapped_column(default=False)  # Not a prediction turned into an annotation in bulk.
    bypassed: Mapped[bool] = mapped_column(default=False)  # Labelled in the editor without having been in the queue.
    edits: Mapped[int | None]  # The parts added to or taken from the suggestion.

    document: Mapped[list[Any] | None]  # The text, and the user's own tokens.
    data: Mapped[Json]
    annotations: Mapped[list[Any]]
    suggestions: Mapped[list[Any]] = mapped_column(default=list)  # The last few: when, and the value as a row.

    @classmethod
    def of(cls, project_id: int, state: str) -> ColumnElement[bool]:
        return (cls.project_id == project_id) & (cls.state == state)


class QueueEntry(Base):
    """A task that has, or is about to have, a prediction under the queue's version."""

    __tablename__ = "queue"
    project_id: Mapped[int] = _project_key()
    task_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    generation: Mapped[int]  # That of the ranking; an entry of an older one is to be taken out.
    place: Mapped[int]
    reason: Mapped[str]


class ExtraExample(Base):
    """A label that is not in Label Studio."""

    __tablename__ = "extra_examples"
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"), index=True)
    source: Mapped[str]  # given (by --labelled) or machine (by co-training).
    task_id: Mapped[int | None] = mapped_column(BigInteger)
    weight: Mapped[float]
    known_labels: Mapped[list[Any]]
    document: Mapped[list[Any]]
    row: Mapped[Json]


class ModelRecord(Base):
    __tablename__ = "models"
    project_id: Mapped[int] = _project_key()
    version: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    created_at: Mapped[float]
    cause: Mapped[str]  # round, retrain or cotrain.
    config_hash: Mapped[str] = mapped_column("basis")  # A model is built on only by one of the same.
    revision: Mapped[int]
    trained_on: Mapped[int]  # Tasks labelled in Label Studio.
    review: Mapped[Json | None]  # The estimate and the gate's verdict, small enough to list.
    evidence: Mapped[Json | None] = mapped_column(deferred=True)  # What later reviews compare with.
    size: Mapped[int]  # Of the model file; 0 once that is pruned.
    data: Mapped[bytes | None] = mapped_column(deferred=True)


class Ranking(Base):
    __tablename__ = "rankings"
    project_id: Mapped[int] = _project_key()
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
    project_id: Mapped[int] = _project_key()
    shard: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    scores: Mapped[bytes]


class Note(Base):
    """What a background job keeps for its next slice or for the dashboard."""

    __tablename__ = "notes"
    project_id: Mapped[int] = _project_key()
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[Json]
    data: Mapped[bytes | None] = mapped_column(deferred=True)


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
    failures: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = (Index("runs_by_time", "project_id", "started_at"),)
    id: Mapped[str] = mapped_column(primary_key=True)
    project_id: Mapped[int]
    job: Mapped[str]
    started_at: Mapped[float]
    seconds: Mapped[float]
    stages: Mapped[Json]  # Stage to seconds.
    outcome: Mapped[str]
    error: Mapped[str | None]


class Total(Base):
    """Counts and seconds that only grow, for the metrics."""

    __tablename__ = "totals"
    project_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    job: Mapped[str] = mapped_column(primary_key=True)
    stage: Mapped[str] = mapped_column(primary_key=True)  # A stage's name, or "failed".
    count: Mapped[int]
    seconds: Mapped[float]


class Heartbeat(Base):
    __tablename__ = "heartbeats"
    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)  # server, rounds, background or scheduler.
    seen_at: Mapped[float]
