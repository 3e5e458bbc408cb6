"""The filled-in pool in a format of the kind's labels, such as CoNLL, which has no place for who filled a row in."""

from collections.abc import Sequence
from pathlib import Path

from tutee.core.data import Evidence, Json
from tutee.formats.labelled import corpus_of
from tutee.formats.rows import Row
from tutee.projects.context import ProjectContext
from tutee.store.database import Store, in_chunks
from tutee.store.tasks import document_of, find_tasks


def write_as_labels(store: Store, context: ProjectContext, rows: Sequence[Json], path: Path) -> list[str]:
    """Write the rows that have a whole value. Returns what the user should know about the file."""
    kind, filled = context.kind, {row["id"]: row for row in rows if row["filled_by"]}
    with store.session() as db:
        documents = [
            document_of(task.id, task.document)
            for chunk in in_chunks(list(filled))
            for task in find_tasks(db, context.project.id, chunk).values()
            if task.document
        ]
    examples = corpus_of(kind, [Row("", document, filled[int(document.id)]) for document in documents]).examples
    certainties = []
    for example in examples:
        cells = filled[int(example.document.id)]["values"]
        sure = {(label, entry["value"]): entry["certainty"] for label, entries in cells.items() for entry in entries}
        parts = kind.parts(example.document, example.value)
        certainties.append({p: Evidence(sure.get((p.label, kind.describe(example.document, p)), 1.0)) for p in parts})
    count, notes = kind.write_labelled(path, examples, certainties)
    empty = [f"{len(rows) - len(examples):,} tasks are left out: they have no value, or some of it was cut."]
    holds = f"The file holds {count:,} texts, and does not say which are the model's. A table or a .jsonl file does."
    return [*notes, *(empty if len(rows) > len(examples) else []), holds]
