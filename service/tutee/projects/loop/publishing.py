"""The round's last stage: make Label Studio's queue equal to the planned one, with few writes at quiet moments.

It compares the two and writes the difference, front first. So an interrupted run leaves a usable queue, and the next
one goes on from there.

On SQLite, Label Studio fails a Submit if anything else writes while it deletes that task's draft. A single prediction
takes it seven writes and a whole import three, so new predictions are imported where that is quick. And while someone
has a fresh draft, tutee waits for their Submit, unless the queue is running out.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tutee.core.data import Json, Prediction
from tutee.label_studio.errors import LabelStudioError
from tutee.label_studio.names import QUEUE
from tutee.label_studio.predictions import Publisher, ours, queue_scores, queued_prediction, same_answer
from tutee.label_studio.protocol import PredictionFields, timestamp
from tutee.label_studio.queue_order import scores_in_order
from tutee.label_studio.wiring import PROJECT_SETTINGS
from tutee.projects.context import ProjectContext, digest
from tutee.projects.loop.demand import Demand
from tutee.projects.models import open_serving
from tutee.projects.runtime import JobContext
from tutee.projects.sync.tasks import refresh_tasks
from tutee.selection.planning import Role
from tutee.store import queue
from tutee.store.tables.labels import Task
from tutee.store.tables.queue import QueueEntry, Standing
from tutee.store.tasks import document_of, find_tasks
from tutee.store.work import Job, JobName, enqueue

_PATIENCE_SECONDS = 10.0  # The longest wait for a moment without drafts: a large team never has one.
_FRESH_SECONDS = 30.0  # An older draft is of a long task or a postponed one, and no sign of a Submit.
_LOOK_SECONDS = 0.25  # Between looks for new drafts.
_TURN_SECONDS = 3.0  # Then writes behind the window make way for the next round.
# An import recounts every task that has an annotation or a prediction. So many cost as much as one single write,
_RECOUNTED_PER_WRITE = 100
_MOST_RECOUNTED = 1500  # and more than so many would lock the database for too long.


@dataclass(frozen=True)
class _Content:
    """What a task's prediction should hold."""

    result: list[Json]
    row: Json | None  # The suggestion.
    inputs: str


class _Interrupted(Exception):
    """The remaining writes are left to a round after so many seconds."""

    def __init__(self, delay: float) -> None:
        self.delay = delay


def suggests(context: ProjectContext, task: Task) -> bool:
    """Whether a task is to be pre-filled."""
    return task.role != Role.CHECK or context.project.prefill_checks


def publish(job: JobContext, context: ProjectContext, remote: Json, tasks: Mapping[int, Json], demand: Demand) -> int:
    """Returns how many predictions it wrote. `remote` and `tasks` are the project and its queue as last read."""
    publication = _Publication(job, context, tasks, demand)
    try:
        publication.write(remote)
    except _Interrupted as interruption:
        with job.lease.session() as db:
            enqueue(db, Job(job.project_id, JobName.ROUND), interruption.delay)
    return publication.written


