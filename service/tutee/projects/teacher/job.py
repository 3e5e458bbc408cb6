"""The job that asks a project's teacher, a few seconds at a time. No round ever waits for it.

It asks about the queue first, then about the labels, from which trust is learned, and then about a random sample of
the pool that grows with the labels. The early rounds choose among that sample, and an export is distilled over it.
"""

import time
from collections.abc import Sequence
from itertools import batched

from tutee.core.data import Document
from tutee.core.errors import TuteeError
from tutee.core.teacher import Assignment, Teacher, TeacherRefuses
from tutee.projects.context import ProjectContext, digest, teacher_of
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
from tutee.training.asking import Wave, ask_wave, cost_of
from tutee.training.teachers import ENOUGH_LABELS, Demonstrations, TeacherChoice
from tutee.training.training_set import copy_key

_SLICE_SECONDS = 3.0
_TEXTS_A_SLICE = 200
_FIRST_SAMPLE, _SAMPLE_A_LABEL, _LARGEST_SAMPLE = 100, 10, 1000  # And at most half of the budget.
_FIRST_QUEUE = 24  # Of the sample. They go before the queue's check tasks, which get no suggestion.

# By project, the teacher of its last slice, if that went well. It has learned how to talk to its server.
_kept: dict[int, tuple[tuple[TeacherChoice, Assignment], Teacher]] = {}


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
    choice, remote = context.teacher, job.runtime.label_studio.project(job.project_id)
    try:
        task = assignment(context, remote, choice.key())
        teacher = (
            kept[1] if (kept := _kept.pop(job.project_id, None)) and kept[0] == (choice, task) else choice.open(task)
        )
    except TuteeError as error:
        _record(job, context, {documents[0]: TeacherRefuses(str(error))})
        return 0
    with job.runtime.store.session() as db:
        demonstrations = _demonstrations(db, context)
    deadline, answered = time.monotonic() + _SLICE_SECONDS, 0
    for some in batched(documents, teacher.at_once, strict=False):
        wave = ask_wave(teacher, some, demonstrations)
        answered += sum(isinstance(outcome, str) for outcome in wave.values())
        if not _record(job, context, wave):
            return answered
        if time.monotonic() > deadline:
            break
    _kept[job.project_id] = (choice, task), teacher
    return answered


def _record(job: JobContext, context: ProjectContext, wave: Wave) -> bool:
    """Store what a wave has brought. Returns whether the next may follow at once."""
    with job.lease.session() as db:
        project = job.project(db)
        if teacher_of(project) != context.teacher:
            return False
        health = _health(db, context)
        settled = health.settle(wave)
        health.error, health.retry_at = health.error and storable(health.error), time.time() + health.pause
        write_state(db, project.id, health)
        teacher_answers.spend(project, cost_of(wave))
        _store(job, db, {document: Answer(answer, digest(document.text)) for document, answer in settled.items()})
    return not (health.error or project.paused)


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
    is_short = ranking is not None and ranking.complete
    if changed and is_short:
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
    return sorted(unasked, key=lambda task: health.tries.get(str(task), 0))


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
