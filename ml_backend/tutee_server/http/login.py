"""Logging in to the dashboard, with the installation's secret or with a token that may read."""

import re

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from tutee.store.sessions import end_session, open_session
from tutee.store.tables.server import Scope
from tutee.store.tokens import ADMINISTRATOR
from tutee_server.http.access import FORM_TOKEN, holder_of, logged_in
from tutee_server.http.context import context

routes = Blueprint("login", __name__)

_OWN_PAGE = re.compile(r"(/[a-z0-9]+)+")


@routes.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return _to_wanted_page() if logged_in() else render_template("login.html")
    caller = holder_of(request.form.get("password", "").strip())
    if not (caller and caller.may(Scope.READ)):
        return render_template("login.html", refused=True), 401
    _end_session()
    with context().runtime.store.session() as db:
        session[FORM_TOKEN] = open_session(db, None if caller.name == ADMINISTRATOR else caller.name)
    return _to_wanted_page()


@routes.post("/logout")
def logout() -> ResponseReturnValue:
    _end_session()
    return redirect(url_for("login.login"), 303)


def _end_session() -> None:
    if FORM_TOKEN in session:
        with context().runtime.store.session() as db:
            end_session(db, session[FORM_TOKEN])
    session.clear()


def _to_wanted_page() -> ResponseReturnValue:
    wanted = request.args.get("next", "")
    return redirect(request.script_root + wanted if _OWN_PAGE.fullmatch(wanted) else url_for("pages.projects"), 303)
