"""The job that asks a project's teacher, a few seconds at a time. No round ever waits for it.

It asks about the queue first, then about the labels, from which trust is learned, and then about a random sample of
the pool that grows with the labels. The early rounds choose among that sample, and an export is distilled over it.
"""

import time
from collections.abc import Sequence

from tutee.core.data import Document
from tutee.core.errors import TuteeError, Unusable
from tutee.core.teacher import TeacherDown, TeacherRefuses
from tutee.projects.context import ProjectContext, digest
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.runtime import JobContext
from tutee.projects.teacher.answers import store_answers
from tutee.projects.teacher.choosing import assignment
from tutee.projects.teacher.state import TeacherHealth
from tutee.selection.planning import Role
from tutee.store import queue, teacher_answers
from tutee.store.database import Transaction, storable
from tutee.store.labels import check_ids, count_labels
from tutee.store.state import read_state, write_state
from tutee.store.tables.labels import Source
from tutee.store.tables.queue import Standing
from tutee.store.tasks import document_of, find_tasks, load_documents
from tutee.store.teacher_answers import Answer
from tutee.store.work import Job, JobName, enqueue
from tutee.training.teachers import (
    ENOUGH_LABELS,
    MOST_TRIES,
    NONSENSE_IN_A_ROW,
    Demonstrations,
    Outcome,
    ask_in_waves,
    is_charged,
    pause_after,
)
from tutee.training.training_set import copy_key

_SLICE_SECONDS = 3.0
_TEXTS_A_SLICE = 200
_FIRST_SAMPLE, _SAMPLE_A_LABEL, _LARGEST_SAMPLE = 100, 10, 1000  # And at most half of the budget.
_FIRST_QUEUE = 24  # Of the sample. They go before the queue's check tasks, which get no suggestion.
_LONGEST_PAUSE = 600.0


def ask_if_due(db: Transaction, context: ProjectContext) -> None:
    """Have the job run, if there are texts to ask about."""
    health = _health(db, context) if context.teacher.is_asked else None
    if health and _due(db, context, health):
        enqueue(db, Job(context.project.id, JobName.TEACHER), health.retry_at - time.time())


def ask_teacher(job: JobContext) -> str | None:
    """Run one slice. A failure of the teacher's is recorded, and is no failure of the job."""
    context = ProjectContext(job.project())
    with job.lease.session() as db:
        health = _health(db, context)
        is_due = context.teacher.is_asked and health.retry_at <= time.time()
        documents = load_documents(db, job.project_id, _due(db, context, health)[:_TEXTS_A_SLICE] if is_due else [])
        earlier = teacher_answers.earlier_answers(db, job.project_id, [digest(one.text) for one in documents])
        _store(job, db, {one: earlier[key] for one in documents if (key := digest(one.text)) in earlier})
    new = {key: one for one in documents if (key := digest(one.text)) not in earlier}
    answered = _ask(job, context, list(new.values())[: _budget_left(context)]) if new else 0
    with job.lease.session() as db:
        ask_if_due(db, ProjectContext(job.project(db)))
    return f"had the teacher answer {answered} tasks" if answered else None


def _ask(job: JobContext, context: ProjectContext, documents: Sequence[Document]) -> int:
    """Ask until the slice is over or the teacher fails. Returns how many answers were usable."""
    choice, answered = context.teacher, 0
    remote = job.runtime.label_studio.project(job.project_id)
    try:
        teacher = choice.open(assignment(context, remote, choice.key()))
    except TuteeError as error:
        _record(job, context, [(documents[0], TeacherRefuses(str(error)))])
        return 0
    with job.runtime.store.session() as db:
        demonstrations = _demonstrations(db, context)
    deadline = time.monotonic() + _SLICE_SECONDS
    for wave in ask_in_waves(teacher, documents, demonstrations):
        goes_on = _record(job, context, wave)
        answered += sum(isinstance(outcome, str) for _, outcome in wave)
        if not goes_on or time.monotonic() > deadline:
            break
    return answered


