"""The sweep: encode and score, in the background, the part of the pool that rounds have no time for.

Each shard is a job of its own, so that workers on any host share them and a restart loses at most one. After a sweep
the project rests three times as long as it worked, which bounds its share of the processor.
"""

import time

import numpy as np

from tutee.encoders.vector_cache import passing_through
from tutee.projects.context import ProjectContext
from tutee.projects.loop.scores import pack, ranking_strategy
from tutee.projects.runtime import JobContext
from tutee.store import queue
from tutee.store.database import Transaction
from tutee.store.tables.queue import Ranking
from tutee.store.tasks import load_documents
from tutee.store.work import Job, JobName, enqueue, jobs_of

_REST = 3
_KEPT_SHARE = 0.03  # Of a shard's texts, the most useful, whose vectors the next round will want.


def start_sweep_if_due(db: Transaction, context: ProjectContext, ranking: Ranking) -> None:
    """Enqueue a sweep's shards if the ranking left tasks out. Before the first model, a sweep only encodes."""
    project = context.project
    state = queue.queue_state(db, project.id)
    useful = project.ranker or project.encoder not in (None, "none")
    done = (state.swept_model, state.swept_characters) == (project.ranker, project.characters)
    if not useful or not ranking.stale or done or project.paused:
        return
    if project.scan_after is not None:  # A scan's short slices would have to take turns with long shards.
        return
    # Texts that no model has scored do not wait for the rest to end.
    if time.time() < state.sweep_after and not (ranking.unranked and project.ranker):
        return
    if any(work.job == JobName.SWEEP for work in jobs_of(db, project.id)):
        return
    shards = queue.open_shards(db, project.id)
    for shard in shards:
        enqueue(db, Job(project.id, JobName.SWEEP, shard))
    queue.begin_sweep(db, project.id, project.ranker, project.characters, len(shards))


def sweep_shard(job: JobContext) -> str:
    """Score one shard's open tasks, or only encode them while there is no model."""
    started = time.time()
    context = ProjectContext(job.project())
    project_id, shard = job.project_id, job.lease.job.part
    with job.runtime.store.session() as db:
        documents = load_documents(db, project_id, queue.open_in_shard(db, project_id, shard))
    with job.stage("sweep"):
        ranker = ranking_strategy(job.runtime.store, context)
        if ranker:
            trainer, strategy = ranker
            with passing_through():
                priorities = strategy.priorities(documents)
            best = np.argsort(priorities)[: 1 + int(_KEPT_SHARE * len(documents))]
            trainer.encode([documents[position] for position in best])  # These are kept even if the cache is full.
        else:
            with passing_through():
                context.trainer.encode(documents)
    with job.lease.session() as db:
        queue.postpone_next_sweep(db, project_id, started, (1 + _REST) * (time.time() - started))
        if not ranker:
            return f"encoded {len(documents)} tasks"
        queue.save_swept_scores(db, project_id, shard, pack([int(document.id) for document in documents], priorities))
        if not any(work.job == JobName.SWEEP and not work.owner for work in jobs_of(db, project_id)):
            queue.invalidate_ranking(db, project_id)  # It was among the last: rank with what the sweep has found.
            enqueue(db, Job(project_id, JobName.ROUND))
    return f"scored {len(documents)} tasks"
