"""The exports that were asked for over HTTP. They hold people's texts, so they are kept for a day only."""

import time
from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import undefer

from tutee.store.database import Transaction, count_rows, storable
from tutee.store.tables.server import Download, DownloadPart

_KEPT_SECONDS = 24 * 3600
_KEPT_DOWNLOADS = 10  # Of each project.


def add_download(db: Transaction, project_id: int, contents: str, suffix: str, min_certainty: float) -> Download:
    """Record a request, drop the project's oldest finished downloads, and return the new one."""
    for old in downloads_of(db, project_id)[_KEPT_DOWNLOADS - 1 :]:
        if old.size is not None or old.error:
            db.execute(delete(Download).where(Download.id == old.id))
    download = Download(
        project_id=project_id, contents=contents, suffix=suffix, min_certainty=min_certainty, requested_at=time.time()
    )
    db.add(download)
    db.flush()
    return download


def downloads_of(db: Transaction, project_id: int) -> Sequence[Download]:
    """A project's downloads, newest first."""
    return db.scalars(select(Download).where(Download.project_id == project_id).order_by(Download.id.desc())).all()


def find_download(db: Transaction, project_id: int, download_id: int) -> Download | None:
    return db.scalar(select(Download).where(Download.project_id == project_id, Download.id == download_id))


def add_parts(
    db: Transaction, download_id: int, model: int | None, tasks: Sequence[Sequence[int]], notes: list[str]
) -> list[int]:
    """Give a download a part for each list of tasks, and return their ids."""
    parts = [DownloadPart(download_id=download_id, model=model, tasks=list(some)) for some in tasks]
    db.add_all(parts)
    db.execute(update(Download).where(Download.id == download_id).values(total=sum(map(len, tasks)), notes=notes))
    db.flush()
    return [part.id for part in parts]


def parts_of(db: Transaction, project_id: int) -> Sequence[DownloadPart]:
    """The parts of all of a project's downloads, in order."""
    parts = select(DownloadPart).join(Download).where(Download.project_id == project_id)
    return db.scalars(parts.order_by(DownloadPart.id)).all()


def find_part(db: Transaction, part_id: int) -> DownloadPart | None:
    return db.get(DownloadPart, part_id, options=[undefer("*")])


def fill_part(db: Transaction, part: DownloadPart, data: bytes) -> bool:
    """Store a part's rows. Returns whether its download now has all of them."""
    db.execute(update(DownloadPart).where(DownloadPart.id == part.id).values(filled=True, data=data))
    db.execute(update(Download).where(Download.id == part.download_id).values(done=Download.done + len(part.tasks)))
    return not count_rows(db, DownloadPart.download_id == part.download_id, ~DownloadPart.filled)


def set_file(db: Transaction, download_id: int, data: bytes, notes: list[str]) -> None:
    db.execute(update(Download).where(Download.id == download_id).values(data=data, size=len(data), notes=notes))
    db.execute(delete(DownloadPart).where(DownloadPart.download_id == download_id))


def set_error(db: Transaction, download_id: int, error: str) -> None:
    db.execute(update(Download).where(Download.id == download_id).values(error=storable(error)))
    db.execute(delete(DownloadPart).where(DownloadPart.download_id == download_id))


def delete_downloads(db: Transaction, project_id: int) -> None:
    db.execute(delete(Download).where(Download.project_id == project_id))


def delete_old_downloads(db: Transaction) -> None:
    db.execute(delete(Download).where(Download.requested_at < time.time() - _KEPT_SECONDS))
