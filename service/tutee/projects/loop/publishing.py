"""The round's last stage: make Label Studio's queue equal to the planned one, in as few writes as it can.

It compares the two and writes the difference, front first. So an interrupted run leaves a usable queue, and the next
one goes on from there. A single prediction takes Label Studio about seven commits and a whole import about three, so
new predictions are imported where that is quick.
"""

import time
from collections.abc import Mapping, Sequence

from tutee.core.data import Json
from tutee.label_studio.errors import LabelStudioError
from tutee.label_studio.names import QUEUE
from tutee.label_studio.predictions import Publisher, is_served, ours, queued_prediction, same_answer
from tutee.label_studio.protocol import PredictionFields, timestamp
from tutee.label_studio.queue_order import scores_in_order
from tutee.label_studio.wiring import PROJECT_SETTINGS
from tutee.projects.context import ProjectContext
from tutee.projects.loop.demand import Demand
from tutee.projects.loop.pacing import Pacer, WriteLater
from tutee.projects.loop.suggestions import Content, is_outdated, make_contents
from tutee.projects.runtime import JobContext
from tutee.projects.sync.tasks import refresh_tasks
from tutee.store import queue
from tutee.store.tables.queue import Standing
from tutee.store.tasks import find_tasks
from tutee.store.work import Job, JobName, enqueue

_TURN_SECONDS = 0.3  # Then writes behind the window make way for a round that is waiting.
_RECOUNTED_PER_WRITE = 100  # Tasks that an import recounts in the time of one single write.
_MOST_RECOUNTED = 5000  # More would lock the database for too long.
_RESET_PER_RECOUNT = 20  # Tasks with nothing to count that it resets in the time of recounting one.


def publish(job: JobContext, context: ProjectContext, remote: Json, tasks: Mapping[int, Json], demand: Demand) -> int:
    """Write the queue, and return how many predictions that took.

    `remote` and `tasks` are the project and its queued tasks as Label Studio last sent them.
    """
    publication = _Publication(job, context, remote, tasks, demand)
    try:
        publication.write()
    except WriteLater as later:
        with job.lease.session() as db:
            enqueue(db, Job(job.project_id, JobName.ROUND), later.delay)
    return publication.written


