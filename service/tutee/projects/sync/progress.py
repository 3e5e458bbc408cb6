"""How far the comparison with Label Studio has come, and starting a scan."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar

from tutee.store.database import Transaction
from tutee.store.state import read_state, write_state
from tutee.store.tables.projects import Project
from tutee.store.tasks import set_scan_position
from tutee.store.work import Job, JobName, enqueue

SLICE_SECONDS = 4.0

Counts = tuple[int, int]  # Tasks and annotations.


@dataclass
class SyncProgress:
    NAME: ClassVar[str] = "sync"
    VERSION: ClassVar[int] = 1

    cursor_seen_at: float | None = None  # When the cursor last moved; None once nothing can still turn up behind it.
    scanned_counts: Counts | None = None  # Label Studio's, as the last scan began.
    miscount: Counts = (0, 0)  # How far its counts were from the store's although a scan had just ended.
    restored: bool = False  # Whether it has gone back in time since the last scan ended.

    # The rolling comparison: the last ids that it read, among all tasks and among the annotated ones.
    after: int = 0
    annotated_after: int = 0
    pass_began_at: float = 0.0  # Of the pass over all tasks that is under way, by a scan or by the rolling comparison.
    next_step_at: float = 0.0


def read_progress(db: Transaction, project_id: int) -> SyncProgress:
    return read_state(db, project_id, SyncProgress) or SyncProgress()


@contextmanager
def sync_progress(db: Transaction, project_id: int) -> Iterator[SyncProgress]:
    """A project's progress, which is saved at the end of the block."""
    progress = read_progress(db, project_id)
    yield progress
    write_state(db, project_id, progress)


def start_scan(db: Transaction, project: Project, counts: Counts | None = None) -> None:
    """Have every task read again, from the first."""
    set_scan_position(project, 0)
    with sync_progress(db, project.id) as progress:
        progress.scanned_counts, progress.pass_began_at = counts, time.time()
    enqueue(db, Job(project.id, JobName.SCAN), delay=2 * SLICE_SECONDS)  # In case the caller does not finish it.


def suspect_restore(db: Transaction, project: Project) -> None:
    """Note that Label Studio has an older state than tutee saw, so that what the scan misses is kept as lost."""
    with sync_progress(db, project.id) as progress:
        is_news, progress.restored = not progress.restored, True
    if is_news:
        start_scan(db, project)
        enqueue(db, Job(project.id, JobName.ADOPT))  # The backup may lack tutee's backend and webhook.
