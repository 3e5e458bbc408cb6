"""What the server keeps for the people who use it: their sessions, and the files that they asked for."""

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from tutee.store.tables.base import JSON_COLUMN, Base


class LoginSession(Base):
    __tablename__ = "sessions"
    digest: Mapped[str] = mapped_column(primary_key=True)  # Of the token in the cookie.
    expires_at: Mapped[float]


class Download(Base):
    """An export that was asked for over HTTP."""

    __tablename__ = "downloads"
    __table_args__ = ({"sqlite_autoincrement": True},)  # An old link must not lead to a newer file.
    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id", ondelete="CASCADE"))
    contents: Mapped[str]
    suffix: Mapped[str]
    min_certainty: Mapped[float]
    requested_at: Mapped[float]
    done: Mapped[int] = mapped_column(default=0)  # Tasks, of `total`.
    total: Mapped[int] = mapped_column(default=0)
    size: Mapped[int | None]  # None until the file is there.
    notes: Mapped[list[str]] = mapped_column(JSON_COLUMN, default=list)
    error: Mapped[str | None]
    data: Mapped[bytes | None] = mapped_column(deferred=True)

    @property
    def file_name(self) -> str:
        return f"project-{self.project_id}-{self.contents}{self.suffix}"
