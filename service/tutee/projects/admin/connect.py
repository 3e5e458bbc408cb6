"""Connecting a project, by command or from Label Studio's Model page."""

import time
from dataclasses import replace

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from tutee.core.data import Json
from tutee.label_studio.errors import BackendUnreachable, LabelStudioError
from tutee.label_studio.names import QUEUE, RESERVE
from tutee.label_studio.protocol import Backend, BackendState
from tutee.label_studio.wiring import PROJECT_SETTINGS, find_backend, unwire, wire
from tutee.projects.admin.update import ProjectUpdate, draft
from tutee.projects.context import ProjectContext, digest
from tutee.projects.examples import replace_extras
from tutee.projects.runtime import JobContext, Runtime
from tutee.store.heartbeats import wait_until_alive
from tutee.store.leases import holding
from tutee.store.queue import invalidate_ranking
from tutee.store.tables.labels import Source
from tutee.store.tables.projects import Project, Wiring
from tutee.store.tables.work import Work
from tutee.store.work import Job, JobName, enqueue

_STARTING_SECONDS = 10  # For a `tutee up` that was started a moment ago.
_REWIRE_SECONDS = 30  # Looking at a backend makes Label Studio call /setup, which would ask for another look.


def connect(runtime: Runtime, project_id: int, changes: ProjectUpdate) -> None:
    client = runtime.label_studio
    with holding(runtime.store, Job(project_id, JobName.ADOPT)):
        remote = client.project(project_id)
        project = draft(runtime, remote, changes)
        backend = None if project.poll_only else find_backend(client, project_id, runtime.url)
        try:
            _take_on(runtime, remote, project, changes, backend, runtime.settings.url)
        except BackendUnreachable:
            wait_until_alive(runtime.store, "server", _STARTING_SECONDS)
            _take_on(runtime, remote, project, changes, backend, runtime.settings.url)


def adopt(job: JobContext) -> str | None:
    """The job behind /setup, which is only a hint: Label Studio itself must show that the backend is there."""
    runtime, project_id = job.runtime, job.project_id
    with runtime.store.session() as db:
        stored = db.get(Project, project_id)
    new_secret = stored is not None and not wiring_is_current(runtime, stored)
    if stored and stored.wiring and not new_secret and time.time() < stored.wiring["at"] + _REWIRE_SECONDS:
        return None
    try:
        remote = runtime.label_studio.project(project_id)
    except LabelStudioError as error:
        if error.status == 404:
            return None
        raise
    known = stored if stored and stored.connected and stored.created_at == remote["created_at"] else None
    if known and known.poll_only:
        return None
    backend = find_backend(runtime.label_studio, project_id, runtime.url)
    if backend or (known and new_secret):
        changes = ProjectUpdate(options={"poll_only": False})
        _take_on(runtime, remote, draft(runtime, remote, changes), changes, backend, None)
    return "adopted the project" if backend and not known else None


def wiring_is_current(runtime: Runtime, project: Project) -> bool:
    """False once the secret has changed."""
    return project.wiring is None or project.wiring["token"] == digest(runtime.token)


def _take_on(
    runtime: Runtime,
    remote: Json,
    project: Project,
    changes: ProjectUpdate,
    backend: Backend | None,
    named_url: str | None,
) -> None:
    """A backend's address that works is kept, unless the user has named another."""
    client, newly = runtime.label_studio, not project.connected
    if newly:
        project.old_settings = {name: remote[name] for name in (*PROJECT_SETTINGS, "model_version")}
        if remote["model_version"] in (QUEUE, RESERVE, backend and backend.title, None):
            project.old_settings["model_version"] = ""
    if not project.poll_only:
        url = named_url or (backend.url if backend and backend.state is not BackendState.UNREACHABLE else runtime.url)
        wire(client, project.id, backend, url, runtime.token, ProjectContext(project).kind.editor.interactive)
        project.wiring = Wiring(url=url, token=digest(runtime.token), at=time.time())
    elif project.wiring:
        unwire(client, project.id, project.wiring["url"])
        project.wiring = None
    with runtime.store.changing(project.id) as db:
        _save(db, project, changes, newly)
        enqueue(db, Job(project.id, JobName.ROUND))
    if newly:  # After the old values are safe in the store.
        client.change_project(project.id, **PROJECT_SETTINGS)


def _save(db: Session, drafted: Project, changes: ProjectUpdate, newly: bool) -> None:
    """Only the user's columns are written: a round may be changing the others."""
    db.execute(delete(Project).where(Project.id == drafted.id, Project.created_at != drafted.created_at))
    project = db.get(Project, drafted.id)
    if project is None:
        db.add(project := drafted)
        db.flush()
    relearn = ProjectContext(project).config_hash != ProjectContext(drafted).config_hash or changes.examples is not None
    if relearn or newly or project.config != drafted.config or "prefill_checks" in changes.options:
        invalidate_ranking(db, project.id)
    for name in ("title", "config", "encoder", "old_settings", "wiring", "scheduled_at", *changes.options):
        setattr(project, name, getattr(drafted, name))
    project.connected = True
    if relearn:
        project.revision, project.revised_at, project.training_failure = project.revision + 1, 0.0, None
    if changes.examples is not None:
        context = ProjectContext(project)
        # Where each project has labels of its own, a file says nothing of those that it never uses.
        known = frozenset(changes.example_labels()) if context.kind.editor.default_labels is None else None
        given = (replace(example, known_labels=example.known_labels or known) for example in changes.examples)
        replace_extras(db, context, Source.GIVEN, given)
    db.execute(update(Work).where(Work.project_id == project.id, Work.owner.is_(None)).values(busy_until=0.0))
