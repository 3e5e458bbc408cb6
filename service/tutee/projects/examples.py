"""A project's documents and examples, read from the store."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from tutee.core.data import Document, Example
from tutee.formats.exports import chosen_annotation
from tutee.projects.context import ProjectContext
from tutee.projects.sync.labels import document_of, read_example, stored_form
from tutee.store.database import in_chunks
from tutee.store.tables.labels import ExtraExample, Task


def load_documents(db: Session, project_id: int, ids: Sequence[int]) -> list[Document]:
    """In the order of `ids`, without those that are gone."""
    found: dict[int, Any] = {}
    for chunk in in_chunks(ids):
        rows = db.execute(select(Task.id, Task.document).where(Task.project_id == project_id, Task.id.in_(chunk)))
        found.update(rows.all())
    return [document_of(task_id, found[task_id]) for task_id in ids if found.get(task_id)]


def load_labels(db: Session, context: ProjectContext) -> list[Example[Any]]:
    """One example for each task labelled in Label Studio, oldest first. A document's id is its task's."""
    rows = db.execute(
        select(Task.id, Task.document, Task.annotations)
        .where(Task.of(context.project.id, "labelled"))
        .order_by(Task.labelled_at, Task.id)
    )
    return [
        read_example(context, document_of(task_id, stored), chosen_annotation(annotations) or {})
        for task_id, stored, annotations in rows
    ]


def load_extras(
    db: Session, context: ProjectContext, labels: Sequence[Example[Any]], *sources: str
) -> list[Example[Any]]:
    """The examples that are not in Label Studio. Each gives way to a person's label of the same text."""
    labelled = {example.document.text for example in labels}
    wanted = (ExtraExample.project_id == context.project.id, ExtraExample.source.in_(sources or ("given", "machine")))
    examples = []
    for extra in db.scalars(select(ExtraExample).where(*wanted).order_by(ExtraExample.id)):
        document = document_of(extra.task_id or f"{extra.source}-{extra.id}", extra.document)
        if document.text not in labelled:
            known = frozenset(extra.known_labels)
            everything = known.issuperset(context.targets.label_names)
            examples.append(
                Example(
                    document, context.kind.from_row(document, extra.row), extra.weight, None if everything else known
                )
            )
    return examples


def with_extras(
    db: Session, context: ProjectContext, labels: Sequence[Example[Any]], *sources: str
) -> list[Example[Any]]:
    """What a model trains on. People's labels come last."""
    return [*load_extras(db, context, labels, *sources), *labels]


def extra_example(
    context: ProjectContext, example: Example[Any], source: str, task_id: int | None = None
) -> ExtraExample:
    return ExtraExample(
        project_id=context.project.id,
        source=source,
        task_id=task_id,
        weight=example.weight,
        known_labels=sorted(example.known_labels or context.targets.label_names),
        document=stored_form(example.document),
        row=context.kind.to_row(example.document, example.value),
    )
