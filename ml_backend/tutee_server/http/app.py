"""The app's factory."""

from flask import Flask, Response, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from tutee.core.errors import TuteeError
from tutee.projects.reports.downloads import NoWorker, UnknownDownload
from tutee.projects.runtime import Runtime
from tutee.store.database import StoreError, UnknownProject
from tutee_server.http import access, api, filters, health, login, pages, protocol, team
from tutee_server.http.context import Context

LARGEST_REQUEST = 128 << 20  # Label Studio sends every selected task in one call.
_STATUS_OF_ERROR = {UnknownProject: 404, UnknownDownload: 404, StoreError: 503, NoWorker: 503}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def create_app(runtime: Runtime) -> Flask:
    """Make the app that serves Label Studio's protocol, the probes, the dashboard and the API."""
    app = Flask(__name__)
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_REQUEST,
        MAX_FORM_MEMORY_SIZE=8 << 20,
        SECRET_KEY=runtime.derive("sessions"),
        SESSION_COOKIE_NAME="tutee",
        SESSION_COOKIE_SAMESITE="Lax",
    )
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "finalize": filters.encodable}
    app.jinja_env.filters |= filters.FILTERS
    app.extensions["tutee"] = Context(runtime)
    app.before_request(access.guard)
    app.teardown_request(access.forget_caller)
    app.after_request(_add_headers)
    for module in (protocol, health, login, pages, api, team):
        app.register_blueprint(module.routes)
    for error in (TuteeError, HTTPException):
        app.register_error_handler(error, _refuse)
    return app


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _refuse(error: Exception) -> ResponseReturnValue:
    """An error as a page for a browser, and as JSON for a program."""
    if isinstance(error, HTTPException):
        message, status = error.description, error.code or 500
    else:
        message, status = str(error), _STATUS_OF_ERROR.get(type(error), 400)
    if access.wants_page():
        return render_template("error.html", message=message), status
    return {"error": message}, status
