"""Save or discard the annotations that Label Studio lost when it was restored from an older backup."""

import json
import time
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from tutee.core.data import Json
from tutee.formats.annotations import Annotation
from tutee.formats.text import write_text
from tutee.projects.audit_log import record
from tutee.store import dropped
from tutee.store.database import Store


def write_lost(store: Store, project_id: int, path: Path) -> int:
    """Write them as tasks that Label Studio can import, and return their number. Without any, write nothing."""
    store.project(project_id)
    with store.session() as db:
        lost = dropped.lost_annotations(db, project_id)
    tasks = [
        {"data": data, "annotations": [_exported(Annotation(**one.annotation)) for one in group]}
        for (_, data), group in groupby(lost, key=lambda one: (one.task_id, one.data))
    ]
    if tasks:
        write_text(path, json.dumps(tasks, indent=1))
        record(store, project_id, f"Exported {len(lost):,} lost annotations to {path.name}.")
    return len(lost)


def discard_lost(store: Store, project_id: int) -> None:
    with store.changing(project_id) as db:
        dropped.discard(db, project_id, lost=True, before=time.time())
    record(store, project_id, "Discarded the lost annotations.")


def _exported(annotation: Annotation) -> Json:
    """An annotation to import. It names no annotator: Label Studio would refuse an account that the backup lacks."""
    return {
        "result": annotation.result,
        "ground_truth": annotation.ground_truth,
        "lead_time": annotation.lead_time,
        "updated_at": datetime.fromtimestamp(annotation.updated_at, UTC).isoformat(),
    }
