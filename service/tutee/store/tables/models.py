"""A project's models."""

from sqlalchemy.orm import Mapped, mapped_column

from tutee.core.data import Json
from tutee.store.tables.base import Base, project_key


class ModelRecord(Base):
    __tablename__ = "models"
    project_id: Mapped[int] = project_key()
    version: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    created_at: Mapped[float]
    cause: Mapped[str]  # round, retrain or cotrain.
    config_hash: Mapped[str]  # A model is built on only by one of the same.
    revision: Mapped[int]
    trained_on: Mapped[int]  # Tasks labelled in Label Studio.
    review: Mapped[Json | None]  # The estimate and the gate's verdict, small enough to list.
    evidence: Mapped[Json | None] = mapped_column(deferred=True)  # What later reviews compare with.
    size: Mapped[int]  # Of the model file; 0 once that is pruned.
    data: Mapped[bytes | None] = mapped_column(deferred=True)
