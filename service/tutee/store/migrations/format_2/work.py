"""Format 2: jobs, and what the server keeps for the people who use it."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("work", sa.Column("crashes", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False, index=True),
        sa.Column("scopes", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "audit_log",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), index=True),
        sa.Column("what", sa.Text(), nullable=False),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("token_name", sa.Text(), sa.ForeignKey("tokens.name", ondelete="CASCADE")),
    )
    op.create_table(
        "downloads",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False),
        sa.Column("contents", sa.Text(), nullable=False),
        sa.Column("suffix", sa.Text(), nullable=False),
        sa.Column("min_certainty", sa.Double(), nullable=False),
        sa.Column("requested_at", sa.Double(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer()),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("data", sa.LargeBinary()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "download_parts",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "download_id", sa.Integer(), sa.ForeignKey("downloads.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("model", sa.Integer()),
        sa.Column("filled", sa.Boolean(), nullable=False),
        sa.Column("tasks", sa.JSON(), nullable=False),
        sa.Column("data", sa.LargeBinary()),
        sqlite_autoincrement=True,
    )
