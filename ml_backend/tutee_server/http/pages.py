"""The dashboard's pages."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from tutee.core.errors import TuteeError
from tutee.kinds import find_kind
from tutee.projects.reports import details, downloads, status
from tutee.projects.reports.filled_pool import POOL_SUFFIXES
from tutee_server.http import actions, charts, exports
from tutee_server.http.access import PAGES
from tutee_server.http.api import PROJECT
from tutee_server.http.context import context

routes = Blueprint(PAGES, __name__)

_PROJECT = f"/projects{PROJECT}"
_PAGE_OF_ACTION = {"rollback": ".models", "release": ".models", "dismiss": ".labels"}


@routes.get("/")
def projects() -> str:
    runtime = context().runtime
    reports = [status.status(runtime, project_id) for project_id in status.project_ids(runtime)]
    return render_template("projects.html", reports=reports, failures=status.adoption_failures(runtime))


@routes.get(_PROJECT)
def overview(project_id: int) -> str:
    report = status.status(context().runtime, project_id)
    curve = charts.plot([(p["labels"], p["score"], p["low"], p["high"]) for p in report["curve"]], top=100)
    edits = charts.plot([(p["labels"], p["edits"], p["edits"], p["edits"]) for p in report["edits"]], bottom=0)
    return render_template("overview.html", report=report, curve=curve, edits=edits)


@routes.get(f"{_PROJECT}/queue")
def queue(project_id: int) -> str:
    runtime = context().runtime
    return render_template(
        "queue.html", report=status.status(runtime, project_id), queue=details.queue(runtime, project_id)
    )


@routes.get(f"{_PROJECT}/labels")
def labels(project_id: int) -> str:
    runtime = context().runtime
    report = status.status(runtime, project_id)
    named = [each["task"] for each in (*report["doubts"], *report["problems"], *report["gate"]["suspects"])]
    with runtime.store.session() as db:
        return render_template("labels.html", report=report, texts=details.snippets(db, project_id, named))


@routes.get(f"{_PROJECT}/models")
def models(project_id: int) -> str:
    runtime = context().runtime
    return render_template(
        "models.html", report=status.status(runtime, project_id), models=details.models(runtime, project_id)
    )


@routes.route(f"{_PROJECT}/try", methods=["GET", "POST"])
def try_model(project_id: int) -> str:
    runtime = context().runtime
    report, text = status.status(runtime, project_id), request.form.get("text", "").replace("\r\n", "\n")
    row, rules = None, []
    try:
        rules = details.rules(runtime, project_id)
        row = details.predict(runtime, project_id, [text], drawn=True)[0] if text.strip() else None
    except TuteeError as error:
        row = {"error": str(error)}
    return render_template("try.html", report=report, text=text, row=row, rules=rules)


@routes.get(f"{_PROJECT}/runs")
def runs(project_id: int) -> str:
    runtime = context().runtime
    return render_template(
        "runs.html", report=status.status(runtime, project_id), runs=details.runs(runtime, project_id)
    )


@routes.get(f"{_PROJECT}/export")
def export(project_id: int) -> str:
    runtime = context().runtime
    report = status.status(runtime, project_id)
    return render_template(
        "export.html",
        report=report,
        label_suffixes=find_kind(report["kind"]).label_suffixes,
        pool_suffixes=POOL_SUFFIXES,
        downloads=downloads.list_downloads(runtime.store, project_id),
    )


@routes.post(f"{_PROJECT}/export")
def request_export(project_id: int) -> ResponseReturnValue:
    try:
        exports.request_download(project_id, request.form.get("file", ""), request.form.get("min_certainty"))
    except TuteeError as error:
        flash(str(error), "bad")
    return redirect(url_for(".export", project_id=project_id), 303)


@routes.get(f"{_PROJECT}/downloads/<int(max=2147483647):download_id>")
def download(project_id: int, download_id: int) -> ResponseReturnValue:
    return exports.send_download(downloads.read_download(context().runtime.store, project_id, download_id))


@routes.post(f"{_PROJECT}/{actions.NAME}")
def act(project_id: int, action: str) -> ResponseReturnValue:
    try:
        flash(actions.perform(project_id, action, request.form), "good")
    except TuteeError as error:
        flash(str(error), "bad")
    return redirect(url_for(_PAGE_OF_ACTION.get(action, ".overview"), project_id=project_id), 303)
