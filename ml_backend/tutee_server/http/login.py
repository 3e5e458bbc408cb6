"""Logging in to the dashboard, with the installation's secret."""

import re
import secrets

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from tutee_server.http.access import FORM_TOKEN, matches
from tutee_server.http.context import context

routes = Blueprint("login", __name__)

_OWN_PAGE = re.compile(r"(/[a-z0-9]+)+")


@routes.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("login.html")
    if not matches(request.form.get("password", "").strip(), context().runtime.secret):
        return render_template("login.html", refused=True), 401
    session.clear()
    session[FORM_TOKEN] = secrets.token_urlsafe()
    wanted = request.args.get("next", "")
    return redirect(request.script_root + wanted if _OWN_PAGE.fullmatch(wanted) else url_for("pages.projects"), 303)


@routes.post("/logout")
def logout() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for("login.login"), 303)
