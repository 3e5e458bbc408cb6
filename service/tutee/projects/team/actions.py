"""What a lead can decide about a team. The command and the dashboard both show the sentence that each returns."""

from tutee.projects.admin.actions import changing
from tutee.projects.audit_log import recorded
from tutee.projects.context import ProjectContext
from tutee.projects.team import review, second_opinions, standings
from tutee.projects.team.report import find_person, name_of
from tutee.projects.team.state import Proposal, Survey
from tutee.store.database import Store
from tutee.store.state import delete_state, read_state
from tutee.store.tables.team import Standing

_STANDINGS = {
    Standing.NORMAL: "counts like anyone else",
    Standing.TRUSTED: "is trusted, and wins over the others",
    Standing.EXCLUDED: "is excluded. Their annotations stay in Label Studio, and are not learned",
}


@recorded
def settle(store: Store, project_id: int, task_id: int, option: str) -> str:
    with changing(store, project_id) as (db, project):
        review.settle(db, ProjectContext(project), task_id, option)
    return f"Task {task_id} is settled."


@recorded
def settle_as(store: Store, project_id: int, task_id: int, person: str) -> str:
    with changing(store, project_id) as (db, project):
        review.settle_as(db, ProjectContext(project), task_id, find_person(db, project_id, person))
    return f"Task {task_id} is settled."


@recorded
def unsettle(store: Store, project_id: int, task_id: int) -> str:
    with changing(store, project_id) as (db, project):
        review.unsettle(db, ProjectContext(project), task_id)
    return f"The verdict on task {task_id} is taken back."


def propose(store: Store, project_id: int, person: str, standing: Standing) -> str:
    """Have the effect of a change worked out, for the Team page to show."""
    with changing(store, project_id) as (db, _):
        standings.propose(db, project_id, find_person(db, project_id, person), standing)
    return ""


def withdraw(store: Store, project_id: int) -> str:
    """Drop the change that was proposed."""
    with changing(store, project_id) as (db, _):
        delete_state(db, project_id, Proposal)
    return "Nothing was changed."


@recorded
def set_standing(store: Store, project_id: int, person: str, standing: Standing) -> str:
    with changing(store, project_id) as (db, project):
        person_id = find_person(db, project_id, person)
        standings.set_standing(db, ProjectContext(project), person_id, standing)
        return f"{name_of(read_state(db, project_id, Survey), person_id)} {_STANDINGS[standing]}."


@recorded
def ask_second_opinions(store: Store, project_id: int, share: float) -> str:
    with changing(store, project_id) as (db, _):
        second_opinions.set_share(db, project_id, share)
    return (
        f"{100 * share:g}% of the labelled tasks will go to a second person." if share else "No more second opinions."
    )
