"""A project's models and tuned encoders, and the label issues that people have dismissed."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from tutee.evaluation.estimate import Estimate
from tutee.evaluation.gate import GateVerdict
from tutee.store.tables.base import Base, Typed, project_key


class Cause(StrEnum):
    """Which job made a model. The values are public."""

    ROUND = "round"
    RETRAIN = "retrain"
    COTRAIN = "cotrain"
    SLOW = "slow"


@dataclass(frozen=True)
class Evaluation:
    """What is known of a model's quality. It outlives the model's file, for the learning curve."""

    estimate: Estimate | None
    verdict: GateVerdict | None  # None until the gate has judged the model.
    random_before: float | None  # The project's at the time, since it decides which labels are checks.
    revision: int | None = None  # The project's `trained_revision` at the time.


class ModelRecord(Base):
    __tablename__ = "models"
    project_id: Mapped[int] = project_key()
    version: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    created_at: Mapped[float]
    cause: Mapped[str]  # A Cause.
    learner: Mapped[str | None]  # None for a model of format 1 whose file was gone by the upgrade.
    config_hash: Mapped[str]  # A model is built on only by one of the same.
    tuned: Mapped[str | None]  # The digest of the tuned encoder that it was fitted on.
    revision: Mapped[int]
    trained_on: Mapped[int]  # Tasks labelled in Label Studio.
    evaluation: Mapped[Evaluation | None] = mapped_column(Typed(Evaluation))
    size: Mapped[int]  # Of the model file; 0 once that is deleted.
    data: Mapped[bytes | None] = mapped_column(deferred=True)
    training_set: Mapped[bytes | None] = mapped_column(deferred=True)  # A TrainingSet; format 1 kept none.

    @property
    def estimate(self) -> Estimate | None:
        return self.evaluation.estimate if self.evaluation else None


class EncoderPart(Base):
    """A stretch of a tuned encoder's archive. Written in one piece, that would keep the store locked for seconds."""

    __tablename__ = "encoder_parts"
    project_id: Mapped[int] = project_key()
    digest: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    data: Mapped[bytes]


class Dismissal(Base):
    """A person's word that a doubted label is right. It holds while the label, and its near-copy's, stay the same."""

    __tablename__ = "dismissals"
    project_id: Mapped[int] = project_key()
    task_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    digest: Mapped[str]
    other_digest: Mapped[str | None]
    dismissed_at: Mapped[float]
