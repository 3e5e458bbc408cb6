"""The record of runs."""

from collections.abc import Sequence

from sqlalchemy import delete, select

from tutee.store.database import Transaction, insert
from tutee.store.tables.work import FAILED_STAGE, Run, Total

_KEPT_RUNS = 200  # Of each job of a project.


def record_run(db: Transaction, run: Run) -> None:
    """Add a run to the list and to the totals, and drop the oldest of its job."""
    db.add(run)
    stages = {FAILED_STAGE: run.seconds} if run.error else run.stages
    for stage, seconds in stages.items():
        row = insert(db, Total).values(project_id=run.project_id, job=run.job, stage=stage, count=1, seconds=seconds)
        sums = {"count": Total.count + 1, "seconds": Total.seconds + seconds}
        db.execute(row.on_conflict_do_update(index_elements=list(Total.__table__.primary_key), set_=sums))
    alike = (Run.project_id == run.project_id, Run.job == run.job)
    oldest = select(Run.started_at).where(*alike).order_by(Run.started_at.desc()).offset(_KEPT_RUNS).limit(1)
    db.execute(delete(Run).where(*alike, Run.started_at <= oldest.scalar_subquery()))


def recent_runs(db: Transaction, project_id: int, limit: int, job: str | None = None) -> Sequence[Run]:
    """A project's last runs, or those of one job, newest first."""
    runs = select(Run).where(Run.project_id == project_id).order_by(Run.started_at.desc()).limit(limit)
    return db.scalars(runs.where(Run.job == job) if job else runs).all()


def runs_since(db: Transaction, project_id: int, moment: float) -> Sequence[Run]:
    """The runs that began at a moment or later, oldest first."""
    runs = select(Run).where(Run.project_id == project_id, Run.started_at >= moment)
    return db.scalars(runs.order_by(Run.started_at)).all()


def totals(db: Transaction) -> Sequence[Total]:
    return db.scalars(select(Total)).all()


def forget_errors(db: Transaction, project_id: int) -> None:
    """Delete the record of a project's failed runs, whose messages can quote texts."""
    db.execute(delete(Run).where(Run.project_id == project_id, Run.error.is_not(None)))
