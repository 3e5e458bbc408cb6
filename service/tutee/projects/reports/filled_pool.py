"""The finished database: a row for each task, filled in by a person or else by the model."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from tutee.core.data import Document, Example, Json, Prediction
from tutee.core.learner import Progress
from tutee.encoders.vector_cache import passing_through
from tutee.formats.annotations import Annotation, chosen_annotation, control_name
from tutee.formats.labelled import dispute_rows
from tutee.formats.records import write_json_lines
from tutee.formats.shared import dispute_notice
from tutee.formats.tables import TABLE_SUFFIXES, record_entries, write_table
from tutee.kinds.base import BaseKind
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.items import ITEM_KEY
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.measuring import kept_precision
from tutee.projects.models import open_model
from tutee.projects.reports.pool_labels import write_as_labels
from tutee.projects.reports.pool_table import flatten
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reading import TOKENS_KEY
from tutee.store.database import in_chunks
from tutee.store.labels import converted_ids, notices
from tutee.store.tables.labels import Task
from tutee.store.tasks import document_of, find_tasks, load_annotations
from tutee.training.predicting import predict_each

_CHUNK = 500  # Tasks that are read and predicted at a time.


class FilledBy(StrEnum):
    PERSON = "person"
    MODEL = "model"


@dataclass
class FilledRows:
    """The rows of some tasks, and what went into them. All of it is plain JSON."""

    rows: list[Json] = field(default_factory=list)
    cut: int = 0  # Values that were not certain enough.
    unknown: list[str] = field(default_factory=list)  # A label for each row in which it is unknown.
    notes: list[str] = field(default_factory=list)


def pool_suffixes(kind: BaseKind[Any]) -> list[str]:
    return list(dict.fromkeys([*TABLE_SUFFIXES, ".jsonl", *kind.label_suffixes]))


def fill_tasks(
    runtime: Runtime,
    context: ProjectContext,
    version: int | None,
    ids: Sequence[int],
    min_certainty: float,
    progress: Progress,
) -> Iterator[FilledRows]:
    """Make the rows of these tasks, a few hundred at a time, with the guesses of the model `version`."""
    filler = _Filler(runtime, context, version, min_certainty)
    done = 0
    for chunk in in_chunks(ids, _CHUNK):
        yield filler.fill(chunk)
        done += len(chunk)
        progress(done, len(ids))


def write_pool(
    runtime: Runtime,
    context: ProjectContext,
    version: int | None,
    filled: Iterable[FilledRows],
    path: Path,
    min_certainty: float,
) -> list[str]:
    """Write what `fill_tasks` made, in the format that the suffix names. Returns what the user should know."""
    notes: list[str] = []
    filled_by: Counter[str | None] = Counter()
    unknown: Counter[str] = Counter()
    cuts = []

    def rows() -> Iterator[Json]:
        for some in filled:
            notes.extend(some.notes)
            filled_by.update(row["filled_by"] for row in some.rows)
            unknown.update(some.unknown)
            cuts.append(some.cut)
            yield from some.rows

    if path.suffix.lower() == ".jsonl":
        write_json_lines(path, rows())
    elif path.suffix.lower() in TABLE_SUFFIXES:
        write_table(path, flatten(list(rows()), list(context.targets.columns)))
    else:
        notes.extend(write_as_labels(runtime.store, context, list(rows()), path))
    notes += [
        f"The label {label} is unknown in {count:,} rows: whoever filled them in did not have it, never marks it, "
        "or disputes it."
        for label, count in unknown.items()
    ]
    if context.project.corrects:
        notes.append("Only the items that people have looked at are filled in. Export the `corpus` for the whole file.")
    by_model = f", {filled_by[FilledBy.MODEL]:,} by model {version}" if version else ""
    notes.append(f"Wrote {filled_by.total():,} tasks: {filled_by[FilledBy.PERSON]:,} filled in by people{by_model}.")
    if min_certainty:
        precision = kept_precision(runtime.store, context, version, min_certainty)
        notes.append(f"Cut {sum(cuts):,} values below {min_certainty:g}. {precision}")
    return notes


class _Filler:
    """Makes the rows of tasks."""

    def __init__(self, runtime: Runtime, context: ProjectContext, version: int | None, min_certainty: float) -> None:
        self._runtime = runtime
        self._context = context
        self._min_certainty = min_certainty
        project_id = context.project.id
        self._serving = open_model(runtime.store, project_id, version) if version else None
        self._recorder = context.kind.recorder(context.trainer.resources, self._serving[1] if self._serving else None)
        with runtime.store.session() as db:
            self._notices = dict(notices(db, project_id))
            converted = set(converted_ids(db, project_id))
            labels = load_labels(db, context)
            self._known_to_model = self._taught_labels(with_extras(db, context, labels))
        self._people = {int(label.document.id): label for label in labels if int(label.document.id) not in converted}
        self._made = FilledRows()

    def fill(self, ids: Sequence[int]) -> FilledRows:
        project_id = self._context.project.id
        with self._runtime.store.session() as db:
            tasks = find_tasks(db, project_id, ids)
            annotations = load_annotations(db, project_id, ids)
        answers = {task_id: _persons_answer(annotations[task_id]) for task_id in tasks}
        documents = {
            task.id: document_of(task.id, task.document, task.teacher) for task in tasks.values() if task.document
        }
        guesses = self._guesses([document for task_id, document in documents.items() if not answers[task_id]])
        self._made = FilledRows()
        for task in tasks.values():
            self._made.rows.append(self._row(task, documents.get(task.id), answers[task.id], guesses.get(task.id)))
        return self._made

    def _taught_labels(self, examples: Sequence[Example[Any]]) -> set[str]:
        """The labels that the serving model can find: those that it has, if any example could show them."""
        if not self._serving:
            return set()
        trainer = self._serving[0]
        known = [example.known_labels for example in examples]
        renames = self._context.history.renames
        labels = {renames.get(label, label) for label in (*trainer.config.labels, *trainer.resources.schema.labels)}
        if trainer.zero_shot or None in known:
            return labels
        return {label for label in labels if any(label in names for names in known if names)}

    def _guesses(self, documents: list[Document]) -> dict[int, Prediction[Any]]:
        if not self._serving:
            return {}
        with passing_through():
            outcomes = zip(documents, predict_each(self._context.kind, self._serving[1], documents), strict=True)
            guesses = {int(document.id): guess for document, guess in outcomes if isinstance(guess, Prediction)}
        return {task_id: self._context.renamed(guess) for task_id, guess in guesses.items()}

    def _row(
        self, task: Task, document: Document | None, answer: Annotation | None, guess: Prediction[Any] | None
    ) -> Json:
        data = {key: value for key, value in task.data.items() if key not in (TOKENS_KEY, ITEM_KEY)}
        row: Json = {"id": task.id, "data": data, "filled_by": None, "certainty": None, "values": {}, "unknown": []}
        problem = task.problem or self._notices.get(task.id)
        link = self._runtime.settings.task_link(task.project_id, task.id)
        if label := self._people.get(task.id):
            row |= self._filled(FilledBy.PERSON, label.document, Prediction(label.value, 1.0), label.known_labels)
            row |= dispute_rows(label.disputes)
            problem = " ".join(filter(None, [problem, dispute_notice(label.disputes)])) or None
            if problem:
                self._made.notes.append(f"Incomplete {link}: {problem}")
        elif answer:
            problem = problem or "It was labelled during the export."
            self._made.notes.append(f"Left empty {link}, as a guess must not stand for a person's answer: {problem}")
        elif document and guess:
            row |= self._filled(FilledBy.MODEL, document, guess, self._known_to_model)

        targets = self._context.targets
        ours = {control.name for control in (*targets.controls, *targets.helpers)}
        return row | {"answers": _other_answers(answer.result, ours, document) if answer else {}, "problem": problem}

    def _filled(
        self, by: FilledBy, document: Document, prediction: Prediction[Any], known: Collection[str] | None
    ) -> Json:
        """The fields of a row that has a value."""
        kind = self._context.kind
        targets = self._context.targets
        least = self._min_certainty if by == FilledBy.MODEL else 0.0
        cells = kind.to_cells(document, prediction)
        values = {
            column: [{"value": value, "certainty": round(float(sure), 4)} for value, sure in entries if sure >= least]
            for column, entries in cells.items()
        }
        cut = sum(map(len, cells.values())) - sum(map(len, values.values()))
        self._made.cut += cut
        # A question that was answered with nothing has an empty cell, and one that was not answered has none.
        unanswered = [one.name for one in targets.schema.questions if not one.on_spans and one.name not in cells]
        unknown = [
            column
            for column, labels in targets.columns.items()
            if column in unanswered
            or (known is not None and column not in cells and not any(n in known for n in labels))
        ]
        self._made.unknown += unknown

        fields = {} if cut else kind.to_row(document, prediction.value)  # They would still hold what was cut.
        if lacking := {label for column in unknown if column not in unanswered for label in targets.columns[column]}:
            fields["known_labels"] = sorted(set(targets.label_names) - lacking)
        fields |= {key: _cut(record, least, unknown) for key, record in self._recorder(document, prediction).items()}
        certainty = round(float(prediction.certainty), 4)
        return fields | {"filled_by": by.value, "certainty": certainty, "values": values, "unknown": unknown}


def _cut(record: Json, least: float, unknown: Collection[str]) -> Json:
    """The record without its unknown keys, and without the entries that are less certain than `least`."""
    kept = {}
    for name in [name for name in record if name not in unknown]:
        entries = [entry for entry in record_entries(record, name) if entry["certainty"] >= least]
        kept[name] = entries if isinstance(record[name], list) else next(iter(entries), None)
    return kept


def _persons_answer(annotations: Sequence[Annotation]) -> Annotation | None:
    """The annotation that counts, unless it is a prediction that was turned into one."""
    chosen = chosen_annotation(annotations)
    return None if chosen is None or chosen.converted else chosen


def _other_answers(result: Sequence[Json], ours: set[str], document: Document | None) -> dict[str, list[Any]]:
    """What people answered in the controls that tutee does not learn, and the relations that they drew."""
    items = [item for item in result if isinstance(item, dict)]

    def covered(value: Json) -> str | None:
        start, end = value.get("start"), value.get("end")
        return document.text[start:end] if document and isinstance(start, int) and isinstance(end, int) else None

    regions = {str(item.get("id")): covered(item["value"]) for item in items if isinstance(item.get("value"), dict)}
    answers: dict[str, list[Any]] = {}
    for item in items:
        if item.get("type") == "relation":
            ends = {end: regions.get(str(item.get(f"{end}_id"))) for end in ("from", "to")}
            answers.setdefault("relations", []).append(ends | {key: item.get(key) for key in ("labels", "direction")})
        elif control_name(item) not in ours and isinstance(value := item.get("value"), dict):
            given = value.get(str(item.get("type")), value.get("text", value))
            for answer in given if isinstance(given, list) else [given]:
                entry = {"text": text, "answer": answer} if (text := covered(value)) else answer
                answers.setdefault(control_name(item), []).append(entry)
    return answers
