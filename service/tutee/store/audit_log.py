"""The audit log: who did what to which project. Entries are only ever added, and outlive their project."""

import time
from collections.abc import Sequence

from sqlalchemy import select

from tutee.store.database import Transaction, storable
from tutee.store.tables.server import AuditEntry


def add_entry(db: Transaction, actor: str, project_id: int | None, what: str) -> None:
    db.add(AuditEntry(at=time.time(), actor=storable(actor), project_id=project_id, what=storable(what)))


def newest_entries(db: Transaction, project_id: int | None, count: int) -> Sequence[AuditEntry]:
    """The entries of one project, or of the whole installation, newest first."""
    wanted = select(AuditEntry).order_by(AuditEntry.id.desc()).limit(count)
    return db.scalars(wanted if project_id is None else wanted.where(AuditEntry.project_id == project_id)).all()
