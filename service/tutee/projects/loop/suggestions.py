"""What the queue's predictions should hold, and which of them no longer do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tutee.core.data import Document, Json, Prediction
from tutee.projects.context import ProjectContext, digest
from tutee.projects.correcting.items import starting_point
from tutee.projects.models import open_model
from tutee.projects.shown_examples import example_items
from tutee.selection.planning import Role
from tutee.store.database import Store
from tutee.store.tables.labels import Task
from tutee.store.tables.projects import Project
from tutee.store.tables.queue import QueueEntry, Standing
from tutee.store.tasks import document_of


@dataclass(frozen=True)
class Content:
    """What a task's prediction should hold."""

    result: list[Json]
    row: Json | None  # The suggestion, if it has one.
    inputs: str  # A digest of what it was made from, but for the model.
    model: int | None


def suggests(context: ProjectContext, task: Task) -> bool:
    """Whether a task is to be pre-filled."""
    return task.role != Role.CHECK or context.project.prefill_checks


def is_outdated(context: ProjectContext, entry: QueueEntry, task: Task, busy: bool) -> bool:
    """Whether a prediction has to be made again. A spare task gets a newer model's only while nobody labels."""
    wants_newest = entry.standing == Standing.WINDOW or not busy
    return entry.inputs != _inputs(context, task) or (wants_newest and entry.model != context.project.serving)


def make_contents(store: Store, context: ProjectContext, tasks: Sequence[Task]) -> dict[int, Content]:
    """The serving model's contents for some tasks, by id."""
    if not tasks:
        return {}
    documents = {task.id: document_of(task.id, task.document, task.teacher) for task in tasks}
    if context.project.corrects:
        starts = {task: starting_point(context, documents[task.id], task.data, task.suspicion) for task in tasks}
        return {
            task.id: Content(*start, _inputs(context, task), context.project.serving) for task, start in starts.items()
        }
    wanted = [task.id for task in tasks if suggests(context, task)]
    models = _models_for(store, context.project, {task_id: documents[task_id] for task_id in wanted})
    predictions: dict[int, Prediction[Any]] = {}
    for version in set(models.values()):
        own = [task_id for task_id in wanted if models[task_id] == version]
        guesses = open_model(store, context.project.id, version)[1].predict([documents[task_id] for task_id in own])
        predictions.update(zip(own, map(context.renamed, guesses), strict=True))
    contents, examples_beside = {}, example_items(store, context)
    for task in tasks:
        document, prediction = documents[task.id], predictions.get(task.id)
        result = context.kind.editor.to_result(context.targets, document, prediction, context.trainer.resources)
        row = context.kind.to_row(document, prediction.value) if prediction and prediction.value is not None else None
        suggester = models.get(task.id, context.project.serving)
        contents[task.id] = Content(result + examples_beside(document), row, _inputs(context, task), suggester)
    return contents


def _models_for(store: Store, project: Project, documents: Mapping[int, Document]) -> dict[int, int]:
    """The model that is to suggest on each text. The quick one stands in where a tuned one would hold a round up."""
    if not (documents and project.serving):
        return {}
    trainer, _ = open_model(store, project.id, project.serving)
    ready = trainer.encoded(list(documents.values())) if trainer.tuned else [True] * len(documents)
    stand_in = project.ranker or project.serving
    return {
        task_id: project.serving if is_ready else stand_in for task_id, is_ready in zip(documents, ready, strict=True)
    }


def _inputs(context: ProjectContext, task: Task) -> str:
    if context.project.corrects:
        doubts = [(one.reason, one.marks) for one in task.suspicion.findings] if task.suspicion else []
        return digest([task.document, context.project.label_config, context.history.renames, doubts])
    prefilled = context.project.serving is not None and suggests(context, task)
    return digest([task.document, context.project.label_config, context.history.renames, prefilled, task.teacher])
