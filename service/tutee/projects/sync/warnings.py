"""What the sync has met that the project's lead should know of."""

import shlex

from tutee.store.database import Transaction
from tutee.store.dropped import count_lost
from tutee.store.tables.projects import Project


def sync_warnings(db: Transaction, project: Project) -> list[str]:
    """Each says what to do about it."""
    command = f"tutee rename-label {project.id}"
    warnings = [
        f"The label {old!r} is read as {new!r}, which took its place in the config. Confirm that with "
        f"`{command} {shlex.join([old, new])}`, or take it back with `{command} {shlex.quote(old)} --undo`."
        for old, new in project.history.renames.items()
        if old not in project.history.confirmed
    ]
    if lost := count_lost(db, project.id):
        warnings.append(
            f"Label Studio has gone back to an older state, and lacks {lost:,} annotations of which tutee has the only "
            f"copy. Save them with `tutee lost {project.id} --out lost.json`."
        )
    return warnings
