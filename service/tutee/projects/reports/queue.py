"""What the status says of the annotators' queue."""

from typing import NamedTuple

from tutee.store import queue
from tutee.store.database import Transaction


class QueueReport(NamedTuple):
    tasks: list[int]  # Those that someone can get, in order.
    reasons: list[str]
    taken: int  # Tasks that people have open or have postponed, as far as tutee can tell.
    ranked: int  # Open tasks that a model has scored.
    sweep_shards: int
    warnings: list[str]  # Why people cannot get tasks.


def queue_report(db: Transaction, project_id: int, open_tasks: int) -> QueueReport:
    """Describe the queue of a project whose pool has `open_tasks`."""
    entries, taken = queue.live_entries(db, project_id), len(queue.taken_entries(db, project_id))
    ranking = queue.find_ranking(db, project_id)
    warnings = []
    if taken and not entries:
        warnings.append(
            f"Nobody can get a new task: all that is left ({taken:,}) is open on someone's screen or postponed. "
            "Label Studio keeps such a task for that person for a day. Ask them to submit or skip, or import more."
        )
    return QueueReport(
        tasks=[entry.task_id for entry in entries],
        reasons=[entry.reason for entry in entries],
        taken=taken,
        ranked=max(0, open_tasks - ranking.unranked) if ranking and ranking.model else 0,
        sweep_shards=queue.queue_state(db, project_id).sweep_shards,
        warnings=warnings,
    )
