"""Read a task of Label Studio's into a document and a label, or into the reason why it cannot be used."""

import logging
from collections import Counter
from dataclasses import replace
from typing import Any

from tutee.core.data import Document, Json
from tutee.core.errors import Unusable
from tutee.formats.annotations import Annotation, Answer, chosen_annotation, is_span, quote_of, read_annotation
from tutee.label_studio.protocol import timestamp
from tutee.projects.context import ProjectContext, digest
from tutee.store.database import storable
from tutee.store.labels import TaskLabel
from tutee.store.tables.labels import Task, TaskState
from tutee.store.tasks import TaskCopy, TaskReading, document_of

log = logging.getLogger(__name__)

TOKENS_KEY = "tutee_tokens"  # In a task's data: the offsets of the user's own tokens.


def copy_of(task: Json) -> TaskCopy:
    """A task as the API sends it."""
    annotations = sorted(map(Annotation.from_json, task["annotations"]), key=lambda annotation: annotation.id)
    return TaskCopy(task["id"], task["data"], annotations, timestamp(task["created_at"]), timestamp(task["updated_at"]))


def read_task(context: ProjectContext, task: TaskCopy) -> tuple[TaskReading, TaskLabel | None]:
    """Never raises: whatever is wrong with one task sets that task aside."""
    document = None
    try:
        document = read_document(context, task.id, task.data)
        if not (chosen := chosen_annotation(task.annotations)):
            return TaskReading(TaskState.SKIPPED if task.annotations else TaskState.OPEN, document), None
        answer = read_answer(context, document, chosen)
        row = context.kind.to_row(document, answer.value)
        label = TaskLabel(chosen, row, digest([document.text, row, chosen.converted or None]), answer.notices)
        return TaskReading(TaskState.LABELLED, document), label
    except Unusable as error:
        problem = str(error)
    except Exception as error:
        log.exception("Task %d could not be read, and is set aside.", task.id)
        problem = f"tutee could not read it ({type(error).__name__}). The worker's log has the details."
    return TaskReading(TaskState.UNUSABLE, document, storable(problem)), None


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


def with_old_quotes(context: ProjectContext, new: TaskCopy, old: TaskCopy) -> TaskCopy:
    """Give the regions that quote nothing the words that they covered before the task's text was edited.

    The editor always saves a quote, but imported annotations often have none, and could not be realigned without one.
    """
    unchanged = {(one.id, one.updated_at): one for one in old.annotations}
    old_text = _text_or_none(context, old.data)
    is_edited = old_text != _text_or_none(context, new.data)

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


def count_edits(context: ProjectContext, task: Task, label: TaskLabel) -> int | None:
    """How many parts the label differs by from the suggestion that was in place when the annotator opened the task."""
    opened_at = label.annotation.created_at - (label.annotation.lead_time or 0)
    row = next((row for written_at, row in reversed(task.suggestions) if written_at <= opened_at), None)
    if row is None or label.annotation.converted:
        return None
    kind, document = context.kind, document_of(task.id, task.document)
    try:
        suggested, labelled = (Counter(kind.parts(document, kind.from_row(document, one))) for one in (row, label.row))
    except Unusable:  # It was written while the text was being edited.
        return None
    return (suggested - labelled).total() + (labelled - suggested).total()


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