class _Publication:
    def __init__(self, job: JobContext, context: ProjectContext, tasks: Mapping[int, Json], demand: Demand) -> None:
        self.job = job
        self.context = context
        self.demand = demand
        self.client = job.runtime.label_studio
        self.written = 0
        with job.runtime.store.session() as db:
            unread = [task_id for task_id in queue.queued_task_ids(db, job.project_id) if task_id not in tasks]
        self.tasks = {**tasks, **refresh_tasks(job, unread)}
        with job.runtime.store.session() as db:
            self.entries = [entry for entry in queue.live_entries(db, job.project_id) if entry.task_id in self.tasks]
            self.stored = find_tasks(db, job.project_id, [entry.task_id for entry in self.entries])
            listed = queue.all_entries(db, job.project_id)
            self.waiting_since = queue.queue_state(db, job.project_id).waiting_since
        self.leaving = [entry.task_id for entry in listed if entry.standing == Standing.LEAVING]
        fresh_after = time.time() - _FRESH_SECONDS
        self.watched = {entry.task_id for entry in listed if entry.taken_at is None or entry.taken_at > fresh_after}
        in_place = sum(bool(queue_scores(self.tasks[entry.task_id])) for entry in self.entries)
        self.urgent = in_place < min(len(self.entries), demand.spare) / 2
        self.looked_at = 0.0
        self.publisher = Publisher(self.client, self._before_write)

    def write(self, remote: Json) -> None:
        # A task that is labelled keeps its prediction: if it needs a second annotator, they get the suggestion too.
        leaving = [task_id for task_id in self.leaving if task_id in self.tasks and _is_served(self.tasks[task_id])]
        self._forget([task_id for task_id in self.leaving if task_id not in leaving])
        leaving.sort(key=lambda task_id: self._score(task_id) or 0)
        contents = self._new_contents()
        order = [*(entry.task_id for entry in self.entries), *leaving]
        current = [None if task_id in contents else self._score(task_id) for task_id in order]
        scores = {
            task_id: score
            for task_id, old, score in zip(order, current, scores_in_order(current), strict=True)
            if score != old
        }

        self._import(
            {task_id: contents[task_id] for task_id in contents if not ours(self.tasks[task_id])}, scores, remote
        )
        for entry in self.entries:
            if entry.standing == Standing.WINDOW and entry.task_id in scores:
                self._put(entry.task_id, contents.get(entry.task_id), scores.pop(entry.task_id))
        if self.entries:
            self._keep_settings(remote)

        turn_ends = time.monotonic() + _TURN_SECONDS
        in_the_way = [task_id for task_id in leaving if task_id in scores]
        spare = [entry.task_id for entry in self.entries if entry.task_id in scores]
        for task_id in dict.fromkeys([*in_the_way, *spare, *leaving]):
            if time.monotonic() > turn_ends:
                raise _Interrupted(0.0)
            if task_id in spare:
                self._put(task_id, contents.get(task_id), scores[task_id])
            else:
                self._withdraw(task_id)
        if self.waiting_since:
            with self.job.lease.session() as db:
                queue.set_waiting_since(db, self.job.project_id, None)

    def _score(self, task_id: int) -> float | None:
        prediction = queued_prediction(self.tasks[task_id])
        return prediction["score"] if prediction else None

    def _new_contents(self) -> dict[int, _Content]:
        """The contents that differ from those in Label Studio, by task."""
        outdated = [self.stored[entry.task_id] for entry in self.entries if self._is_outdated(entry)]
        contents = dict(zip((task.id for task in outdated), _contents(self.job, self.context, outdated), strict=True))
        same = [
            task_id
            for task_id, content in contents.items()
            if (shown := queued_prediction(self.tasks[task_id])) and same_answer(shown["result"], content.result)
        ]
        if same:
            with self.job.lease.session() as db:
                for task_id in same:
                    inputs = contents.pop(task_id).inputs
                    queue.mark_published(db, self.job.project_id, task_id, self.context.project.serving, inputs)
        return contents

    def _is_outdated(self, entry: QueueEntry) -> bool:
        """Whether its prediction has to be made again. A spare task gets a newer model's only while nobody labels."""
        if entry.inputs != _inputs(self.context, self.stored[entry.task_id]):
            return True
        if not queued_prediction(self.tasks[entry.task_id]):
            return True
        due = entry.standing == Standing.WINDOW or not self.demand.busy
        return due and entry.model != self.context.project.serving

    def _import(self, contents: Mapping[int, _Content], scores: dict[int, float], remote: Json) -> None:
        """Add these predictions in one request if that is quicker, and take those that arrive out of `scores`."""
        recounted = remote["total_annotations_number"] + remote["total_predictions_number"]
        recounted += remote["task_number"] // 20  # It also writes, far more quickly, to each of the other tasks.
        if recounted > min(_MOST_RECOUNTED, _RECOUNTED_PER_WRITE * (len(contents) - 1)) or len(contents) < 2:
            return
        self._before_write()
        predictions = {
            task_id: PredictionFields(result=content.result, score=scores[task_id], model_version=QUEUE)
            for task_id, content in contents.items()
        }
        try:
            self.client.import_predictions(self.job.project_id, predictions)
        except LabelStudioError as error:
            if error.status != 400:  # One task that is gone fails them all. They are then written singly.
                raise
        for task in self.client.tasks(self.job.project_id, list(contents)):
            self.tasks[task["id"]] = task
            if prediction := queued_prediction(task):
                self._record(task["id"], contents[task["id"]], timestamp(prediction["updated_at"]))
                del scores[task["id"]]

    def _put(self, task_id: int, content: _Content | None, score: float) -> None:
        """Write one prediction. Without a `content`, only its score changes."""
        task = self.tasks[task_id]
        try:
            written_at = self.publisher.put(task, content.result if content else ours(task)[0]["result"], score)
        except LabelStudioError as error:
            if error.status not in (400, 404) or self.client.tasks(self.job.project_id, [task_id]):
                raise
            return  # It was deleted a moment ago.
        self._record(task_id, content, written_at)

    def _record(self, task_id: int, content: _Content | None, written_at: float) -> None:
        self.written += 1
        if content:
            with self.job.lease.session() as db:
                queue.mark_published(db, self.job.project_id, task_id, self.context.project.serving, content.inputs)
                queue.add_suggestion(db, self.job.project_id, task_id, written_at, content.row)

    def _withdraw(self, task_id: int) -> None:
        try:
            self.publisher.withdraw(self.tasks[task_id])
        except LabelStudioError as error:
            if error.status != 404:
                raise
        self._forget([task_id])

    def _forget(self, task_ids: Sequence[int]) -> None:
        if task_ids:
            with self.job.lease.session() as db:
                queue.delete_entries(db, self.job.project_id, task_ids)

    def _keep_settings(self, remote: Json) -> None:
        """Put back the two settings that Label Studio's own pages change. Hiding the suggestions is left alone."""
        sampling = PROJECT_SETTINGS["sampling"]
        if (remote["sampling"], remote["model_version"]) != (sampling, QUEUE):
            self.job.lease.check()
            self.client.change_project(self.job.project_id, sampling=sampling, model_version=QUEUE)

    def _before_write(self) -> None:
        """Interrupt the publication if someone may be about to submit."""
        self.job.lease.check()
        wait = (self.waiting_since or time.time()) + _PATIENCE_SECONDS - time.time()
        if self.urgent or wait <= 0 or time.monotonic() - self.looked_at < _LOOK_SECONDS:
            return
        self.looked_at = time.monotonic()
        if self.client.drafted(self.job.project_id) & self.watched:
            with self.job.lease.session() as db:
                queue.set_waiting_since(db, self.job.project_id, self.waiting_since or time.time())
            raise _Interrupted(wait)  # The Submit's webhook brings the round sooner.


