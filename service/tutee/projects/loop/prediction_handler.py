"""Answers to Label Studio's own calls for predictions. They go to the reserve, outside the queue."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tutee.core.data import Json
from tutee.core.errors import BadModel, Unusable
from tutee.label_studio.names import RESERVE
from tutee.label_studio.predictions import ours
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.items import starting_point
from tutee.projects.loop.suggestions import suggests
from tutee.projects.models import open_serving
from tutee.projects.runtime import Runtime
from tutee.projects.shown_examples import example_items
from tutee.projects.sync.reading import read_document
from tutee.store.database import UnknownProject, in_chunks
from tutee.store.tasks import find_tasks

_SECONDS = 80  # Label Studio waits for 100, and would then store nothing at all.
NOTHING: list[Any] = []


def answer(runtime: Runtime, project_id: int, tasks: Sequence[Json], typed: Json | None) -> list[Any]:
    """Give one entry for each task. With a `typed`, the editor is asking about what an annotator has typed."""
    try:
        project = runtime.store.project(project_id)
    except UnknownProject:
        return [NOTHING] * len(tasks)
    if not project.connected:
        return [NOTHING] * len(tasks)
    context = ProjectContext(project)
    if typed is not None:
        return [_check(context, task, typed.get("result") or []) for task in tasks]
    deadline = time.monotonic() + _SECONDS
    entries: list[Any] = []
    for chunk in in_chunks(tasks, 100):
        entries += _predict(runtime, context, chunk) if time.monotonic() < deadline else [NOTHING] * len(chunk)
    return entries


def _check(context: ProjectContext, task: Json, result: list[Json]) -> Any:
    """Answer the editor. It also calls on moving to the next task, where even an empty result would wipe typing."""
    with suppress(Unusable):
        document = read_document(context, task.get("id"), task["data"])
        if reply := context.kind.editor.check(context.targets, document, result, context.trainer.resources):
            return _entry(reply, 1.0)
    return NOTHING


def _predict(runtime: Runtime, context: ProjectContext, tasks: Sequence[Json]) -> list[Any]:
    with runtime.store.session() as db:
        stored = find_tasks(db, context.project.id, [task["id"] for task in tasks if isinstance(task.get("id"), int)])
    unaided = [task.id for task in stored.values() if not suggests(context, task)]
    documents = {}
    for at, task in enumerate(tasks):
        if not ours(task) and task.get("id") not in unaided:
            with suppress(Unusable):
                document = read_document(context, task.get("id"), task["data"])
                copy = stored.get(task.get("id", 0))
                documents[at] = document._replace(teacher=copy.teacher if copy and copy.data == task["data"] else None)
    entries: list[Any] = [NOTHING] * len(tasks)
    if context.project.corrects:
        for at, document in documents.items():
            known = stored.get(tasks[at].get("id", 0))
            result, _ = starting_point(context, document, tasks[at]["data"], known.suspicion if known else None)
            entries[at] = _entry(result, 1.0)
        return entries
    if not documents:
        return entries
    try:
        serving = open_serving(runtime.store, context.project)
    except BadModel:
        serving = None  # The next round replaces it.
    texts = list(documents.values())
    predictions = map(context.renamed, serving[1].predict(texts)) if serving else [None] * len(texts)
    examples_beside = example_items(runtime.store, context)
    for (at, document), prediction in zip(documents.items(), predictions, strict=True):
        result = context.kind.editor.to_result(context.targets, document, prediction, context.trainer.resources)
        if prediction or result:
            entries[at] = _entry(result + examples_beside(document), prediction.certainty if prediction else 0.0)
    return entries


def _entry(result: list[Json], score: float) -> Json:
    return {"result": result, "score": float(score), "model_version": RESERVE}
