"""The sweep: encode and score, in the background, the part of the pool that rounds have no time for.

Each shard is a job of its own, so that workers on any host share them and a restart loses at most one. After a sweep
the project rests three times as long as it worked, which bounds its share of the processor.
"""

import time

import numpy as np
from sqlalchemy import case, select
from sqlalchemy.orm import Session

from tutee.encoders.vector_cache import passing_through
from tutee.projects.context import ProjectContext
from tutee.projects.loop.scores import pack, serving_strategy
from tutee.projects.runtime import JobContext
from tutee.store.database import change_project, count_rows
from tutee.store.tables.labels import Task
from tutee.store.tables.projects import Project
from tutee.store.tables.queue import Ranking, SweptShard
from tutee.store.tables.work import Work
from tutee.store.tasks import load_documents
from tutee.store.work import Job, JobName, enqueue

_REST = 3
_KEPT_SHARE = 0.03


def _shards_left(db: Session, project_id: int) -> int:
    return count_rows(db, Work.project_id == project_id, Work.job == JobName.SWEEP)


def start_sweep_if_due(db: Session, context: ProjectContext, ranking: Ranking) -> None:
    """Before the first model, a sweep only encodes."""
    project = context.project
    state = [project.serving, project.characters]
    useful = project.serving or project.encoder not in (None, "none")
    if not useful or not ranking.stale or project.swept == state or project.paused or _shards_left(db, project.id):
        return
    if project.scan_after is not None:  # Its short slices would have to take turns with long shards.
        return
    # Texts that no model has scored do not wait for the rest to end.
    if time.time() < project.sweep_after and not (ranking.unranked and project.serving):
        return
    shards = db.scalars(select(Task.shard).where(Task.of(project.id, "open")).distinct()).all()
    for shard in shards:
        enqueue(db, Job(project.id, JobName.SWEEP, shard))
    change_project(db, project.id, swept=state, sweep_shards=len(shards), sweep_after=time.time())


def sweep_shard(job: JobContext) -> str:
    context, shard, started = ProjectContext(job.project()), job.lease.job.part, time.time()
    project_id = job.project_id
    with job.runtime.store.session() as db:
        ids = db.scalars(
            select(Task.id).where(Task.project_id == project_id, Task.shard == shard, Task.state == "open")
        )
        documents = load_documents(db, project_id, ids.all())
    with job.stage("sweep"):
        serving = serving_strategy(job.runtime.store, context)
        with passing_through():
            if serving:
                priorities = serving[1].priorities(documents)
            else:
                context.trainer.encode(documents)
        if serving:  # The next round will want the best of these, even if the cache is full.
            serving[0].encode([documents[at] for at in np.argsort(priorities)[: 1 + int(_KEPT_SHARE * len(documents))]])
    with job.lease.session() as db:
        if serving:
            scores = pack([int(document.id) for document in documents], priorities)
            db.merge(SweptShard(project_id=project_id, shard=shard, scores=scores))
        rest_from = case((Project.sweep_after > started, Project.sweep_after), else_=started)
        change_project(db, project_id, sweep_after=rest_from + (1 + _REST) * (time.time() - started))
        waiting = count_rows(db, Work.project_id == project_id, Work.job == JobName.SWEEP, Work.owner.is_(None))
        if serving and not waiting:  # Among the last: rank again, with what the sweep has found.
            change_project(db, project_id, pool_revision=Project.pool_revision + 1)
            enqueue(db, Job(project_id, JobName.ROUND))
    return f"{'scored' if serving else 'encoded'} {len(documents)} tasks"
