"""The store's tables. Times are seconds since the epoch. Users' text is held as JSON, which can carry any character."""

from tutee.store.tables import corpora, labels, models, projects, queue, server, team, work

# Imported together, since they refer to one another.
__all__ = [
    "corpora",
    "labels",
    "models",
    "projects",
    "queue",
    "server",
    "team",
    "work",
]
