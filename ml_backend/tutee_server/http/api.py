"""The JSON API: what the dashboard shows and does, for programs."""

import io
import json
import tempfile
from pathlib import Path

from flask import Blueprint, Response, abort, request, send_file

from tutee.core.data import Json
from tutee.projects.reports import details, status
from tutee.projects.reports import export as exporting
from tutee_server.http import actions
from tutee_server.http.context import context, json_body

routes = Blueprint("api", __name__, url_prefix="/api/projects")

PROJECT = "/<int(max=2147483647):project_id>"
_LISTS = {"queue": details.queue, "models": details.models, "runs": details.runs, "rules": details.rules}
_MOST_TEXTS = 1000


@routes.get("")
def projects() -> Json:
    runtime = context().runtime
    return {"projects": [status.status(runtime, project_id) for project_id in status.project_ids(runtime)]}


@routes.get(PROJECT)
def project(project_id: int) -> Json:
    return status.status(context().runtime, project_id)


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


@routes.get(f"{PROJECT}/export/<any({','.join(exporting.CONTENTS)}):contents>.<string(maxlength=8):suffix>")
def export(project_id: int, contents: str, suffix: str) -> Response:
    least = request.args.get("min_certainty", "0")
    if not suffix.isalnum() or not least.replace(".", "", 1).isdecimal() or float(least) > 1:
        abort(400, "The file's ending must be letters, and min_certainty a number from 0 to 1.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"project-{project_id}-{contents}.{suffix}")
        notes = exporting.export(context().runtime, project_id, contents, path, float(least))
        response = send_file(io.BytesIO(path.read_bytes()), as_attachment=True, download_name=path.name)
    response.headers["X-Tutee-Notes"] = json.dumps(notes if len(notes) <= 6 else [*notes[:3], "...", *notes[-2:]])
    return response
