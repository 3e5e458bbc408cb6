"""Make the store's copies of some tasks equal to Label Studio's, and their labels follow."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tutee.core.data import Document, Json
from tutee.label_studio.predictions import is_served
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import JobContext
from tutee.projects.sync.merging import update_consensus
from tutee.projects.sync.progress import suspect_restore
from tutee.projects.sync.reading import SharedTask, copy_of, effort_of, has_edited_text, read_task, with_old_quotes
from tutee.projects.teacher.answers import take_predictions
from tutee.selection.random_sampling import random_keys
from tutee.store import dropped, labels, queue, tasks, team
from tutee.store.database import Store, Transaction, in_chunks
from tutee.store.tables.labels import Label, Task, TaskState
from tutee.store.tables.projects import Project
from tutee.store.tasks import TaskCopy, TaskReading
from tutee.store.work import Job, JobName, enqueue

_AT_ONCE = 500  # Tasks in one transaction, which holds up the project's other jobs.
_UNREADABLE = (
    "Label Studio fails (HTTP 500) when it is asked for this task. Look at its log; then mend or delete the task."
)


def store_tasks(job: JobContext, sent: Sequence[Json], read_at: float) -> bool:
    """Take in tasks that Label Studio sent after the moment `read_at`.

    Returns whether one had changed without its timestamp moving on, which means that others may have too.
    """
    unannounced = False
    for chunk in in_chunks(sent, _AT_ONCE):
        with job.lease.session() as db:
            update = _Update(db, ProjectContext(job.project(db)), [task["id"] for task in chunk])
            for task in chunk:
                unannounced |= update.take(copy_of(task), read_at)
            update.finish()
            take_predictions(db, update.context, chunk)
            queue.note_strays(db, job.project_id, [task["id"] for task in chunk if is_served(task)])
    return unannounced


def refresh_tasks(job: JobContext, ids: Sequence[int]) -> dict[int, Json]:
    """Read some tasks again, and forget those that are gone. Returns the others as Label Studio sent them."""
    read_at = time.time()
    sent = {task["id"]: task for task in job.runtime.label_studio.tasks(job.project_id, ids)}
    store_tasks(job, [*sent.values()], read_at)
    if gone := {*ids} - sent.keys():
        with job.lease.session() as db:
            forget_tasks(db, job.project(db), gone)
    return sent


def set_aside(job: JobContext, ids: Collection[int]) -> None:
    """List tasks that Label Studio cannot send. Their annotations are kept, but not trusted."""
    if ids:
        with job.lease.session() as db:
            update = _Update(db, ProjectContext(job.project(db)), ids)
            for task_id in ids:
                update.set_aside(task_id)
            update.finish()


def reread_tasks(db: Transaction, project: Project, ids: Sequence[int]) -> None:
    """Read stored tasks again, as after a change to the labelling config."""
    context = ProjectContext(project)
    for chunk in in_chunks(ids, _AT_ONCE):
        update = _Update(db, context, chunk)
        for task in update.tasks.values():
            if task.problem != _UNREADABLE:
                update.read(task, update.stored_copy(task))
        update.finish()


def read_migrated_labels(store: Store, project_id: int) -> None:
    """Finish a migration, which leaves the values of labels to be read from their annotations."""
    with store.changing(project_id) as db:
        reread_tasks(db, db.get_one(Project, project_id), tasks.annotated_ids(db, project_id))


def forget_tasks(db: Transaction, project: Project, ids: Collection[int]) -> None:
    """Remove tasks that Label Studio no longer has."""
    if not ids:
        return
    annotations = {task: found for task, found in tasks.load_annotations(db, project.id, ids).items() if found}
    for task in tasks.find_tasks(db, project.id, annotations).values():
        dropped.hold_annotations(db, task, annotations[task.id])
    gone = labels.find_labels(db, project.id, annotations)
    shared = [task_id for task_id, label in gone.items() if label.ballot]
    labels.delete_labels(db, project, gone.values())
    tasks.delete_tasks(db, project.id, [*ids])
    if shared:
        update_consensus(db, ProjectContext(project), dict.fromkeys(shared))
    queue.invalidate_ranking(db, project.id)


class _LabelChange(NamedTuple):
    """A task's label as it was just read, which is written once the consensus is known."""

    new: labels.TaskLabel | SharedTask | None
    text_changed: bool = True
    was_unqueued: bool = False


