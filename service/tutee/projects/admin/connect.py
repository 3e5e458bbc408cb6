"""Connecting a project, by command or from Label Studio's Model page."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import cast

from tutee.core.config import TrainingConfig
from tutee.core.data import Json
from tutee.core.errors import BadPlugin
from tutee.label_studio.claim import claimant, with_claim
from tutee.label_studio.errors import BackendRefuses, BackendUnreachable, LabelStudioError
from tutee.label_studio.names import QUEUE, RESERVE
from tutee.label_studio.protocol import Backend, BackendState, ProjectFields
from tutee.label_studio.wiring import PROJECT_SETTINGS, find_backend, is_wired, settings_to_make, unwire, wire
from tutee.projects.admin.update import Draft, ProjectUpdate, draft_update
from tutee.projects.context import ProjectContext, config_hash, digest
from tutee.projects.examples import replace_extras
from tutee.projects.quality_state import delete_quality_state
from tutee.projects.runtime import JobContext, Runtime
from tutee.projects.sync.label_config import follow_targets
from tutee.projects.teacher.choosing import follow_choice
from tutee.store import projects
from tutee.store.corpora import replace_files
from tutee.store.database import Transaction
from tutee.store.heartbeats import wait_until_alive
from tutee.store.labels import revise
from tutee.store.leases import holding
from tutee.store.queue import invalidate_ranking
from tutee.store.tables.labels import Source
from tutee.store.tables.projects import Project, Wiring
from tutee.store.work import Job, JobName, enqueue, retry_now

_STARTING_SECONDS = 10  # For a `tutee up` that was started a moment ago.
_ECHO_SECONDS = 10  # Looking at a backend makes Label Studio call /setup, which would ask for another look.


def connect(runtime: Runtime, project_id: int, update: ProjectUpdate) -> None:
    """Connect a project, or change the settings of a connected one."""
    apply_draft(runtime, draft_update(runtime, runtime.label_studio.project(project_id), update))


def apply_draft(runtime: Runtime, draft: Draft) -> None:
    """Wire the project as drafted, and store it. If the wiring fails, nothing has changed."""
    studio = runtime.label_studio
    project = draft.project
    with holding(runtime.store, Job(project.id, JobName.ADOPT)):
        if project.poll_only:
            _take_on(runtime, draft, None, None)
            if project.wiring or draft.remote["model_version"] == QUEUE:  # It may be another installation's.
                unwire(studio, project.id, project.wiring.url if project.wiring else runtime.url)
            return
        backend = find_backend(studio, project.id, runtime.url)
        try:
            wiring = _wire(runtime, draft.context, backend, runtime.settings.url)
        except BackendUnreachable:
            wait_until_alive(runtime.store, "server", _STARTING_SECONDS)
            wiring = _wire(runtime, draft.context, backend, runtime.settings.url)
        _take_on(runtime, draft, backend, wiring)


def adopt(job: JobContext) -> str | None:
    """The job behind /setup: connect a project that was added on the Model page, or repair a known one's wiring.

    The call is only a hint. Label Studio itself must show that the backend is there.
    """
    runtime = job.runtime
    with runtime.store.session() as db:
        stored = projects.find_project(db, job.project_id)
    wiring = stored.wiring if stored else None
    if wiring and is_current(runtime, wiring) and time.time() < wiring.checked_at + _ECHO_SECONDS:
        return None
    if not (remote := find_remote(runtime, job.project_id)):
        return None
    if stored and stored.connected and stored.created_at == remote["created_at"]:
        return _repair(job, stored, wiring) if wiring and not is_taken(runtime, remote) else None
    backend = find_backend(runtime.label_studio, job.project_id, runtime.url)
    if backend is None or (is_taken(runtime, remote) and backend.url != runtime.url):
        return None
    draft = draft_update(runtime, remote, ProjectUpdate(options={"poll_only": False}))
    _take_on(runtime, draft, backend, _wire(runtime, draft.context, backend, None))
    return "adopted the project"


def find_remote(runtime: Runtime, project_id: int) -> Json | None:
    """A project in Label Studio, or None if there is none of that id."""
    try:
        return runtime.label_studio.project(project_id)
    except LabelStudioError as error:
        if error.status == 404:
            return None
        raise


def is_current(runtime: Runtime, wiring: Wiring) -> bool:
    """Whether the wiring still holds, which it does not once tutee's secret or its address has changed."""
    return wiring.token == digest(runtime.token) and wiring.own_url == runtime.url


def is_taken(runtime: Runtime, remote: Json) -> bool:
    """Whether another installation of tutee claims a project."""
    return claimant(remote) not in (None, _own_name(runtime))


def _own_name(runtime: Runtime) -> str:
    """This installation's name. It comes from the store's own secret, which stays when TUTEE_SECRET changes."""
    return digest(runtime.store.secret())[:8]


