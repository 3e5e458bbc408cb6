"""Rows as a kind's examples and pool items, and back. An exported annotation is read by the kind's own editor."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tutee.core.data import A, Corpus, Document, Example, Json, Problem
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import Editor, Kind, PoolItem
from tutee.core.label_config import Control, LabelConfig, Targets
from tutee.formats.columns import OWN_NAMES
from tutee.formats.exports import chosen_annotation, refuse_empty_copy
from tutee.formats.records import write_json_lines
from tutee.formats.rows import Row

_ADDRESS = re.compile(r"([a-z][a-z0-9+-]*://|/data/)\S+")
_LAYOUT = re.compile(r"\s|\\[nr]")  # The editor writes a line break in a region's text as a backslash and an n.


def corpus_of(
    kind: Kind[A], rows: Sequence[Row], remarks: Callable[[Document, A], list[str]] | None = None
) -> Corpus[A]:
    """Every labelled row becomes an example or a problem. `remarks` lists what needs a look in a usable one."""
    chosen = [chosen_annotation(row.annotations or []) for row in rows]
    items = [item for annotation in chosen if annotation is not None for item in _result(annotation)]
    control = _control(kind.editor, items) if any(annotation is not None for annotation in chosen) else None
    corpus: Corpus[A] = Corpus([], _unread_controls(kind.editor, control, rows, chosen) if control else [])
    for row, annotation in zip(rows, chosen, strict=True):
        if row.annotations is not None and annotation is None:
            continue  # A task that nobody has labelled, or only skipped.
        try:
            check_text(kind, row.document)
            if control and annotation is not None:
                _check_task(control, row.document, annotation)
                value = kind.editor.from_result(Targets((control,)), row.document, _result(annotation))
            else:
                value = kind.from_row(row.document, row.fields)
        except Unusable as error:
            corpus.problems.append(Problem(row.where, f"{error} The text is left out."))
            continue
        known = row.fields.get("known_labels")
        known_labels = frozenset(map(str, known)) if isinstance(known, list) else None
        corpus.examples.append(Example(row.document, value, known_labels=known_labels))
        if remarks:
            corpus.problems += [Problem(row.where, remark) for remark in remarks(row.document, value)]
    return corpus


def pool_of(rows: Sequence[Row], label_fields: Sequence[str] = ()) -> list[PoolItem]:
    """The texts without their labels, which annotators must not find in a task."""
    hidden = {*OWN_NAMES, "known_labels", *label_fields} - {"id", "tags"}
    return [PoolItem(row.document, {k: v for k, v in row.fields.items() if k not in hidden}) for row in rows]


def check_text(kind: Kind[Any], document: Document) -> None:
    """Raises Unusable if a model cannot be given this text."""
    if not document.text.strip():
        raise Unusable("Its text is missing or empty.")
    kind.words(document)


def check_quote(document: Document, start: int, end: int, quoted: object) -> None:
    """Raises Unusable if a span's own text is not what its offsets cover, spacing aside."""
    covered = document.text[start:end]
    if isinstance(quoted, str) and quoted and _LAYOUT.sub("", quoted) != _LAYOUT.sub("", covered):
        raise Unusable(
            f"Offsets {start}-{end} cover {covered[:60]!r}, but the span says {quoted[:60]!r}. "
            "Offsets must count code points (an emoji is 1, a CRLF is 2), with the end exclusive."
        )


def write_examples(kind: Kind[A], path: Path, examples: Sequence[Example[A]]) -> None:
    """As JSON Lines that read back as the same examples."""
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


def _result(annotation: Json) -> list[Json]:
    result = annotation.get("result")
    return [item for item in result if isinstance(item, dict)] if isinstance(result, list) else []


def _own_config(editor: Editor[Any]) -> LabelConfig:
    return LabelConfig.parse(editor.config(editor.default_labels or ("label",)))


def _control(editor: Editor[Any], items: Sequence[Json]) -> Control:
    """An export has no config. The control is the one with the editor's own name, else the most used of its tag."""
    own = editor.targets(_own_config(editor)).main
    used = Counter(str(item.get("from_name")) for item in items if item.get("type") == own.tag.lower())
    if not used:
        raise TuteeError(f"No annotation in this export was made with a <{own.tag}> control. Is it of another kind?")
    name = own.name if own.name in used else used.most_common(1)[0][0]
    labels = [
        label for value in _values(name, items) if isinstance(value.get("labels"), list) for label in value["labels"]
    ]
    return replace(own, name=name, labels={label: label for label in labels if isinstance(label, str)})


def _unread_controls(
    editor: Editor[Any], control: Control, rows: Sequence[Row], chosen: Sequence[Json | None]
) -> list[Problem]:
    """A notice for each other control that marks spans, at the last task that has one."""
    read = {control.name, *(own.name for own in _own_config(editor).controls)}
    places = {
        name: row.where
        for row, annotation in zip(rows, chosen, strict=True)
        for item in _result(annotation or {})
        if item.get("type") == "labels" and (name := str(item.get("from_name"))) not in read
    }
    return [
        Problem(where, f"The regions of the control {name!r} are left out: only those of {control.name!r} are read.")
        for name, where in places.items()
    ]


def _check_task(control: Control, document: Document, annotation: Json) -> None:
    refuse_empty_copy(annotation)
    if _ADDRESS.fullmatch(document.text):
        raise Unusable("The task holds the address of a text, not the text. Put the text itself in its data.")
    for value in _values(control.name, _result(annotation)):
        if isinstance(value.get("start"), int) and isinstance(value.get("end"), int):
            check_quote(document, value["start"], value["end"], value.get("text"))


def _values(name: str, items: Sequence[Json]) -> Iterator[Json]:
    return (item["value"] for item in items if item.get("from_name") == name and isinstance(item.get("value"), dict))
