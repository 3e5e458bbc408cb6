"""The exports that were asked for over HTTP. They hold people's texts, so they are kept for a day only."""

import time
from collections.abc import Sequence

from sqlalchemy import delete, select, update

from tutee.store.database import Transaction, storable
from tutee.store.tables.server import Download

_KEPT_SECONDS = 24 * 3600
_KEPT_DOWNLOADS = 10  # Of each project.


def add_download(db: Transaction, project_id: int, contents: str, suffix: str, min_certainty: float) -> int:
    """Record a request, drop the project's oldest finished downloads, and return the new one's id."""
    for old in downloads_of(db, project_id)[_KEPT_DOWNLOADS - 1 :]:
        if old.size is not None or old.error:
            db.execute(delete(Download).where(Download.id == old.id))
    download = Download(
        project_id=project_id, contents=contents, suffix=suffix, min_certainty=min_certainty, requested_at=time.time()
    )
    db.add(download)
    db.flush()
    return download.id


def downloads_of(db: Transaction, project_id: int) -> Sequence[Download]:
    """A project's downloads, newest first."""
    return db.scalars(select(Download).where(Download.project_id == project_id).order_by(Download.id.desc())).all()


def find_download(db: Transaction, project_id: int, download_id: int) -> Download | None:
    return db.scalar(select(Download).where(Download.project_id == project_id, Download.id == download_id))


def set_progress(db: Transaction, download_id: int, done: int, total: int) -> None:
    db.execute(update(Download).where(Download.id == download_id).values(done=done, total=total))


def set_file(db: Transaction, download_id: int, data: bytes, notes: list[str]) -> None:
    db.execute(update(Download).where(Download.id == download_id).values(data=data, size=len(data), notes=notes))


def set_error(db: Transaction, download_id: int, error: str) -> None:
    db.execute(update(Download).where(Download.id == download_id).values(error=storable(error)))


def delete_downloads(db: Transaction, project_id: int) -> None:
    db.execute(delete(Download).where(Download.project_id == project_id))


def delete_old_downloads(db: Transaction) -> None:
    db.execute(delete(Download).where(Download.requested_at < time.time() - _KEPT_SECONDS))
