"""Exports for the dashboard and the API, kept in the store with their notes.

An export of the pool runs a model, so it is left to background jobs. Each fills in a part, so that workers on any host
share them and a restart loses at most one. A small model is one job. The other exports are made at once.
"""

import json
import logging
import tempfile
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tutee.core.errors import TuteeError
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.dispatch import BACKGROUND
from tutee.projects.reports.export import Contents, check_request, export, read_newest
from tutee.projects.reports.filled_pool import FilledRows, fill_tasks, write_pool
from tutee.projects.runtime import JobContext, Runtime
from tutee.store import downloads
from tutee.store.database import Store, StoreError, in_chunks
from tutee.store.heartbeats import alive
from tutee.store.leases import LeaseLost
from tutee.store.tables.server import Download, DownloadPart
from tutee.store.tasks import task_ids
from tutee.store.teacher_answers import count_answers
from tutee.store.work import Job, JobName, enqueue, jobs_of

log = logging.getLogger(__name__)

_PART_CHARACTERS = 500_000  # About a minute of encoding.
_COMMIT_SECONDS = 5.0  # A newer download may have been stored, with its job, after the jobs were read.


class UnknownDownload(TuteeError):
    def __init__(self) -> None:
        super().__init__("That file is not there. Exports are kept for a day; export it again.")


class NoWorker(TuteeError):
    pass


@dataclass(frozen=True)
class ExportedFile:
    name: str
    data: bytes
    notes: list[str]


def request_download(runtime: Runtime, project_id: int, contents: Contents, suffix: str, min_certainty: float) -> int:
    """Make an export, or have a job make it. Returns the download's id."""
    check_request(runtime, project_id, contents, suffix, min_certainty)
    with runtime.store.session() as db:
        download = downloads.add_download(db, project_id, contents, suffix, min_certainty)
        is_distilled = contents == Contents.SMALL or (contents == Contents.MODEL and count_answers(db, project_id))
        if contents == Contents.POOL or is_distilled:
            enqueue(db, Job(project_id, JobName.EXPORT, download.id))
            return download.id
    with _reporting_failure(runtime.store, download.id), _file_of(runtime.store, download) as (path, notes):
        notes += export(runtime, project_id, contents, path)
    return download.id


def run_export(job: JobContext) -> str | None:
    """The job of one long export, whose id is the job's part. For the pool it runs before and after the `fill` jobs."""
    store, download_id = job.runtime.store, job.lease.job.part
    with store.session() as db:
        download = downloads.find_download(db, job.project_id, download_id)
        parts = [part for part in downloads.parts_of(db, job.project_id) if part.download_id == download_id]
    if download is None or download.size is not None or download.error or not all(part.filled for part in parts):
        return None
    with _reporting_failure(store, download_id), job.stage("export"):
        if download.contents != Contents.POOL:
            with _file_of(store, download) as (path, notes):
                notes += export(
                    job.runtime, job.project_id, Contents(download.contents), path, 0, lambda *_: job.lease.check()
                )
            return f"exported {download.file_name}"
        if not parts:
            _split_into_parts(job, download_id)
            return None
        context, filled = ProjectContext(job.project()), _filled_rows(job, parts)
        with _file_of(store, download) as (path, notes):
            notes += write_pool(job.runtime, context, parts[0].model, filled, path, download.min_certainty)
        return f"exported {download.file_name}"
    return None


def run_fill(job: JobContext) -> str | None:
    """The job that fills in one part of an export of the pool, whose id is the job's part."""
    with job.runtime.store.session() as db:
        part = downloads.find_part(db, job.lease.job.part)
        download = part and downloads.find_download(db, job.project_id, part.download_id)
    if not part or not download or part.filled:
        return None
    with _reporting_failure(job.runtime.store, download.id), job.stage("export"):
        context = ProjectContext(job.project())
        filled = fill_tasks(
            job.runtime, context, part.model, part.tasks, download.min_certainty, lambda done, total: job.lease.check()
        )
        data = zlib.compress(json.dumps([vars(some) for some in filled]).encode(), level=1)
        with job.lease.session() as db:
            if downloads.fill_part(db, part, data):
                enqueue(db, Job(job.project_id, JobName.EXPORT, download.id))
        return f"filled in {len(part.tasks)} tasks"
    return None


