"""The round's first stage: bring the store up to date with Label Studio.

It reads only the tasks whose timestamps lie past its cursor. Deletions and bulk edits never show up there: differing
counts start a scan at once, and the rolling comparison finds the rest.
"""

import time

from tutee.core.data import Json
from tutee.label_studio.protocol import timestamp
from tutee.projects.runtime import JobContext, Runtime
from tutee.projects.sync.label_config import take_label_config
from tutee.projects.sync.progress import Counts, SyncProgress, read_progress, start_scan, sync_progress
from tutee.projects.sync.scan import compare_annotated, finish_scan, read_project, scan_everything, scan_slice
from tutee.projects.sync.tasks import set_aside, store_tasks
from tutee.store import tasks
from tutee.store.database import Transaction
from tutee.store.leases import holding
from tutee.store.work import Job, JobName, enqueue

_OVERLAP_SECONDS = 3.0  # A write can be stamped before a read and be committed after it.


def sync(job: JobContext) -> Json:
    """Fetch and store what has changed, and return the project as Label Studio has it."""
    client = job.runtime.label_studio
    project = job.project()
    began = time.time()
    with job.runtime.store.session() as db:
        seen_at = read_progress(db, project.id).cursor_seen_at
    page = None
    if project.cursor is not None:
        page = client.page(project.id, since=project.cursor - (_OVERLAP_SECONDS if seen_at else 0))
    remote = _follow_project(job)  # After the tasks: a label that they use is then in the config.
    counts = (remote["task_number"] or 0, remote["total_annotations_number"] or 0)

    if page is None or page.remaining:  # At the start, or after a big import: the labels now, the rest with a scan.
        cursor, seen_at = client.last_change(project.id) or 0.0, None
        compare_annotated(job)
    else:
        store_tasks(job, page.tasks, began)
        set_aside(job, page.unreadable)
        cursor = max([project.cursor or 0.0, *(timestamp(task["updated_at"]) for task in page.tasks)])
        if cursor != project.cursor:
            seen_at = time.time()
        elif seen_at and began > seen_at + _OVERLAP_SECONDS:
            seen_at = None

    with job.lease.session() as db:
        is_quiet, project = cursor == project.cursor, job.project(db)
        tasks.mark_synced(project, cursor, remote["title"] or "")
        with sync_progress(db, project.id) as progress:
            progress.cursor_seen_at = seen_at
            idle = project.scan_after is None
            must_scan = not page or page.remaining or (idle and _miscounted(db, project.id, progress, counts, is_quiet))
            if not idle or time.time() >= progress.next_step_at:  # A disconnect drops the job of a scan under way.
                enqueue(db, Job(project.id, JobName.SCAN))
        if must_scan:
            start_scan(db, project, counts)
    if must_scan or progress.restored:
        scan_slice(job)
    return remote


def catch_up(runtime: Runtime, project_id: int, whole_pool: bool) -> None:
    """Make the store's labels, or all of its tasks, equal to Label Studio's now, even if no worker is running."""
    with holding(runtime.store, Job(project_id, JobName.ROUND)) as lease:
        sync(JobContext(runtime, lease))
    with holding(runtime.store, Job(project_id, JobName.SCAN)) as lease:
        job = JobContext(runtime, lease)
        (scan_everything if whole_pool else compare_annotated)(job)
        finish_scan(job)


def _follow_project(job: JobContext) -> Json:
    """Read the project itself, and take in a change to its labelling config."""
    remote = read_project(job)
    if remote["label_config"] != job.project().label_config:
        with job.lease.session() as db:
            take_label_config(db, job.project(db), remote["label_config"])
    return remote


def _miscounted(db: Transaction, project_id: int, progress: SyncProgress, counts: Counts, is_quiet: bool) -> bool:
    """Whether Label Studio's counts call for a scan.

    While people label, the counts of annotations differ merely for having been taken a moment apart. A difference that
    a scan did not remove is remembered, so that it starts no other.
    """
    stored = (tasks.count_by_state(db, project_id).total(), tasks.count_submitted(db, project_id))
    difference = (counts[0] - stored[0], counts[1] - stored[1])
    if counts == progress.scanned_counts:
        progress.miscount = difference
    progress.scanned_counts = None
    return difference[0] != progress.miscount[0] or (is_quiet and difference[1] != progress.miscount[1])
