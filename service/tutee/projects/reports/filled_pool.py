"""The finished database: a row for each task, filled in by a person or else by the model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import select

from tutee.core.data import Document, Json, Prediction
from tutee.core.errors import TuteeError
from tutee.core.learner import Progress
from tutee.encoders.vector_cache import passing_through
from tutee.evaluation.estimate import interval
from tutee.formats.annotations import chosen_annotation
from tutee.formats.records import write_json_lines
from tutee.formats.tables import TABLE_SUFFIXES, write_table
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels
from tutee.projects.jobs.evaluate import check_predictions
from tutee.projects.models import open_serving
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reading import TOKENS_KEY
from tutee.store.database import in_chunks
from tutee.store.labels import converted_ids
from tutee.store.tables.labels import Task
from tutee.store.tasks import document_of, load_annotations
from tutee.training.predicting import predict_each

_SEPARATOR = " | "  # Between the values in one cell of a table.


def write_pool(
    runtime: Runtime, context: ProjectContext, path: Path, min_certainty: float, progress: Progress
) -> list[str]:
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", *TABLE_SUFFIXES):
        raise TuteeError(f"Cannot write the pool as {path.name}. End the name in .jsonl, {', '.join(TABLE_SUFFIXES)}.")
    counts: Counter[str] = Counter()
    rows = _rows(runtime, context, min_certainty, progress, counts)
    if suffix == ".jsonl":
        write_json_lines(path, rows)
    else:
        write_table(path, _flattened(context, list(rows)))
    notes = [
        f"Wrote {counts['tasks']:,} tasks: {counts['person']:,} filled in by people, {counts['model']:,} by the model."
    ]
    if min_certainty:
        notes.append(
            f"Cut {counts['cut']:,} values below {min_certainty:g}. {_precision(runtime, context, min_certainty)}"
        )
    return notes


def _rows(
    runtime: Runtime, context: ProjectContext, least: float, progress: Progress, counts: Counter[str]
) -> Iterator[Json]:
    serving, mine = open_serving(runtime.store, context.project), Task.project_id == context.project.id
    ours = {control.name for control in (*context.targets.controls, *context.targets.helpers)}
    with runtime.store.session() as db:
        ids = db.scalars(select(Task.id).where(mine).order_by(Task.id)).all()
        copied = set(converted_ids(db, context.project.id))
        people = {int(e.document.id): e for e in load_labels(db, context) if int(e.document.id) not in copied}
    for chunk in in_chunks(ids, 500):
        with runtime.store.session() as db:
            tasks = db.scalars(select(Task).where(mine, Task.id.in_(chunk)).order_by(Task.id)).all()
            annotations = load_annotations(db, context.project.id, chunk)
        documents = {task.id: document_of(task.id, task.document) for task in tasks if task.document}
        unlabelled = [task.id for task in tasks if task.document and task.id not in people]
        with passing_through():
            outcomes = (
                list(predict_each(context.kind, serving[1], [documents[i] for i in unlabelled])) if serving else []
            )
        guesses = {
            task: guess for task, guess in zip(unlabelled, outcomes, strict=False) if isinstance(guess, Prediction)
        }
        for task in tasks:
            chosen, document = chosen_annotation(annotations[task.id]), documents.get(task.id)
            row: Json = {"id": task.id, "data": task.data, "filled_by": None, "certainty": None, "values": {}}
            row["data"].pop(TOKENS_KEY, None)
            if document and task.id in people:
                labelled = Prediction(people[task.id].value, 1.0)
                row |= {"filled_by": "person"} | _filled(context, document, labelled, 0.0, counts)
            elif document and task.id in guesses:
                row |= {"filled_by": "model"} | _filled(context, document, guesses[task.id], least, counts)
            answers = _other_answers(chosen.result, ours, document) if chosen and not chosen.converted else {}
            counts.update(["tasks", row["filled_by"]])
            yield row | {"answers": answers, "problem": task.problem}
        progress(counts["tasks"], len(ids))


def _filled(
    context: ProjectContext, document: Document, prediction: Prediction[Any], least: float, counts: Counter[str]
) -> Json:
    """The kind's own fields are left out of a row from which a value was cut, since they would still hold it."""
    cells = context.kind.to_cells(document, prediction)
    values = {
        column: [{"value": value, "certainty": round(float(sure), 4)} for value, sure in entries if sure >= least]
        for column, entries in cells.items()
    }
    cut = sum(map(len, cells.values())) - sum(map(len, values.values()))
    counts["cut"] += cut
    whole = {} if cut else context.kind.to_row(document, prediction.value)
    return whole | {"certainty": round(float(prediction.certainty), 4), "values": values}


