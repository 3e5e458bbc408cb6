"""Exports for the dashboard and the API, kept in the store with their notes.

An export that runs a model is a background job, so the server never does a worker's work. The others are made at once.
"""

import logging
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tutee.core.errors import TuteeError
from tutee.core.learner import Progress
from tutee.projects.jobs.dispatch import BACKGROUND
from tutee.projects.reports.export import Contents, check_request, export
from tutee.projects.runtime import JobContext, Runtime
from tutee.store import downloads
from tutee.store.database import Store, StoreError, get_project
from tutee.store.heartbeats import alive
from tutee.store.leases import LeaseLost
from tutee.store.tables.server import Download
from tutee.store.work import Job, JobName, enqueue, jobs_of

log = logging.getLogger(__name__)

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
    check_request(contents, suffix, min_certainty)
    with runtime.store.session() as db:
        get_project(db, project_id)
        download_id = downloads.add_download(db, project_id, contents, suffix, min_certainty)
        if contents == Contents.POOL:
            enqueue(db, Job(project_id, JobName.EXPORT, download_id))
            return download_id
    _make(runtime, project_id, download_id, lambda done, total: None)
    return download_id


def run_export(job: JobContext) -> str | None:
    """The job that makes one download, whose id is the job's part."""
    download_id = job.lease.job.part

    def progress(done: int, total: int) -> None:
        with job.lease.session() as db:
            downloads.set_progress(db, download_id, done, total)

    with job.stage("export"):
        return _make(job.runtime, job.project_id, download_id, progress)


def list_downloads(store: Store, project_id: int) -> list[tuple[Download, str | None]]:
    """A project's downloads, newest first, each with the reason why it failed, if it did."""
    with store.session() as db:
        # The jobs first: one that ends meanwhile has stored its file by the time that is read.
        jobs = {work.part: work for work in jobs_of(db, project_id) if work.job == JobName.EXPORT}
        began = time.time()
        found = downloads.downloads_of(db, project_id)

    def failure(download: Download) -> str | None:
        if download.error or download.size is not None:
            return download.error
        if work := jobs.get(download.id):
            return work.error if work.given_up else None
        is_lost = download.contents == Contents.POOL and download.requested_at < began - _COMMIT_SECONDS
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
                    f"`tutee export {project_id} pool`, which needs none."
                )
        time.sleep(0.2)


def _make(runtime: Runtime, project_id: int, download_id: int, progress: Progress) -> str | None:
    """Store a download's file, or the reason why there is none. Returns what was done."""
    with runtime.store.session() as db:
        download = downloads.find_download(db, project_id, download_id)
    if download is None or download.size is not None:
        return None
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, download.file_name)
            notes = export(runtime, project_id, Contents(download.contents), path, download.min_certainty, progress)
            with runtime.store.session() as db:
                downloads.set_file(db, download_id, path.read_bytes(), notes)
        return f"exported {download.file_name}"
    except LeaseLost, StoreError:
        raise
    except Exception as error:  # Another try would fail in the same way, and someone is waiting.
        expected = isinstance(error, TuteeError)
        log.error("An export failed. %s", error, exc_info=not expected)
        with runtime.store.session() as db:
            cause = str(error) if expected else f"It crashed ({error!r}). The log has the details."
            downloads.set_error(db, download_id, cause)
        return None
