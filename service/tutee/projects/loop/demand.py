"""How many tasks the queue needs, and which of its tasks people have taken.

Label Studio locks a task for a day when someone opens it, and frees it only at their Submit or Skip. Once every task
of the queue is locked, it tells the next person that nothing is left. It neither reports locks nor sends a webhook for
them, so polling could not find them, however often. Hence the queue holds more tasks than can be locked unseen:

- Someone who opens a task and stays silent holds only that one, so there is a spare task for every account.
- Postponing a task saves a draft, which the next poll sees. `_HEADROOM` more cover the time until then.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from tutee.core.data import Json
from tutee.label_studio.predictions import queued_prediction
from tutee.label_studio.protocol import timestamp
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import JobContext
from tutee.projects.sync.tasks import refresh_tasks
from tutee.store import queue
from tutee.store.database import Transaction
from tutee.store.queue import ServedLabel
from tutee.store.runs import recent_runs
from tutee.store.tables.queue import Standing
from tutee.store.work import JobName

_LOCK_SECONDS = 24 * 3600
_HEADROOM = 48
_MOST_MEMBERS = 150  # Accounts that get a spare task.
_RECOUNT_SECONDS = 60
_LARGEST_WINDOW = 100
_BATCH_AHEAD = 10  # The most of a batch that the window holds. It is topped up for the rest.
_AT_WORK_SECONDS = 600
_BUSY_SECONDS = 30
_RECENT_LABELS = 500
_RECENT_ROUNDS = 10


@dataclass(frozen=True)
class Demand:
    """What the people at work ask of the queue. Sizes are in tasks."""

    window: int
    least_window: int  # A shorter one is topped up.
    spare: int
    people: frozenset[int]  # Those who have labelled lately.
    busy: bool  # Whether anyone is labelling right now.
    recent: Sequence[ServedLabel]


def measure_demand(db: Transaction, context: ProjectContext) -> Demand:
    """The window holds a batch, and twice what people have open or will label before a round has answered."""
    project_id = context.project.id
    recent = queue.last_served(db, project_id, _RECENT_LABELS)
    # Label Studio's clock may differ from tutee's, but the newest label has a time by both.
    now = recent[-1].labelled_at + time.time() - recent[-1].stored_at if recent else 0.0
    people = {label.annotator for label in recent if label.annotator and now - label.labelled_at < _AT_WORK_SECONDS}
    rate = sum(now - label.labelled_at < _BUSY_SECONDS for label in recent) / _BUSY_SECONDS
    round_seconds = median([run.seconds for run in recent_runs(db, project_id, _RECENT_ROUNDS, JobName.ROUND)] or [0])
    under_way = max(1, len(people)) + int(rate * round_seconds)
    batch = context.batch(queue.count_served(db, project_id))
    window = min(_LARGEST_WINDOW, min(batch, _BATCH_AHEAD) + 2 * under_way)
    spare = _HEADROOM + min(_MOST_MEMBERS, queue.queue_state(db, project_id).members)
    return Demand(window, min(window, under_way + 1), spare, frozenset(people), rate > 0, recent)


def inspect_queue(job: JobContext, remote: Json) -> dict[int, Json]:
    """Read the queue's tasks from Label Studio, and note which are taken. `remote` is the project as it has it."""
    project_id = job.project_id
    with job.runtime.store.session() as db:
        listed, state = queue.queued_task_ids(db, project_id), queue.queue_state(db, project_id)
    tasks = refresh_tasks(job, listed)
    recount = time.time() - state.members_counted_at > _RECOUNT_SECONDS
    members = job.runtime.label_studio.count_members(remote["organization"]) if recount else None
    with job.lease.session() as db:
        if members:
            queue.set_members(db, project_id, members)
        if not job.project(db).prefill_checks:
            queue.demote_aided_checks(db, project_id, listed)
        window = [entry.task_id for entry in queue.live_entries(db, project_id) if entry.standing == Standing.WINDOW]
        overtaken = _overtaken(window, tasks, queue.last_served(db, project_id, _RECENT_LABELS))
        drafted = {task_id for task_id, task in tasks.items() if task["draft_exists"]}
        queue.mark_taken(db, project_id, overtaken | drafted)
        queue.release_taken(db, project_id, before=time.time() - _LOCK_SECONDS)
    return tasks


def _overtaken(window: Sequence[int], tasks: Mapping[int, Json], recent: Sequence[ServedLabel]) -> set[int]:
    """The tasks of the window that must be locked, as Label Studio gave someone a task behind them."""
    predictions = {task_id: queued_prediction(task) for task_id, task in tasks.items()}
    overtaken = set()
    last_submit: dict[int | None, float] = {}
    for label in recent:
        opened_at = last_submit.get(label.annotator)  # At the earliest.
        last_submit[label.annotator] = label.labelled_at
        served = predictions.get(label.task_id)
        if opened_at and served and timestamp(served["updated_at"]) < opened_at:
            for task_id in window:
                passed = predictions.get(task_id)
                if passed and timestamp(passed["updated_at"]) < opened_at and _score(passed) < _score(served):
                    overtaken.add(task_id)
    return overtaken


def _score(prediction: Json) -> float:
    return float(prediction["score"] or 0)
