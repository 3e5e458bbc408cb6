"""Take in a teacher's answers, from a project's predictions or from asking, and have the loop follow them."""

from collections.abc import Iterable, Mapping, Sequence

from tutee.core.data import Json
from tutee.core.teacher import as_evidence, teacher_in
from tutee.formats.predictions import predicted_row
from tutee.label_studio.predictions import others
from tutee.projects.context import ProjectContext
from tutee.store import queue, teacher_answers
from tutee.store.database import Transaction
from tutee.store.labels import count_labels, revise
from tutee.store.projects import train_at_once
from tutee.store.tables.labels import Source, Task, TaskState
from tutee.store.tables.projects import Project
from tutee.store.tasks import document_of, find_tasks
from tutee.store.teacher_answers import Answer
from tutee.store.work import Job, JobName, enqueue

EARLY_LABELS = 100  # Up to here a suggestion owes so much to the teacher that only answered tasks are ranked.


def take_predictions(db: Transaction, context: ProjectContext, sent: Sequence[Json]) -> None:
    """Make the answers of some stored tasks equal to what Label Studio has sent, if its predictions are the teacher."""
    if not (context.kind.takes_teacher and context.teacher.reads_predictions) or context.project.corrects:
        return
    project, by_id = context.project, {task["id"]: task for task in sent}
    offered = {task["id"] for task in sent if others(task) or teacher_in(task["data"])}
    stored = find_tasks(db, project.id, offered | teacher_answers.answered_among(db, project.id, by_id))
    answers = {task: Answer(_evidence(context, task, by_id[task.id])) for task in stored.values()}
    if changed := store_answers(db, project, answers):
        if any(task.state == TaskState.OPEN for task in changed):
            queue.invalidate_ranking(db, project.id)
        enqueue(db, Job(project.id, JobName.ROUND))


def store_answers(db: Transaction, project: Project, answers: Mapping[Task, Answer]) -> list[Task]:
    """Write answers, and have the models learn from them. Returns the tasks whose evidence has changed."""
    changed = [task for task, answer in answers.items() if task.teacher != answer.evidence]
    for task, answer in answers.items():
        teacher_answers.set_answer(task, answer)
    if changed and not project.latest:
        train_at_once(project)  # A model of no labels passes the answers on as suggestions.
    elif any(task.state == TaskState.LABELLED for task in changed):
        revise(project, 1)
    return changed


def rankable_ids(db: Transaction, project_id: int, barred: Iterable[int]) -> Iterable[int]:
    """The open tasks that a round ranks, in the random order. It can choose none of the `barred` ones."""
    is_early = count_labels(db, project_id, Source.PERSON) < EARLY_LABELS
    answered = teacher_answers.open_answered(db, project_id) if is_early else []
    return answered if {*answered} - {*barred} else queue.open_ids(db, project_id)


def _evidence(context: ProjectContext, task: Task, sent: Json) -> str | None:
    """The version that the user named. Or else the task's own answer, the version that was in use, or the newest."""
    named, own = context.teacher.version, teacher_in(sent["data"])
    if task.document is None or (own and not named):
        return own
    usual = named or context.project.old_settings.get("model_version")
    counting = [prediction for prediction in others(sent) if not named or prediction.get("model_version") == named]
    chosen = max(counting, key=lambda one: (one.get("model_version") == usual, one["id"]), default=None)
    if chosen is None:
        return None
    return as_evidence(predicted_row(context.targets, document_of(task.id, task.document).text, chosen["result"]))
