"""The record of runs."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from tutee.store.database import insert
from tutee.store.tables.work import Run, Total

_KEPT_RUNS = 200  # Of each job of a project.


def record_run(db: Session, run: Run) -> None:
    db.add(run)
    for stage, seconds in ({"failed": run.seconds} if run.error else run.stages).items():
        row = insert(db, Total).values(project_id=run.project_id, job=run.job, stage=stage, count=1, seconds=seconds)
        sums = {"count": Total.count + 1, "seconds": Total.seconds + seconds}
        db.execute(row.on_conflict_do_update(index_elements=list(Total.__table__.primary_key), set_=sums))
    alike = (Run.project_id == run.project_id, Run.job == run.job)
    oldest = select(Run.started_at).where(*alike).order_by(Run.started_at.desc()).offset(_KEPT_RUNS).limit(1)
    db.execute(delete(Run).where(*alike, Run.started_at <= oldest.scalar_subquery()))
