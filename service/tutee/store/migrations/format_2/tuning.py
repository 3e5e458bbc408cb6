"""Format 2: fine-tuned encoders."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("projects", sa.Column("tune", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("projects", sa.Column("tuning", sa.JSON(none_as_null=True)))
    op.add_column("models", sa.Column("tuned", sa.Text()))
    op.create_table(
        "encoder_parts",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
