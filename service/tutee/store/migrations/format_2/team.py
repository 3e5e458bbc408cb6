"""Format 2: the ballots of shared tasks, and a lead's decisions."""

import sqlalchemy as sa
from alembic import op

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    for name, type_ in (("doubt", sa.Double()), ("ruling", sa.Text()), ("ballot", _JSON), ("disputes", _JSON)):
        op.add_column("labels", sa.Column(name, type_))
    op.create_index("labels_by_doubt", "labels", ["project_id", "doubt"])
    op.create_index("annotations_by_person", "annotations", ["project_id", "annotator", "updated_at"])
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
    op.create_table(
        "team_settings",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("second_opinions", sa.Double(), nullable=False),
    )
    op.create_table(
        "second_opinions",
        sa.Column("project_id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("task_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.ForeignKeyConstraint(["project_id", "task_id"], ["tasks.project_id", "tasks.id"], ondelete="CASCADE"),
    )
    _keep_confirmed_labels()


def _keep_confirmed_labels() -> None:
    """Where a task has several annotations and a lead said that its label was right, that becomes a verdict."""
    op.execute(
        """INSERT INTO verdicts (project_id, task_id, settled_at, result)
        SELECT label.project_id, label.task_id, dismissal.dismissed_at, (
            SELECT result FROM annotations AS one
            WHERE one.project_id = label.project_id AND one.task_id = label.task_id AND NOT skipped
            ORDER BY ground_truth DESC, converted, updated_at DESC, id DESC LIMIT 1
        )
        FROM labels AS label JOIN dismissals AS dismissal
        ON dismissal.project_id = label.project_id AND dismissal.task_id = label.task_id
        AND dismissal.digest = label.digest
        WHERE 1 < (
            SELECT count(*) FROM annotations AS one
            WHERE one.project_id = label.project_id AND one.task_id = label.task_id AND NOT skipped
        )"""
    )
