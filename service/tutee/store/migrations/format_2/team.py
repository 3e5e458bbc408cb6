"""Format 2: the ballots of shared tasks, and a lead's decisions."""

import sqlalchemy as sa
from alembic import op

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    for name, type_ in (("doubt", sa.Double()), ("ruling", sa.Text()), ("ballot", _JSON), ("disputes", _JSON)):
        op.add_column("labels", sa.Column(name, type_))
    op.create_index("labels_by_doubt", "labels", ["project_id", "doubt"])
    op.create_table(
        "people",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("standing", sa.Text(), nullable=False),
    )
    op.create_table(
        "verdicts",
        sa.Column("project_id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("task_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("settled_at", sa.Double(), nullable=False),
        sa.Column("result", _JSON, nullable=False),
        sa.ForeignKeyConstraint(["project_id", "task_id"], ["tasks.project_id", "tasks.id"], ondelete="CASCADE"),
    )
