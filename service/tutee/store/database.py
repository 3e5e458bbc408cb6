"""Opening the store, and its transactions."""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import (
    ColumnElement,
    Connection,
    Delete,
    Engine,
    Update,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session, sessionmaker

from tutee.core.errors import TuteeError
from tutee.core.home import make_private_file
from tutee.store.tables.base import Base
from tutee.store.tables.projects import Project, Setting

FORMAT = "2"  # The newest migration.
_MIGRATION_LOCK = 0x7475746565
_PRAGMAS = """
    PRAGMA foreign_keys = ON;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 67108864;
    PRAGMA secure_delete = ON;
"""

Transaction = Session  # Outside the store, only ever passed on to the store's functions.


class StoreError(TuteeError):
    """The database is out of reach, full or locked."""


class Store:
    """The database. Opening it makes or upgrades its tables."""

    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)
        with _explained():
            self._migrate()

    @contextmanager
    def session(self) -> Iterator[Transaction]:
        """A transaction, committed at the end of the block."""
        with _explained(), self._sessions.begin() as session:
            yield session

    @contextmanager
    def changing(self, project_id: int) -> Iterator[Transaction]:
        """A transaction that has a project to itself. One lock, taken first, leaves no order of others to get wrong."""
        with self.session() as db:
            if self.engine.name == "sqlite":
                db.execute(text("BEGIN IMMEDIATE"))
            else:  # The timeout keeps a frozen process from holding the lock for ever.
                limit = "set_config('idle_in_transaction_session_timeout', '40s', true)"
                db.execute(text(f"SELECT pg_advisory_xact_lock(:key), {limit}"), {"key": project_id})
            yield db

    def project(self, project_id: int) -> Project:
        with self.session() as db:
            return get_project(db, project_id)

    def secret(self) -> str:
        """The installation's own secret, which the first process to ask generates."""
        with self.session() as db:
            if not db.get(Setting, "secret"):
                fresh = insert(db, Setting).values(name="secret", value=secrets.token_urlsafe(24))
                db.execute(fresh.on_conflict_do_nothing())
            return db.get_one(Setting, "secret").value

    def compact(self) -> None:
        """Rewrite the store's files so that they hold nothing that was deleted. Other writers wait meanwhile."""
        with _explained(), self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            if self.engine.name != "sqlite":
                connection.exec_driver_sql(f"VACUUM FULL {', '.join(Base.metadata.tables)}")
                return
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError("Another program keeps reading the store, so its log file cannot be emptied. Stop it.")

    def _migrate(self) -> None:
        if self.engine.name == "sqlite":
            lock: AbstractContextManager[Any] = FileLock(f"{self.engine.url.database}.lock")
            with lock, self.engine.begin() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                if _format_of(connection) != FORMAT:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")  # The driver would commit each table by itself.
                    _upgrade(connection)
        else:
            with self.engine.begin() as connection:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
                if _format_of(connection) != FORMAT:
                    _upgrade(connection)


class UnknownProject(TuteeError):
    pass


def get_project(db: Transaction, project_id: int) -> Project:
    """A stored project, as this transaction sees it."""
    project = db.get(Project, project_id)
    if project is None:
        raise UnknownProject(f"tutee does not know project {project_id}. Run `tutee connect {project_id}`.")
    return project


def project_ids(db: Transaction) -> list[int]:
    return list(db.scalars(select(Project.id).order_by(Project.id)))


def insert(db: Transaction, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can say what to do on a conflict."""
    return sqlite.insert(table) if db.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def changed_rows(db: Transaction, statement: Update | Delete) -> int:
    """Run a statement, and return how many rows it matched. Rows that were already loaded are not refreshed."""
    db.flush()
    return db.connection().execute(statement).rowcount


def change_project(db: Transaction, project_id: int, **values: Any) -> None:
    db.execute(update(Project).where(Project.id == project_id).values(**values))


def count_rows(db: Transaction, *conditions: ColumnElement[bool]) -> int:
    return db.scalars(select(func.count()).where(*conditions)).one()


def in_chunks[T](items: Sequence[T], size: int = 5000) -> Iterator[Sequence[T]]:
    """Cut a list into pieces, since databases limit the parameters of one statement."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _engine(address: str) -> Engine:
    try:
        url = make_url(address)
    except ArgumentError, ValueError:
        url = None
    if url and url.get_backend_name() in ("postgresql", "postgres"):
        url = url.set(drivername="postgresql+psycopg")
        # A pooler such as PgBouncer may run each transaction on another connection, which lacks what was prepared.
        arguments: dict[str, Any] = {"connect_timeout": 5, "prepare_threshold": None}
    elif url and url.get_backend_name() == "sqlite" and url.database:
        _require_sqlite((3, 25), "The store")
        make_private_file(Path(url.database))
        arguments = {"timeout": 30}
    else:
        raise TuteeError("TUTEE_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///path.")
    on_server = url.get_backend_name() != "sqlite"
    engine = create_engine(
        url, connect_args=arguments, pool_pre_ping=on_server, hide_parameters=True, json_serializer=json.dumps
    )
    if not on_server:
        event.listen(engine, "connect", lambda connection, _: connection.executescript(_PRAGMAS))
    return engine


def _require_sqlite(version: tuple[int, int], purpose: str) -> None:
    if sqlite3.sqlite_version_info < version:
        raise TuteeError(
            f"{purpose} needs SQLite {version[0]}.{version[1]} or later, and this Python has {sqlite3.sqlite_version}. "
            "Run tutee on another Python, such as one from `uv python install`, or use PostgreSQL."
        )


def _format_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _upgrade(connection: Connection) -> None:
    """Bring a store to the newest format. An empty one is made in that format at once."""
    if _format_of(connection) is None:
        Base.metadata.create_all(connection)
        connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
        connection.execute(text("INSERT INTO alembic_version VALUES (:format)"), {"format": FORMAT})
        return
    if connection.dialect.name == "sqlite":
        _require_sqlite((3, 35), "Upgrading the store")  # The migrations drop columns.
    run_migrations(connection)


def run_migrations(connection: Connection) -> None:
    from alembic import command, config, util

    migrations = config.Config(attributes={"connection": connection})
    migrations.set_main_option("script_location", "tutee.store:migrations")
    try:
        command.upgrade(migrations, "head")
    except util.CommandError as error:
        raise TuteeError("The store was written by a newer tutee. Upgrade tutee, or restore a backup.") from error


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig).strip().splitlines()[0]
        raise StoreError(
            f"The store failed: {cause}. Check that its disk has room, and that TUTEE_DATABASE_URL's server is up."
        ) from error


def storable(message: str) -> str:
    """A message that quotes a user's text, less the two things that databases refuse in a string."""
    return message.replace("\0", " ").encode(errors="replace").decode()
