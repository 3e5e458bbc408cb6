"""Keep the store's copy of a project's tasks equal to Label Studio's.

A round reads only the tasks that changed since its cursor. Deleted tasks never show up there, so whenever Label
Studio's counts differ from the store's, a scan reads every task. A scan of a big pool goes on in the background.
"""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.projects.runtime import JobContext
from tutee.projects.sync.tasks import forget_tasks, store_tasks, take_config
from tutee.store.database import change_project, count_rows
from tutee.store.tables.labels import Task
from tutee.store.tables.projects import Project
from tutee.store.work import Job, JobName, enqueue

if TYPE_CHECKING:
    from tutee.label_studio.protocol import Page

_OVERLAP_SECONDS = 3.0  # A write can be stamped before a read and be committed after it.
_SLICE_SECONDS = 4.0


def sync(job: JobContext) -> Json:
    """Returns the project as Label Studio has it."""
    client, project = job.runtime.label_studio, job.project()
    first = client.page(project.id, since=project.cursor, annotated=project.cursor is None)
    remote = client.project(project.id)  # After the tasks: a label that they use is then in the config.
    if remote["created_at"] != project.created_at:
        raise TuteeError(
            f"Project {project.id} in this Label Studio is not the one that tutee was connected to. Check "
            f"LABEL_STUDIO_URL, or give the old one up with `tutee disconnect {project.id}`."
        )
    if remote["label_config"] != project.label_config:
        now = client.now(project.id)
        with job.lease.session() as db:
            take_config(db, db.get_one(Project, project.id), remote["label_config"], now)
    # After a big import or a bulk action, the labels come now and the rest with the scan.
    in_bulk = project.cursor is not None and first.remaining
    for page in _with_later_labels(job, client.page(project.id, annotated=True) if in_bulk else first):
        store_tasks(job, page.tasks)
    with job.lease.session() as db:
        change_project(
            db, project.id, cursor=first.read_at - _OVERLAP_SECONDS, synced_at=time.time(), title=remote["title"] or ""
        )
        counts = [remote["task_number"], remote["total_annotations_number"]]
        scanned = counts == project.scanned_counts  # Then another scan would find nothing new.
        if not scanned:
            change_project(db, project.id, scanned_counts=None)
        differs = not scanned and _differs(db, project, counts, quiet=not first.tasks)
    if first.remaining or project.cursor is None or (differs and project.scan_after is None):
        start_scan(job, counts)
        scan(job)
    return remote


def start_scan(job: JobContext, counts: list[int] | None = None) -> None:
    with job.lease.session() as db:
        change_project(db, job.project_id, scan_after=0, scanned_counts=counts)
        enqueue(
            db, Job(job.project_id, JobName.SCAN), delay=2 * _SLICE_SECONDS
        )  # In case the caller does not finish it.


def finish_scan(job: JobContext) -> None:
    while job.project().scan_after is not None:
        scan(job)


def scan(job: JobContext) -> None:
    """One slice of the scan that is under way, if one is."""
    deadline = time.monotonic() + _SLICE_SECONDS
    while (project := job.project()).scan_after is not None:
        if time.monotonic() > deadline:
            with job.lease.session() as db:
                enqueue(db, Job(project.id, JobName.SCAN))
            return
        after, began = project.scan_after, time.time()
        page = job.runtime.label_studio.page(project.id, after)
        last = page.tasks[-1]["id"] if page.remaining else None
        store_tasks(job, page.tasks)
        with job.lease.session() as db:
            covered = select(Task.id).where(Task.project_id == project.id, Task.id > after, Task.stored_at < began)
            stored = db.scalars(covered if last is None else covered.where(Task.id <= last))
            forget_tasks(db, project.id, list(set(stored) - {task["id"] for task in page.tasks}))
            current = db.get_one(Project, project.id)
            if current.scan_after == after:  # Otherwise another scan has begun meanwhile.
                current.scan_after = last
            if last is None:
                enqueue(db, Job(project.id, JobName.ROUND))


def _with_later_labels(job: JobContext, page: "Page") -> Iterator["Page"]:
    yield page
    while page.remaining:
        page = job.runtime.label_studio.page(job.project_id, page.tasks[-1]["id"], annotated=True)
        yield page


def _differs(db: Session, project: Project, counts: list[int], quiet: bool) -> bool:
    """While people are labelling, the counts of annotations differ merely for having been taken a moment apart."""
    mine = Task.project_id == project.id
    annotations = select(func.coalesce(func.sum(Task.annotation_count), 0)).where(mine)
    annotated = annotations.where(Task.state.in_(("labelled", "unusable")))
    return count_rows(db, mine) != counts[0] or (quiet and db.scalar(annotated) != counts[1])
