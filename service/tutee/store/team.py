"""The owner of a lead's decisions: verdicts on tasks, and people's standings."""

import time
from collections.abc import Collection

from sqlalchemy import delete, select

from tutee.core.data import Json
from tutee.formats.shared import Decisions
from tutee.store.database import Transaction, changed_rows, count_rows, in_chunks
from tutee.store.tables.team import PersonRecord, Standing, Verdict


def load_decisions(db: Transaction, project_id: int, task_ids: Collection[int]) -> Decisions:
    """People's standings, and the verdicts on these tasks."""
    mine = select(Verdict.task_id, Verdict.result).where(Verdict.project_id == project_id)
    verdicts = {
        task_id: result
        for chunk in in_chunks([*task_ids])
        for task_id, result in db.execute(mine.where(Verdict.task_id.in_(chunk)))
    }
    return decisions_of(standings(db, project_id), verdicts)


def decisions_of(standing_of: dict[int, Standing], verdicts: dict[int, list[Json]]) -> Decisions:
    trusted, excluded = (
        {person for person, standing in standing_of.items() if standing == wanted}
        for wanted in (Standing.TRUSTED, Standing.EXCLUDED)
    )
    return Decisions(trusted, excluded, verdicts)


def standings(db: Transaction, project_id: int) -> dict[int, Standing]:
    """Of the people whose standing has ever been set."""
    people = db.scalars(select(PersonRecord).where(PersonRecord.project_id == project_id))
    return {person.id: Standing(person.standing) for person in people}


def set_standing(db: Transaction, project_id: int, person: int, standing: Standing) -> None:
    db.merge(PersonRecord(project_id=project_id, id=person, standing=standing))


def set_verdict(db: Transaction, project_id: int, task_id: int, result: list[Json]) -> None:
    db.merge(Verdict(project_id=project_id, task_id=task_id, result=result, settled_at=time.time()))


def remove_verdict(db: Transaction, project_id: int, task_id: int) -> bool:
    """False if there was none."""
    return changed_rows(db, delete(Verdict).where(Verdict.project_id == project_id, Verdict.task_id == task_id)) > 0


def latest_verdicts(db: Transaction, project_id: int, limit: int) -> list[int]:
    """The tasks that were settled last, the newest first."""
    mine = select(Verdict.task_id).where(Verdict.project_id == project_id)
    return list(db.scalars(mine.order_by(Verdict.settled_at.desc()).limit(limit)))


def count_verdicts(db: Transaction, project_id: int) -> int:
    return count_rows(db, Verdict.project_id == project_id)
