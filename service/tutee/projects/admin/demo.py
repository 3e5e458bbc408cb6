"""The demo finds its project again by what it was made from."""

import time

from tutee.label_studio.errors import LabelStudioError
from tutee.projects.admin.create import Plan
from tutee.projects.context import digest
from tutee.projects.reports.status import status
from tutee.projects.runtime import Runtime
from tutee.store.tables.projects import Setting


def remember_demo(runtime: Runtime, plan: Plan, project_id: int) -> None:
    with runtime.store.session() as db:
        db.merge(Setting(name=_key(plan), value=str(project_id)))


def recall_demo(runtime: Runtime, plan: Plan) -> int | None:
    with runtime.store.session() as db:
        known = db.get(Setting, _key(plan))
    try:
        return int(runtime.label_studio.project(int(known.value))["id"]) if known else None
    except LabelStudioError as error:
        if error.status == 404:
            return None
        raise


def wait_for_queue(runtime: Runtime, project_id: int) -> None:
    """So that the first task that anyone opens is already tutee's choice."""
    while status(runtime, project_id)["state"] == "working":
        time.sleep(0.3)


def _key(plan: Plan) -> str:
    return f"demo:{digest([plan.changes.kind, plan.labels, [item.document.text for item in plan.pool]])}"
