"""The owner of a lead's decisions: verdicts on tasks, people's standings, and second opinions."""

import time
from collections.abc import Collection

from sqlalchemy import delete, func, select

from tutee.core.data import Json
from tutee.formats.shared import Decisions
from tutee.store.database import Transaction, changed_rows, count_rows, in_chunks
from tutee.store.tables.labels import AnnotationRecord
from tutee.store.tables.team import PersonRecord, SecondOpinion, Standing, TeamSettings, Verdict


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


def second_opinion_share(db: Transaction, project_id: int) -> float | None:
    """None if second opinions were never asked for."""
    settings = db.get(TeamSettings, project_id)
    return settings.second_opinions if settings else None


def set_second_opinion_share(db: Transaction, project_id: int, share: float) -> None:
    db.merge(TeamSettings(project_id=project_id, second_opinions=share))


def add_second_opinion(db: Transaction, project_id: int, task_id: int) -> None:
    db.merge(SecondOpinion(project_id=project_id, task_id=task_id))


def remove_second_opinion(db: Transaction, project_id: int, task_id: int) -> None:
    db.execute(delete(SecondOpinion).where(SecondOpinion.project_id == project_id, SecondOpinion.task_id == task_id))


def second_opinion_ids(db: Transaction, project_id: int) -> set[int]:
    """The tasks that have been sent to a second person, answered or not."""
    return set(db.scalars(select(SecondOpinion.task_id).where(SecondOpinion.project_id == project_id)))


def waiting_second_opinions(db: Transaction, project_id: int) -> dict[int, int | None]:
    """The tasks that no second person has labelled or skipped yet, each with its first annotator."""
    record = AnnotationRecord
    its_own = (record.project_id == SecondOpinion.project_id) & (record.task_id == SecondOpinion.task_id)
    asked = select(SecondOpinion.task_id, func.min(record.annotator)).outerjoin(record, its_own)
    grouped = asked.where(SecondOpinion.project_id == project_id).group_by(SecondOpinion.task_id)
    return dict(db.execute(grouped.having(func.count(record.annotator.distinct()) < 2)).all())