def _other_answers(result: Sequence[Json], ours: set[str], document: Document | None) -> dict[str, list[Any]]:
    """What people answered in the controls that tutee does not learn, and the relations that they drew."""
    items = [item for item in result if isinstance(item, dict)]

    def covered(value: Json) -> str | None:
        start, end = value.get("start"), value.get("end")
        return document.text[start:end] if document and isinstance(start, int) and isinstance(end, int) else None

    regions = {item.get("id"): covered(item["value"]) for item in items if isinstance(item.get("value"), dict)}
    answers: dict[str, list[Any]] = {}
    for item in items:
        if item.get("type") == "relation":
            ends = {end: regions.get(item.get(f"{end}_id")) for end in ("from", "to")}
            answers.setdefault("relations", []).append(ends | {key: item.get(key) for key in ("labels", "direction")})
        elif item.get("from_name") not in ours and isinstance(value := item.get("value"), dict):
            given = value.get(str(item.get("type")), value.get("text", value))
            for answer in given if isinstance(given, list) else [given]:
                text = covered(value)
                answers.setdefault(str(item["from_name"]), []).append(
                    {"text": text, "answer": answer} if text else answer
                )
    return answers


def _flattened(context: ProjectContext, rows: list[Json]) -> list[Json]:
    """A column whose name is taken gets its group's in front, as in `data.id`."""
    nested = ("data", "values", "answers")
    columns = {group: dict.fromkeys(name for row in rows for name in row[group]) for group in nested}
    columns["values"] = dict.fromkeys([*context.targets.label_names, *columns["values"]])
    plain = ["id", "filled_by", "certainty", "problem"]
    plain += {key for row in rows for key, value in row.items() if isinstance(value, str)} - {
        *plain,
        *columns["values"],
    }
    taken, heading = set(plain), {}
    for group in ("values", "data", "answers"):
        for name in columns[group]:
            heading[group, name] = f"{group}.{name}" if name in taken else name
            taken |= {heading[group, name], f"{heading[group, name]} certainty"}

    def flat(row: Json) -> Json:
        line = {"id": row["id"]} | {heading["data", name]: row["data"].get(name) for name in columns["data"]}
        line |= {name: row.get(name) for name in plain}
        for name in columns["values"]:
            entries = row["values"].get(name, [])
            line[heading["values", name]] = _joined([entry["value"] for entry in entries])
            line[f"{heading['values', name]} certainty"] = _joined([entry["certainty"] for entry in entries])
        return line | {heading["answers", name]: _joined(row["answers"].get(name, [])) for name in columns["answers"]}

    return [flat(row) for row in rows]


def _joined(entries: list[Any]) -> Any:
    if any(isinstance(entry, dict | list) for entry in entries):
        return entries
    return entries[0] if len(entries) == 1 else _SEPARATOR.join(map(str, entries))


def _precision(runtime: Runtime, context: ProjectContext, least: float) -> str:
    """Measured on the check tasks, by models that did not see them."""
    kind, counts = context.kind, []
    for example, guess in check_predictions(runtime.store, context):
        perfect = len(set(kind.tally(example, guess.value, context.trainer.resources).counts)) == 1
        wanted = kind.to_cells(example.document, Prediction(example.value, 1.0))
        verdicts = [
            perfect or value in dict(wanted.get(column, ()))
            for column, entries in kind.to_cells(example.document, guess).items()
            for value, sure in entries
            if sure >= least and (example.known_labels is None or column in example.known_labels)
        ]
        counts.append((sum(verdicts), len(verdicts), len(verdicts)))  # The score of these is the precision.
    if not (bounds := interval(counts)):
        return f"There are too few check tasks to tell the rest's precision; see `tutee audit {context.project.id} N`."
    score, low, high = bounds
    return (
        f"The precision of those kept is about {score:.1f}% ({low:.1f} to {high:.1f} with 95% confidence), "
        f"from {len(counts):,} check tasks."
    )