def list_downloads(store: Store, project_id: int) -> list[tuple[Download, str | None]]:
    """A project's downloads, newest first, each with the reason why it failed, if it did."""
    with store.session() as db:
        # The jobs first: one that ends meanwhile has stored its file by the time that is read.
        jobs = {Job.of(work): work for work in jobs_of(db, project_id)}
        began = time.time()
        parts = downloads.parts_of(db, project_id)
        found = downloads.downloads_of(db, project_id)

    def failure(download: Download) -> str | None:
        if download.error or download.size is not None:
            return download.error
        fills = [Job(project_id, JobName.FILL, part.id) for part in parts if part.download_id == download.id]
        if its_jobs := [jobs[job] for job in (Job(project_id, JobName.EXPORT, download.id), *fills) if job in jobs]:
            return next((work.error for work in its_jobs if work.given_up), None)
        is_lost = download.contents != Contents.LABELS and download.requested_at < began - _COMMIT_SECONDS
        return "Its job was cancelled. Export it again." if is_lost else None

    return [(download, failure(download)) for download in found]


def read_download(store: Store, project_id: int, download_id: int) -> ExportedFile:
    with store.session() as db:
        download = downloads.find_download(db, project_id, download_id)
        if download is None or download.data is None:
            raise UnknownDownload
        return ExportedFile(download.file_name, download.data, download.notes)


def wait_for_download(store: Store, project_id: int, download_id: int) -> ExportedFile:
    """Wait until a download is made. Raises if it fails, or if no worker is there to make it."""
    while True:
        listed = [pair for pair in list_downloads(store, project_id) if pair[0].id == download_id]
        if not listed:
            raise UnknownDownload
        [(download, failure)] = listed
        if failure:
            raise TuteeError(failure)
        if download.size is not None:
            return read_download(store, project_id, download_id)
        with store.session() as db:
            if not alive(db)[BACKGROUND]:
                raise NoWorker(
                    "No worker is running background jobs, and this export is one. Start `tutee up`, or use "
                    f"`tutee export {project_id}`, which needs none."
                )
        time.sleep(0.2)


def _split_into_parts(job: JobContext, download_id: int) -> None:
    notes = read_newest(job.runtime, job.project_id, whole_pool=True)
    with job.lease.session() as db:
        project, ids = job.project(db), task_ids(db, job.project_id)
        if downloads.find_download(db, project.id, download_id):  # `forget` deletes downloads.
            size = 1 + _PART_CHARACTERS * len(ids) // (1 + project.characters)
            for part_id in downloads.add_parts(
                db, download_id, project.serving, [*in_chunks(ids, size)] or [[]], notes
            ):
                enqueue(db, Job(project.id, JobName.FILL, part_id))


def _filled_rows(job: JobContext, parts: Sequence[DownloadPart]) -> Iterator[FilledRows]:
    for listed in parts:
        with job.lease.session() as db:
            part = downloads.find_part(db, listed.id)
        if part is None or part.data is None:
            raise UnknownDownload
        yield from (FilledRows(**fields) for fields in json.loads(zlib.decompress(part.data)))


@contextmanager
def _file_of(store: Store, download: Download) -> Iterator[tuple[Path, list[str]]]:
    """A path to write a download's file to, and a list for its notes. Both are stored at the end of the block."""
    with tempfile.TemporaryDirectory() as folder:
        path, notes = Path(folder, download.file_name), list(download.notes)
        yield path, notes
        with store.session() as db:
            downloads.set_file(db, download.id, path.read_bytes(), notes)


@contextmanager
def _reporting_failure(store: Store, download_id: int) -> Iterator[None]:
    """Give a failure to the download and not to the job: another try would fail alike, and someone is waiting."""
    try:
        yield
    except LeaseLost, StoreError:
        raise
    except Exception as error:
        expected = isinstance(error, TuteeError)
        log.error("An export failed. %s", error, exc_info=not expected)
        with store.session() as db:
            cause = str(error) if expected else f"It crashed ({error!r}). The log has the details."
            downloads.set_error(db, download_id, cause)
