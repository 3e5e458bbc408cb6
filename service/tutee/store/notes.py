"""Named values that background jobs keep for a project."""

from sqlalchemy.orm import Session

from tutee.core.data import Json
from tutee.store.tables.projects import Note


def read_note(db: Session, project_id: int, name: str) -> Json:
    note = db.get(Note, (project_id, name))
    return note.value if note else {}


def write_note(db: Session, project_id: int, name: str, value: Json) -> None:
    db.merge(Note(project_id=project_id, name=name, value=value))
