"""Format 2: annotations and labels move out of the tasks, into tables of their own."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

_JSON = sa.JSON(none_as_null=True)
_LEAVING = ("digest", "labelled_at", "annotator", "annotation_count", "by_hand", "bypassed", "edits", "annotations")


def upgrade() -> None:
    op.alter_column("tasks", "lot", new_column_name="random_key")
    op.add_column("tasks", sa.Column("created_at", sa.Double()))
    _copy_annotations(_create_annotations())
    _create_labels()
    _copy_labels()
    _create_dropped_annotations()
    _convert_history()
    op.execute("UPDATE projects SET scan_after = 0")  # A scan fills in `created_at`, and reads each task anew.
    op.drop_table("extra_examples")
    op.drop_column("projects", "scanned_counts")
    for name in _LEAVING:
        op.drop_column("tasks", name)


def _required(name: str, type_: Any, *more: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, *more, nullable=False, **options)


def _of_project() -> sa.Column[Any]:
    return _required("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"))


def _of_task() -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["project_id", "task_id"], ["tasks.project_id", "tasks.id"], ondelete="CASCADE")


def _create_annotations() -> sa.Table:
    return op.create_table(
        "annotations",
        _required("project_id", sa.Integer()),
        _required("task_id", sa.BigInteger()),
        _required("id", sa.BigInteger()),
        _required("result", _JSON),
        sa.Column("annotator", sa.Integer()),
        _required("created_at", sa.Double()),
        _required("updated_at", sa.Double()),
        sa.Column("lead_time", sa.Double()),
        *(_required(name, sa.Boolean()) for name in ("skipped", "ground_truth", "converted", "rejected", "imported")),
        _required("prefilled", sa.Boolean()),
        sa.PrimaryKeyConstraint("project_id", "task_id", "id"),
        _of_task(),
    )


def _copy_annotations(table: sa.Table) -> None:
    tasks = sa.table("tasks", sa.column("project_id"), sa.column("id"), sa.column("annotations", _JSON))
    annotated = sa.select(tasks).where(sa.cast(tasks.c.annotations, sa.Text) != "[]")
    rows = [
        {
            "project_id": project_id,
            "task_id": task_id,
            "id": one["id"],
            "result": [item for item in one["result"] or [] if isinstance(item, dict)],
            "annotator": one["completed_by"],
            "created_at": datetime.fromisoformat(one["created_at"]).timestamp(),
            "updated_at": datetime.fromisoformat(one["updated_at"]).timestamp(),
            "lead_time": one["lead_time"],
            "skipped": bool(one["was_cancelled"]),
            "ground_truth": bool(one["ground_truth"]),
            "converted": bool(one["parent_prediction"]) and one["lead_time"] is None and not one["updated_by"],
            "rejected": False,
            "imported": not one["parent_prediction"] and one["lead_time"] is None and not one["updated_by"],
            "prefilled": bool(one["parent_prediction"]),
        }
        for project_id, task_id, annotations in op.get_bind().execute(annotated)
        for one in annotations
    ]
    if rows:
        op.get_bind().execute(table.insert(), rows)


def _create_labels() -> None:
    op.create_table(
        "labels",
        sa.Column("id", sa.Integer(), primary_key=True),
        _of_project(),
        sa.Column("task_id", sa.BigInteger()),
        _required("source", sa.Text()),
        sa.Column("digest", sa.Text()),
        sa.Column("annotator", sa.Integer()),
        sa.Column("labelled_at", sa.Double()),
        sa.Column("saved_at", sa.Double()),
        sa.Column("notices", _JSON),
        sa.Column("edits", sa.Integer()),
        sa.Column("words", sa.Integer()),
        sa.Column("parts", sa.Integer()),
        sa.Column("seconds", sa.Double()),
        _required("bypassed", sa.Boolean()),
        sa.Column("known_labels", _JSON),
        _required("weight", sa.Double()),
        sa.Column("row", _JSON),
        sa.Column("document", _JSON),
        _of_task(),
    )
    op.create_index("labels_by_task", "labels", ["project_id", "task_id"])
    op.create_index("labels_by_time", "labels", ["project_id", "source", "labelled_at"])


def _copy_labels() -> None:
    """The values of the tasks' labels are left empty: they are read from the annotations when the store is opened."""
    op.execute(
        """INSERT INTO labels (project_id, task_id, source, "row", document, known_labels, weight, bypassed)
        SELECT project_id, task_id, source, "row", document, known_labels, weight, FALSE FROM extra_examples AS extra
        WHERE task_id IS NULL
        OR EXISTS (SELECT 1 FROM tasks WHERE tasks.project_id = extra.project_id AND tasks.id = extra.task_id)
        ORDER BY id"""
    )
    op.execute(
        """INSERT INTO labels (project_id, task_id, source, digest, annotator, labelled_at, edits, bypassed, weight)
        SELECT project_id, id, CASE WHEN by_hand THEN 'person' ELSE 'converted' END,
            digest, annotator, labelled_at, edits, bypassed, 1
        FROM tasks WHERE state = 'labelled'"""
    )


def _create_dropped_annotations() -> None:
    op.create_table(
        "dropped_annotations",
        sa.Column("id", sa.Integer(), primary_key=True),
        _of_project(),
        _required("task_id", sa.BigInteger()),
        _required("dropped_at", sa.Double()),
        _required("lost", sa.Boolean()),
        _required("data", _JSON),
        _required("annotation", _JSON),
    )
    op.create_index("ix_dropped_annotations_project_id", "dropped_annotations", ["project_id"])


def _convert_history() -> None:
    op.alter_column("projects", "labels_since", new_column_name="history")
    projects = sa.table("projects", sa.column("id"), sa.column("history", _JSON))
    for project_id, since in op.get_bind().execute(sa.select(projects)).all():
        # Format 1 took a label for known at once, and format 2 a day after it was noticed.
        additions = {label: {"after": moment, "noticed_at": moment - 24 * 3600} for label, moment in since.items()}
        op.execute(projects.update().where(projects.c.id == project_id).values(history={"additions": additions}))
