"""The dashboard's pages."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from tutee.core.errors import TuteeError
from tutee.kinds import find_kind
from tutee.projects.audit_log import read_log
from tutee.projects.correcting.export import corpus_suffix
from tutee.projects.reports import details, downloads
from tutee.projects.reports.filled_pool import pool_suffixes
from tutee.projects.reports.status import Status, adoption_failures, all_statuses, status
from tutee_server.http import actions, exports
from tutee_server.http.access import PAGES
from tutee_server.http.api import PROJECT
from tutee_server.http.charts import Point, plot
from tutee_server.http.context import context

routes = Blueprint(PAGES, __name__)

_PROJECT = f"/projects{PROJECT}"
TABS = {
    "pages.overview": "Overview",
    "pages.queue": "Queue",
    "pages.labels": "Labels to check",
    "team.page": "Team",
    "pages.try_model": "Try it",
    "pages.models": "Models",
    "pages.export": "Export",
    "pages.runs": "Runs",
}
_OF_MODELS = ("pages.try_model", "pages.models")  # A project that corrects a corpus has none.


@routes.get("/")
def projects() -> str:
    runtime = context().runtime
    return render_template("projects.html", reports=all_statuses(runtime), failures=adoption_failures(runtime))


@routes.get(_PROJECT)
def overview(project_id: int) -> str:
    report = status(context().runtime, project_id)
    if report["correcting"]:
        return project_page("correcting.html", report)
    scores = [
        Point(point["labels"], point["score"], point["low"], point["high"], ringed=point["model"] == report["model"])
        for point in report["curve"]
    ]
    edits = [Point(run["labels"], run["edits"], run["edits"], run["edits"]) for run in report["edits"]]
    return project_page("overview.html", report, curve=plot(scores, top=100), edits=plot(edits, bottom=0))


@routes.get(f"{_PROJECT}/queue")
def queue(project_id: int) -> str:
    runtime = context().runtime
    return project_page("queue.html", status(runtime, project_id), queue=details.queue(runtime, project_id))


@routes.get(f"{_PROJECT}/labels")
def labels(project_id: int) -> str:
    runtime = context().runtime
    report = status(runtime, project_id)
    listed = (*report["doubts"], *report["dismissed"], *report["problems"], *report["gate"]["suspects"])
    return project_page(
        "labels.html", report, texts=details.snippets(runtime, project_id, [item["task"] for item in listed])
    )


@routes.get(f"{_PROJECT}/models")
def models(project_id: int) -> str:
    runtime = context().runtime
    return project_page("models.html", status(runtime, project_id), models=details.models(runtime, project_id))


@routes.route(f"{_PROJECT}/try", methods=["GET", "POST"])
def try_model(project_id: int) -> str:
    runtime = context().runtime
    text = request.form.get("text", "").replace("\r\n", "\n")
    row = None
    rules = []
    try:
        rules = details.rules(runtime, project_id)
        if request.method == "POST":
            row = details.draw_prediction(runtime, project_id, text)
    except TuteeError as error:
        row = {"error": str(error)}
    return project_page("try.html", status(runtime, project_id), text=text, row=row, rules=rules)


@routes.get(f"{_PROJECT}/runs")
def runs(project_id: int) -> str:
    runtime = context().runtime
    report = status(runtime, project_id)
    return project_page(
        "runs.html", report, runs=details.runs(runtime, project_id), log=read_log(runtime.store, project_id)
    )


@routes.get(f"{_PROJECT}/export")
def export(project_id: int) -> str:
    runtime = context().runtime
    report = status(runtime, project_id)
    with runtime.store.session() as db:
        suffix = corpus_suffix(db, project_id)
    return project_page(
        "export.html",
        report,
        corpus_suffix=suffix,
        label_suffixes=find_kind(report["kind"]).label_suffixes,
        has_small_models=find_kind(report["kind"]).has_small_models,
        pool_suffixes=pool_suffixes(find_kind(report["kind"])),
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
    return exports.send_download(project_id, downloads.read_download(context().runtime.store, project_id, download_id))


@routes.post(f"{_PROJECT}/{actions.NAME}")
def act(project_id: int, action: str) -> ResponseReturnValue:
    """Do what a button says, and go back to the page that it is on."""
    try:
        flash(actions.perform(project_id, action, request.form), "good")
    except TuteeError as error:
        flash(str(error), "bad")
    page = request.form.get("page", "")
    return redirect(url_for(page if page in TABS else ".overview", project_id=project_id), 303)


def project_page(template: str, report: Status, **values: object) -> str:
    """One of a project's pages, under its heading and its tabs."""
    tabs = {page: name for page, name in TABS.items() if not (report["correcting"] and page in _OF_MODELS)}
    return render_template(template, report=report, tabs=tabs, **values)
