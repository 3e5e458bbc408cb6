"""Label Studio's exports.

JSON has a task a row. JSON-MIN and CSV have an annotation a row, beside its task's data. Target storage has a file for
each annotation, with its task inside it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tutee.core.data import Json
from tutee.core.kind import Reading
from tutee.formats.columns import QUESTION_NAMES, TEXT_NAMES, plain, text_column, value_under
from tutee.formats.records import Record, with_head

_BOOKKEEPING = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement", "was_cancelled")
_REGION_TYPES = ("labels", "taxonomy", "choices", "hypertextlabels", "paragraphlabels")

Task = tuple[Record, list[Json] | None]  # A record's own data, and its annotations if it is one of Label Studio's.


def is_exported(fields: Json) -> bool:
    return "annotation_id" in fields or _is_task(fields) or _is_stored(fields)


def unpack(given: Iterable[Record], reading: Reading, name: str) -> Iterable[Task]:
    head, records = with_head(given)
    if head and all("annotation_id" in record.fields for record in head):
        return _flat_tasks(list(records), reading, name)
    if any(_is_stored(record.fields) for record in head):
        records = _stored_tasks(records)
    return (_task(record) if _is_task(record.fields) else (record, None) for record in records)


def _is_task(fields: Json) -> bool:
    return isinstance(fields.get("data"), dict) and "text" not in fields


def _is_stored(fields: Json) -> bool:
    return "result" in fields and isinstance(fields.get("task"), dict) and _is_task(fields["task"])


def _task(record: Record) -> Task:
    task = record.fields
    listed = task.get("annotations", task.get("completions"))
    annotations = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    fields = {"id": task["id"], **task["data"]} if "id" in task else task["data"]
    return record._replace(fields=fields), annotations


def _stored_tasks(records: Iterable[Record]) -> Iterator[Record]:
    """Gather the annotations of each task, as the JSON export has them."""
    tasks: dict[str, Record] = {}
    for number, record in enumerate(records):
        if not _is_stored(record.fields):
            tasks[f"other {number}"] = record
            continue
        task = record.fields["task"]
        gathered = tasks.setdefault(
            str(task.get("id", task["data"])), record._replace(fields=task | {"annotations": []})
        )
        gathered.fields["annotations"].append(record.fields)
    return iter(tasks.values())


def _flat_tasks(records: Sequence[Record], reading: Reading, name: str) -> list[Task]:
    rows = [record.fields for record in records]
    marking = list(dict.fromkeys(key for row in rows for key, value in row.items() if _is_regions(value)))
    in_data = {key for row in rows if not _is_answered(row) for key, value in row.items() if value}
    controls, refusal = _span_controls(rows, [key for key in marking if key not in in_data], reading)
    questions = {key for row in rows for key, value in row.items() if isinstance(value, dict) and "choices" in value}
    if not controls:
        questions |= {key for row in rows for key in row if plain(key) in QUESTION_NAMES}
    questions = _after_the_id(rows, questions - in_data)
    hidden = {*_BOOKKEEPING, *marking, *questions}
    data = [Record(where, {k: v for k, v in row.items() if k not in hidden}, (), refusal) for where, row, *_ in records]
    column = text_column(data, reading.column, name)
    tasks: dict[tuple[str, str], tuple[Record, list[Json]]] = {}
    for record, row in zip(data, rows, strict=True):
        # A column `id` of the task's own data takes the place of its id, and need not tell tasks apart.
        key = str(row.get("id", record.where)), str(value_under(row, column))
        _, annotations = tasks.setdefault(key, (record, []))
        if _is_answered(row):
            annotations.append(_flat_annotation(row, controls, questions))
    return list(tasks.values())


def _is_answered(row: Json) -> bool:
    return row.get("annotation_id") not in (None, "")


def _span_controls(rows: Sequence[Json], marking: list[str], reading: Reading) -> tuple[list[str], str]:
    """Of the columns that hold spans, those that annotators filled, and a refusal if the file does not show which."""
    if reading.spans_from:
        lacking = [name for name in reading.spans_from if not any(name in row for row in rows)]
        return list(reading.spans_from), f"--spans-from names {lacking[0]!r}, which is no column." if lacking else ""
    shaped = {key for row in rows for key in marking if _is_regions(row.get(key)) and _type_of(row[key][0])}
    controls = sorted(_after_the_id(rows, shaped))
    labelling = {key for row in rows for key in controls if _is_regions(row.get(key)) and "labels" in row[key][0]}
    if len(labelling) > 1 and not _is_json_min(rows):
        return controls, (
            f"The columns {', '.join(map(repr, controls))} hold spans, and this export does not say which of them "
            f"annotators filled. Name those, as in --spans-from {controls[-1]}, or export as JSON."
        )
    return controls, ""


def _is_json_min(rows: Sequence[Json]) -> bool:
    return all(type(row.get("id")) is int for row in rows)


def _after_the_id(rows: Sequence[Json], columns: set[str]) -> set[str]:
    """Of these columns, the annotators'. JSON-MIN has the task's data, its id, and then the answers."""
    before = {key for row in rows for key in list(row)[: list(row).index("id")]} if _is_json_min(rows) else set()
    return columns - before or columns


def _flat_annotation(fields: Json, controls: Sequence[str], questions: set[str]) -> Json:
    """Rebuild the annotation of a flat export's row. Every column that could be an answer is put in its result."""
    result = []
    for name, value in fields.items():
        if _is_regions(value):
            result += [_region(name, region) for region in value if name in controls]
        elif value in (None, "", []) or name in (*_BOOKKEEPING, *TEXT_NAMES, "id"):
            continue
        elif name in questions:
            chosen = value.get("choices") if isinstance(value, dict) else value
            answers = [str(answer) for answer in (chosen if isinstance(chosen, list) else [chosen])]
            result.append({"from_name": name, "type": "choices", "value": {"choices": answers}})
        else:
            typed = value.get("text") if isinstance(value, dict) else value
            texts = typed if isinstance(typed, list) else [typed]
            result.append({"from_name": name, "type": "textarea", "value": {"text": texts}})
    return {
        "id": fields["annotation_id"],
        "completed_by": fields.get("annotator"),
        "updated_at": fields.get("updated_at"),
        "was_cancelled": str(fields.get("was_cancelled")).lower() == "true",
        "result": result,
    }


def _region(control: str, value: Json) -> Json:
    return {"from_name": control, "type": _type_of(value) or "labels", "value": value}


def _type_of(region: Json) -> str | None:
    return next((name for name in _REGION_TYPES if isinstance(region.get(name), list)), None)


def _is_regions(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) and "start" in v for v in value)
