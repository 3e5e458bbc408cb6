"""The Team page, and the same for programs."""

from collections.abc import Mapping
from typing import Any

from flask import Blueprint, abort, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.projects.context import ProjectContext
from tutee.projects.reports.status import status
from tutee.projects.team import actions
from tutee.projects.team.report import TeamReport, name_of, team_report
from tutee.projects.team.review import worst_cases
from tutee.projects.team.standings import describe_effect
from tutee.projects.team.state import Proposal, Survey
from tutee.store.database import get_project
from tutee.store.state import read_state
from tutee.store.tables.team import Standing
from tutee.store.team import latest_verdicts
from tutee.store.work import Job, JobName
from tutee_server.http.actions import task_id
from tutee_server.http.api import PROJECT
from tutee_server.http.context import context, json_body
from tutee_server.http.pages import project_page

routes = Blueprint("team", __name__)

_PAGE, _API = f"/projects{PROJECT}/team", f"/api/projects{PROJECT}/team"
_ACTION = "<any(settle,unsettle,propose,withdraw,standing,'second-opinions'):action>"
_CASES, _VERDICTS = 10, 5


@routes.get(_PAGE)
def page(project_id: int) -> str:
    runtime = context().runtime
    with runtime.store.session() as db:
        project = ProjectContext(get_project(db, project_id))
        team, cases = team_report(db, runtime.settings, project.project), worst_cases(db, project, _CASES)
        survey, proposal = read_state(db, project_id, Survey), read_state(db, project_id, Proposal)
        verdicts = latest_verdicts(db, project_id, _VERDICTS)
    if not team["current"] and project.project.connected:  # Where one person labels, nothing else asks for the survey.
        context().hint(Job(project_id, JobName.TEAM))
    return project_page(
        "team.html",
        status(runtime, project_id),
        team=team,
        cases=cases,
        verdicts=verdicts,
        proposal=proposal,
        effect=describe_effect(proposal.effect) if proposal and proposal.effect else None,
        name_of=lambda person: name_of(survey, person),
        link_of=lambda task: runtime.settings.task_link(project_id, int(task)),
        drawn=lambda case, option: Markup(project.kind.to_html(case.document, option.value)),
    )


@routes.post(f"{_PAGE}/{_ACTION}")
def act(project_id: int, action: str) -> ResponseReturnValue:
    try:
        if done := _perform(project_id, action, request.form):
            flash(done, "good")
    except TuteeError as error:
        flash(str(error), "bad")
    return redirect(url_for(".page", project_id=project_id), 303)


@routes.get(_API)
def report(project_id: int) -> TeamReport:
    runtime = context().runtime
    with runtime.store.session() as db:
        return team_report(db, runtime.settings, get_project(db, project_id))


@routes.post(f"{_API}/{_ACTION}")
def act_for_program(project_id: int, action: str) -> Json:
    return {"done": _perform(project_id, action, json_body())}


def _perform(project_id: int, action: str, given: Mapping[str, Any]) -> str:
    store = context().runtime.store
    match action:
        case "settle" if "option" in given:
            done = actions.settle(store, project_id, task_id(given), str(given["option"]))
        case "settle":
            done = actions.settle_as(store, project_id, task_id(given), str(given.get("person")))
        case "unsettle":
            done = actions.unsettle(store, project_id, task_id(given))
        case "propose":
            done = actions.propose(store, project_id, str(given.get("person")), _standing(given))
        case "withdraw":
            done = actions.withdraw(store, project_id)
        case "standing":
            done = actions.set_standing(store, project_id, str(given.get("person")), _standing(given))
        case _:
            done = actions.ask_second_opinions(store, project_id, _percent(given) / 100)
    context().jobs.dispatch()
    return done


def _standing(given: Mapping[str, Any]) -> Standing:
    try:
        return Standing(str(given.get("standing")))
    except ValueError:
        abort(400, f"`standing` must be one of {', '.join(Standing)}.")


def _percent(given: Mapping[str, Any]) -> float:
    try:
        return float(str(given.get("percent")))
    except ValueError:
        abort(400, "`percent` must be a number from 0 to 100.")
