"""The protocol over Label Studio's HTTP API. Every failure becomes an error that names the fix."""

import json
import ssl
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Unpack, cast

import httpx
import label_studio_sdk
from label_studio_sdk.core.api_error import ApiError

from tutee.core.data import Json
from tutee.core.settings import Settings
from tutee.label_studio.errors import LabelStudioError, TimedOut, refusal, unreachable
from tutee.label_studio.names import TITLE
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

_TIMEOUT_SECONDS = 45
_IMPORT_SECONDS = 600
_PAUSE_SECONDS = 1.0
# `include` also filters the fields of annotations and predictions. With it a page comes five times as fast.
_TASK_FIELDS = (
    "id,data,created_at,updated_at,draft_exists,annotations,predictions,result,was_cancelled,ground_truth,"
    "completed_by,updated_by,lead_time,parent_prediction,last_action,model_version,score"
)
_MOST_MEMBERS = 1000


class Client(TaskReader):
    def __init__(self, settings: Settings, transport: httpx.BaseTransport | None = None) -> None:
        super().__init__()
        if not settings.label_studio_url or not settings.label_studio_key:
            raise LabelStudioError(
                "Set LABEL_STUDIO_URL, and LABEL_STUDIO_API_KEY to a token from Label Studio's Account & Settings; "
                "or have tutee run its own with `tutee up --with-label-studio`."
            )
        self._url = settings.label_studio_url
        self._http = httpx.Client(
            timeout=httpx.Timeout(_TIMEOUT_SECONDS, connect=5),
            verify=ssl.create_default_context(),  # Honours SSL_CERT_FILE.
            transport=transport,
        )
        with self._explained():
            # The SDK's retries could make a prediction twice; a failed round is run again whole instead.
            self._sdk = cast(Any, label_studio_sdk.LabelStudio)(
                base_url=self._url,
                api_key=settings.label_studio_key,
                httpx_client=self._http,
                max_retries=0,
                timeout=_TIMEOUT_SECONDS,
            )

    def user_email(self) -> str:
        return str(self._get("current-user/whoami")["email"])

    def project(self, project_id: int) -> Json:
        return cast(Json, self._get(f"projects/{project_id}/", about=f"project {project_id}"))

    def create_project(self, title: str, label_config: str) -> int:
        """Make one project, though on a locked SQLite Label Studio may repeat or fail the request after saving it.

        So the project is made with a unique description, by which this call finds whatever it has made.
        """
        mark = f"Being made by tutee ({uuid.uuid4().hex})."
        try:
            answered = self._send(self._sdk.projects.create, title=title, label_config=label_config, description=mark)
            project_id, made = int(answered.id), self._projects_marked(mark)
        except LabelStudioError as error:
            if 400 <= error.status < 500 or not (made := self._projects_marked(mark)):
                raise
            project_id = max(made)
        for twin in made - {project_id}:
            self._delete(self._sdk.projects.delete, twin)
        self.change_project(project_id, description="")
        return project_id

    def change_project(self, project_id: int, **fields: Unpack[ProjectFields]) -> None:
        self._send(self._sdk.projects.update, id=project_id, **fields)

    def import_tasks(self, project_id: int, data: Sequence[Json]) -> None:
        """The hosted service takes one import a second, and answers before it has carried it out."""
        path, deadline = f"projects/{project_id}/import", time.monotonic() + _IMPORT_SECONDS
        body = json.dumps([{"data": item} for item in data])
        answer = _when_admitted(lambda: self._post(path, body), deadline)
        while "import" in answer:
            progress = _when_admitted(lambda: self._get(f"{path}s/{answer['import']}/"), deadline)
            if progress["status"] == "completed":
                return
            if progress["status"] == "failed":
                raise LabelStudioError(f"Label Studio could not import the tasks: {progress['error']}")
            if time.monotonic() > deadline:
                raise TimedOut(f"Label Studio has not finished an import in {_IMPORT_SECONDS} s. Look at its workers.")
            time.sleep(_PAUSE_SECONDS)

    def count_members(self, organization_id: int) -> int:
        return int(self._get(f"organizations/{organization_id}/memberships", page_size=1)["count"])

    def member_names(self, organization_id: int) -> dict[int, str]:
        listed = self._get(f"organizations/{organization_id}/memberships", page_size=_MOST_MEMBERS)["results"]
        users = [member["user"] for member in listed]
        return {user["id"]: f"{user['first_name']} {user['last_name']}".strip() or user["email"] for user in users}

    def set_overlap(self, task_id: int, overlap: int, is_labelled: bool) -> None:
        self._send(self._sdk.tasks.update, id=task_id, overlap=overlap, is_labeled=is_labelled)

    def import_predictions(self, project_id: int, by_task: Mapping[int, PredictionFields]) -> None:
        predictions = [{"task": task_id, **fields} for task_id, fields in by_task.items()]
        self._send(self._sdk.projects.import_predictions, id=project_id, request=predictions)

    def create_prediction(self, task_id: int, **fields: Unpack[PredictionFields]) -> float:
        return timestamp(self._send(self._sdk.predictions.create, task=task_id, **fields).updated_at)

    def update_prediction(self, prediction_id: int, **fields: Unpack[PredictionFields]) -> float:
        return timestamp(self._send(self._sdk.predictions.update, id=prediction_id, **fields).updated_at)

    def backends(self, project_id: int) -> list[Backend]:
        return [_backend(each) for each in self._get("ml/", project=project_id)]

    def create_backend(self, project_id: int, settings: BackendSettings) -> int:
        return int(self._send(self._sdk.ml.create, project=project_id, **_backend_fields(settings)).id)

    def update_backend(self, project_id: int, backend_id: int, settings: BackendSettings) -> None:
        self._send(self._sdk.ml.update, id=backend_id, project=project_id, **_backend_fields(settings))

    def delete_backend(self, backend_id: int) -> None:
        self._delete(self._sdk.ml.delete, backend_id)

    def webhooks(self, project_id: int) -> dict[int, Webhook]:
        listed = self._get("webhooks/", project=project_id)
        return {hook["id"]: Webhook(hook["url"], hook["headers"], hook["is_active"]) for hook in listed}

    def create_webhook(self, project_id: int, webhook: Webhook) -> int:
        return int(self._send(self._sdk.webhooks.create, project=project_id, **_webhook_fields(webhook)).id)

    def update_webhook(self, webhook_id: int, webhook: Webhook) -> None:
        self._send(self._sdk.webhooks.update, id=webhook_id, **_webhook_fields(webhook))

    def delete_webhook(self, webhook_id: int) -> None:
        self._delete(self._sdk.webhooks.delete, webhook_id)

    def _list_tasks(self, query: TaskQuery) -> Page:
        """The list is the only way to read tasks: a task's own route can call back into tutee."""
        with self._explained(f"project {query.project_id}"):
            response = self._authorised(lambda: self._request("GET", "tasks/", params=_task_parameters(query)))
            body = response.json()
        return Page(body["tasks"], body["total"] - len(body["tasks"]))

    def _projects_marked(self, description: str) -> set[int]:
        newest = self._get("projects/", ordering="-id", page_size=20, include="id,description")["results"]
        return {project["id"] for project in newest if project["description"] == description}

    def _get(self, path: str, about: str = "", **parameters: Any) -> Any:
        with self._explained(about):
            return self._authorised(lambda: self._request("GET", path, params=parameters)).json()

    def _post(self, path: str, body: str) -> Any:
        with self._explained():
            return self._authorised(lambda: self._request("POST", path, content=body, timeout=_IMPORT_SECONDS)).json()

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Make a request without the SDK's models, which for tasks cost more than the request does."""
        headers = {"Content-Type": "application/json", **self._sdk.get_auth_headers()}
        response = self._http.request(method, f"{self._url}/api/{path}", headers=headers, **options)
        if not response.is_success:
            raise ApiError(status_code=response.status_code, body=response.headers.get("location") or response.text)
        return response

    def _send(self, method: Callable[..., Any], **arguments: Any) -> Any:
        with self._explained():
            return self._authorised(lambda: method(**arguments))

    def _delete(self, method: Callable[..., Any], id_: int) -> None:
        try:
            self._send(method, id=id_)
        except LabelStudioError as error:
            if error.status != 404:
                raise

    def _authorised[T](self, request: Callable[[], T]) -> T:
        """Make a request, and again with a new access token if it is refused: the server's clock may be ahead."""
        try:
            return request()
        except ApiError as error:
            if error.status_code != 401:
                raise
        self._sdk.get_auth_headers(refresh=True)
        return request()

    @contextmanager
    def _explained(self, about: str = "") -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            raise refusal(self._url, error.status_code or 0, error.body, about) from None
        except httpx.ReadTimeout as error:
            raise TimedOut(str(unreachable(self._url, error))) from None
        except httpx.HTTPError as error:
            raise unreachable(self._url, error) from None
        except json.JSONDecodeError:
            raise refusal(self._url, 404, "", "") from None


