"""The dashboard's buttons, which are also the API's verbs."""

from collections.abc import Mapping
from typing import Any

from flask import abort

from tutee.projects.admin import actions
from tutee.store.work import JobName
from tutee_server.http.context import context

NAME = (
    "<any(retrain,tune,'cancel-tuning',pause,resume,rollback,release,audit,dismiss,undismiss,'earlier-random'):action>"
)


def perform(project_id: int, action: str, given: Mapping[str, Any]) -> str:
    """Do an action with the fields of its form or body. Returns what was done, in words."""
    store = context().runtime.store
    match action:
        case "retrain":
            done = actions.request(store, project_id, JobName.RETRAIN)
        case "tune":
            done = actions.request(store, project_id, JobName.TUNE)
        case "cancel-tuning":
            done = actions.cancel_tuning(store, project_id)
        case "pause" | "resume":
            done = actions.set_paused(store, project_id, action == "pause")
        case "rollback":
            done = actions.pin(store, project_id, _number(given, "version") if "version" in given else None)
        case "release":
            done = actions.release(store, project_id)
        case "audit":
            done = actions.audit(store, project_id, _number(given, "count"))
        case "dismiss":
            done = actions.dismiss(store, project_id, task_id(given))
        case "undismiss":
            done = actions.undismiss(store, project_id, task_id(given))
        case _:
            done = actions.declare_earlier_random(store, project_id, str(given.get("random")).lower() != "false")
    context().jobs.dispatch()
    return done


def task_id(given: Mapping[str, Any]) -> int:
    """The field `task`. The store keeps tasks' ids in 64 bits, and other numbers in 32."""
    return _number(given, "task", most_digits=18)


def _number(given: Mapping[str, Any], name: str, most_digits: int = 9) -> int:
    digits = str(given.get(name)).strip()
    if not digits.isdecimal() or len(digits) > most_digits:
        abort(400, f"`{name}` must be a whole number.")
    return int(digits)
