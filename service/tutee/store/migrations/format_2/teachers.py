"""Format 2: a project's teacher, and its answers."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    for name in ("teacher", "teacher_model", "teacher_key_env"):
        op.add_column("projects", sa.Column(name, sa.Text()))
    op.add_column("projects", sa.Column("teacher_budget", sa.Integer()))
    op.add_column("projects", sa.Column("teacher_spent", sa.Integer(), nullable=False, server_default="0"))
    for name in ("teacher", "asked"):
        op.add_column("tasks", sa.Column(name, sa.Text()))
    answered = sa.text("teacher IS NOT NULL")
    op.create_index("tasks_by_asked", "tasks", ["project_id", "asked"])
    op.create_index(
        "tasks_taught", "tasks", ["project_id", "state", "random_key"], sqlite_where=answered, postgresql_where=answered
    )
