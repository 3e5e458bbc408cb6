"""Label Studio in memory, for tests. Contract tests hold it to the real one.

It has the protocol's methods, and counts each as the requests that the client would make. What people do in Label
Studio is done to `database`, through the methods that are not part of the protocol.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Unpack

from tutee.core.data import Json
from tutee.label_studio.errors import LabelStudioError, refusal
from tutee.label_studio.paging import Listing, TaskQuery, TaskReader
from tutee.label_studio.protocol import (
    Backend,
    BackendSettings,
    BackendState,
    Page,
    PredictionFields,
    ProjectFields,
    Webhook,
    timestamp,
)

# Takes a route, a project's id, the password or token that was sent, and the body. Returns None to refuse the call.
Server = Callable[[str, int, str, Json], Json | None]

_NEW_PROJECT: Json = {
    "description": "",
    "sampling": "Sequential sampling",
    "model_version": "",
    "show_collab_predictions": True,
    "evaluate_predictions_automatically": False,
    "maximum_annotations": 1,
    "skip_queue": "REQUEUE_FOR_OTHERS",
    "expert_instruction": "",
    "organization": 1,
}


@dataclass
class StoredBackend:
    project_id: int
    settings: BackendSettings
    model_version: str = ""


@dataclass
class Database:
    """Everything that a backup holds."""

    last_ids: Counter[str] = field(default_factory=Counter)
    projects: dict[int, Json] = field(default_factory=dict)
    tasks: dict[int, Json] = field(default_factory=dict)  # Each holds its annotations, predictions, locks and drafts.
    backends: dict[int, StoredBackend] = field(default_factory=dict)
    webhooks: dict[int, tuple[int, Webhook]] = field(default_factory=dict)

    def new_id(self, table: str) -> int:
        self.last_ids[table] += 1
        return self.last_ids[table]


class FakeLabelStudio(TaskReader):
    def __init__(self) -> None:
        super().__init__()
        self.database = Database()
        self.servers: dict[str, Server] = {}  # What answers Label Studio's own calls, by address.
        self.requests: Counter[str] = Counter()
        self.tasks_sent = 0
        self.before_request: Callable[[str], None] = lambda name: None  # It can fail the request, or act just before.
        self.clock_ahead = 0.0  # In seconds.
        self._last_time = 0.0

    def user_email(self) -> str:
        self._count("user_email")
        return "admin@example.com"

    def project(self, project_id: int) -> Json:
        self._count("project")
        return self.describe(project_id)

    def create_project(self, title: str, label_config: str) -> int:
        self._count("create_project")
        return self.add_project({"title": title, "label_config": label_config})

    def change_project(self, project_id: int, **fields: Unpack[ProjectFields]) -> None:
        self._count("change_project")
        self.edit_project(project_id, dict(fields))

    def import_tasks(self, project_id: int, data: Sequence[Json]) -> None:
        self._count("import_tasks")
        for item in data:
            self.add_task(project_id, item)
        self.emit(project_id, "TASKS_CREATED")

    def count_members(self, organization_id: int) -> int:
        self._count("count_members")
        return self.database.last_ids["users"]

    def member_names(self, organization_id: int) -> dict[int, str]:
        self._count("member_names")
        return {user: f"user{user}@example.com" for user in range(1, self.database.last_ids["users"] + 1)}

    def set_overlap(self, task_id: int, overlap: int, is_labelled: bool) -> None:
        self._count("set_overlap")
        if task_id not in self.database.tasks:
            raise _refused(404, "Not found.")
        self.database.tasks[task_id] |= {"overlap": overlap, "updated_at": self.clock()}

    def import_predictions(self, project_id: int, by_task: Mapping[int, PredictionFields]) -> None:
        self._count("import_predictions")
        if not by_task.keys() <= {task["id"] for task in self.tasks_of(project_id)}:
            raise _refused(400, "The corresponding task ID couldn't be retrieved.")
        for task_id, fields in by_task.items():
            self.add_prediction(self.database.tasks[task_id]).update(_as_sent(dict(fields)))

    def create_prediction(self, task_id: int, **fields: Unpack[PredictionFields]) -> float:
        self._count("create_prediction")
        if task_id not in self.database.tasks:
            raise _refused(400, "Invalid pk: object does not exist.")
        task = self.database.tasks[task_id]
        return self._write_prediction(task, self.add_prediction(task), fields)

    def update_prediction(self, prediction_id: int, **fields: Unpack[PredictionFields]) -> float:
        self._count("update_prediction")
        for task in self.database.tasks.values():
            for prediction in task["predictions"]:
                if prediction["id"] == prediction_id:
                    return self._write_prediction(task, prediction, fields)
        raise _refused(404, "Not found.")

    def backends(self, project_id: int) -> list[Backend]:
        self._count("backends")
        self._project(project_id)
        found = []
        for backend_id, stored in self.database.backends.items():
            if stored.project_id == project_id:
                settings, state = stored.settings, self._set_up(stored)
                found.append(
                    Backend(backend_id, settings.url, settings.title, state, stored.model_version, settings.interactive)
                )
        return found

    def create_backend(self, project_id: int, settings: BackendSettings) -> int:
        self._count("create_backend")
        project, backend_id = self._project(project_id), self.database.new_id("backends")
        self._save_backend(backend_id, StoredBackend(project_id, settings))
        webhook = Webhook(f"{settings.url}/webhook")
        if all(hook.url != webhook.url for hook in self._webhooks(project_id).values()):
            self.database.webhooks[self.database.new_id("webhooks")] = (project_id, webhook)
        if project["show_collab_predictions"] and not project["model_version"]:
            project["model_version"] = settings.title
        return backend_id

    def update_backend(self, project_id: int, backend_id: int, settings: BackendSettings) -> None:
        self._count("update_backend")
        self._save_backend(backend_id, replace(self.database.backends[backend_id], settings=settings))

    def delete_backend(self, backend_id: int) -> None:
        self._count("delete_backend")
        if stored := self.database.backends.pop(backend_id, None):
            project = self._project(stored.project_id)
            if project["model_version"] == stored.settings.title:
                project["model_version"] = ""

    def webhooks(self, project_id: int) -> dict[int, Webhook]:
        self._count("webhooks")
        return self._webhooks(project_id)

    def create_webhook(self, project_id: int, webhook: Webhook) -> int:
        self._count("create_webhook")
        webhook_id = self.database.new_id("webhooks")
        self.database.webhooks[webhook_id] = (project_id, webhook)
        return webhook_id

    def update_webhook(self, webhook_id: int, webhook: Webhook) -> None:
        self._count("update_webhook")
        self.database.webhooks[webhook_id] = (self.database.webhooks[webhook_id][0], webhook)

    def delete_webhook(self, webhook_id: int) -> None:
        self._count("delete_webhook")
        self.database.webhooks.pop(webhook_id, None)

    # What follows is not part of the protocol.

    def clock(self) -> str:
        """The time as Label Studio writes it; never the same twice."""
        self._last_time = max(time.time() + self.clock_ahead, self._last_time + 2e-6)
        return datetime.fromtimestamp(self._last_time, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def tasks_of(self, project_id: int) -> list[Json]:
        self._project(project_id)
        return [task for task in self.database.tasks.values() if task["project"] == project_id]

    def describe(self, project_id: int) -> Json:
        tasks = self.tasks_of(project_id)
        skips = [annotation["was_cancelled"] for task in tasks for annotation in task["annotations"]]
        return self._project(project_id) | {
            "task_number": len(tasks),
            "total_annotations_number": skips.count(False),
            "skipped_annotations_number": skips.count(True),
            "total_predictions_number": sum(len(task["predictions"]) for task in tasks),
        }

    def add_project(self, fields: Json) -> int:
        project_id = self.database.new_id("projects")
        self.database.projects[project_id] = _NEW_PROJECT | fields | {"id": project_id, "created_at": self.clock()}
        return project_id

    def edit_project(self, project_id: int, fields: Json) -> None:
        project = self._project(project_id)
        versions = {each["model_version"] for task in self.tasks_of(project_id) for each in task["predictions"]}
        versions |= {each.settings.title for each in self.database.backends.values() if each.project_id == project_id}
        if fields.get("model_version", "") not in ("", project["model_version"], *versions):
            raise _refused(400, "Model version doesn't exist either as live model or as static predictions.")
        if fields.get("show_collab_predictions") is False:
            project["model_version"] = ""
        project |= fields
        self.emit(project_id, "PROJECT_UPDATED")

    def add_task(self, project_id: int, data: Json) -> Json:
        self._project(project_id)
        task_id, now = self.database.new_id("tasks"), self.clock()
        task = {"id": task_id, "project": project_id, "data": _as_sent(data), "created_at": now, "updated_at": now}
        self.database.tasks[task_id] = task | {"annotations": [], "predictions": [], "locks": {}, "drafts": {}}
        return self.database.tasks[task_id]

    def add_prediction(self, task: Json) -> Json:
        now = self.clock()
        prediction = {"id": self.database.new_id("predictions"), "task": task["id"], "result": [], "score": None}
        prediction |= {"model_version": "", "created_at": now, "updated_at": now}
        task["predictions"].append(prediction)
        return prediction

    def emit(self, project_id: int, action: str) -> None:
        """Send a project's webhooks. One that nobody takes is lost."""
        for hook in self._webhooks(project_id).values():
            if hook.active and (server := self.servers.get(hook.url.removesuffix("/webhook"))):
                token = hook.headers.get("Authorization", "").removeprefix("Bearer ")
                server("webhook", project_id, token, {"action": action})

    def _list_tasks(self, query: TaskQuery) -> Page:
        self._count("list_tasks")
        matching = [task for task in self.tasks_of(query.project_id) if _matches(task, query)]
        if query.listing is Listing.NEWEST_FIRST:
            matching.sort(key=lambda task: task["updated_at"], reverse=True)
        if query.listing is Listing.WHOLE:
            tasks = [_listed(task) for task in matching[: query.size]]
            self.tasks_sent += len(tasks)
        else:
            tasks = [{"id": task["id"], "updated_at": task["updated_at"]} for task in matching[: query.size]]
        return Page(tasks, len(matching) - len(tasks))

    def _count(self, request: str) -> None:
        self.requests[request] += 1
        self.before_request(request)

    def _project(self, project_id: int) -> Json:
        if project_id not in self.database.projects:
            raise _refused(404, "Not found.", f"project {project_id}")
        return self.database.projects[project_id]

    def _webhooks(self, project_id: int) -> dict[int, Webhook]:
        return {id_: hook for id_, (project, hook) in self.database.webhooks.items() if project == project_id}

    def _write_prediction(self, task: Json, prediction: Json, fields: PredictionFields) -> float:
        prediction |= _as_sent(dict(fields))
        task["updated_at"] = prediction["updated_at"] = self.clock()
        return timestamp(prediction["updated_at"])

    def _set_up(self, backend: StoredBackend) -> BackendState:
        if not (server := self.servers.get(backend.settings.url)):
            return BackendState.UNREACHABLE
        if (answer := server("setup", backend.project_id, backend.settings.password, {})) is None:
            return BackendState.REFUSED
        backend.model_version = answer["model_version"]
        return BackendState.CONNECTED

    def _save_backend(self, backend_id: int, backend: StoredBackend) -> None:
        state = self._set_up(backend)
        if state is BackendState.UNREACHABLE:
            raise _refused(400, "Can't connect to ML backend, health check failed.")
        if state is BackendState.REFUSED:
            raise _refused(400, "It doesn't look like a valid ML backend. Reason: 401.")
        self.database.backends[backend_id] = backend


def _matches(task: Json, query: TaskQuery) -> bool:
    return (
        task["id"] > query.after
        and (query.up_to is None or task["id"] <= query.up_to)
        and (query.ids is None or task["id"] in query.ids)
        and (not query.drafted or bool(task["drafts"]))
        and (query.since is None or timestamp(task["updated_at"]) > round(query.since, 6))
        and (not query.annotated or any(not annotation["was_cancelled"] for annotation in task["annotations"]))
    )


def _listed(task: Json) -> Json:
    fields = {name: task[name] for name in ("id", "data", "created_at", "updated_at", "annotations", "predictions")}
    try:
        json.dumps(fields, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise _refused(500, "A lone surrogate cannot be sent.") from None
    return deepcopy(fields) | {"draft_exists": bool(task["drafts"])}


def _as_sent(value: Json) -> Json:
    """A copy in which tuples have become lists, as after a trip through JSON."""
    return dict(json.loads(json.dumps(value)))


def _refused(status: int, detail: str, about: str = "") -> LabelStudioError:
    return refusal("http://label-studio.test", status, {"detail": detail}, about)
