"""Format 2: tasks and their labels."""

from alembic import op


def upgrade() -> None:
    op.alter_column("tasks", "lot", new_column_name="random_key")
