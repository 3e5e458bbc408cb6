"""Format 2: the files of a corpus that is being corrected, and what is held against its items."""

import sqlalchemy as sa
from alembic import op

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.add_column("tasks", sa.Column("place", sa.Integer()))
    op.add_column("tasks", sa.Column("suspicion", _JSON))
    op.create_table(
        "corpus_files",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("in_folder", sa.Boolean(), nullable=False),
        sa.Column("encoding", sa.Text()),
        sa.Column("numbers", _JSON, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