@dataclass
class _Update:
    """One transaction's changes to a group of tasks."""

    db: Transaction
    context: ProjectContext
    ids: Collection[int]
    new: list[tuple[TaskCopy, TaskReading]] = field(default_factory=list)
    changes: dict[int, _LabelChange] = field(default_factory=dict)
    pool_changed: bool = False

    def __post_init__(self) -> None:
        self.project = self.context.project
        self.tasks = tasks.find_tasks(self.db, self.project.id, self.ids)
        self.annotations = tasks.load_annotations(self.db, self.project.id, self.tasks)
        self.labels = labels.find_labels(self.db, self.project.id, self.tasks)
        self.decisions = team.load_decisions(self.db, self.project.id, self.tasks)

    def stored_copy(self, task: Task) -> TaskCopy:
        return TaskCopy(task.id, task.data, self.annotations[task.id], task.created_at, task.updated_at)

    def take(self, copy: TaskCopy, read_at: float) -> bool:
        """Store a task's new copy. Returns whether it had changed although its timestamp had not moved on."""
        task = self.tasks.get(copy.id)
        if task and task.stored_at >= read_at and copy.updated_at <= task.updated_at:
            return False  # Another job has read it since.
        if task and task.created_at not in (None, copy.created_at):  # Its id has gone to another task.
            suspect_restore(self.db, self.project)
            forget_tasks(self.db, self.project, [task.id])
            self.decisions = team.load_decisions(self.db, self.project.id, self.tasks)
            self.labels.pop(task.id, None)
            del self.tasks[task.id]
            task = None
        if task is None:
            reading, label = read_task(self.context, copy, self.decisions)
            self.new.append((copy, reading))
            self.changes[copy.id] = _LabelChange(label)
            return False
        old = self.stored_copy(task)
        copy = with_old_quotes(self.context, copy, old) if old.annotations else copy
        if copy.updated_at < old.updated_at:
            suspect_restore(self.db, self.project)
        differs = (copy.data, copy.annotations) != (old.data, old.annotations) or task.problem == _UNREADABLE
        is_emptied = all(annotation.skipped for annotation in copy.annotations)
        if task.id in self.decisions.verdicts and (is_emptied or has_edited_text(self.context, copy, old)):
            team.remove_verdict(self.db, self.project.id, task.id)  # What the lead judged is no longer there.
            self.decisions = team.load_decisions(self.db, self.project.id, self.tasks)
        if differs:
            self._note_annotations(task, old, copy)
        if differs or old.created_at is None:  # An earlier version stored it, which may have read another text in it.
            self.read(task, copy)
        if copy != old:
            tasks.set_copy(self.db, task, copy, copy.annotations != old.annotations)
        return differs and copy.updated_at <= old.updated_at

    def set_aside(self, task_id: int) -> None:
        reading = TaskReading(TaskState.UNUSABLE, problem=_UNREADABLE)
        if task := self.tasks.get(task_id):
            self._write(task, reading, None)
        else:
            self.new.append((TaskCopy(task_id, {}, [], None, 0.0), reading))

    def read(self, task: Task, copy: TaskCopy) -> None:
        self._write(task, *read_task(self.context, copy, self.decisions))

    def finish(self) -> None:
        keys = random_keys([Document(str(copy.id), "") for copy, _ in self.new], self.context.config.seed)
        tasks.add_tasks(self.db, self.project, self.new, keys.tolist())
        ballots = {
            task_id: new.poll.ballot if isinstance(new, SharedTask) else None
            for task_id, (new, _, _) in self.changes.items()
            if isinstance(new, SharedTask) or (task_id in self.labels and self.labels[task_id].ballot)
        }
        rulings = update_consensus(self.db, self.context, ballots)
        for task_id, change in self.changes.items():
            new = change.new.label(rulings[task_id]) if isinstance(change.new, SharedTask) else change.new
            self._write_label(task_id, new, change)
        if self.new or self.pool_changed:
            queue.invalidate_ranking(self.db, self.project.id)

    def _note_annotations(self, task: Task, old: TaskCopy, new: TaskCopy) -> None:
        """Hold those that are gone or have become older, and have disagreements looked for again."""
        saved_at = {(one.id, one.created_at): one.updated_at for one in new.annotations}
        gone = [one for one in old.annotations if saved_at.get((one.id, one.created_at), -1.0) < one.updated_at]
        dropped.hold_annotations(self.db, task, gone)
        if max(len(old.annotations), len(new.annotations)) > 1:
            enqueue(self.db, Job(self.project.id, JobName.LABEL_ISSUES))

    def _write(self, task: Task, reading: TaskReading, new: labels.TaskLabel | SharedTask | None) -> None:
        text_changed = task.document != (reading.document and tasks.stored_form(reading.document))
        was_open = task.state == TaskState.OPEN
        self.pool_changed |= reading.state == TaskState.OPEN and (text_changed or not was_open)
        tasks.set_reading(task, reading)
        if text_changed:
            labels.delete_machine_labels(self.db, self.project.id, [task.id])
        self.changes[task.id] = _LabelChange(new, text_changed, was_open and task.role is None)

    def _write_label(self, task_id: int, new: labels.TaskLabel | None, change: _LabelChange) -> None:
        old: Label | None = self.labels.get(task_id)
        if old and new:
            labels.change_label(self.project, old, new, change.text_changed)
        elif old:
            labels.delete_labels(self.db, self.project, [old])
        elif new:
            task = self.tasks.get(task_id)
            effort = effort_of(self.context, task, new) if task and not new.ballot else labels.Effort()
            unqueued = change.was_unqueued and queue.has_ranking(self.db, self.project.id)
            labels.add_label(self.db, self.project, task_id, new, effort, unqueued and not new.annotation.converted)
