"""State documents: typed, versioned values that a job keeps for its next run or for the dashboard.

They hold only what can be worked out again. So a document of another version reads as absent, and is made anew.
What a person decided belongs in a table.
"""

from typing import ClassVar, Protocol

import msgspec
from sqlalchemy import delete, select

from tutee.store.database import Transaction
from tutee.store.tables.projects import Note


class StateDocument(Protocol):
    """A dataclass with these two class attributes."""

    NAME: ClassVar[str]
    VERSION: ClassVar[int]


def read_state[D: StateDocument](db: Transaction, project_id: int, type_: type[D], key: str = "") -> D | None:
    """The stored document of a type. `key` tells several of one type apart."""
    note = db.get(Note, (project_id, _name(type_, key)))
    return msgspec.convert(note.value, type_, str_keys=True) if note and note.version == type_.VERSION else None


def read_attachment[D: StateDocument](db: Transaction, project_id: int, type_: type[D], key: str = "") -> bytes | None:
    """The bytes that were written with a document."""
    return db.scalar(select(Note.data).where(Note.project_id == project_id, Note.name == _name(type_, key)))


def write_state(
    db: Transaction, project_id: int, document: StateDocument, key: str = "", attachment: bytes | None = None
) -> None:
    value, name = msgspec.to_builtins(document, str_keys=True), _name(type(document), key)
    db.merge(Note(project_id=project_id, name=name, version=document.VERSION, value=value, data=attachment))


def delete_state[D: StateDocument](db: Transaction, project_id: int, type_: type[D], key: str = "") -> None:
    """Delete the document with a key, or else every document of the type."""
    name = _name(type_, key)
    of_type = (Note.name == name) | Note.name.startswith(f"{name}:", autoescape=True)
    db.execute(delete(Note).where(Note.project_id == project_id, of_type))


def _name(type_: type[StateDocument], key: str) -> str:
    return f"{type_.NAME}:{key}" if key else type_.NAME
