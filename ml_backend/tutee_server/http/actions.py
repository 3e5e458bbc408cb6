"""The dashboard's buttons, which are also the API's verbs."""

from collections.abc import Mapping
from typing import Any

from flask import abort

from tutee.projects.admin import actions as steering
from tutee_server.http.context import context

NAME = "<any(retrain,pause,resume,rollback,release,audit,dismiss,'earlier-random'):action>"


def perform(project_id: int, action: str, given: Mapping[str, Any]) -> str:
    """Returns what was done, in words."""
    store = context().runtime.store
    match action:
        case "retrain":
            done = steering.request(store, project_id)
        case "pause" | "resume":
            done = steering.set_paused(store, project_id, action == "pause")
        case "rollback":
            done = steering.pin(store, project_id, _number(given, "version") if "version" in given else None)
        case "release":
            done = steering.release(store, project_id)
        case "audit":
            done = steering.audit(store, project_id, _number(given, "count"))
        case "dismiss":
            done = steering.dismiss(store, project_id, _number(given, "task"))
        case _:
            done = steering.declare_earlier_random(store, project_id, str(given.get("random")).lower() != "false")
    context().jobs.dispatch()
    return done


def _number(given: Mapping[str, Any], name: str) -> int:
    digits = str(given.get(name)).strip()
    return int(digits) if digits.isdecimal() and len(digits) < 10 else abort(400, f"`{name}` must be a whole number.")
