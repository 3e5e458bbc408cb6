"""Format 2: a project's models, what evaluation keeps of them, and dismissals.

A job's progress, and a run of co-training that is under way, are not carried over: those jobs start again.
"""

import io
import json
import time
import zlib
from typing import Any
from zipfile import BadZipFile, ZipFile

import sqlalchemy as sa
from alembic import op

_JSON = sa.JSON(none_as_null=True)
_NOTES = sa.table("notes", sa.column("project_id"), sa.column("name"), sa.column("value", _JSON))
_MODELS = sa.table(
    "models",
    *map(sa.column, ("project_id", "version", "learner", "size")),
    sa.column("evaluation", _JSON),
    sa.column("evidence", _JSON),
    sa.column("data", sa.LargeBinary()),
)
_OLD_NOTES = (
    "review", "course", "doubts", "examined", "dismissed doubts", "machine labels", "review progress", "doubt progress",
)  # fmt: skip


def upgrade() -> None:
    op.alter_column("models", "basis", new_column_name="config_hash")
    op.alter_column("models", "review", new_column_name="evaluation")
    op.add_column("models", sa.Column("learner", sa.Text()))
    op.add_column("models", sa.Column("training_set", sa.LargeBinary()))
    op.alter_column("projects", "reviewing", new_column_name="evaluating")
    op.add_column("projects", sa.Column("champion", sa.Integer()))
    op.add_column("projects", sa.Column("forgotten_revision", sa.Integer(), nullable=False, server_default="0"))
    dismissals = op.create_table(
        "dismissals",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("task_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("other_digest", sa.Text()),
        sa.Column("dismissed_at", sa.Double(), nullable=False),
    )
    db = op.get_bind()
    is_old = _NOTES.c.name.in_(_OLD_NOTES) | _NOTES.c.name.startswith("cotrain ")
    for project_id, best in db.execute(sa.text("SELECT id, best FROM projects")).all():
        mine = (_NOTES.c.project_id == project_id, is_old)
        notes: dict[str, Any] = dict(db.execute(sa.select(_NOTES.c.name, _NOTES.c.value).where(*mine)).all())
        db.execute(sa.delete(_NOTES).where(*mine))
        snapshot = db.scalar(sa.select(_MODELS.c.evidence).where(*_model(project_id, best)))
        for name, value in _documents(notes, snapshot).items():
            db.execute(sa.insert(_NOTES).values(project_id=project_id, name=name, value=value))
        for task, (digest, other) in notes.get("dismissed doubts", {}).items():
            row = {"task_id": int(task), "digest": digest or "", "other_digest": other, "dismissed_at": time.time()}
            db.execute(sa.insert(dismissals).values(project_id=project_id, **row))
        _upgrade_models(db, project_id, notes.get("review", {}).get("estimate"))
    op.drop_column("models", "evidence")
    db.execute(  # The serving models' predictions of the check tasks were not kept, so have them made.
        sa.text(
            "INSERT INTO work (project_id, job, part, due_at, sent_at, busy_until, failures) "
            "SELECT id, 'review', 0, 0, 0, 0, 0 FROM projects WHERE connected AND latest IS NOT NULL "
            "ON CONFLICT DO NOTHING"
        )
    )


def _model(project_id: int, version: int | None) -> tuple[sa.ColumnElement[bool], ...]:
    return _MODELS.c.project_id == project_id, _MODELS.c.version == version


def _documents(notes: dict[str, Any], best_snapshot: Any) -> dict[str, Any]:
    """The state documents that take the place of a project's notes, by name."""
    documents = {}
    if best_snapshot:
        documents["baseline"] = {"snapshot": best_snapshot}
    if review := notes.get("review"):
        suspects = [{"task": task} for task in review["gate"]["suspects"]]
        documents["judgement"] = review["gate"] | {"suspects": suspects, "stopping": review["stopping"]}
    if course := notes.get("course"):
        history = {"anchors": course["course"]["anchors"], "paces": course["course"]["readings"]}
        documents["pace history"] = {"config_hash": course["basis"], "history": history}
    if doubts := notes.get("doubts"):
        issues = [
            each | {"digest": each["digests"][0], "other_digest": each["digests"][1]} for each in doubts["doubts"]
        ]
        documents["label issues"] = {"issues": issues}
    if made := notes.get("machine labels"):
        documents["last cotraining"] = {
            "model": made["model"],
            "config_hash": made["basis"],
            "labelled": made["labelled"],
            "inputs": made["from"],
            "disputes": dict(made["disputes"]),
        }
    return documents


def _upgrade_models(db: sa.Connection, project_id: int, last_estimate: Any) -> None:
    """Name each model's learner, and give the last evaluated model its table by label."""
    kept = sa.select(_MODELS.c.version).where(_MODELS.c.project_id == project_id, _MODELS.c.size > 0)
    for version in db.scalars(kept).all():
        this = _model(project_id, version)
        data, evaluation = db.execute(sa.select(_MODELS.c.data, _MODELS.c.evaluation).where(*this)).one()
        if evaluation and last_estimate and last_estimate["model"] == version:
            evaluation["estimate"] = last_estimate
        db.execute(sa.update(_MODELS).where(*this).values(learner=_learner_of(data), evaluation=evaluation))


def _learner_of(model_file: bytes) -> str | None:
    try:
        with ZipFile(io.BytesIO(model_file)) as archive:
            return str(json.loads(archive.read("model.json"))["recipe"]["learner"])
    except BadZipFile, zlib.error, KeyError, ValueError, RuntimeError:  # The first round drops a damaged model.
        return None
