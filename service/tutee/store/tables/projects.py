"""Projects, and the settings of the installation."""

import time
from dataclasses import dataclass, fields
from typing import TypedDict

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from tutee.core.data import Json
from tutee.encoders.tuned import Tuning
from tutee.store.roles import Roles
from tutee.store.tables.base import JSON_COLUMN, Base, Typed, project_key
from tutee.store.tables.labels import TargetHistory

UNTRAINED = -1  # In place of a revision, while no model has learned the whole of any.


@dataclass(frozen=True)
class Wiring:
    """The backend and the webhook that tutee made or adopted."""

    url: str  # Theirs.
    token: str  # A digest of the one that they hold.
    own_url: str = ""  # tutee's address at that time. Label Studio may know it by another.
    checked_at: float = 0.0


class TrainingFailure(TypedDict):
    error: str
    count: int
    retry_at: float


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
    config: Mapped[Json]
    encoder: Mapped[str | None]  # What `auto` settled on.
    poll_only: Mapped[bool] = mapped_column(default=False)
    prefill_checks: Mapped[bool] = mapped_column(default=False)
    random_before: Mapped[float | None]  # The team says that labels older than this were drawn at random.
    schedule: Mapped[str | None]
    time_zone: Mapped[str] = mapped_column(default="UTC")
    scheduled_at: Mapped[float | None]
    cotrain: Mapped[bool] = mapped_column(default=False)  # As part of the scheduled retrain.
    tune: Mapped[bool] = mapped_column(default=False)  # Likewise.
    partner: Mapped[str | None]  # The learner to co-train with; None is the kind's strongest.
    teacher: Mapped[str | None]  # With the next three, a TeacherChoice. None is its default.
    teacher_model: Mapped[str | None]
    teacher_key_env: Mapped[str | None]
    teacher_budget: Mapped[int | None]
    teacher_spent: Mapped[int] = mapped_column(default=0)  # Texts, of that budget.

    # The project in Label Studio.
    label_config: Mapped[str]
    history: Mapped[TargetHistory] = mapped_column(Typed(TargetHistory), default=TargetHistory())
    old_settings: Mapped[Json] = mapped_column(default=dict)  # As `connect` found them, by Label Studio's names.
    wiring: Mapped[Wiring | None] = mapped_column(Typed(Wiring))

    # How far the copy of its tasks has come.
    cursor: Mapped[float | None]  # By Label Studio's clock.
    synced_at: Mapped[float] = mapped_column(default=0.0)
    scan_after: Mapped[int | None] = mapped_column(BigInteger)  # The last id read by a full scan under way.
    characters: Mapped[int] = mapped_column(BigInteger, default=0)  # Of all texts ever added; it numbers the shards.

    # Learning. `revision` counts the changes to labels and to the config.
    revision: Mapped[int] = mapped_column(default=0)
    revised_at: Mapped[float] = mapped_column(default=0.0)
    trained_revision: Mapped[int] = mapped_column(default=UNTRAINED)
    cold_revision: Mapped[int] = mapped_column(default=UNTRAINED)
    training_failure: Mapped[TrainingFailure | None] = mapped_column(JSON_COLUMN)
    forgotten_revision: Mapped[int] = mapped_column(default=0)  # Models of earlier ones are refused.
    tuning: Mapped[Tuning | None] = mapped_column(Typed(Tuning))  # The tuned encoder that models are fitted on.

    # The versions of the models that hold the `Roles`. Only store/models.py writes them.
    latest: Mapped[int | None]
    candidate: Mapped[int | None]
    evaluating: Mapped[int | None]
    best: Mapped[int | None]
    fallback: Mapped[int | None]
    champion: Mapped[int | None]
    pinned: Mapped[int | None]

    @property
    def corrects(self) -> bool:
        """Whether it corrects a labelled corpus, and so trains no model. Its labelling config says so."""
        return "tutee-correct" in self.label_config

    @property
    def roles(self) -> Roles:
        return Roles(**{role.name: getattr(self, role.name) for role in fields(Roles)})

    @property
    def serving(self) -> int | None:
        return self.roles.serving

    @property
    def ranker(self) -> int | None:
        return self.roles.ranker


class Note(Base):
    """What a background job keeps for its next slice or for the dashboard."""

    __tablename__ = "notes"
    project_id: Mapped[int] = project_key()
    name: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(default=1)
    value: Mapped[Json]
    data: Mapped[bytes | None] = mapped_column(deferred=True)
