"""What the server keeps for the people who use it: their tokens and sessions, their files, and the audit log."""

from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from tutee.store.tables.base import JSON_COLUMN, Base, Typed


class Scope(StrEnum):
    """What a token opens."""

    METRICS = "metrics"
    PREDICT = "predict"
    READ = "read"
    ADMIN = "admin"  # Everything.


class Token(Base):
    __tablename__ = "tokens"
    name: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(index=True)
    scopes: Mapped[list[Scope]] = mapped_column(Typed(list[Scope]))
    created_at: Mapped[float]


class AuditEntry(Base):
    __tablename__ = "audit_log"
    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float]
    actor: Mapped[str]
    project_id: Mapped[int | None] = mapped_column(index=True)
    what: Mapped[str]


class LoginSession(Base):
    __tablename__ = "sessions"
    digest: Mapped[str] = mapped_column(primary_key=True)  # Of the token in the cookie.
    expires_at: Mapped[float]
    token_name: Mapped[str | None] = mapped_column(ForeignKey("tokens.name", ondelete="CASCADE"))
    token: Mapped[Token | None] = relationship(lazy="joined")  # The one that opened it; None for the secret.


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


class DownloadPart(Base):
    """Some tasks of an export of the pool, which one job fills in. It is deleted once the file is made."""

    __tablename__ = "download_parts"
    __table_args__ = ({"sqlite_autoincrement": True},)  # An old job must not fill a newer part.
    id: Mapped[int] = mapped_column(primary_key=True)
    download_id: Mapped[int] = mapped_column(ForeignKey("downloads.id", ondelete="CASCADE"), index=True)
    model: Mapped[int | None]  # The one that served as the export began.
    filled: Mapped[bool] = mapped_column(default=False)
    tasks: Mapped[list[int]] = mapped_column(JSON_COLUMN, deferred=True)
    data: Mapped[bytes | None] = mapped_column(deferred=True)
