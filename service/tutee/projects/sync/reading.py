"""Read a task of Label Studio's into a document and a label, or into the reason why it cannot be used."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tutee.consensus.polls import Poll
from tutee.core.data import Document, Json
from tutee.core.errors import Unusable
from tutee.core.kind import Kind
from tutee.evaluation.effort import count_edits
from tutee.formats.annotations import Annotation, Answer, is_span, quote_of, read_annotation
from tutee.formats.shared import IN_DISPUTE, Decisions, Rank, TaskAnswers, last_words, read_answers
from tutee.label_studio.protocol import timestamp
from tutee.projects.context import ProjectContext, digest
from tutee.store.database import Transaction, storable
from tutee.store.labels import Effort, TaskLabel
from tutee.store.tables.labels import Task, TaskState
from tutee.store.tasks import TaskCopy, TaskReading, document_of, find_tasks, load_annotations
from tutee.store.team import load_decisions

log = logging.getLogger(__name__)

TOKENS_KEY = "tutee_tokens"  # In a task's data: the offsets of the user's own tokens.


def copy_of(task: Json) -> TaskCopy:
    """A task as the API sends it."""
    annotations = sorted(map(Annotation.from_json, task["annotations"]), key=lambda annotation: annotation.id)
    return TaskCopy(task["id"], task["data"], annotations, timestamp(task["created_at"]), timestamp(task["updated_at"]))


@dataclass(frozen=True)
class SharedTask:
    """A task with several opinions, whose label waits for the ruling on its ballot."""

    kind: Kind[Any]
    answers: TaskAnswers
    poll: Poll[Any]

    def label(self, ruling: str) -> TaskLabel:
        document, (value, disputes) = self.poll.document, self.poll.merge(ruling)
        row = {} if value is None else self.kind.to_row(document, value)
        notices = self.answers.notices + ([IN_DISPUTE] if value is None else [])
        people = [one.annotation for one in self.answers.counted if one.rank != Rank.VERDICT]
        # The oldest save, since a label that was added after it is not known to be absent.
        created_at, saved_at = min(one.created_at for one in people), min(one.updated_at for one in people)
        together = Annotation(0, [], created_at=created_at, updated_at=saved_at)
        its_digest = digest([document.text, row, disputes or None])
        return TaskLabel(together, row, its_digest, notices, self.poll.ballot, ruling, disputes)


def read_task(
    context: ProjectContext, task: TaskCopy, decisions: Decisions
) -> tuple[TaskReading, TaskLabel | SharedTask | None]:
    """Read a task into its state, its document and any label. It never raises: a faulty task is set aside."""
    document = None
    try:
        document = read_document(context, task.id, task.data)
        if not (counting := last_words(task.annotations)):
            return TaskReading(TaskState.SKIPPED if task.annotations else TaskState.OPEN, document), None
        read = partial(read_answer, context, document)
        answers = read_answers(counting, read, decisions, decisions.verdicts.get(task.id))
        reading = TaskReading(TaskState.LABELLED, document)
        if poll := answers.poll(context.kind, document):
            return reading, SharedTask(context.kind, answers, poll)
        annotation, value, rank = answers.counted[0]
        if rank == Rank.VERDICT:  # It has no times of its own.
            annotation = replace(annotation, created_at=counting[0].created_at, updated_at=counting[0].updated_at)
        row = context.kind.to_row(document, value)
        its_digest = digest([document.text, row, annotation.converted or None])
        return reading, TaskLabel(annotation, row, its_digest, answers.notices)
    except Unusable as error:
        problem = str(error)
    except Exception as error:
        log.exception("Task %d could not be read, and is set aside.", task.id)
        problem = f"tutee could not read it ({type(error).__name__}). The worker's log has the details."
    return TaskReading(TaskState.UNUSABLE, document, storable(problem)), None


def read_stored_tasks(
    db: Transaction, context: ProjectContext, ids: Collection[int], decisions: Decisions | None = None
) -> dict[int, TaskLabel | SharedTask | None]:
    """Read the store's copies of some tasks, by default under the lead's present decisions. Nothing is written."""
    project_id = context.project.id
    annotations, decisions = load_annotations(db, project_id, ids), decisions or load_decisions(db, project_id, ids)
    return {
        task.id: read_task(context, TaskCopy(task.id, task.data, annotations[task.id], None, 0.0), decisions)[1]
        for task in find_tasks(db, project_id, ids).values()
    }


def read_document(context: ProjectContext, task_id: object, data: Json) -> Document:
    """The text that is learned from. Raises Unusable."""
    text = context.targets.text_of(data)
    document = Document(str(task_id), text, _tokens(data.get(TOKENS_KEY), len(text)))
    context.kind.words(document)  # Raises past the kind's limits.
    return document


def read_answer(context: ProjectContext, document: Document, annotation: Annotation) -> Answer[Any]:
    """What one annotation says. Raises Unusable."""
    names, main = {control.name for control in context.label_config.controls}, context.targets.main
    for item in annotation.result:
        if item.get("type") == main.type and str(item.get("from_name")) not in names:
            raise Unusable(
                f"It answers a control named {item.get('from_name')!r}, which the config lacks. "
                f"Import it again with the from_name {main.name!r}."
            )
    return read_annotation(context.kind.editor, context.targets, document, annotation, context.history.renames)


def has_edited_text(context: ProjectContext, new: TaskCopy, old: TaskCopy) -> bool:
    return _text_or_none(context, old.data) != _text_or_none(context, new.data)


def with_old_quotes(context: ProjectContext, new: TaskCopy, old: TaskCopy) -> TaskCopy:
    """Give the regions that quote nothing the words that they covered before the task's text was edited.

    The editor always saves a quote, but imported annotations often have none, and could not be realigned without one.
    """
    unchanged = {(one.id, one.updated_at): one for one in old.annotations}
    old_text = _text_or_none(context, old.data)
    is_edited = has_edited_text(context, new, old)

    def quoted(annotation: Annotation) -> Annotation:
        if not (before := unchanged.get((annotation.id, annotation.updated_at))):
            return annotation
        quotes = {_offsets(item): quote_of(item["value"]) for item in before.result if is_span(item)}
        return replace(annotation, result=[with_quote(item, quotes) for item in annotation.result])

    def with_quote(item: Json, quotes: dict[tuple[int, int], str | None]) -> Json:
        if not is_span(item) or item["value"].get("text") or item.get("from_name") not in context.targets.names:
            return item
        covered = None
        if is_edited and old_text:
            own_text = old_text[context.targets.stretches(old_text).get(str(item.get("to_name")), slice(None))]
            covered = own_text[slice(*_offsets(item))]
        quote = quotes.get(_offsets(item)) or covered
        return item | {"value": item["value"] | {"text": quote}} if quote else item

    return replace(new, annotations=[quoted(annotation) for annotation in new.annotations])


def effort_of(context: ProjectContext, task: Task, label: TaskLabel) -> Effort:
    """What it took to make a task's label from one annotation."""
    edits, seconds = edits_made(context, task, label.annotation, label.row), label.annotation.lead_time
    if not seconds or label.annotation.converted:
        return Effort(edits)
    kind, document = context.kind, document_of(task.id, task.document)
    return Effort(
        edits, len(kind.words(document)), len(kind.parts(document, kind.from_row(document, label.row))), seconds
    )