def _repair(job: JobContext, project: Project, wiring: Wiring) -> str | None:
    """Bring a connected project's backend and webhook up to date. Nothing is written if they are."""
    runtime = job.runtime
    context = ProjectContext(project)
    backend = find_backend(runtime.label_studio, project.id, wiring.url)
    if backend is None:
        return None  # A round takes that as a disconnect.
    is_sound = backend.interactive == context.kind.editor.interactive and is_wired(
        runtime.label_studio, project.id, backend, runtime.token
    )
    # A backend that works at a new address is not moved back: another installation may be about to claim the project.
    is_moved = backend.state is BackendState.CONNECTED and backend.url != wiring.url
    if is_sound:
        wiring = _wiring_at(runtime, backend.url)
    else:
        wiring = _wire(runtime, context, backend, backend.url if is_moved else None)
    with job.lease.session() as db:
        if (current := job.project(db)).connected:
            projects.set_wiring(current, wiring)
    return None if is_sound else "repaired the backend and the webhook"


def _wire(runtime: Runtime, context: ProjectContext, backend: Backend | None, named_url: str | None) -> Wiring:
    """Set up the backend and the webhook. The backend keeps an address that works, unless the user names another."""

    def wire_at(url: str) -> Wiring:
        wire(runtime.label_studio, context.project.id, backend, url, runtime.token, context.kind.editor.interactive)
        return _wiring_at(runtime, url)

    if backend and not named_url and backend.state is not BackendState.UNREACHABLE:
        with suppress(BackendRefuses):  # Then it is another installation that answers there.
            return wire_at(backend.url)
    return wire_at(named_url or runtime.url)


def _wiring_at(runtime: Runtime, url: str) -> Wiring:
    return Wiring(url, digest(runtime.token), runtime.url, time.time())


def _take_on(runtime: Runtime, draft: Draft, backend: Backend | None, wiring: Wiring | None) -> None:
    """Claim the project, store it with the update, and make tutee's settings in Label Studio."""
    studio = runtime.label_studio
    remote = draft.remote
    if claimant(remote) != _own_name(runtime):  # Before any round can read the last claim.
        studio.change_project(remote["id"], description=with_claim(remote, _own_name(runtime)))
    with runtime.store.changing(remote["id"]) as db:
        project = projects.add_project(db, draft.project)
        if not project.connected:
            invalidate_ranking(db, project.id)
        # Each setting is made once, so that the team can choose otherwise afterwards.
        made = project.old_settings if project.connected else {}
        projects.mark_connected(project, _old_settings(remote, backend) | made)
        projects.set_wiring(project, wiring)
        _save_update(db, project, draft)
        retry_now(db, project.id)
        enqueue(db, Job(project.id, JobName.ROUND))
    if unmade := settings_to_make(remote, made):
        studio.change_project(remote["id"], **cast(ProjectFields, unmade))  # Now that the old values are stored.


def _old_settings(remote: Json, backend: Backend | None) -> Json:
    is_tutees = remote["model_version"] in (QUEUE, RESERVE, backend and backend.title)
    version = "" if is_tutees else remote["model_version"] or ""
    return {name: remote[name] for name in PROJECT_SETTINGS} | {"model_version": version}


def _save_update(db: Transaction, project: Project, draft: Draft) -> None:
    """Write only what the user chose, since a round may be changing the other columns."""
    update = draft.update
    old_config = project.config
    before = ProjectContext(project)
    old_hashes, old_teacher = _config_hashes(before), before.teacher
    projects.set_choices(project, TrainingConfig(**draft.project.config), update.options, update.chooses_encoder)
    after = ProjectContext(project)
    follow_targets(db, project, before.targets, after.targets)
    follow_choice(db, project, old_teacher, after.teacher)
    if update.examples is not None:
        # Where each project has labels of its own, a file says nothing of those that it never uses.
        known = frozenset(update.example_labels()) if after.kind.editor.default_labels is None else None
        given = (replace(example, known_labels=example.known_labels or known) for example in update.examples)
        replace_extras(db, after, Source.GIVEN, given)
    if update.corpus is not None:
        replace_files(db, project.id, update.corpus)
    if update.gold is not None:
        replace_extras(db, after, Source.GOLD, update.gold)
        delete_quality_state(db, project.id)  # The gate cannot compare figures on different texts.
        revise(project, 1)
    if update.examples is not None or update.gold is not None or _config_hashes(after) != old_hashes:
        projects.train_at_once(project)
    if project.config != old_config or "prefill_checks" in update.options:
        invalidate_ranking(db, project.id)


def _config_hashes(context: ProjectContext) -> list[str]:
    try:
        return [config_hash(trainer) for trainer in (context.trainer, context.slow_trainer) if trainer]
    except BadPlugin:  # The user may be leaving a learner that is no longer installed.
        return []
