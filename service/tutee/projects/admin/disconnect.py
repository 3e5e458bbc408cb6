"""Giving a project back as it was: on request, or when Label Studio shows that tutee is no longer wanted there."""

import time
from typing import cast

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.label_studio.claim import claimant, without_claim
from tutee.label_studio.errors import LabelStudioError
from tutee.label_studio.names import QUEUE, RESERVE, TITLE
from tutee.label_studio.predictions import Publisher
from tutee.label_studio.protocol import LabelStudio, ProjectFields
from tutee.label_studio.wiring import PROJECT_SETTINGS, find_backend, unwire
from tutee.projects.admin.connect import find_remote, is_current, is_taken
from tutee.projects.audit_log import record
from tutee.projects.runtime import JobContext, Runtime
from tutee.projects.sync.scan import compare_annotated, finish_scan
from tutee.projects.team.second_opinions import take_back_second_opinions
from tutee.store import projects
from tutee.store.leases import holding
from tutee.store.queue import clear_queue, queued_task_ids
from tutee.store.tables.projects import Project
from tutee.store.work import Job, JobName, cancel, enqueue

_CHECK_SECONDS = 120  # Deleting a backend sends no webhook, so a round looks for it this often.


def disconnect(runtime: Runtime, project_id: int) -> Json:
    """Give a project up, and return the settings that were restored. Labels, predictions and models all stay."""
    if not runtime.store.project(project_id).connected:
        raise TuteeError(f"Project {project_id} is not connected.")
    with (
        holding(runtime.store, Job(project_id, JobName.ADOPT)),
        holding(runtime.store, Job(project_id, JobName.ROUND)) as lease,
    ):
        restored = _give_up(JobContext(runtime, lease), find_remote(runtime, project_id))
    record(runtime.store, project_id, "Disconnected the project.")
    return restored


def follow_connection(job: JobContext, remote: Json) -> str | None:
    """Give a project up if it is no longer this tutee's, and say why. Otherwise have outdated wiring repaired."""
    if is_taken(job.runtime, remote):
        cause = "another installation of tutee has connected the project"
    elif _backend_was_deleted(job, remote):
        cause = "tutee's backend was deleted in Label Studio"
        if claimant(remote) is None:  # A backup from before the connection lacks both. Keep what else it lacks.
            compare_annotated(job)
            finish_scan(job)
    else:
        if (wiring := job.project().wiring) and not is_current(job.runtime, wiring):
            with job.lease.session() as db:
                enqueue(db, Job(job.project_id, JobName.ADOPT))
        return None
    _give_up(job, remote)
    return f"disconnected, since {cause}"


def _backend_was_deleted(job: JobContext, remote: Json) -> bool:
    """Look for the backend now and then, and before the round puts a setting back."""
    runtime = job.runtime
    if (wiring := job.project().wiring) is None:
        return False
    with runtime.store.session() as db:
        has_queue = bool(queued_task_ids(db, job.project_id))
    is_changed = (remote["sampling"], remote["model_version"]) != (PROJECT_SETTINGS["sampling"], QUEUE)
    if (has_queue and is_changed) or time.time() > wiring.checked_at + _CHECK_SECONDS:
        with job.lease.session() as db:
            projects.mark_wiring_checked(job.project(db))
        if find_backend(runtime.label_studio, job.project_id, wiring.url) is None:
            return job.project().wiring is not None  # Otherwise `connect --poll-only` has just removed it.
    return False


def _give_up(job: JobContext, remote: Json | None) -> Json:
    """Disconnect, under the round's lease. A project that is now another installation's is left as it is."""
    runtime = job.runtime
    studio = runtime.label_studio
    project = job.project()
    restored: Json = {}
    if remote and remote["created_at"] == project.created_at and not is_taken(runtime, remote):
        with runtime.store.session() as db:
            queued = queued_task_ids(db, project.id)
        publisher = Publisher(studio, job.lease.check)
        for task in studio.tasks(project.id, queued):
            publisher.withdraw(task)
        take_back_second_opinions(job)
        if project.wiring:
            unwire(studio, project.id, project.wiring.url)
        restored = _restore_settings(studio, project, remote)
    with job.lease.session() as db:
        projects.mark_disconnected(job.project(db))
        clear_queue(db, project.id)
        cancel(db, project.id)
    return restored


def _restore_settings(studio: LabelStudio, project: Project, remote: Json) -> Json:
    """Put back the settings that `connect` found, but for those that the team has chosen anew since."""
    old = project.old_settings
    settings = {name: old[name] for name, value in PROJECT_SETTINGS.items() if name in old and remote[name] == value}
    description = {"description": without_claim(remote)} if claimant(remote) else {}
    studio.change_project(project.id, **cast(ProjectFields, settings | description))
    # In a request of its own, since hiding the predictions clears the version.
    is_tutees = remote["model_version"] in (QUEUE, RESERVE, TITLE, "", None)
    version = old["model_version"] if is_tutees else remote["model_version"]
    try:
        studio.change_project(project.id, model_version=version)
    except LabelStudioError as error:
        if error.status != 400:
            raise
        version = ""  # That version's predictions or backend are gone.
        studio.change_project(project.id, model_version=version)
    return settings | {"model_version": version}
