"""Giving a project back as it was."""

from contextlib import ExitStack

from sqlalchemy import delete

from tutee.core.errors import TuteeError
from tutee.label_studio.errors import LabelStudioError
from tutee.label_studio.predictions import Publisher
from tutee.label_studio.wiring import unwire
from tutee.projects.runtime import Runtime
from tutee.store.leases import holding
from tutee.store.queue import clear_queue, queued_task_ids
from tutee.store.tables.projects import Project
from tutee.store.tables.work import Work
from tutee.store.work import Job


def disconnect(runtime: Runtime, project_id: int) -> list[str]:
    """Returns the settings that it restored. Labels, predictions and tutee's own models all stay."""
    client = runtime.label_studio
    if not runtime.store.project(project_id).connected:
        raise TuteeError(f"Project {project_id} is not connected.")
    with ExitStack() as leases:
        for job in ("adopt", "round"):
            lease = leases.enter_context(holding(runtime.store, Job(project_id, job)))
        project, restored = runtime.store.project(project_id), []
        with runtime.store.session() as db:
            queued = queued_task_ids(db, project_id)
        try:
            if client.project(project_id)["created_at"] == project.created_at:
                for task in client.tasks(project_id, queued):
                    Publisher(client, lease.check).withdraw(task)
                if project.wiring:
                    unwire(client, project_id, project.wiring["url"])
                restored = _restore(runtime, project)
        except LabelStudioError as error:
            if error.status != 404:
                raise
        with lease.session() as db:
            stored = db.get_one(Project, project_id)
            stored.connected, stored.wiring = False, None
            clear_queue(db, project_id)
            db.execute(delete(Work).where(Work.project_id == project_id, Work.owner.is_(None)))
    return restored


def _restore(runtime: Runtime, project: Project) -> list[str]:
    settings = dict(project.old_settings)
    version = settings.pop("model_version")
    runtime.label_studio.change_project(project.id, **settings)
    try:
        runtime.label_studio.change_project(project.id, model_version=version)
    except LabelStudioError as error:
        if error.status != 400:
            raise
        version = ""  # The old version's predictions or backend are gone.
        runtime.label_studio.change_project(project.id, model_version=version)
    return [f"{name} = {value!r}" for name, value in (settings | {"model_version": version}).items()]
