"""Compare whole pages of tasks with the store, to find what no timestamp or count shows.

A scan reads every task, as fast as it can. Between scans a rolling comparison reads a page now and then, of all tasks
and of the annotated ones, and starts a scan if it finds a difference.
"""

import time
from typing import NamedTuple

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.projects.runtime import JobContext
from tutee.projects.sync.progress import SLICE_SECONDS, SyncProgress, read_progress, start_scan, sync_progress
from tutee.projects.sync.tasks import forget_tasks, refresh_tasks, set_aside, store_tasks
from tutee.store import dropped
from tutee.store.database import Transaction
from tutee.store.tasks import ids_stored_before, set_scan_position
from tutee.store.work import Job, JobName, enqueue

_SCAN_PAGE, _ROLLING_PAGE = 2000, 500
_SHORTEST_REST = 14.0  # A step follows each poll, at most.
_REST = 30  # Times as long as a step took, which bounds the comparison's share of Label Studio.


class _Compared(NamedTuple):
    last: int | None  # The id after which the next page begins; None at the end.
    differed: bool


def read_project(job: JobContext) -> Json:
    """The project as Label Studio has it. Raises if its id is now another's, whose tasks must not be taken in."""
    project = job.project()
    remote = job.runtime.label_studio.project(project.id)
    if remote["created_at"] != project.created_at:
        raise TuteeError(
            f"Project {project.id} in this Label Studio is not the one that tutee was connected to. Check "
            f"LABEL_STUDIO_URL, or give the old one up with `tutee disconnect {project.id}`."
        )
    return remote


def compare(job: JobContext) -> None:
    """The background job: a slice of the scan that is under way, or else a step of the rolling comparison."""
    read_project(job)
    if job.project().scan_after is None:
        _roll(job)
    scan_slice(job)


def scan_everything(job: JobContext) -> None:
    """Read every task now."""
    read_project(job)
    with job.lease.session() as db:
        start_scan(db, job.project(db))
    finish_scan(job)


def finish_scan(job: JobContext) -> None:
    while job.project().scan_after is not None:
        scan_slice(job)


def scan_slice(job: JobContext) -> None:
    """Go on for a few seconds with the scan that is under way, if one is."""
    deadline = time.monotonic() + SLICE_SECONDS
    while (after := job.project().scan_after) is not None:
        if time.monotonic() > deadline:
            with job.lease.session() as db:
                enqueue(db, Job(job.project_id, JobName.SCAN))
            return
        began = time.time()
        last = _compare_page(job, after, _SCAN_PAGE).last
        with job.lease.session() as db, sync_progress(db, job.project_id) as progress:
            project = job.project(db)
            if project.scan_after == after and progress.pass_began_at <= began:  # Or another scan began meanwhile.
                set_scan_position(project, last)
                if last is None:
                    _end_pass(db, project.id, progress)
                    progress.next_step_at = time.time() + _SHORTEST_REST
                    enqueue(db, Job(project.id, JobName.ROUND))


def compare_annotated(job: JobContext) -> None:
    """Read every annotated task now."""
    after: int | None = 0
    while after is not None:
        after = _compare_page(job, after, _SCAN_PAGE, annotated=True).last


def _roll(job: JobContext) -> None:
    with job.runtime.store.session() as db:
        position = read_progress(db, job.project_id)
    if (began := time.time()) < position.next_step_at:
        return
    of_all = annotated = _compare_page(job, position.after, _ROLLING_PAGE)
    if position.after or of_all.last:  # Labels matter most, and in a large pool would seldom have their turn.
        annotated = _compare_page(job, position.annotated_after, _ROLLING_PAGE, annotated=True)
    with job.lease.session() as db:
        project = job.project(db)
        with sync_progress(db, project.id) as progress:
            progress.after, progress.annotated_after = of_all.last or 0, annotated.last or 0
            progress.next_step_at = time.time() + max(_SHORTEST_REST, _REST * (time.time() - began))
            if of_all.last is None and project.scan_after is None:
                _end_pass(db, project.id, progress)
        if (of_all.differed or annotated.differed) and project.scan_after is None:
            start_scan(db, project)


def _compare_page(job: JobContext, after: int, size: int, annotated: bool = False) -> _Compared:
    """Make the store equal to Label Studio, for the tasks of one page and for the ids that lie between them."""
    client, began = job.runtime.label_studio, time.time()
    page = client.page(job.project_id, after, annotated=annotated, size=size)
    sent = {*(task["id"] for task in page.tasks), *page.unreadable}
    last = page.last_id if page.remaining else None
    differed = store_tasks(job, page.tasks, began)
    set_aside(job, page.unreadable)
    with job.lease.session() as db:
        missing = ids_stored_before(db, job.project_id, began, after, last, annotated) - sent
        if not annotated:
            forget_tasks(db, job.project(db), missing)
    if annotated and missing:
        refresh_tasks(job, sorted(missing))
    return _Compared(last, differed or bool(missing))


def _end_pass(db: Transaction, project_id: int, progress: SyncProgress) -> None:
    """Every task has been compared, so it is now known why annotations vanished before this pass began."""
    if progress.restored:
        dropped.keep_as_lost(db, project_id)
    dropped.delete_returned(db, project_id)
    dropped.discard(db, project_id, lost=False, before=progress.pass_began_at)
    progress.restored, progress.after, progress.pass_began_at = False, 0, time.time()
