"""Format 2: a project's models."""

from alembic import op


def upgrade() -> None:
    op.alter_column("models", "basis", new_column_name="config_hash")
