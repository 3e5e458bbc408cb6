"""The embedded transport: Celery's queues in a SQLite file, for one machine with nothing else installed.

kombu's own SQL transport takes the write lock to look at an empty queue, and keeps spent messages for ever. Here a look
is one read, so a worker can look twenty times a second and still be idle.
"""

import json
import sqlite3
import threading
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

from filelock import FileLock
from kombu.transport import virtual

from tutee.core.home import make_private_file

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY AUTOINCREMENT, queue TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX IF NOT EXISTS messages_by_queue ON messages (queue);
"""


class Channel(virtual.Channel):  # type: ignore[misc]
    def __init__(self, connection: Transport, **options: Any) -> None:
        super().__init__(connection, **options)
        self._lock = threading.Lock()

    @cached_property
    def _db(self) -> sqlite3.Connection:
        path = Path(self.connection.client.transport_options["path"])
        make_private_file(path)
        db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        with FileLock(f"{path}.lock"):  # SQLite does not wait for the lock that a change of journal needs.
            db.executescript(_SCHEMA)
        return db

    def _put(self, queue: str, message: dict[str, Any], **options: Any) -> None:
        with self._lock:
            self._db.execute("INSERT INTO messages (queue, body) VALUES (?, ?)", (queue, json.dumps(message)))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        with self._lock:
            oldest = self._db.execute("SELECT id, body FROM messages WHERE queue = ? ORDER BY id LIMIT 1", (queue,))
            for message_id, body in oldest.fetchall():
                if self._db.execute("DELETE FROM messages WHERE id = ?", (message_id,)).rowcount:
                    return json.loads(body)
        raise Empty

    def _size(self, queue: str) -> int:
        with self._lock:
            return int(self._db.execute("SELECT count(*) FROM messages WHERE queue = ?", (queue,)).fetchall()[0][0])

    def close(self) -> None:
        super().close()
        if db := self.__dict__.pop("_db", None):
            db.close()


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    driver_type = driver_name = "embedded"
    polling_interval = 0.05
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.Error)
