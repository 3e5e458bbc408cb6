"""Who may call what. Reading needs the scope `read` and anything else `admin`, unless a route is named here."""

import hmac
from typing import NamedTuple

from flask import abort, g, redirect, request, session, url_for
from werkzeug import Response
from werkzeug.exceptions import Unauthorized

from tutee.projects.audit_log import actor
from tutee.store.sessions import find_session
from tutee.store.tables.server import Scope, Token
from tutee.store.tokens import ADMINISTRATOR, find_token
from tutee_server.http.context import context

OPEN = {"health.health", "health.ready", "login.login", "static"}
PROTOCOL = "protocol"
PAGES = "pages"
FORM_TOKEN = "form_token"  # In the cookie, it names the session. Every form sends it back, which another site cannot.

_SCOPE_OF_ROUTE = {
    "health.metrics": Scope.METRICS,
    "api.predict": Scope.PREDICT,
    "pages.try_model": Scope.READ,
    "pages.request_export": Scope.READ,
    "login.logout": Scope.READ,
}


class Caller(NamedTuple):
    """Whoever sent a request."""

    name: str
    scopes: list[Scope]

    @classmethod
    def of(cls, token: Token | None) -> Caller:
        """The holder of a named token; without one, of the installation's secret."""
        return cls(token.name, token.scopes) if token else cls(ADMINISTRATOR, [Scope.ADMIN])

    def may(self, scope: str) -> bool:
        return scope in self.scopes or Scope.ADMIN in self.scopes


def guard() -> Response | None:
    """Let a request through, send a browser to the login page, or refuse."""
    if request.endpoint in OPEN:
        return None
    given = request.authorization
    password = (given and (given.token or given.password)) or ""
    if request.blueprint == PROTOCOL and matches(password, context().runtime.token):
        return None  # Without asking the store: a Submit waits for the webhook.
    caller = holder_of(password)
    if not caller and request.blueprint != PROTOCOL and (caller := logged_in()):
        is_own_form = _only_reads() or matches(request.form.get(FORM_TOKEN, ""), session[FORM_TOKEN])
        if not is_own_form:
            abort(403, "This form is out of date. Go back, reload the page and try again.")
    if not caller:
        return _ask_for_password()
    g.caller = caller
    actor.set(caller.name)
    if not caller.may(scope := _needed_scope()):
        abort(403, f"That needs the scope {scope}, which the token {caller.name} lacks.")
    return None


def forget_caller(error: BaseException | None) -> None:
    """Forget who called at the end of a request, since its thread goes on to serve others."""
    actor.set(None)


def holder_of(password: str) -> Caller | None:
    """Whoever has this secret or token."""
    runtime = context().runtime
    if not password:
        return None
    if matches(password, runtime.secret):
        return Caller.of(None)
    with runtime.store.session() as db:
        token = find_token(db, password)
    return Caller.of(token) if token else None


def logged_in() -> Caller | None:
    """Whose open session the request's cookie names. A cookie that names none is cleared."""
    if FORM_TOKEN not in session:
        return None
    with context().runtime.store.session() as db:
        if found := find_session(db, session[FORM_TOKEN]):
            return Caller.of(found.token)
    session.clear()
    return None


def wants_page() -> bool:
    """Whether the request comes from a browser, which prefers HTML, and not from a program."""
    return request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html"


def matches(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), expected.encode())


def _only_reads() -> bool:
    return request.method in ("GET", "HEAD")


def _needed_scope() -> Scope:
    usual = Scope.READ if _only_reads() and request.blueprint != PROTOCOL else Scope.ADMIN
    return _SCOPE_OF_ROUTE.get(request.endpoint or "", usual)


def _ask_for_password() -> Response:
    is_page = (request.blueprint == PAGES or request.endpoint == "team.page") and request.method == "GET"
    if not request.authorization and (is_page or wants_page()):
        return redirect(url_for("login.login", next=request.path if is_page else "/"), 302 if is_page else 303)
    raise Unauthorized(
        "Send a token, or the secret that `tutee secret` prints, as a Bearer token or as the password of basic auth."
    )
