"""The owner of a project's tuned encoders."""

from collections.abc import Collection

from sqlalchemy import delete, select

from tutee.encoders.tuned import Tuning
from tutee.store.database import Transaction
from tutee.store.tables.models import EncoderPart
from tutee.store.tables.projects import Project


def write_part(db: Transaction, project_id: int, digest: str, number: int, data: bytes) -> None:
    db.merge(EncoderPart(project_id=project_id, digest=digest, number=number, data=data))


def read_archive(db: Transaction, project_id: int, digest: str) -> bytes:
    parts = select(EncoderPart.data).where(EncoderPart.project_id == project_id, EncoderPart.digest == digest)
    return b"".join(db.scalars(parts.order_by(EncoderPart.number)))


def delete_encoders(db: Transaction, project_id: int, but: Collection[str]) -> None:
    """Delete all but the encoders with these digests."""
    db.execute(delete(EncoderPart).where(EncoderPart.project_id == project_id, EncoderPart.digest.not_in(but)))


def set_tuning(db: Transaction, project_id: int, tuning: Tuning | None) -> None:
    db.get_one(Project, project_id).tuning = tuning
