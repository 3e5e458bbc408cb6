"""From Label Studio's tasks to documents and examples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from tutee.core.data import Document, Example, Json
from tutee.core.errors import Unusable
from tutee.formats.exports import chosen_annotation, converted, refuse_empty_copy
from tutee.label_studio.protocol import timestamp
from tutee.projects.context import ProjectContext, digest
from tutee.store.database import storable
from tutee.store.tables.labels import Task

TOKENS_KEY = "tutee_tokens"  # In a task's data: the offsets of the user's own tokens.


def document_of(task_id: object, stored: Sequence[Any] | None) -> Document:
    assert stored is not None, "an unusable task has no document"
    text, tokens, tags = stored
    return Document(str(task_id), text, tokens and tuple(map(tuple, tokens)), tags and tuple(tags))


def stored_form(document: Document) -> list[Any]:
    return [document.text, document.tokens, document.tags]


def interpret(context: ProjectContext, task_id: int, data: Json, annotations: list[Json]) -> Json:
    """The columns of a task that follow from its data and its annotations."""
    chosen = chosen_annotation(annotations)
    columns: Json = {
        "state": "labelled" if chosen else "skipped" if annotations else "open",
        "problem": None,
        "document": None,
        "digest": None,
        "annotation_count": sum(not annotation["was_cancelled"] for annotation in annotations),
        "labelled_at": chosen and timestamp(chosen["created_at"]),
        "annotator": chosen and chosen["completed_by"],
        "by_hand": bool(chosen and not converted(chosen)),
    }
    try:
        document = read_document(context, task_id, data)
        columns["document"] = stored_form(document)
        if chosen:
            example = read_example(context, document, chosen)
            known = None if example.known_labels is None else sorted(example.known_labels)
            columns["digest"] = digest([document.text, context.kind.to_row(document, example.value), known])
    except Unusable as error:
        columns |= {"state": "unusable", "problem": storable(str(error))}
    return columns


def read_document(context: ProjectContext, task_id: object, data: Json) -> Document:
    text = context.targets.text_of(data)
    document = Document(str(task_id), text, _tokens(data.get(TOKENS_KEY), len(text)))
    context.kind.words(document)  # Raises past the kind's limits.
    return document


def read_example(context: ProjectContext, document: Document, annotation: Json) -> Example[Any]:
    refuse_empty_copy(annotation)
    result = annotation["result"] or []
    value = context.kind.editor.from_result(context.targets, document, result)
    names = {control.name for control in context.label_config.controls}
    for item in result:
        if (
            isinstance(item, dict)
            and item.get("type") == context.targets.main.tag.lower()
            and str(item.get("from_name")) not in names
        ):
            raise Unusable(
                f"It answers a control named {item.get('from_name')!r}, which the config lacks. "
                f"Import it again with the from_name {context.targets.main.name!r}."
            )
    saved_at = timestamp(annotation["updated_at"])
    later = {label for label, since in context.project.labels_since.items() if since > saved_at}
    if later:
        later -= {part.label for part in context.kind.parts(document, value)}
    return Example(document, value, known_labels=frozenset(context.targets.label_names) - later if later else None)


def count_edits(context: ProjectContext, task: Task) -> int | None:
    """How far the label is from the suggestion that was in place when the annotator opened the task."""
    chosen = chosen_annotation(task.annotations)
    if not chosen or not task.by_hand or task.state != "labelled":
        return None
    opened_at = timestamp(chosen["created_at"]) - (chosen["lead_time"] or 0)
    row = next((row for written_at, row in reversed(task.suggestions) if written_at <= opened_at), None)
    if row is None:
        return None
    document = document_of(task.id, task.document)
    values = context.kind.from_row(document, row), read_example(context, document, chosen).value
    suggested, labelled = (Counter(context.kind.parts(document, value)) for value in values)
    return (suggested - labelled).total() + (labelled - suggested).total()


def _tokens(given: Any, length: int) -> tuple[tuple[int, int], ...] | None:
    if given is None:
        return None
    paired = isinstance(given, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in given)
    edges: list[Any] = [edge for pair in given for edge in pair] if paired else [None]
    if not all(isinstance(edge, int) for edge in edges) or [0, *edges, length] != sorted([0, *edges, length]):
        raise Unusable(f"Its {TOKENS_KEY} do not fit its text. Remove that key from its data.")
    return tuple((start, end) for start, end in given)
