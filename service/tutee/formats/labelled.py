"""Rows as a kind's examples and pool items, and back. An exported annotation is read by the kind's own editor."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tutee.consensus.polls import Poll
from tutee.consensus.reliability import fit
from tutee.core.data import Corpus, Dispute, Document, Example, Json, Problem
from tutee.core.errors import TuteeError, Unlabelled, Unusable
from tutee.core.kind import Kind, PoolItem
from tutee.core.label_config import Targets
from tutee.core.task_texts import ADDRESS_PROBLEM, is_address
from tutee.core.teacher import TEACHER_KEY
from tutee.formats.annotations import Annotation, converted_weight, read_annotation
from tutee.formats.columns import plain
from tutee.formats.export_config import exported_targets
from tutee.formats.records import with_head, write_json_lines
from tutee.formats.rows import Row
from tutee.formats.shared import IN_DISPUTE, Decisions, known_without, last_words, read_answers, voter_of

_BESIDE_LABELS = ("alternatives", "certainty", "disputed", "known_labels", "record")


def corpus_of[A](
    kind: Kind[A], rows: Sequence[Row], remarks: Callable[[Document, A], list[str]] | None = None
) -> Corpus[A]:
    """Read each labelled row as an example or a problem. `remarks` lists what needs a look in a usable one."""
    if refused := next((row for row in rows if row.refusal), None):
        raise TuteeError(f"{refused.where}: {refused.refusal}")
    counting = [last_words([*map(Annotation.from_json, row.annotations or [])]) for row in rows]
    annotations = [annotation for some in counting for annotation in some]
    targets = (
        exported_targets(kind.editor, [item for one in annotations for item in one.result]) if annotations else None
    )
    converted = sum(annotation.converted for annotation in annotations)
    weight_of_converted = converted_weight(sum(map(bool, counting)) - converted, converted)
    readings = [
        (row, _read_row(kind, targets, row, some))
        for row, some in zip(rows, counting, strict=True)
        if some or row.annotations is None  # Not a task that nobody has labelled, or only skipped.
    ]
    consensus = fit([reading.poll.ballot for _, reading in readings if reading.poll])
    rulings, blind_spots = iter(consensus.rulings), consensus.blind_spots()

    corpus: Corpus[A] = Corpus([], _unread_controls(targets, rows, counting) if targets else [])
    for row, (value, notices, annotation, poll, lost) in readings:
        value, disputes = poll.merge(next(rulings)) if poll else (value, _disputes_in(row.fields))
        if value is None:
            corpus.problems.append(Problem(row.where, f"{IN_DISPUTE if poll else notices[0]} The text is left out."))
            corpus.lost += corpus.problems[-1:] if lost else []
            continue
        listed = row.fields.get("known_labels")
        known = frozenset(map(str, listed)) if isinstance(listed, list) else None
        if targets:
            unmarked = blind_spots.get(voter_of(annotation), ()) if annotation else ()
            known = known_without(known, targets.label_names, disputes, unmarked)
        weight = weight_of_converted if annotation and annotation.converted else 1.0
        corpus.examples.append(Example(row.document, value, weight, known, disputes))
        notices += [*row.notices, *(remarks(row.document, value) if remarks else [])]
        corpus.problems += [Problem(row.where, notice) for notice in notices]
        corpus.lost += corpus.problems[-1:] if notices and not kind.parts(row.document, value) else []
    return corpus


class _RowReading(NamedTuple):
    """A row's one value or its poll. If it has neither, its one notice says why."""

    value: Any
    notices: list[str]
    annotation: Annotation | None = None  # That of the one value.
    poll: Poll[Any] | None = None
    lost: bool = False  # Whether it has a label that cannot be read.