def _is_served(task: Json) -> bool:
    """Whether Label Studio would still serve a task from the queue, as one that nobody has labelled."""
    return bool(queue_scores(task)) and all(annotation["was_cancelled"] for annotation in task["annotations"])


def _inputs(context: ProjectContext, task: Task) -> str:
    """A digest of all that a prediction depends on, but for which model made it."""
    return digest(
        [task.document, context.project.label_config, bool(context.project.serving) and suggests(context, task)]
    )


def _contents(job: JobContext, context: ProjectContext, tasks: Sequence[Task]) -> list[_Content]:
    documents = {task.id: document_of(task.id, task.document) for task in tasks}
    wanted = [task.id for task in tasks if suggests(context, task)]
    predictions: dict[int, Prediction[Any]] = {}
    if wanted and (serving := open_serving(job.runtime.store, context.project)):
        predictions = dict(zip(wanted, serving[1].predict([documents[task_id] for task_id in wanted]), strict=True))
    contents = []
    for task in tasks:
        document, prediction = documents[task.id], predictions.get(task.id)
        result = context.kind.editor.to_result(context.targets, document, prediction, context.trainer.resources)
        row = context.kind.to_row(document, prediction.value) if prediction and prediction.value is not None else None
        contents.append(_Content(result, row, _inputs(context, task)))
    return contents
