"""Label Studio's API, as far as tutee needs it. Every failure becomes an error that names the fix.

There is no call here that changes an annotation, or that deletes a task or a prediction.
"""

import json
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, cast

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from tutee.core.data import Json
from tutee.core.settings import Settings
from tutee.label_studio.errors import LabelStudioError, refusal, unreachable

_PAGE = 2000
# `include` also filters the fields of annotations and predictions. With it a page comes five times as fast.
_TASK_FIELDS = (
    "id,data,updated_at,annotations,predictions,result,was_cancelled,ground_truth,created_at,"
    "completed_by,updated_by,lead_time,parent_prediction,model_version,score"
)


class Page(NamedTuple):
    tasks: list[Json]
    remaining: int  # Matching tasks after these.
    read_at: float  # By the server's clock.


class Client:
    def __init__(self, settings: Settings) -> None:
        if not settings.label_studio_url or not settings.label_studio_key:
            raise LabelStudioError(
                "Set LABEL_STUDIO_URL, and LABEL_STUDIO_API_KEY to a token from Label Studio's Account & Settings; "
                "or have tutee run its own with `tutee up --with-label-studio`."
            )
        self.url = settings.label_studio_url
        timeout = httpx.Timeout(45, connect=5)
        self._http = httpx.Client(timeout=timeout, verify=ssl.create_default_context())  # Honours SSL_CERT_FILE.
        with self._explained():
            # The SDK's retries could make a prediction twice; a failed round is run again whole instead.
            self._sdk = cast(Any, LabelStudio)(
                base_url=self.url, api_key=settings.label_studio_key, httpx_client=self._http, max_retries=0, timeout=45
            )

    def user(self) -> Json:
        return self._get("current-user/whoami")

    def project(self, project_id: int) -> Json:
        return self._get(f"projects/{project_id}/", about=f"project {project_id}")

    def create_project(self, title: str, label_config: str) -> int:
        return int(self._call("projects", "create", title=title, label_config=label_config)["id"])

    def change_project(self, project_id: int, **settings: Any) -> None:
        self._call("projects", "update", id=project_id, **settings)

    def import_tasks(self, project_id: int, data: Sequence[Json]) -> None:
        tasks = [{"data": item} for item in data]
        self._call("projects", "import_tasks", id=project_id, request=tasks, request_options={"timeout": 600})

    def page(self, project_id: int, after: int = 0, *, since: float | None = None, annotated: bool = False) -> Page:
        """Tasks in order of id. Paging by id, unlike by number, misses none when tasks come and go meanwhile."""
        filters = [_greater("id", "Number", after)]
        if since is not None:
            moment = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            filters.append(_greater("updated_at", "Datetime", moment))
        if annotated:
            filters.append(_greater("total_annotations", "Number", 0))
        return self._tasks(project_id, {"filters": {"conjunction": "and", "items": filters}})

    def now(self, project_id: int) -> float:
        """By the server's clock, which gives whole seconds, rounded up."""
        return self.page(project_id, after=2**31).read_at + 1

    def tasks(self, project_id: int, ids: Sequence[int]) -> list[Json]:
        """Those that still exist. Reading a task by its own route could call back into tutee."""
        chunks = [list(ids[start : start + 100]) for start in range(0, len(ids), 100)]
        queries = [{"selectedItems": {"all": False, "included": chunk}} for chunk in chunks]
        return [task for query in queries for task in self._tasks(project_id, query).tasks]

    def save(self, resource: str, id: int | None, **fields: Any) -> Json:
        """Create one of `predictions`, `ml` (backends) or `webhooks`, or change the given fields of one."""
        if id is None:
            return self._call(resource, "create", **fields)
        return self._call(resource, "update", id=id, **fields)

    def attached(self, resource: str, project_id: int) -> list[Json]:
        """The project's `ml` backends or its `webhooks`."""
        return cast(list[Json], self._get(f"{resource}/", project=project_id))

    def detach(self, resource: str, id: int) -> None:
        assert resource in ("ml", "webhooks")
        try:
            self._call(resource, "delete", id=id)
        except LabelStudioError as error:
            if error.status != 404:
                raise

    def _tasks(self, project_id: int, query: Json) -> Page:
        parameters = {"fields": "all", "include": _TASK_FIELDS, "resolve_uri": "false", "page_size": _PAGE}
        query = {**query, "ordering": ["tasks:id"]}
        with self._explained(f"project {project_id}"):
            response = self._request("tasks/", project=project_id, query=json.dumps(query), **parameters)
            body = response.json()
        read_at = parsedate_to_datetime(response.headers["date"]).timestamp() - response.elapsed.total_seconds()
        return Page(body["tasks"], body["total"] - len(body["tasks"]), read_at)

    def _get(self, path: str, about: str = "", **parameters: Any) -> Json:
        with self._explained(about):
            return cast(Json, self._request(path, **parameters).json())

    def _request(self, path: str, **parameters: Any) -> httpx.Response:
        """Reads skip the SDK's models, which cost more than the request does."""
        response = self._http.get(f"{self.url}/api/{path}", params=parameters, headers=self._sdk.get_auth_headers())
        if not response.is_success:
            raise ApiError(status_code=response.status_code, body=response.headers.get("location") or response.text)
        return response

    def _call(self, resource: str, method: str, **arguments: Any) -> Json:
        with self._explained():
            answer = getattr(getattr(self._sdk, resource), method)(**arguments)
        return {} if answer is None else dict(answer)

    @contextmanager
    def _explained(self, about: str = "") -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            raise refusal(self.url, error.status_code or 0, error.body, about) from None
        except httpx.HTTPError as error:
            raise unreachable(self.url, error) from None
        except json.JSONDecodeError:
            raise refusal(self.url, 404, "", "") from None


def _greater(column: str, type_: str, value: object) -> Json:
    return {"filter": f"filter:tasks:{column}", "operator": "greater", "type": type_, "value": value}
