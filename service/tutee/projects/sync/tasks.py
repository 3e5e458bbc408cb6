"""The store's copies of tasks. Each change is counted, as one to train on or one to rank again for."""

import time
from collections.abc import Sequence

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from tutee.core.data import Document, Json
from tutee.label_studio.predictions import queue_scores
from tutee.label_studio.protocol import timestamp
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import JobContext
from tutee.projects.sync.labels import count_edits, interpret
from tutee.selection.random_sampling import random_keys
from tutee.store.tables.labels import Task
from tutee.store.tables.projects import Project
from tutee.store.tables.queue import QueueEntry, Ranking
from tutee.store.work import Job, JobName, enqueue

_SHARD_CHARACTERS = 100_000  # About ten seconds of encoding.
_ANNOTATION_FIELDS = (
    "id", "result", "was_cancelled", "ground_truth", "created_at", "updated_at", "completed_by", "updated_by",
    "lead_time", "parent_prediction",
)  # fmt: skip


def store_tasks(job: JobContext, tasks: Sequence[Json]) -> None:
    """Take in tasks as Label Studio sent them. A copy older than the stored one changes nothing."""
    if not tasks:
        return
    context = ProjectContext(job.project())
    rows = {task["id"]: _row(context, task) for task in tasks}
    with job.lease.session() as db:
        project = db.get_one(Project, job.project_id)
        if project.label_config != context.project.label_config:
            context = ProjectContext(project)
            rows = {task["id"]: _row(context, task) for task in tasks}
        has_queue = db.get(Ranking, project.id) is not None
        fresh = dict(rows)
        for task in db.scalars(select(Task).where(Task.project_id == project.id, Task.id.in_(rows))):
            if (row := fresh.pop(task.id))["updated_at"] >= task.updated_at:
                if row["annotation_count"] and not task.annotation_count and has_queue:
                    task.bypassed = task.role is None and row["by_hand"]
                if max(row["annotation_count"], task.annotation_count) > 1 and row["annotations"] != task.annotations:
                    enqueue(
                        db, Job(project.id, JobName.LABEL_ISSUES)
                    )  # Annotators may have come to disagree, or to agree.
                _change(context, project, task, row)
        _add(db, context, project, fresh)
        _note_strays(
            db, project.id, [t["id"] for t in tasks if queue_scores(t) and not rows[t["id"]]["annotation_count"]]
        )


def forget_tasks(db: Session, project_id: int, ids: Sequence[int]) -> None:
    if ids:
        project = db.get_one(Project, project_id)
        gone = delete(Task).where(Task.project_id == project_id, Task.id.in_(ids)).returning(Task.digest)
        revise(project, sum(label is not None for label in db.scalars(gone)))
        project.pool_revision += 1


def take_config(db: Session, project: Project, label_config: str, now: float) -> None:
    """Read the tasks again under a new config. A label that it adds is unknown in the annotations saved until `now`."""
    before = ProjectContext(project).targets
    project.label_config = label_config
    after = ProjectContext(project).targets
    since = dict.fromkeys(set(after.label_names) - set(before.label_names), now) | project.labels_since
    project.labels_since = {label: time for label, time in since.items() if label in after.label_names}
    context = ProjectContext(project)
    tasks = select(Task).where(Task.project_id == project.id)
    for task in db.scalars(tasks.where(Task.state != "open") if before.main.data_key == after.main.data_key else tasks):
        _change(context, project, task, interpret(context, task.id, task.data, task.annotations))
    project.pool_revision += 1


def revise(project: Project, changes: int) -> None:
    if changes:
        project.revision += changes
        project.revised_at = time.time()


def _row(context: ProjectContext, task: Json) -> Json:
    annotations = [{field: each.get(field) for field in _ANNOTATION_FIELDS} for each in task["annotations"]]
    row = {"data": task["data"], "annotations": annotations, "updated_at": timestamp(task["updated_at"])}
    return row | interpret(context, task["id"], task["data"], annotations)


def _change(context: ProjectContext, project: Project, task: Task, columns: Json) -> None:
    relabelled = columns["digest"] != task.digest
    revise(project, relabelled)
    if columns["state"] == "open" and (task.state != "open" or task.data != columns.get("data", task.data)):
        project.pool_revision += 1
    first_label = relabelled and task.digest is None
    for name, value in columns.items():
        setattr(task, name, value)
    if first_label:
        task.edits = count_edits(context, task)


def _add(db: Session, context: ProjectContext, project: Project, rows: dict[int, Json]) -> None:
    if not rows:
        return
    drawn = random_keys([Document(str(task_id), "") for task_id in rows], context.config.seed).tolist()
    for (task_id, row), random_key in zip(rows.items(), drawn, strict=True):
        row |= {
            "project_id": project.id,
            "id": task_id,
            "random_key": random_key,
            "shard": project.characters // _SHARD_CHARACTERS,
        }
        project.characters += len(row["document"][0]) if row["document"] else 0
    db.execute(insert(Task).values(stored_at=time.time()).execution_options(render_nulls=True), list(rows.values()))
    revise(project, sum(row["digest"] is not None for row in rows.values()))
    project.pool_revision += 1


def _note_strays(db: Session, project_id: int, queued: list[int]) -> None:
    """Tasks in Label Studio's queue that tutee has no entry for get one, so that the round takes them out."""
    known = set(db.scalars(select(QueueEntry.task_id).where(QueueEntry.project_id == project_id))) if queued else ()
    for task_id in queued:
        if task_id not in known:
            db.add(QueueEntry(project_id=project_id, task_id=task_id, generation=0, place=0, reason=""))
