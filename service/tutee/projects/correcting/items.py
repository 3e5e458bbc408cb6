"""An item of a corpus as a task: the file's label is in the task's data, and is what the editor starts from."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from tutee.core.data import Document, Evidence, Example, Json, Prediction
from tutee.core.errors import Unusable
from tutee.core.kind import PoolItem
from tutee.core.suspicion import Suspicion
from tutee.formats.annotations import Annotation, read_annotation
from tutee.kinds.base import BaseKind
from tutee.projects.context import ProjectContext, digest
from tutee.store.tables.labels import Task
from tutee.store.tasks import document_of

ITEM_KEY = "tutee_item"  # In a task's data.
INSTRUCTIONS = (
    "Each task opens with the label that the file has, and a box above it says what is doubted. A doubt can be wrong. "
    "Correct the label, or submit it as it is. Use Label All Tasks: a task that is opened from the list may be blank."
)
_PLACE_KEY = "place"
_DOUBTS = "tutee_doubts"  # As in doubts.xml.
_MARKED = 0.3  # The certainty that a doubted part is shown with.


class Item(NamedTuple):
    number: int  # In the whole corpus.
    where: str
    document: Document
    value: Any  # As the file has it.


def with_doubts(label_config: str) -> str:
    """A labelling config with a place for the doubts at its top, which is what makes its project one that corrects."""
    root, end, body = label_config.partition(">")
    return root + end + Path(__file__).with_name("doubts.xml").read_text(encoding="utf-8") + body


def task_of(kind: BaseKind[Any], number: int, where: str, example: Example[Any]) -> PoolItem:
    document = example.document
    item = {"number": number, "text": digest(document.text), "label": kind.to_row(document, example.value)}
    return PoolItem(document, {_PLACE_KEY: where, ITEM_KEY: item})


def number_in(data: Json) -> int | None:
    match data.get(ITEM_KEY):
        case {"number": int(number)}:
            return number
    return None


def read_item(context: ProjectContext, document: Document, data: Json) -> Item:
    """The item that a task was made from. Raises Unusable if there is none, or its text is no longer the file's."""
    match data.get(ITEM_KEY):
        case {"number": int(number), "text": text, "label": dict(row)}:
            if text != digest(document.text):
                raise Unusable("Its text was edited in Label Studio, and tutee corrects only labels.")
            return Item(number, str(data.get(_PLACE_KEY)), document, context.kind.from_row(document, row))
    raise Unusable("It was added to the project later, and is no item of the file.")


def items_of(context: ProjectContext, tasks: list[Task]) -> Iterator[tuple[Task, Item]]:
    for task in tasks:
        with suppress(Unusable):
            if task.document:
                yield task, read_item(context, document_of(task.id, task.document), task.data)


def starting_value(context: ProjectContext, item: Item) -> Any:
    """The file's label, under its labels' present names."""
    renames = context.history.renames
    return context.kind.renamed(item.value, renames) if renames else item.value


def as_shown(context: ProjectContext, item: Item) -> Any:
    """What is read from the editor if nobody changes the file's label there. Raises Unusable."""
    editor, targets, document, value = (
        context.kind.editor,
        context.targets,
        item.document,
        starting_value(context, item),
    )
    result = editor.to_result(targets, document, Prediction(value, 1.0), context.trainer.resources)
    return read_annotation(editor, targets, document, Annotation(0, result), {}).value


def starting_point(
    context: ProjectContext, document: Document, data: Json, suspicion: Suspicion | None
) -> tuple[list[Json], Json | None]:
    """The result that a task opens with, which has the file's label and the doubts about it, and that label's row."""
    kind, targets, resources = context.kind, context.targets, context.trainer.resources
    try:
        item = read_item(context, document, data)
    except Unusable:
        return kind.editor.to_result(targets, document, None, resources), None
    value, findings = starting_value(context, item), suspicion.findings if suspicion else []
    parts = kind.fine_parts(document, value)
    evidence = dict.fromkeys(parts, Evidence(1.0))
    for finding in reversed(findings):
        evidence |= {parts[at]: Evidence(_MARKED, finding.reason) for at in finding.marks if at < len(parts)}
    result = kind.editor.to_result(targets, document, Prediction(value, 1.0, evidence), resources)
    if any(control.name == _DOUBTS for control in context.label_config.controls):
        lines = [f"The label of {item.where}. Correct it, or submit it as it is.", *(one.reason for one in findings)]
        note = {"id": _DOUBTS, "from_name": _DOUBTS, "to_name": targets.main.to_name, "type": "textarea"}
        result.append(note | {"readonly": True, "value": {"text": ["\n".join(dict.fromkeys(lines))]}})
    return result, kind.to_row(document, value)