def _record(job: JobContext, context: ProjectContext, wave: Sequence[tuple[Document, Outcome]]) -> bool:
    """Store what a wave has brought. Returns whether the next may follow at once."""
    with job.lease.session() as db:
        project = job.project(db)
        if ProjectContext(project).teacher != context.teacher or project.paused:
            return False
        health, answers, failures = _health(db, context), {}, []
        for document, outcome in wave:
            task_id = int(document.id)
            if isinstance(outcome, TeacherDown):
                failures.append(outcome)
                if not (health.failures or outcome.wait or isinstance(outcome, TeacherRefuses)):
                    health.tries[task_id] = health.tries.get(task_id, 0) + 1
                if health.tries.get(task_id, 0) < MOST_TRIES:
                    continue
            else:
                health.nonsense = health.nonsense + 1 if isinstance(outcome, Unusable) else 0
            health.tries.pop(task_id, None)
            answers[document] = Answer(outcome if isinstance(outcome, str) else None, digest(document.text))
            if isinstance(outcome, Unusable) and health.nonsense >= NONSENSE_IN_A_ROW:
                failures.append(
                    TeacherRefuses(f"The teacher's last {health.nonsense} answers made no sense. {outcome}")
                )
        _note_failures(health, failures, has_answered=any(isinstance(outcome, str) for _, outcome in wave))
        teacher_answers.spend(project, sum(is_charged(outcome) for _, outcome in wave))
        write_state(db, project.id, health)
        _store(job, db, answers)
    return not failures


def _note_failures(health: TeacherHealth, failures: Sequence[TeacherDown], has_answered: bool) -> None:
    health.failures = health.failures + 1 if failures and not has_answered else 0
    pauses = {
        _LONGEST_PAUSE if isinstance(one, TeacherRefuses) else pause_after(one, health.failures, _LONGEST_PAUSE): one
        for one in failures
    }
    health.error = storable(str(pauses[max(pauses)])) if pauses else None
    health.retry_at = time.time() + max(pauses, default=0.0)


def _store(job: JobContext, db: Transaction, answers: dict[Document, Answer]) -> None:
    """Store answers, but for tasks that were edited or deleted meanwhile, and have a round pass them on."""
    project, tasks = job.project(db), find_tasks(db, job.project_id, [int(document.id) for document in answers])
    current = {
        task: answer
        for document, answer in answers.items()
        if (task := tasks.get(int(document.id))) and task.document
        if document_of(task.id, task.document).text == document.text
    }
    changed = {task.id for task in store_answers(db, project, current)}
    ranking = queue.find_ranking(db, project.id)
    if changed and (is_short := ranking is not None and ranking.complete):
        queue.invalidate_ranking(db, project.id)  # It ranked every task that had an answer, and had room for more.
    if changed and (is_short or changed & {*queue.queued_task_ids(db, project.id)}):
        enqueue(db, Job(project.id, JobName.ROUND), _SLICE_SECONDS if project.latest else 0.0)


def _due(db: Transaction, context: ProjectContext, health: TeacherHealth) -> list[int]:
    """The tasks to ask about, the most urgent first. One that the teacher has failed on holds up no other."""
    project_id = context.project.id
    if context.project.paused or _budget_left(context) <= 0:
        return []
    window = [entry.task_id for entry in queue.live_entries(db, project_id) if entry.standing == Standing.WINDOW]
    roles = queue.open_roles(db, project_id, window)
    grown = _FIRST_SAMPLE + _SAMPLE_A_LABEL * count_labels(db, project_id, Source.PERSON)
    sample = teacher_answers.last_in_order(db, project_id, min(grown, _LARGEST_SAMPLE, context.teacher.budget // 2))
    wanted = [
        *(task for task in window if roles.get(task) != Role.CHECK),
        *teacher_answers.newest_labelled(db, project_id, min(ENOUGH_LABELS, context.teacher.budget // 4)),
        *sample[:_FIRST_QUEUE],
        *window,
        *check_ids(db, context.project),
        *sample,
    ]
    unasked = teacher_answers.unasked_among(db, project_id, dict.fromkeys(wanted))
    return sorted(unasked, key=lambda task: health.tries.get(task, 0))


def _demonstrations(db: Transaction, context: ProjectContext) -> Demonstrations:
    """The labels that the teacher may be shown. A check's would reach the models that are scored on it."""
    labels, checks = load_labels(db, context), set(check_ids(db, context.project))
    barred = {copy_key(label.document) for label in labels if int(label.document.id) in checks}
    examples = with_extras(db, context, labels, Source.GIVEN)
    return Demonstrations(context.kind, (e for e in examples if e.weight >= 1 and copy_key(e.document) not in barred))


def _health(db: Transaction, context: ProjectContext) -> TeacherHealth:
    return read_state(db, context.project.id, TeacherHealth) or TeacherHealth()


def _budget_left(context: ProjectContext) -> int:
    return context.teacher.budget - context.project.teacher_spent