def _when_admitted[T](request: Callable[[], T], deadline: float) -> T:
    """Repeat a request for as long as a rate limit turns it away."""
    while True:
        try:
            return request()
        except LabelStudioError as error:
            if error.status != 429 or time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE_SECONDS)


def _task_parameters(query: TaskQuery) -> Json:
    filters = [_filter("id", "greater", "Number", query.after)]
    if query.up_to is not None:
        filters.append(_filter("id", "less_or_equal", "Number", query.up_to))
    if query.since is not None:
        moment = datetime.fromtimestamp(query.since, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        filters.append(_filter("updated_at", "greater", "Datetime", moment))
    if query.annotated:
        filters.append(_filter("total_annotations", "greater", "Number", 0))
    if query.drafted:
        filters.append(_filter("draft_exists", "equal", "Boolean", True))
    view: Json = {
        "filters": {"conjunction": "and", "items": filters},
        "ordering": ["-tasks:updated_at" if query.listing is Listing.NEWEST_FIRST else "tasks:id"],
    }
    if query.ids is not None:
        view["selectedItems"] = {"all": False, "included": list(query.ids)}
    return {
        "project": query.project_id,
        "query": json.dumps(view),
        "fields": "all" if query.listing is Listing.WHOLE else "task_only",
        "include": _TASK_FIELDS if query.listing is Listing.WHOLE else "id,updated_at",
        "resolve_uri": "false",
        "page_size": query.size,
    }


def _filter(column: str, operator: str, type_: str, value: object) -> Json:
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": type_, "value": value}


def _backend(listed: Json) -> Backend:
    # Label Studio has states for training and predicting too, in which a backend is connected.
    state = BackendState(listed["state"]) if listed["state"] in list(BackendState) else BackendState.CONNECTED
    return Backend(
        id=listed["id"],
        url=listed["url"].rstrip("/"),
        title=listed["title"] or "",
        state=state,
        model_version=listed["model_version"] or "",
        interactive=listed["is_interactive"],
    )


def _backend_fields(settings: BackendSettings) -> Json:
    return {
        "url": settings.url,
        "title": settings.title,
        "is_interactive": settings.interactive,
        "auth_method": "BASIC_AUTH",
        "basic_auth_user": TITLE,
        "basic_auth_pass": settings.password,
    }


def _webhook_fields(webhook: Webhook) -> Json:
    return {
        "url": webhook.url,
        "headers": dict(webhook.headers),
        "is_active": webhook.active,
        "send_payload": False,
        "send_for_all_actions": True,
    }