def _read_row(kind: Kind[Any], targets: Targets | None, row: Row, annotations: Sequence[Annotation]) -> _RowReading:
    try:
        check_text(kind, row.document)
        if not (targets and annotations):
            return _RowReading(kind.from_row(row.document, row.fields), [])
        read = partial(read_annotation, kind.editor, targets, row.document, renames={})
        answers = read_answers(annotations, read, Decisions())
    except Unusable as error:
        is_bare = not annotations and not any(value for key, value in row.fields.items() if key != "id")
        return _RowReading(None, [str(error)], lost=not is_bare and not isinstance(error, Unlabelled))
    if poll := answers.poll(kind, row.document):
        return _RowReading(None, answers.notices, poll=poll)
    return _RowReading(answers.counted[0].value, answers.notices, answers.counted[0].annotation)


def dispute_rows(disputes: Sequence[Dispute]) -> Json:
    """The field that marks disputes in an exported row, if there are any."""
    return {"disputed": [dispute._asdict() for dispute in disputes]} if disputes else {}


def _disputes_in(fields: Json) -> tuple[Dispute, ...]:
    """The inverse of `dispute_rows`. A column of the user's own by that name is ignored."""
    try:
        rows = [[one["label"], one["text"], one["place"]] for one in fields.get("disputed") or ()]
        return msgspec.convert(rows, tuple[Dispute, ...]) if rows else ()
    except TypeError, KeyError, msgspec.ValidationError:
        return ()


def pool_of(rows: Sequence[Row], nested: Collection[str] = (), written: Collection[str] = ()) -> list[PoolItem]:
    """The texts and their columns, without the labels, which annotators must not find in a task.

    `written` names the fields that hold a label as a string. A field in `nested` holds one only as JSON, and is an
    ordinary column otherwise.
    """

    def is_label(name: str, value: object) -> bool:
        return plain(name) in written or (plain(name) in nested and isinstance(value, list | dict))

    return list(without_labels(rows, is_label))


def without_labels(given: Iterable[Row], is_label: Callable[[str, object], bool]) -> Iterator[PoolItem]:
    """As `pool_of`, a row at a time. In a file that has labels, the fields that tutee writes beside them go too."""
    head, rows = with_head(given)
    labels = {name for row in head for name, value in row.fields.items() if is_label(name, value)}
    for row in rows:
        labels.update(name for name, value in row.fields.items() if name not in labels and is_label(name, value))
        hidden = {"text", *labels, *_BESIDE_LABELS} if labels else {"text"}
        yield PoolItem(row.document, {row.spellings.get(k, k): v for k, v in row.fields.items() if k not in hidden})


def check_text(kind: Kind[Any], document: Document) -> None:
    """Check that a model can be given this text. Raises Unusable."""
    if not document.text.strip():
        raise Unusable("Its text is missing or empty.")
    if is_address(document.text):
        raise Unusable(ADDRESS_PROBLEM)
    kind.words(document)


def write_examples[A](kind: Kind[A], path: Path, examples: Sequence[Example[A]]) -> None:
    """Write JSON Lines that read back as the same examples."""
    write_json_lines(path, (_example_row(kind, example) for example in examples))


def _example_row[A](kind: Kind[A], example: Example[A]) -> Json:
    document = example.document
    row: Json = {"id": document.id, "text": document.text}
    if document.tokens is not None:
        row["tokens"] = [document.text[start:end] for start, end in document.tokens]
    if document.tags is not None:
        row["tags"] = list(document.tags)
    if example.known_labels is not None:
        row["known_labels"] = sorted(example.known_labels)
    if document.teacher:
        row[TEACHER_KEY] = json.loads(document.teacher)
    return row | kind.to_row(document, example.value) | dispute_rows(example.disputes)


def _unread_controls(targets: Targets, rows: Sequence[Row], counting: Sequence[Sequence[Annotation]]) -> list[Problem]:
    """A notice for each other control that marks spans on another text, at the last task that has one."""
    read = {control.name for control in (*targets.controls, *targets.helpers)}
    places = {
        name: row.where
        for row, annotations in zip(rows, counting, strict=True)
        for annotation in annotations
        for item in annotation.result
        if item.get("type") == "labels" and (name := str(item.get("from_name"))) not in read
    }
    return [
        Problem(where, f"The regions of the control {name!r} are left out: only {', '.join(targets.names)} is read.")
        for name, where in places.items()
    ]
