"""The round's last stage: make Label Studio's queue equal to the window.

It reads what is there and writes the difference, head first. So an interrupted run leaves a usable queue, and the next
one repairs it.
"""

import logging
from typing import Any

from sqlalchemy import delete, select

from tutee.core.data import Json, Prediction
from tutee.label_studio.errors import LabelStudioError
from tutee.label_studio.names import QUEUE
from tutee.label_studio.predictions import Publisher, queue_scores, score_of
from tutee.label_studio.wiring import PROJECT_SETTINGS
from tutee.projects.context import ProjectContext
from tutee.projects.models import open_serving
from tutee.projects.runtime import JobContext
from tutee.projects.sync.tasks import refresh_tasks
from tutee.store.queue import live_entries
from tutee.store.tables.labels import Task
from tutee.store.tables.queue import QueueEntry
from tutee.store.tasks import document_of

log = logging.getLogger(__name__)

_KEPT_SUGGESTIONS = 4


def publish(job: JobContext, context: ProjectContext, remote: Json) -> int:
    """Returns how many tasks it put in the queue. `remote` is the project as Label Studio has it."""
    project_id, client, store = job.project_id, job.runtime.label_studio, job.runtime.store
    with store.session() as db:
        listed = db.scalars(select(QueueEntry.task_id).where(QueueEntry.project_id == project_id)).all()
    tasks = refresh_tasks(job, listed)
    with job.lease.session() as db:
        scores = {entry.task_id: score_of(entry.generation, entry.place) for entry in live_entries(db, project_id)}
        scores = {task_id: score for task_id, score in scores.items() if task_id in tasks}
        outdated = [db.get_one(Task, (project_id, i)) for i in scores if queue_scores(tasks[i]) != [scores[i]]]

    publisher = Publisher(client, job.lease.check)
    for task, prediction in zip(outdated, _suggestions(job, context, outdated), strict=True):
        document = document_of(task.id, task.document)
        result = context.kind.editor.to_result(context.targets, document, prediction, context.trainer.resources)
        try:
            written_at = publisher.put(tasks[task.id], result, scores[task.id])
        except LabelStudioError as error:
            if error.status not in (400, 404) or client.tasks(project_id, [task.id]):
                raise
            continue  # Deleted a moment ago.
        if prediction and prediction.value is not None:
            kept = [*task.suggestions, [written_at, context.kind.to_row(document, prediction.value)]][
                -_KEPT_SUGGESTIONS:
            ]
            with job.lease.session() as db:
                db.get_one(Task, (project_id, task.id)).suggestions = kept
    if scores:
        _keep_settings(job, remote)

    # A task that is labelled keeps its place: if it needs a second annotator, they get the suggestion too.
    left = [task_id for task_id in listed if task_id not in scores]
    for task_id in left:
        if task_id in tasks and all(annotation["was_cancelled"] for annotation in tasks[task_id]["annotations"]):
            publisher.withdraw(tasks[task_id])
    with job.lease.session() as db:
        db.execute(delete(QueueEntry).where(QueueEntry.project_id == project_id, QueueEntry.task_id.in_(left)))
    return len(outdated)


def suggests(context: ProjectContext, task: Task) -> bool:
    return task.role != "check" or context.project.prefill_checks


def _suggestions(job: JobContext, context: ProjectContext, tasks: list[Task]) -> list[Prediction[Any] | None]:
    wanted = [task for task in tasks if suggests(context, task)]
    serving = open_serving(job.runtime.store, context.project) if wanted else None
    predictions = serving[1].predict([document_of(task.id, task.document) for task in wanted]) if serving else []
    by_task = {task.id: prediction for task, prediction in zip(wanted, predictions, strict=False)}
    return [by_task.get(task.id) for task in tasks]


def _keep_settings(job: JobContext, remote: Json) -> None:
    """Label Studio's own pages change these. Hiding the suggestions is a choice, and is left alone."""
    sampling = PROJECT_SETTINGS["sampling"]
    if (remote["sampling"], remote["model_version"]) != (sampling, QUEUE):
        job.lease.check()
        job.runtime.label_studio.change_project(job.project_id, sampling=sampling, model_version=QUEUE)
