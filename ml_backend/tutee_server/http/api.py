"""The JSON API: what the dashboard shows and does, for programs."""

from collections.abc import Callable, Sequence

from flask import Blueprint, Response, abort, request

from tutee.core.data import Json
from tutee.projects.audit_log import read_log
from tutee.projects.reports import details, downloads
from tutee.projects.reports.export import Contents
from tutee.projects.reports.status import Status, all_statuses, status
from tutee.projects.runtime import Runtime
from tutee_server.http import actions
from tutee_server.http.context import context, json_body
from tutee_server.http.exports import request_download, send_download

routes = Blueprint("api", __name__, url_prefix="/api/projects")

PROJECT = "/<int(max=2147483647):project_id>"
_LISTS: dict[str, Callable[[Runtime, int], Sequence[object]]] = {
    "queue": details.queue,
    "models": details.models,
    "runs": details.runs,
    "rules": details.rules,
    "log": lambda runtime, project_id: read_log(runtime.store, project_id),
}
_MOST_TEXTS = 1000


@routes.get("")
def projects() -> Json:
    return {"projects": all_statuses(context().runtime)}


@routes.get(PROJECT)
def project(project_id: int) -> Status:
    return status(context().runtime, project_id)


@routes.get(f"{PROJECT}/<any({','.join(_LISTS)}):name>")
def listing(project_id: int, name: str) -> Json:
    return {name: _LISTS[name](context().runtime, project_id)}


@routes.post(f"{PROJECT}/predict")
def predict(project_id: int) -> Json:
    body = json_body()
    if isinstance(body.get("text"), str):
        return details.predict(context().runtime, project_id, [body["text"]])[0]
    texts = body.get("texts")
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts) or len(texts) > _MOST_TEXTS:
        abort(400, f'Send {{"text": "..."}}, or {{"texts": [...]}} with at most {_MOST_TEXTS:,} texts.')
    return {"predictions": details.predict(context().runtime, project_id, texts)}


@routes.post(f"{PROJECT}/{actions.NAME}")
def act(project_id: int, action: str) -> Json:
    return {"done": actions.perform(project_id, action, json_body() if request.get_data() else {})}


@routes.get(f"{PROJECT}/export/<any({','.join(Contents)}):contents>.<string(maxlength=8):suffix>")
def export(project_id: int, contents: str, suffix: str) -> Response:
    download_id = request_download(project_id, f"{contents}.{suffix}", request.args.get("min_certainty"))
    return send_download(project_id, downloads.wait_for_download(context().runtime.store, project_id, download_id))
