"""Remove a project, or what is left of its deleted tasks, from the store, its files and this host's cache."""

import time

from tutee.core.errors import TuteeError
from tutee.encoders.pretrained import vector_cache
from tutee.projects.audit_log import record
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.export import forget_deleted_items
from tutee.projects.models import forget_models
from tutee.projects.runtime import Runtime
from tutee.projects.shown_examples import withdraw_stale_examples
from tutee.projects.sync.reconcile import catch_up
from tutee.projects.teacher.state import TeacherHealth
from tutee.projects.team.state import delete_team_state
from tutee.projects.tuned_encoders import delete_saved_runs
from tutee.store import dropped
from tutee.store.database import get_project
from tutee.store.downloads import delete_downloads
from tutee.store.leases import holding
from tutee.store.projects import delete_project
from tutee.store.queue import forget_reasons
from tutee.store.runs import forget_errors
from tutee.store.state import delete_state
from tutee.store.work import Job, JobName, forget_work


def forget_project(runtime: Runtime, project_id: int) -> None:
    """Delete all that tutee holds of a project that has been disconnected. Label Studio is not touched."""
    if runtime.store.project(project_id).connected:
        raise TuteeError(
            f"Project {project_id} is connected. Run `tutee disconnect {project_id}` first; "
            "or add --deleted, to forget only the tasks that were deleted from it."
        )
    with runtime.store.changing(project_id) as db:
        _refuse_while_lost(project_id, dropped.count_lost(db, project_id))
        delete_project(db, project_id)
        forget_work(db, project_id)
    record(runtime.store, project_id, "Forgot the project.")
    _erase(runtime)


def forget_deleted_tasks(runtime: Runtime, project_id: int) -> int:
    """Delete whatever may quote a task that Label Studio no longer has. Returns how many models that takes."""
    if not runtime.store.project(project_id).connected:
        raise TuteeError(f"Project {project_id} is disconnected, so its deletions are unknown. Connect it first.")
    catch_up(runtime, project_id, whole_pool=True)
    with holding(runtime.store, Job(project_id, JobName.ROUND)) as lease, lease.session() as db:
        _refuse_while_lost(project_id, dropped.count_lost(db, project_id))
        dropped.discard(db, project_id, lost=False, before=time.time())
        delete_downloads(db, project_id)
        forget_reasons(db, project_id)
        forget_errors(db, project_id)
        delete_state(db, project_id, TeacherHealth)  # Its error can quote a text.
        delete_team_state(db, project_id)
        forget_deleted_items(db, ProjectContext(get_project(db, project_id)))
        models = forget_models(db, project_id, before=time.time())
    withdraw_stale_examples(runtime.store, runtime.label_studio, ProjectContext(runtime.store.project(project_id)))
    record(runtime.store, project_id, f"Forgot the deleted tasks, and {models:,} models.")
    _erase(runtime)
    return models


def _refuse_while_lost(project_id: int, count: int) -> None:
    if count:
        raise TuteeError(
            f"tutee has the only copy of {count:,} annotations. "
            f"Save them first, with `tutee lost {project_id} --out lost.json --discard`."
        )


def _erase(runtime: Runtime) -> None:
    """Deleted rows linger in a database's files. Vectors are kept under a hash of the text, so all of them must go."""
    runtime.store.compact()
    vector_cache().clear()
    delete_saved_runs()
