"""From Label Studio's tasks to documents and examples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from service.core.data import Document, Example, Json
from service.core.errors import Unusable
from service.files.exports import chosen_annotation, converted
from service.label_studio.predictions import timestamp
from service.projects.setup import Setup, digest
from service.store.database import in_chunks, storable
from service.store.tables import ExtraExample, Task

TOKENS_KEY = "tutee_tokens"  # In a task's data: the offsets of the user's own tokens.


def document_of(task_id: object, stored: Sequence[Any] | None) -> Document:
    assert stored is not None, "an unusable task has no document"
    text, tokens, tags = stored
    return Document(str(task_id), text, tokens and tuple(map(tuple, tokens)), tags and tuple(tags))


def stored_form(document: Document) -> list[Any]:
    return [document.text, document.tokens, document.tags]


def interpret(setup: Setup, task_id: int, data: Json, annotations: list[Json]) -> Json:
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
        document = read_document(setup, task_id, data)
        columns["document"] = stored_form(document)
        if chosen:
            example = read_example(setup, document, chosen)
            known = None if example.known_labels is None else sorted(example.known_labels)
            columns["digest"] = digest([document.text, setup.kind.to_row(document, example.value), known])
    except Unusable as error:
        columns |= {"state": "unusable", "problem": storable(str(error))}
    return columns


def read_document(setup: Setup, task_id: object, data: Json) -> Document:
    text = setup.control.text_of(data)
    document = Document(str(task_id), text, _tokens(data.get(TOKENS_KEY), len(text)))
    setup.kind.words(document)  # Raises past the kind's limits.
    return document


def read_example(setup: Setup, document: Document, annotation: Json) -> Example[Any]:
    if converted(annotation) and not annotation["result"]:
        raise Unusable("Its annotation was made in bulk from an empty prediction. Label it, or delete the annotation.")
    result = annotation["result"] or []
    value = setup.kind.editor.from_result(setup.control, document, result)
    names = {control.name for control in setup.config.controls}
    for item in result:
        if (
            isinstance(item, dict)
            and item.get("type") == setup.control.tag.lower()
            and str(item.get("from_name")) not in names
        ):
            raise Unusable(
                f"It answers a control named {item.get('from_name')!r}, which the config lacks. "
                f"Import it again with the from_name {setup.control.name!r}."
            )
    saved_at = timestamp(annotation["updated_at"])
    later = {label for label, since in setup.project.labels_since.items() if since > saved_at}
    if later:
        later -= {part.label for part in setup.kind.parts(document, value)}
    return Example(document, value, known_labels=frozenset(setup.control.label_names) - later if later else None)


def count_edits(setup: Setup, task: Task) -> int | None:
    """How far the label is from the suggestion that was in place when the annotator opened the task."""
    chosen = chosen_annotation(task.annotations)
    if not chosen or not task.by_hand or task.state != "labelled":
        return None
    opened_at = timestamp(chosen["created_at"]) - (chosen["lead_time"] or 0)
    row = next((row for written_at, row in reversed(task.suggestions) if written_at <= opened_at), None)
    if row is None:
        return None
    document = document_of(task.id, task.document)
    values = setup.kind.from_row(document, row), read_example(setup, document, chosen).value
    suggested, labelled = (Counter(setup.kind.parts(document, value)) for value in values)
    return (suggested - labelled).total() + (labelled - suggested).total()


def load_documents(db: Session, project_id: int, ids: Sequence[int]) -> list[Document]:
    """In the order of `ids`, without those that are gone."""
    found: dict[int, Any] = {}
    for chunk in in_chunks(ids):
        rows = db.execute(select(Task.id, Task.document).where(Task.project_id == project_id, Task.id.in_(chunk)))
        found.update(rows.all())
    return [document_of(task_id, found[task_id]) for task_id in ids if found.get(task_id)]


def load_labels(db: Session, setup: Setup) -> list[Example[Any]]:
    """One example for each task labelled in Label Studio, oldest first. A document's id is its task's."""
    rows = db.execute(
        select(Task.id, Task.document, Task.annotations)
        .where(Task.of(setup.project.id, "labelled"))
        .order_by(Task.labelled_at, Task.id)
    )
    return [
        read_example(setup, document_of(task_id, stored), chosen_annotation(annotations) or {})
        for task_id, stored, annotations in rows
    ]


def load_extras(db: Session, setup: Setup, labels: Sequence[Example[Any]], *sources: str) -> list[Example[Any]]:
    """The examples that are not in Label Studio. Each gives way to a person's label of the same text."""
    labelled = {example.document.text for example in labels}
    wanted = (ExtraExample.project_id == setup.project.id, ExtraExample.source.in_(sources or ("given", "machine")))
    examples = []
    for extra in db.scalars(select(ExtraExample).where(*wanted).order_by(ExtraExample.id)):
        document = document_of(extra.task_id or f"{extra.source}-{extra.id}", extra.document)
        if document.text not in labelled:
            known = frozenset(extra.known_labels)
            everything = known.issuperset(setup.control.label_names)
            examples.append(
                Example(document, setup.kind.from_row(document, extra.row), extra.weight, None if everything else known)
            )
    return examples


def extra_example(setup: Setup, example: Example[Any], source: str, task_id: int | None = None) -> ExtraExample:
    return ExtraExample(
        project_id=setup.project.id,
        source=source,
        task_id=task_id,
        weight=example.weight,
        known_labels=sorted(example.known_labels or setup.control.label_names),
        document=stored_form(example.document),
        row=setup.kind.to_row(example.document, example.value),
    )


def _tokens(given: Any, length: int) -> tuple[tuple[int, int], ...] | None:
    if given is None:
        return None
    paired = isinstance(given, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in given)
    edges: list[Any] = [edge for pair in given for edge in pair] if paired else [None]
    if not all(isinstance(edge, int) for edge in edges) or [0, *edges, length] != sorted([0, *edges, length]):
        raise Unusable(f"Its {TOKENS_KEY} do not fit its text. Remove that key from its data.")
    return tuple((start, end) for start, end in given)
