"""Format 2: the ranking of the pool, and the annotators' queue."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    _move_state_from_projects()
    op.add_column("rankings", sa.Column("complete", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("queue", sa.Column("standing", sa.Text(), nullable=False, server_default="leaving"))
    op.add_column("queue", sa.Column("taken_at", sa.Double()))
    op.add_column("queue", sa.Column("model", sa.Integer()))
    op.add_column("queue", sa.Column("inputs", sa.Text()))
    op.execute(
        "UPDATE queue SET standing = 'window' "
        "WHERE generation = (SELECT generation FROM rankings WHERE rankings.project_id = queue.project_id)"
    )
    op.drop_column("queue", "generation")


def _move_state_from_projects() -> None:
    """What the last sweep covered is not carried over, which costs at most one more sweep."""
    op.create_table(
        "queue_states",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("pool_revision", sa.Integer(), nullable=False),
        sa.Column("generation", sa.Integer()),
        sa.Column("audits", sa.Integer(), nullable=False),
        sa.Column("audited", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("members", sa.Integer(), nullable=False),
        sa.Column("members_counted_at", sa.Double(), nullable=False),
        sa.Column("waiting_since", sa.Double()),
        sa.Column("sweep_shards", sa.Integer(), nullable=False),
        sa.Column("swept_model", sa.Integer()),
        sa.Column("swept_characters", sa.BigInteger()),
        sa.Column("sweep_after", sa.Double(), nullable=False),
    )
    moved = ("pool_revision", "audits", "sweep_shards", "sweep_after")
    op.execute(
        f"INSERT INTO queue_states (project_id, audited, members, members_counted_at, {', '.join(moved)}) "
        f"SELECT id, '[]', 1, 0, {', '.join(moved)} FROM projects"
    )
    for name in (*moved, "swept"):
        op.drop_column("projects", name)
