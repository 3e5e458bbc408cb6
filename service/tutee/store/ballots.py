"""The ballots of shared tasks, which are kept with their labels. `store.labels` writes them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from sqlalchemy import ColumnElement, select

from tutee.consensus.ballots import Ballot
from tutee.store.database import Transaction, count_rows
from tutee.store.tables.labels import Label


class RuledBallot(NamedTuple):
    ballot: Ballot
    ruling: str


@dataclass(frozen=True)
class BlindSpots:
    """By person, the labels that their shared tasks show them never to mark."""

    NAME: ClassVar[str] = "blind spots"
    VERSION: ClassVar[int] = 1
    labels: dict[int, list[str]] = field(default_factory=dict)


def load_ballots(db: Transaction, project_id: int) -> dict[int, RuledBallot]:
    """The ballot of every shared task, by task."""
    rows: Iterable[Any] = db.execute(select(Label.task_id, Label.ballot, Label.ruling).where(_doubted(project_id, 0)))
    return {task_id: RuledBallot(ballot, ruling) for task_id, ballot, ruling in rows}


def latest_rulings(db: Transaction, project_id: int, limit: int) -> dict[int, str]:
    """By task, the rulings of the shared tasks that were saved last."""
    wanted = select(Label.task_id, Label.ruling).where(_doubted(project_id, 0)).order_by(Label.saved_at.desc())
    rows: Iterable[Any] = db.execute(wanted.limit(limit)).all()
    return dict(rows)


def count_shared(db: Transaction, project_id: int, least_doubt: float = 0) -> int:
    """How many shared tasks have at least this `Ballot.doubt`."""
    return count_rows(db, _doubted(project_id, least_doubt))


def shared_ids(db: Transaction, project_id: int, least_doubt: float = 0, limit: int | None = None) -> list[int]:
    """The shared tasks with at least this `Ballot.doubt`, the worst first."""
    wanted = select(Label.task_id).where(_doubted(project_id, least_doubt)).order_by(Label.doubt.desc(), Label.task_id)
    return [task_id for task_id in db.scalars(wanted.limit(limit)) if task_id is not None]


def _doubted(project_id: int, least: float) -> ColumnElement[bool]:
    return (Label.project_id == project_id) & (Label.doubt >= least)
