"""Format 2.

Tables are changed in place. On SQLite, Alembic's batch mode drops the old table, and with it the rows that refer to it.
"""

from tutee.store.migrations.format_2 import (
    configs,
    corpora,
    labels,
    models,
    projects,
    queue,
    teachers,
    team,
    tuning,
    work,
)

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for step in (configs, projects, labels, models, queue, team, work, corpora, teachers, tuning):
        step.upgrade()
