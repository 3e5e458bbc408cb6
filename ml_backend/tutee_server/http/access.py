"""Who may call what. A route is closed unless it is named here."""

import hmac

from flask import abort, redirect, request, session, url_for
from werkzeug import Response
from werkzeug.exceptions import Unauthorized

from tutee.store.sessions import is_open
from tutee_server.http.context import context

OPEN = {"health.health", "health.ready", "login.login", "static"}
PROTOCOL = "protocol"
PAGES = "pages"
FORM_TOKEN = "form_token"  # In the cookie, it names the session. Every form sends it back, which another site cannot.


def guard() -> Response | None:
    """Let a request through, send a browser to the login page, or refuse."""
    if request.endpoint in OPEN:
        return None
    if _has_password():
        return None
    if request.blueprint != PROTOCOL and is_logged_in():
        if request.method in ("GET", "HEAD") or matches(request.form.get(FORM_TOKEN, ""), session[FORM_TOKEN]):
            return None
        abort(403, "This form is out of date. Go back, reload the page and try again.")
    is_page = request.blueprint == PAGES and request.method == "GET"
    if not request.authorization and (is_page or wants_page()):
        return redirect(url_for("login.login", next=request.path if is_page else "/"), 302 if is_page else 303)
    raise Unauthorized("Send the secret as a Bearer token or as the password of basic auth. `tutee secret` prints it.")


def is_logged_in() -> bool:
    """Whether the request's cookie names a session that is still open. One that does not is cleared."""
    if FORM_TOKEN not in session:
        return False
    with context().runtime.store.session() as db:
        if is_open(db, session[FORM_TOKEN]):
            return True
    session.clear()
    return False


def wants_page() -> bool:
    """Whether the request comes from a browser, which prefers HTML, and not from a program."""
    return request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html"


def _has_password() -> bool:
    runtime = context().runtime
    given = request.authorization
    offered = (given and (given.token or given.password)) or ""
    accepted = [runtime.secret, runtime.token] if request.blueprint == PROTOCOL else [runtime.secret]
    return any(matches(offered, password) for password in accepted)


def matches(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())
