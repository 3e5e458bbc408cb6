"""Run a tuned model's encoder ahead of the queue, so that no round has to wait for it.

A round pre-fills a task from the tuned model only if the text's vectors are at hand, and else from the quick one. This
job encodes the queue, and then the tasks that are likeliest to join it. It works a few seconds at a time.
"""

import time
from itertools import compress

import numpy as np

from tutee.projects.loop.scores import unpack
from tutee.projects.models import open_serving
from tutee.projects.runtime import JobContext
from tutee.store import queue
from tutee.store.database import Transaction
from tutee.store.models import model_record
from tutee.store.tables.projects import Project
from tutee.store.tasks import load_documents
from tutee.store.work import Job, JobName, enqueue
from tutee.text.batches import batches

_SLICE_SECONDS = 3.0
_AHEAD = 1000  # Tasks beyond the queue, at most.
_CHARACTERS_AHEAD = 500_000
_CHARACTERS_AT_ONCE = 3000


def encode_ahead_if_due(db: Transaction, project: Project, ranked: bool) -> None:
    """Ask for the job after a round that has `ranked` anew, or has left a task without the tuned model's suggestion."""
    serving = model_record(db, project.id, project.serving)
    if (
        serving
        and serving.tuned
        and (ranked or any(e.model != serving.version for e in queue.live_entries(db, project.id)))
    ):
        enqueue(db, Job(project.id, JobName.ENCODE))


def encode_ahead(job: JobContext) -> None:
    project, store = job.project(), job.runtime.store
    trainer, _ = open_serving(store, project) or (None, None)
    if trainer is None or trainer.tuned is None:
        return
    with store.session() as db:
        queued = [entry.task_id for entry in queue.live_entries(db, project.id)]
        order = list(dict.fromkeys([*queued, *_likeliest(db, project)]))
        found = {int(document.id): document for document in load_documents(db, project.id, order)}
    documents = [found[task_id] for task_id in order if task_id in found]
    ends = np.cumsum([len(document.text) for document in documents])
    documents = documents[: max(len(queued), int(ends.searchsorted(_CHARACTERS_AHEAD)))]
    missing = list(compress(documents, np.logical_not(trainer.encoded(documents))))
    deadline, done = time.monotonic() + _SLICE_SECONDS, 0
    for batch in batches((len(document.text) for document in missing), _CHARACTERS_AT_ONCE):
        trainer.encode(missing[batch])
        done = batch.stop
        if time.monotonic() > deadline:
            break
    if not done or trainer.encoded(documents).count(False) >= len(missing):  # Done, or the cache has no room.
        return
    with job.lease.session() as db:
        if any(int(document.id) in queued for document in missing[:done]):
            enqueue(db, Job(project.id, JobName.ROUND))
        if done < len(missing):
            enqueue(db, job.lease.job)


def _likeliest(db: Transaction, project: Project) -> list[int]:
    """The open tasks that the last ranking put first."""
    ranking = queue.find_ranking(db, project.id)
    if ranking is None:
        return []
    ids = np.fromiter(queue.open_ids(db, project.id), np.int64)
    return [*(task.id for task in ranking.head), *ids[np.argsort(unpack(ids, [ranking.scores]))[:_AHEAD]].tolist()]
