"""What the queue's predictions should hold, and which of them no longer do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tutee.core.data import Json, Prediction
from tutee.projects.context import ProjectContext, digest
from tutee.projects.correcting.items import starting_point
from tutee.projects.models import open_serving
from tutee.projects.shown_examples import example_items
from tutee.selection.planning import Role
from tutee.store.database import Store
from tutee.store.tables.labels import Task
from tutee.store.tables.queue import QueueEntry, Standing
from tutee.store.tasks import document_of


@dataclass(frozen=True)
class Content:
    """What a task's prediction should hold."""

    result: list[Json]
    row: Json | None  # The suggestion, if it has one.
    inputs: str  # A digest of what it was made from, but for the model.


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
        return {task.id: Content(*start, _inputs(context, task)) for task, start in starts.items()}
    wanted = [task.id for task in tasks if suggests(context, task)]
    predictions: dict[int, Prediction[Any]] = {}
    if wanted and (serving := open_serving(store, context.project)):
        _, model = serving
        guesses = model.predict([documents[task_id] for task_id in wanted])
        predictions = dict(zip(wanted, map(context.renamed, guesses), strict=True))
    contents, examples_beside = {}, example_items(store, context)
    for task in tasks:
        document, prediction = documents[task.id], predictions.get(task.id)
        result = context.kind.editor.to_result(context.targets, document, prediction, context.trainer.resources)
        row = context.kind.to_row(document, prediction.value) if prediction and prediction.value is not None else None
        contents[task.id] = Content(result + examples_beside(document), row, _inputs(context, task))
    return contents


def _inputs(context: ProjectContext, task: Task) -> str:
    if context.project.corrects:
        doubts = [(one.reason, one.marks) for one in task.suspicion.findings] if task.suspicion else []
        return digest([task.document, context.project.label_config, context.history.renames, doubts])
    prefilled = context.project.serving is not None and suggests(context, task)
    return digest([task.document, context.project.label_config, context.history.renames, prefilled, task.teacher])