def edits_made(context: ProjectContext, task: Task, annotation: Annotation, row: Json) -> int | None:
    """How many parts an annotation's `row` differs by from the suggestion that it began with, if there was one."""
    if (seen := suggestion_seen(task, annotation)) is None:
        return None
    kind, document = context.kind, document_of(task.id, task.document)
    try:
        suggested, labelled = (kind.parts(document, kind.from_row(document, one)) for one in (seen, row))
    except Unusable:  # It was written while the text was being edited.
        return None
    return count_edits(suggested, labelled)


def suggestion_seen(task: Task, annotation: Annotation) -> Json | None:
    """The suggestion that was in place when the annotator opened the task, as a row."""
    opened_at = annotation.created_at - (annotation.lead_time or 0)
    rows = (row for written_at, row in reversed(task.suggestions) if written_at <= opened_at)
    return None if annotation.converted else next(rows, None)


def _offsets(item: Json) -> tuple[int, int]:
    return item["value"]["start"], item["value"]["end"]


def _text_or_none(context: ProjectContext, data: Json) -> str | None:
    try:
        return context.targets.text_of(data)
    except Unusable:
        return None


def _tokens(given: Any, length: int) -> tuple[tuple[int, int], ...] | None:
    if given is None:
        return None
    paired = isinstance(given, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in given)
    edges: list[Any] = [edge for pair in given for edge in pair] if paired else [None]
    if not all(isinstance(edge, int) for edge in edges) or [0, *edges, length] != sorted([0, *edges, length]):
        raise Unusable(f"Its {TOKENS_KEY} do not fit its text. Remove that key from its data.")
    return tuple((start, end) for start, end in given)
