"""Format 2: jobs, their runs, and the processes that run them."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("work", sa.Column("crashes", sa.Integer(), nullable=False, server_default="0"))
