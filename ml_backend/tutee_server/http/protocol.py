"""Label Studio's ML backend protocol. Of a request it takes only the project's id and the texts to predict."""

from flask import Blueprint, abort, request

from tutee.core.data import Json
from tutee.label_studio.names import PROJECT_HEADER, QUEUE, RESERVE
from tutee.projects.loop.prediction_handler import answer
from tutee.store.work import Job, JobName
from tutee_server.http.access import PROTOCOL
from tutee_server.http.context import context, json_body

routes = Blueprint(PROTOCOL, __name__)


@routes.post("/setup")
def setup() -> Json:
    context().hint(Job(_project_id(json_body()), JobName.ADOPT))
    return {"model_version": RESERVE}


@routes.post("/webhook")
def webhook() -> Json:
    body = json_body()
    project_id = _project_id(body)
    context().hint(Job(project_id, JobName.ROUND))
    if _asks_for_retraining(body):
        context().hint(Job(project_id, JobName.RETRAIN))
    return {}


@routes.post("/predict")
def predict() -> Json:
    body = json_body()
    tasks, parameters = body.get("tasks"), body.get("params") or {}
    if not isinstance(tasks, list) or not all(isinstance(t, dict) and isinstance(t.get("data"), dict) for t in tasks):
        abort(400, "`tasks` must be a list of tasks, each with its `data`.")
    if not isinstance(parameters, dict) or not isinstance(parameters.get("context"), dict | None):
        abort(400, "`params` and its `context` must be objects.")
    return {"results": answer(context().runtime, _project_id(body), tasks, parameters.get("context"))}


@routes.get("/versions")
def versions() -> Json:
    return {"versions": [QUEUE, RESERVE]}


def _asks_for_retraining(body: Json) -> bool:
    """Whether someone pressed Start Training.

    A project that is set to train on submission sends the same request with every Submit. A round answers that.
    """
    project = body.get("project")
    on_submission = isinstance(project, dict) and project.get("min_annotations_to_start_training")
    return body.get("action") == "START_TRAINING" and not on_submission


def _project_id(body: Json) -> int:
    """Read the project's id from "<id>.<creation time>", an object, or the header of a webhook without payload."""
    project = body.get("project") or request.headers.get(PROJECT_HEADER) or request.args.get("project")
    digits = str(project.get("id") if isinstance(project, dict) else project).partition(".")[0]
    return int(digits) if digits.isdecimal() and len(digits) < 10 else abort(400, "The request names no project.")
