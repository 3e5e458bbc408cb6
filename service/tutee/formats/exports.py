"""Label Studio's exports. JSON has a task a row; JSON-MIN and CSV have an annotation a row, beside its task's data."""

from collections.abc import Sequence
from typing import Any

from tutee.core.data import Json
from tutee.formats.columns import TEXT_NAMES
from tutee.formats.records import Record

_BOOKKEEPING = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement", "was_cancelled")


def unpack(records: Sequence[Record]) -> list[tuple[Record, list[Json] | None]]:
    """Each record's own data, and the annotations of those that are Label Studio's tasks."""
    if records and all("annotation_id" in record.fields for record in records):
        return _flat_tasks(records)
    return [_task(record) if _is_task(record.fields) else (record, None) for record in records]


def _is_task(fields: Json) -> bool:
    return isinstance(fields.get("data"), dict) and "text" not in fields


def _task(record: Record) -> tuple[Record, list[Json]]:
    task = record.fields
    listed = task.get("annotations", task.get("completions"))
    annotations = [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    fields = {"id": task["id"], **task["data"]} if "id" in task else task["data"]
    return Record(record.where, fields), annotations


def _flat_tasks(records: Sequence[Record]) -> list[tuple[Record, list[Json] | None]]:
    tasks: dict[str, tuple[Record, list[Json]]] = {}
    for where, fields in records:
        data = {key: value for key, value in fields.items() if key not in _BOOKKEEPING and not _is_regions(value)}
        _, annotations = tasks.setdefault(str(fields.get("id", where)), (Record(where, data), []))
        if fields["annotation_id"] not in (None, ""):
            annotations.append(_flat_annotation(fields))
    return list(tasks.values())


def _flat_annotation(fields: Json) -> Json:
    """Rebuild the annotation of a flat export's row. Every column that could be an answer is put in its result."""
    result = []
    for name, value in fields.items():
        if _is_regions(value):
            result += [{"from_name": name, "type": "labels", "value": region} for region in value]
        elif value and name not in (*_BOOKKEEPING, *TEXT_NAMES, "id"):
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


def _is_regions(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) and "start" in v for v in value)
