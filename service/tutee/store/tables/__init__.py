"""The store's tables. Times are seconds since the epoch. Users' text is held as JSON, which can carry any character."""

from tutee.store.tables import labels, models, projects, queue, server, team, work

# Imported together, since they refer to one another.
__all__ = [
    "labels",
    "models",
    "projects",
    "queue",
    "server",
    "team",
    "work",
]
