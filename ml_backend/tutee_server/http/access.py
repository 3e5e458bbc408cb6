"""Who may call what. A route is closed unless it is named here."""

import hmac

from flask import abort, redirect, request, session, url_for
from werkzeug import Response
from werkzeug.exceptions import Unauthorized

from tutee_server.http.context import context

OPEN = {"health.health", "health.ready", "login.login", "static"}
PROTOCOL, PAGES = "protocol", "pages"
FORM_TOKEN = "form_token"  # In the session once logged in; every form sends it back, which another site cannot.


def guard() -> Response | None:
    if request.endpoint in OPEN:
        return None
    runtime, given = context().runtime, request.authorization
    offered = (given and (given.token or given.password)) or ""
    accepted = [runtime.secret, runtime.token] if request.blueprint == PROTOCOL else [runtime.secret]
    if any(matches(offered, each) for each in accepted):
        return None
    if FORM_TOKEN in session and request.blueprint != PROTOCOL:
        if request.method in ("GET", "HEAD") or matches(request.form.get(FORM_TOKEN, ""), session[FORM_TOKEN]):
            return None
        abort(403, "This form is out of date. Go back, reload the page and try again.")
    if request.blueprint == PAGES and request.method == "GET" and not given:
        return redirect(url_for("login.login", next=request.path))
    raise Unauthorized("Send the secret as a Bearer token or as the password of basic auth. `tutee secret` prints it.")


def matches(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())
