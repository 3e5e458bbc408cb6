"""The embedded transport: Celery's queues in a SQLite file, for one machine with nothing else installed."""

from kombu.transport import sqlalchemy


class Transport(sqlalchemy.Transport):  # type: ignore[misc]
    polling_interval = 0.05  # kombu's own second cannot be changed by an option.
