"""Rows as a kind's examples and pool items, and back. An exported annotation is read by the kind's own editor."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from tutee.core.data import A, Corpus, Document, Example, Json, Problem
from tutee.core.errors import Unusable
from tutee.core.kind import Kind, PoolItem
from tutee.core.label_config import Targets
from tutee.formats.annotations import Annotation, Answer, chosen_annotation, converted_weight, read_annotation
from tutee.formats.columns import plain
from tutee.formats.export_config import exported_targets
from tutee.formats.records import write_json_lines
from tutee.formats.rows import Row

_BESIDE_LABELS = ("alternatives", "certainty", "known_labels")


def corpus_of(
    kind: Kind[A], rows: Sequence[Row], remarks: Callable[[Document, A], list[str]] | None = None
) -> Corpus[A]:
    """Read each labelled row as an example or a problem. `remarks` lists what needs a look in a usable one."""
    chosen = [chosen_annotation([*map(Annotation.from_json, row.annotations or [])]) for row in rows]
    annotations = [annotation for annotation in chosen if annotation]
    targets = (
        exported_targets(kind.editor, [item for one in annotations for item in one.result]) if annotations else None
    )
    converted = sum(annotation.converted for annotation in annotations)
    weight_of_converted = converted_weight(len(annotations) - converted, converted)
    corpus: Corpus[A] = Corpus([], _unread_controls(targets, rows, chosen) if targets else [])
    for row, annotation in zip(rows, chosen, strict=True):
        if row.annotations is not None and annotation is None:
            continue  # A task that nobody has labelled, or only skipped.
        try:
            check_text(kind, row.document)
            if targets and annotation:
                answer = read_annotation(kind.editor, targets, row.document, annotation, {})
            else:
                answer = Answer(kind.from_row(row.document, row.fields), [])
        except Unusable as error:
            corpus.problems.append(Problem(row.where, f"{error} The text is left out."))
            continue
        known = row.fields.get("known_labels")
        known_labels = frozenset(map(str, known)) if isinstance(known, list) else None
        weight = weight_of_converted if annotation and annotation.converted else 1.0
        corpus.examples.append(Example(row.document, answer.value, weight, known_labels))
        notices = answer.notices + (remarks(row.document, answer.value) if remarks else [])
        corpus.problems += [Problem(row.where, notice) for notice in notices]
    return corpus


def pool_of(rows: Sequence[Row], nested: Collection[str] = (), written: Collection[str] = ()) -> list[PoolItem]:
    """The texts and their columns, without the labels, which annotators must not find in a task.

    `written` names the fields that hold a label as a string. A field in `nested` holds one only as JSON, and is an
    ordinary column otherwise. In a file that has labels, the fields that tutee writes beside them go too.
    """

    def is_label(name: str, value: object) -> bool:
        return plain(name) in written or (plain(name) in nested and isinstance(value, list | dict))

    hidden = {name for row in rows for name, value in row.fields.items() if is_label(name, value)}
    hidden |= {"text", *_BESIDE_LABELS} if hidden else {"text"}
    return [
        PoolItem(row.document, {row.spellings.get(k, k): v for k, v in row.fields.items() if k not in hidden})
        for row in rows
    ]


def check_text(kind: Kind[Any], document: Document) -> None:
    """Raises Unusable if a model cannot be given this text."""
    if not document.text.strip():
        raise Unusable("Its text is missing or empty.")
    kind.words(document)


def write_examples(kind: Kind[A], path: Path, examples: Sequence[Example[A]]) -> None:
    """Write JSON Lines that read back as the same examples."""
    write_json_lines(path, (_example_row(kind, example) for example in examples))


def _example_row(kind: Kind[A], example: Example[A]) -> Json:
    document = example.document
    row: Json = {"id": document.id, "text": document.text}
    if document.tokens is not None:
        row["tokens"] = [document.text[start:end] for start, end in document.tokens]
    if document.tags is not None:
        row["tags"] = list(document.tags)
    if example.known_labels is not None:
        row["known_labels"] = sorted(example.known_labels)
    return row | kind.to_row(document, example.value)


def _unread_controls(targets: Targets, rows: Sequence[Row], chosen: Sequence[Annotation | None]) -> list[Problem]:
    """A notice for each other control that marks spans on another text, at the last task that has one."""
    read = {control.name for control in (*targets.controls, *targets.helpers)}
    places = {
        name: row.where
        for row, annotation in zip(rows, chosen, strict=True)
        for item in (annotation.result if annotation else ())
        if item.get("type") == "labels" and (name := str(item.get("from_name"))) not in read
    }
    return [
        Problem(where, f"The regions of the control {name!r} are left out: only {', '.join(targets.names)} is read.")
        for name, where in places.items()
    ]
