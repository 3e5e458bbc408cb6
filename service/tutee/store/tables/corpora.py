"""The files of a corpus that is being corrected."""

from sqlalchemy.orm import Mapped, mapped_column

from tutee.store.tables.base import Base, Typed, project_key


class CorpusFile(Base):
    """A file as it was given, which an export copies with the corrections in it."""

    __tablename__ = "corpus_files"
    project_id: Mapped[int] = project_key()
    name: Mapped[str] = mapped_column(primary_key=True)  # Within its folder.
    in_folder: Mapped[bool]
    encoding: Mapped[str | None]  # None if it has no items, and is only copied.
    numbers: Mapped[list[int | None]] = mapped_column(Typed(list[int | None]))  # Of each piece's item, if it is one.
    data: Mapped[bytes] = mapped_column(deferred=True)
