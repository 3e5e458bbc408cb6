"""The round's ranking stage: score as much of the pool as the time allows, and keep the most useful tasks in order.

A pool that fits in the time is ranked whole. Of a larger one the round scores a shortlist (the most useful by earlier
scores, and a fresh sample) and leaves the rest to the background sweep. Only the first ranking, which has no earlier
scores to go by, may take long.
"""

import time
from itertools import compress
from typing import Any

import numpy as np

from tutee.core.data import Document
from tutee.projects.context import ProjectContext
from tutee.projects.loop.demand import Demand
from tutee.projects.loop.scores import Ids, pack, ranking_strategy, unpack
from tutee.projects.machine_labels import disputed_tasks
from tutee.projects.runtime import JobContext
from tutee.projects.teacher.answers import rankable_ids
from tutee.selection.checks import held_back
from tutee.selection.planning import Role
from tutee.selection.shortlist import shortlist
from tutee.selection.strategy import Priorities, Strategy
from tutee.store import queue
from tutee.store.database import Transaction
from tutee.store.tables.projects import Project
from tutee.store.tables.queue import RankedTask, Ranking
from tutee.store.tasks import load_documents
from tutee.training.trainer import Trainer

_FIRST_SECONDS, _LATER_SECONDS = 2.5, 0.2  # Of processor time.
_HEAD_WINDOWS = 3  # The stored head lasts this many windows, so topping up needs no ranking.
_FIRST_CHUNK = 100
_LARGEST_CHUNK = 5000
_FEWEST_SCORED = 48
_ENCODED_WORDS = 600  # For each of those seconds, once the round has scored that many.
_SCORED_EARLIER = "in doubt when it was last scored"


def current_ranking(db: Transaction, project: Project) -> Ranking | None:
    """The stored ranking, unless the model or the pool has changed since."""
    ranking = queue.find_ranking(db, project.id)
    if ranking is None or ranking.model != project.ranker:
        return None
    scanning = project.scan_after is not None  # The pool changes with every page, and is ranked once at the end.
    return ranking if scanning or ranking.pool_revision == queue.queue_state(db, project.id).pool_revision else None


def rank(job: JobContext, context: ProjectContext, demand: Demand) -> Ranking:
    """Make and store a new ranking. Without a model its head is empty."""
    project, store = context.project, job.runtime.store
    with job.lease.session() as db:
        old = queue.find_ranking(db, project.id)
        if project.ranker and old and not old.model:
            _release_first_checks(db, context)
    with store.session() as db:
        pool_revision = queue.queue_state(db, project.id).pool_revision
        taken = [entry.task_id for entry in queue.taken_entries(db, project.id)]
        barred = [*held_for_checks(db, context), *queue.open_checks(db, project.id), *taken]
        ids = np.fromiter(rankable_ids(db, project.id, barred), np.int64)
        old, swept = queue.find_ranking(db, project.id), queue.swept_scores(db, project.id)
        priorities = unpack(ids, [old.scores if old else b"", *swept.values()])
        eligible = ~np.isin(ids, barred)
        disputed = disputed_tasks(db, project.id)
        missing = max(0, demand.spare - len(queue.live_entries(db, project.id)))
    # Tasks that are queued already do not refill the spare ones.
    size = _HEAD_WINDOWS * demand.window + min(2 * missing, demand.spare)
    generation = old.generation + 1 if old else 1
    scored: dict[int, Document] = {}
    head: dict[int, str] = {}
    if ranker := ranking_strategy(store, context):
        trainer, strategy = ranker
        still_open = set(np.intersect1d(ids[eligible], list(disputed)).tolist())
        head = {task_id: reason for task_id, reason in disputed.items() if task_id in still_open}
        rng = np.random.default_rng([context.config.seed, generation])
        seconds = _LATER_SECONDS if old and old.model else _FIRST_SECONDS
        scored = _score(job, trainer, strategy, ids, priorities, rng, seconds)
        offered = [position for position in scored if eligible[position]]
        for choice in strategy.choose([scored[position] for position in offered], priorities[offered], size):
            head.setdefault(int(ids[offered[choice.position]]), choice.reason)
        if len(head) < size:
            known = np.flatnonzero(eligible & ~np.isnan(priorities))
            for task_id in ids[known[np.argsort(priorities[known])]][:size].tolist():
                head.setdefault(task_id, _SCORED_EARLIER)
    ranking = Ranking(
        project_id=project.id,
        generation=generation,
        model=project.ranker,
        pool_revision=pool_revision,
        head=[RankedTask(*task) for task in head.items()],
        complete=not ranker or len(head) == int(eligible.sum()),
        unranked=int(np.isnan(priorities).sum()),
        stale=len(ids) - len(scored),
        scores=pack(ids, priorities),
    )
    with job.lease.session() as db:
        queue.save_ranking(db, ranking, swept.keys())
    return ranking


def held_for_checks(db: Transaction, context: ProjectContext) -> list[int]:
    """The front of the pool's random order, from which checks are drawn."""
    project_id = context.project.id
    return queue.first_usable(db, project_id, held_back(queue.count_usable(db, project_id), context.batch(0)))


def _release_first_checks(db: Transaction, context: ProjectContext) -> None:
    """Before the first model the whole queue is checks. Let the model have those that no later check will need."""
    project_id = context.project.id
    taken = [entry.task_id for entry in queue.taken_entries(db, project_id)]
    needed = {*held_for_checks(db, context), *queue.open_audited(db, project_id), *taken}
    released = [task_id for task_id in queue.open_checks(db, project_id) if task_id not in needed]
    queue.set_role(db, project_id, released, Role.CHOSEN)
    queue.empty_queue(db, project_id)


def _score(
    job: JobContext,
    trainer: Trainer[Any],
    strategy: Strategy,
    ids: Ids,
    priorities: Priorities,
    rng: np.random.Generator,
    seconds: float,
) -> dict[int, Document]:
    """Update `priorities`, in chunks that grow while there is time. Returns the documents scored, by position."""
    scored: dict[int, Document] = {}
    waiting = np.arange(len(ids))
    size = _FIRST_CHUNK
    allowance = _ENCODED_WORDS * seconds
    deadline = time.process_time() + seconds
    while len(waiting) and size >= _FIRST_CHUNK // 4:
        began = time.process_time()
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
        now = time.process_time()
        size = min(_LARGEST_CHUNK, 8 * size, int(len(picked) * (deadline - now) / (now - began)))
    return scored
