"""Word vectors on disk, shared by one host's processes. The least recently used go once the cap is reached.

A sweep over a pool that is larger than the cap would push out the labelled and shortlisted texts, and then itself.
So what a sweep stores counts as a week old, and makes room only among what nobody has used for two.
The cache is never needed: a damaged file is thrown away, and a failed write is skipped.
"""

import logging
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

from tutee.core.home import make_private_file

log = logging.getLogger(__name__)

_WEEK = 7 * 24 * 3600
TOUCH_SECONDS = 3600  # How stale a record of use may be; reading would otherwise always write.
_SIZES = ("page_count", "freelist_count", "page_size")
_SCHEMA = """
    PRAGMA page_size = 8192;
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, key BLOB UNIQUE, used REAL, size INTEGER);
    CREATE INDEX IF NOT EXISTS by_use ON entries (used, size);
    CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, data BLOB);
"""

sweeping: ContextVar[bool] = ContextVar("sweeping", default=False)


@contextmanager
def passing_through() -> Iterator[None]:
    """Mark the texts read inside as not worth keeping at the cost of others."""
    token = sweeping.set(True)
    try:
        yield
    finally:
        sweeping.reset(token)


class VectorCache:
    """Bytes by key, in an SQLite file of bounded size."""

    def __init__(self, path: Path, cap_bytes: int) -> None:
        self._path = path
        self._cap = cap_bytes

    def holds(self, keys: Sequence[bytes]) -> set[bytes]:
        found: set[bytes] = set()
        with self._open() as db:
            found.update(key for (key,) in _select(db, "key FROM entries", keys))
        return found

    def read(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The entries that the cache has. Their use is recorded."""
        found = {}
        stale = []
        now = _now()
        with self._open() as db:
            for key, used, data in _select(db, "key, used, data FROM entries JOIN vectors USING (id)", keys):
                found[key] = data
                if used < now - TOUCH_SECONDS:
                    stale.append((now, key))
            db.executemany("UPDATE entries SET used = ? WHERE key = ?", stale)
        return found

    def write(self, entries: Mapping[bytes, bytes]) -> None:
        now = _now()
        with self._open() as db:
            db.execute("BEGIN IMMEDIATE")
            for key, data in entries.items():
                db.execute(
                    "INSERT INTO entries (key, used, size) VALUES (?, ?, ?) "
                    "ON CONFLICT (key) DO UPDATE SET size = excluded.size",
                    (key, now, len(data)),
                )
                db.execute("INSERT OR REPLACE INTO vectors SELECT id, ? FROM entries WHERE key = ?", (data, key))
            if not self._make_room(db, older_than=now - _WEEK if sweeping.get() else now):
                db.rollback()

    def clear(self) -> None:
        """Delete the cache's files. Processes that use it make new ones."""
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _make_room(self, db: sqlite3.Connection, older_than: float) -> bool:
        """Evict entries last used before `older_than`. Returns whether the cache is then within its cap."""
        pages, free, size = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in _SIZES)
        excess = (pages - free) * size - self._cap
        evicted = []
        for row, length in db.execute("SELECT id, size FROM entries WHERE used < ? ORDER BY used", (older_than,)):
            if excess <= 0:
                break
            excess -= length
            evicted.append((row,))
        for table in ("entries", "vectors"):
            db.executemany(f"DELETE FROM {table} WHERE id = ?", evicted)
        return bool(excess <= 0)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(self._connect()) as db, db:
                yield db
        except sqlite3.DatabaseError as error:
            self._recover(error)

    def _connect(self) -> sqlite3.Connection:
        try:
            make_private_file(self._path)
            db = sqlite3.connect(self._path, timeout=30)
            db.executescript(f"{_SCHEMA} PRAGMA synchronous = NORMAL;")
        except (sqlite3.DatabaseError, OSError) as error:
            self._recover(error)
            db = sqlite3.connect(":memory:")
            db.executescript(_SCHEMA)
        return db

    def _recover(self, error: Exception) -> None:
        log.warning("The cache of word vectors failed (%s); going on without it.", error)
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            self.clear()


def _now() -> float:
    """The time to record as that of a use, which for a sweep is a week ago."""
    return time.time() - _WEEK if sweeping.get() else time.time()


def _select(db: sqlite3.Connection, what: str, keys: Sequence[bytes]) -> Iterator[sqlite3.Row]:
    for start in range(0, len(keys), 500):
        chunk = keys[start : start + 500]
        yield from db.execute(f"SELECT {what} WHERE key IN ({','.join('?' * len(chunk))})", chunk)
