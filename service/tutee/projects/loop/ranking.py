"""The round's ranking stage: score as much of the pool as the time allows, and keep the most useful tasks in order.

A pool that fits in the time is ranked whole. Of a larger one the round scores a shortlist (the most useful by earlier
scores, and a fresh sample) and leaves the rest to the background sweep.
"""

import time
from itertools import compress
from typing import Any

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from tutee.core.data import Document
from tutee.projects.context import ProjectContext
from tutee.projects.loop.scores import Ids, pack, serving_strategy, unpack
from tutee.projects.machine_labels import disputed_tasks
from tutee.projects.runtime import JobContext
from tutee.selection.checks import checks_due
from tutee.selection.shortlist import shortlist
from tutee.selection.strategy import Priorities, Strategy
from tutee.store.database import count_rows
from tutee.store.tables.labels import Task
from tutee.store.tables.queue import Ranking, SweptShard
from tutee.store.tasks import load_documents
from tutee.training.trainer import Trainer

RANK_SECONDS = 2.5
_FIRST_CHUNK = 100
_LARGEST_CHUNK = 5000
_FEWEST_SCORED = 48
_ENCODED_WORDS = 2000  # In a round, once it has scored that many.
_SCORED_EARLIER = "in doubt when it was last scored"
_RANDOM = "drawn at random, as there is no model yet"
_LEFT_OVER = "drawn at random, as no ranked task is left"


def rank(job: JobContext, context: ProjectContext, size: int) -> Ranking:
    """`size` is how many tasks the head should have."""
    project, store = context.project, job.runtime.store
    with store.session() as db:
        ids = np.fromiter(
            db.scalars(select(Task.id).where(Task.of(project.id, "open")).order_by(Task.random_key)), np.int64
        )
        old = db.get(Ranking, project.id)
        shards = db.scalars(select(SweptShard).where(SweptShard.project_id == project.id)).all()
        priorities = unpack(ids, [old.scores if old else b"", *(shard.scores for shard in shards)])
        held, disputed = held_for_checks(db, context), disputed_tasks(db, project.id)
        checks = db.scalars(select(Task.id).where(Task.project_id == project.id, Task.role == "check")).all()
    # Were the strategy free to take the hard texts from the front of the random order, checks would flatter the model.
    eligible = ~np.isin(ids, [*held, *checks])
    generation = (old.generation if old else 0) + 1
    scored: dict[int, Document] = {}
    still_open = set(np.intersect1d(ids[eligible], list(disputed)).tolist())
    head = {task_id: reason for task_id, reason in disputed.items() if task_id in still_open}
    if serving := serving_strategy(store, context):
        scored = _score(job, *serving, ids, priorities, np.random.default_rng([context.config.seed, generation]))
        offered = [at for at in scored if eligible[at]]
        for choice in serving[1].choose([scored[at] for at in offered], priorities[offered], size):
            head.setdefault(int(ids[offered[choice.position]]), choice.reason)
        if len(head) < size:
            swept = np.flatnonzero(eligible & ~np.isnan(priorities))
            _top_up(head, ids[swept[np.argsort(priorities[swept])]], size, _SCORED_EARLIER)
    _top_up(head, ids[~np.isin(ids, checks)][::-1], size, _LEFT_OVER if serving else _RANDOM)
    ranking = Ranking(
        project_id=project.id,
        generation=generation,
        model=project.serving,
        pool_revision=project.pool_revision,
        head=list(head.items()),
        unranked=int(np.isnan(priorities).sum()),
        stale=len(ids) - len(scored),
        scores=pack(ids, priorities),
    )
    with job.lease.session() as db:
        db.merge(ranking)
        merged = [shard.shard for shard in shards]
        db.execute(delete(SweptShard).where(SweptShard.project_id == project.id, SweptShard.shard.in_(merged)))
    return ranking


def held_for_checks(db: Session, context: ProjectContext) -> list[int]:
    """The front of the pool's random order, from which checks are drawn."""
    usable = (Task.project_id == context.project.id, Task.state != "unusable")
    count = checks_due(count_rows(db, *usable), context.batch(0))
    return list(db.scalars(select(Task.id).where(*usable).order_by(Task.random_key).limit(count)))


def _top_up(head: dict[int, str], ids: Ids, size: int, reason: str) -> None:
    for task_id in ids[:size].tolist():
        if len(head) < size:
            head.setdefault(task_id, reason)


def _score(
    job: JobContext,
    trainer: Trainer[Any],
    strategy: Strategy,
    ids: Ids,
    priorities: Priorities,
    rng: np.random.Generator,
) -> dict[int, Document]:
    """Updates `priorities`, in chunks that grow while there is time. Returns the documents scored, by position."""
    scored: dict[int, Document] = {}
    waiting = np.arange(len(ids))
    size, allowance = _FIRST_CHUNK, _ENCODED_WORDS
    deadline = time.monotonic() + RANK_SECONDS
    while len(waiting) and size >= _FIRST_CHUNK // 4:
        began = time.monotonic()
        picked = shortlist(priorities[waiting], min(size, len(waiting)), rng)
        picked = picked[np.argsort(priorities[waiting[picked]])]  # The most useful are the first to be encoded.
        positions = dict(zip(ids[waiting[picked]].tolist(), waiting[picked].tolist(), strict=True))
        waiting = np.delete(waiting, picked)
        with job.runtime.store.session() as db:
            documents = load_documents(db, job.project_id, list(positions))
        found = {positions[int(document.id)]: document for document in documents}
        chunk = dict(compress(found.items(), trainer.encoded(documents)))
        for position, document in found.items():
            if position not in chunk and (allowance > 0 or len(scored) + len(chunk) < _FEWEST_SCORED):
                allowance -= len(trainer.kind.words(document))
                chunk[position] = document
        priorities[list(chunk)] = strategy.priorities(list(chunk.values()))
        scored |= chunk
        now = time.monotonic()
        size = min(_LARGEST_CHUNK, 8 * size, int(len(picked) * (deadline - now) / (now - began)))
    return scored