class _Publication:
    """One round's difference between the two queues, and the writes that remove it."""

    def __init__(
        self, job: JobContext, context: ProjectContext, remote: Json, tasks: Mapping[int, Json], demand: Demand
    ) -> None:
        self.job = job
        self.context = context
        self.remote = remote
        self.studio = job.runtime.label_studio
        self.written = 0
        with job.runtime.store.session() as db:
            listed = queue.all_entries(db, job.project_id)
        self.tasks = {**tasks, **refresh_tasks(job, [entry.task_id for entry in listed if entry.task_id not in tasks])}
        with job.runtime.store.session() as db:
            self.entries = [entry for entry in queue.live_entries(db, job.project_id) if entry.task_id in self.tasks]

        # A task that is labelled keeps its prediction: if it needs a second annotator, they get the suggestion too.
        leaving = [entry.task_id for entry in listed if entry.standing == Standing.LEAVING]
        self.leaving = [task_id for task_id in leaving if task_id in self.tasks and is_served(self.tasks[task_id])]
        self._forget([task_id for task_id in leaving if task_id not in self.leaving])

        self.contents = self._new_contents(demand.busy)
        self.scores = self._new_scores()
        published = sum(is_served(self.tasks[entry.task_id]) for entry in self.entries)
        self.pacer = Pacer(job, urgent=published < min(len(self.entries), demand.spare) / 2)
        self.publisher = Publisher(self.studio, self.pacer.before_write)

    def write(self) -> None:
        self._import_new()
        for entry in self.entries:
            if entry.standing == Standing.WINDOW and entry.task_id in self.scores:
                self._put(entry.task_id)
        if self.entries:
            self._keep_settings()

        turn_ends = time.monotonic() + _TURN_SECONDS
        in_the_way = [task_id for task_id in self.leaving if task_id in self.scores]
        spare = [entry.task_id for entry in self.entries if entry.task_id in self.scores]
        for task_id in dict.fromkeys([*in_the_way, *spare, *self.leaving]):
            if time.monotonic() > turn_ends and self.job.lease.is_wanted_again():
                raise WriteLater(0.0)
            if task_id in spare:
                self._put(task_id)
            else:
                self._withdraw(task_id)
        self.pacer.finish()

    def _new_contents(self, busy: bool) -> dict[int, Content]:
        """The contents that differ from those in Label Studio, by task."""
        store, project = self.job.runtime.store, self.context.project
        shown = {entry.task_id: queued_prediction(self.tasks[entry.task_id]) for entry in self.entries}
        with store.session() as db:
            stored = find_tasks(db, project.id, shown)
        outdated = [
            stored[entry.task_id]
            for entry in self.entries
            if entry.task_id in stored
            and (not shown[entry.task_id] or is_outdated(self.context, entry, stored[entry.task_id], busy))
        ]
        contents = make_contents(store, self.context, outdated)
        with self.job.lease.session() as db:
            for task in outdated:
                if (prediction := shown[task.id]) and same_answer(prediction["result"], contents[task.id].result):
                    content = contents.pop(task.id)
                    queue.mark_published(db, project.id, task.id, content.model, content.inputs)
        return contents

    def _new_scores(self) -> dict[int, float]:
        """The scores that have to be written, by task. Tasks that are leaving belong behind all the others."""

        def score_of(task_id: int) -> float | None:
            prediction = queued_prediction(self.tasks[task_id])
            return prediction["score"] if prediction and task_id not in self.contents else None

        order = [entry.task_id for entry in self.entries]
        order += sorted(self.leaving, key=lambda task_id: score_of(task_id) or 0)
        current = [score_of(task_id) for task_id in order]
        wanted = zip(order, current, scores_in_order(current), strict=True)
        return {task_id: score for task_id, old, score in wanted if score != old}

    def _import_new(self) -> None:
        """Add in one request the predictions of tasks that have none, if that is quicker than adding them singly."""
        new = {
            task_id: PredictionFields(result=content.result, score=self.scores[task_id], model_version=QUEUE)
            for task_id, content in self.contents.items()
            if not ours(self.tasks[task_id])
        }
        # An import recounts the annotations and predictions of the whole project.
        recounted = self.remote["total_annotations_number"] + self.remote["total_predictions_number"]
        recounted += self.remote["task_number"] // _RESET_PER_RECOUNT
        if recounted >= min(_MOST_RECOUNTED, _RECOUNTED_PER_WRITE * (len(new) - 1)):
            return
        self.pacer.before_write()
        try:
            self.studio.import_predictions(self.job.project_id, new)
        except LabelStudioError as error:
            if error.status != 400:  # One task that is gone fails them all. They are then written singly.
                raise
        for task in self.studio.tasks(self.job.project_id, list(new)):
            if prediction := queued_prediction(task):
                self._record(task["id"], timestamp(prediction["updated_at"]))

    def _put(self, task_id: int) -> None:
        task, content = self.tasks[task_id], self.contents.get(task_id)
        try:
            written_at = self.publisher.put(task, content.result if content else None, self.scores[task_id])
        except LabelStudioError as error:
            if error.status not in (400, 404) or self.studio.tasks(self.job.project_id, [task_id]):
                raise
            return  # It was deleted a moment ago.
        self._record(task_id, written_at)

    def _record(self, task_id: int, written_at: float) -> None:
        del self.scores[task_id]
        self.written += 1
        if content := self.contents.get(task_id):
            with self.job.lease.session() as db:
                queue.mark_published(db, self.job.project_id, task_id, content.model, content.inputs)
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

    def _keep_settings(self) -> None:
        """Put back the two settings that Label Studio's own pages change. Hiding the suggestions is left alone."""
        sampling = PROJECT_SETTINGS["sampling"]
        if (self.remote["sampling"], self.remote["model_version"]) != (sampling, QUEUE):
            self.job.lease.check()
            self.studio.change_project(self.job.project_id, sampling=sampling, model_version=QUEUE)
