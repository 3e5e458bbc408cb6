"""Format 2: projects, and the settings of the installation."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.alter_column("projects", "recipe", new_column_name="config")
    op.add_column("notes", sa.Column("version", sa.Integer(), nullable=False, server_default="1"))
