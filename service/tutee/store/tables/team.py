"""What a team's lead has decided about people and about disputed tasks."""

from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from tutee.store.tables.base import Base, project_key
from tutee.store.tables.labels import belongs_to_task


class Standing(StrEnum):
    """How a person's annotations count. The values are public."""

    NORMAL = "normal"
    TRUSTED = "trusted"
    EXCLUDED = "excluded"


class PersonRecord(Base):
    __tablename__ = "people"
    project_id: Mapped[int] = project_key()
    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)  # Label Studio's id of the user.
    standing: Mapped[str]  # A Standing.


class TeamSettings(Base):
    __tablename__ = "team_settings"
    project_id: Mapped[int] = project_key()
    second_opinions: Mapped[float]  # The share of labelled tasks that go to a second person.


class SecondOpinion(Base):
    """A task whose overlap tutee has raised."""

    __tablename__ = "second_opinions"
    __table_args__ = (belongs_to_task(),)
    project_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    task_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)


class Verdict(Base):
    """A lead's answer to a task, which beats every annotation."""

    __tablename__ = "verdicts"
    __table_args__ = (belongs_to_task(),)
    project_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    task_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    settled_at: Mapped[float]
    result: Mapped[list[Any]]  # As an annotation's, so that it follows renamed labels as they do.
