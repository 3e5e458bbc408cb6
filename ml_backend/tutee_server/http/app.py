"""The app's factory."""

import re
from datetime import UTC, datetime

from flask import Flask, Response, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup, escape
from werkzeug.exceptions import HTTPException

from tutee.core.errors import TuteeError
from tutee.projects.runtime import Runtime
from tutee.store.database import StoreError, UnknownProject, storable
from tutee_server.http import access, api, health, login, pages, protocol
from tutee_server.http.context import Context

LARGEST_REQUEST = 128 << 20  # Label Studio sends every selected task in one call.
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def create_app(runtime: Runtime) -> Flask:
    app = Flask(__name__)
    app.config.update(
        MAX_CONTENT_LENGTH=LARGEST_REQUEST,
        MAX_FORM_MEMORY_SIZE=8 << 20,
        SECRET_KEY=runtime.derive("sessions"),
        SESSION_COOKIE_NAME="tutee",
        SESSION_COOKIE_SAMESITE="Lax",
    )
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "finalize": _encodable}
    app.jinja_env.filters |= {"prose": _prose, "moment": _moment, "number": "{:,}".format}
    app.extensions["tutee"] = Context(runtime)
    app.before_request(access.guard)
    app.after_request(_add_headers)
    for module in (protocol, health, login, pages, api):
        app.register_blueprint(module.routes)
    for error in (TuteeError, HTTPException):
        app.register_error_handler(error, _refuse)
    return app


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _refuse(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        message, status = error.description, error.code or 500
    else:
        message = str(error)
        status = 404 if isinstance(error, UnknownProject) else 503 if isinstance(error, StoreError) else 400
    if request.accept_mimetypes.best == "text/html":
        return render_template("error.html", message=message), status
    return {"error": message}, status


def _encodable(value: object) -> object:
    """Half of a surrogate pair, which JSON can carry, would keep a whole page from being sent."""
    return type(value)(storable(value)) if isinstance(value, str) else value


def _prose(text: str) -> Markup:
    """A message, with its `commands` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _moment(seconds: float) -> Markup:
    """In UTC; the page's script turns it into the reader's own time."""
    moment = datetime.fromtimestamp(seconds, UTC)
    return Markup(f'<time datetime="{moment:%Y-%m-%dT%H:%M:%SZ}">{moment:%d %b, %H:%M:%S} UTC</time>')
