"""Checks of the way to Label Studio and back. They leave nothing behind."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import httpx

from tutee.core.errors import TuteeError
from tutee.label_studio.names import QUEUE
from tutee.label_studio.wiring import PROJECT_SETTINGS, check_wiring, try_address
from tutee.projects.admin.update import ProjectUpdate, draft_update
from tutee.projects.reports.status import adoption_failures, status
from tutee.projects.runtime import Runtime
from tutee.store.heartbeats import alive
from tutee.store.projects import connected_ids, find_project


class Diagnosis(NamedTuple):
    subject: str
    good: bool
    detail: str


def examine(runtime: Runtime, project_id: int | None) -> Iterator[Diagnosis]:
    """Check the installation, and then one project or every connected one."""
    yield (store := _try("The store", lambda: f"{runtime.store.engine.name} opens."))
    yield (reached := _try("tutee to Label Studio", lambda: f"Logged in as {runtime.label_studio.user_email()}."))
    if not store.good:
        return
    yield _try("tutee's server", lambda: _server(runtime))
    yield _try("Workers", lambda: _workers(runtime))
    yield from (Diagnosis("The Model page", False, failure) for failure in adoption_failures(runtime))
    if reached.good:
        with runtime.store.session() as db:
            connected = connected_ids(db)
        for each in [project_id] if project_id else connected:
            yield from _examine_project(runtime, each)
        if not project_id and not connected:
            yield Diagnosis("Label Studio to tutee", True, "Not tried: name a project, as in `tutee doctor 1`.")


def _try(subject: str, check: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(subject, True, check())
    except TuteeError as error:
        return Diagnosis(subject, False, str(error))


def _server(runtime: Runtime) -> str:
    try:
        response = httpx.get(f"{runtime.url}/versions", auth=("tutee", runtime.token), timeout=5, trust_env=False)
    except httpx.HTTPError:
        if runtime.settings.url:
            return f"{runtime.url} does not answer from here, which is fine if it does from Label Studio."
        raise TuteeError(f"Nothing answers at {runtime.url}. Start `tutee up`.") from None
    if response.status_code != 200:
        raise TuteeError(
            f"{runtime.url} answers {response.status_code}. Check TUTEE_URL, with any sub-path, and give this command "
            "the server's TUTEE_HOME, TUTEE_DATABASE_URL and TUTEE_SECRET."
        )
    return f"It answers at {runtime.url}."


def _workers(runtime: Runtime) -> str:
    with runtime.store.session() as db:
        processes = alive(db)
    if missing := [role for role in ("rounds", "background", "scheduler") if not processes[role]]:
        raise TuteeError(f"Not running: {', '.join(missing)}. Start `tutee up`.")
    return ", ".join(f"{role}: {count}" for role, count in sorted(processes.items()))


def _examine_project(runtime: Runtime, project_id: int) -> Iterator[Diagnosis]:
    studio = runtime.label_studio
    name = f"Project {project_id}"
    with runtime.store.session() as db:
        project = find_project(db, project_id)

    def config() -> str:
        context = draft_update(runtime, studio.project(project_id), ProjectUpdate()).context
        return f"{context.kind.name} can be learned from {context.targets.main.name!r}."

    def way_back() -> str:
        if project and project.connected and project.poll_only:
            return "Not needed: the project is polled."
        if project and project.wiring:
            check_wiring(studio, project_id, project.wiring.url, runtime.token)
            return f"The backend and the webhook reach {project.wiring.url}."
        try_address(studio, project_id, runtime.url)
        return f"It reaches {runtime.url}. `tutee connect {project_id}` is next."

    def queue() -> str:
        remote = studio.project(project_id)
        report = status(runtime, project_id)
        if report["errors"]:
            raise TuteeError(" ".join(report["errors"]))
        if report["taken"] and not report["queue"]:
            raise TuteeError(" ".join(report["warnings"]))
        if report["queue"] and (remote["sampling"], remote["model_version"]) != (PROJECT_SETTINGS["sampling"], QUEUE):
            raise TuteeError("Its task order or model version has been changed. The next round puts them back.")
        return " ".join([f"{len(report['queue'])} tasks are queued.", *report["warnings"]])

    yield (found := _try(f"{name}: the config", config))
    if found.good:
        yield _try(f"{name}: Label Studio to tutee", way_back)
        if project and project.connected:
            yield _try(f"{name}: the queue", queue)
