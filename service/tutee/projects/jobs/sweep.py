"""The sweep: encode and score, in the background, the part of the pool that rounds have no time for.

Each shard is a job of its own, so that workers on any host share them and a restart loses at most one. After a sweep
the project rests three times as long as it worked, which bounds its share of the processor.

A large pool takes long to encode, so the first model's sweep goes over it twice. The first pass, whose jobs have
negative parts and so run first, encodes only the texts that a model with no transformer finds the most useful.
"""

import time
from itertools import compress

import numpy as np

from tutee.core.data import Document
from tutee.encoders.vector_cache import passing_through
from tutee.projects.context import ProjectContext
from tutee.projects.loop.scores import pack, ranking_strategy
from tutee.projects.runtime import JobContext
from tutee.selection.strategy import lowest_first
from tutee.store import queue
from tutee.store.database import Transaction
from tutee.store.tables.queue import Ranking
from tutee.store.tasks import load_documents
from tutee.store.work import Job, JobName, enqueue, jobs_of

_REST = 3
_FEWEST_SCOUTED = 4  # Shards.
_SCOUTED_SHARE = 0.1  # It holds over half of the texts that the real model would put in its first 3%.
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
    is_first = bool(project.ranker and not state.swept_model)
    if not is_first and any(work.job == JobName.SWEEP for work in jobs_of(db, project.id)):
        return
    shards = list(queue.open_shards(db, project.id))
    if is_first and len(shards) >= _FEWEST_SCOUTED:
        shards += [~shard for shard in shards]
    for shard in shards:
        enqueue(db, Job(project.id, JobName.SWEEP, shard))
    queue.begin_sweep(db, project.id, project.ranker, project.characters, len(shards))


def sweep_shard(job: JobContext) -> str:
    """Score one shard's open tasks, or only encode them while there is no model."""
    started = time.time()
    context = ProjectContext(job.project())
    project_id, shard = job.project_id, job.lease.job.part
    with job.runtime.store.session() as db:
        documents = load_documents(db, project_id, queue.open_in_shard(db, project_id, max(shard, ~shard)))
    with job.stage("sweep"):
        if shard < 0:
            documents = _promising(job, context, documents)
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
        waiting = [work.part for work in jobs_of(db, project_id) if work.job == JobName.SWEEP and not work.owner]
        if not any((part < 0) == (shard < 0) for part in waiting):
            queue.invalidate_ranking(db, project_id)  # It was among its pass's last: rank with what has been found.
            enqueue(db, Job(project_id, JobName.ROUND))
    return f"scored {len(documents)} tasks"


def _promising(job: JobContext, context: ProjectContext, documents: list[Document]) -> list[Document]:
    """The texts for a first pass to score: those that are encoded, and the likeliest of the others to be useful."""
    encoded = context.trainer.encoded(documents)
    others = [document for document, is_encoded in zip(documents, encoded, strict=True) if not is_encoded]
    rough = ranking_strategy(job.runtime.store, context, rough=True) if others else None
    order = lowest_first(rough[1].priorities(others)) if rough else []
    return [*compress(documents, encoded), *(others[at] for at in order[: 1 + int(_SCOUTED_SHARE * len(others))])]
