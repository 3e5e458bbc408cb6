"""A project's models in the store, with the last few used kept in memory."""

import logging
import threading
import time
from typing import Any

from cachetools import LRUCache
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from tutee.core.errors import BadModel
from tutee.core.learner import Model
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import JobContext
from tutee.store.database import Store, change_project
from tutee.store.tables.models import ModelRecord
from tutee.store.tables.projects import UNTRAINED, Project
from tutee.training.model_file import dump_model, load_model
from tutee.training.trainer import Trainer

log = logging.getLogger(__name__)

Loaded = tuple[Trainer[Any], Model[Any]]

KEPT_FILES = 20
_memory: LRUCache[tuple[int, int, float], Loaded] = LRUCache(6)
_lock = threading.Lock()


def add_model(db: Session, context: ProjectContext, model: Model[Any], cause: str, trained_on: int) -> int:
    """Store a model trained at the context's revision, and return its version."""
    project_id, data = context.project.id, dump_model(context.trainer, model)
    last = db.scalar(select(func.max(ModelRecord.version)).where(ModelRecord.project_id == project_id))
    record = ModelRecord(
        project_id=project_id,
        version=(last or 0) + 1,
        created_at=time.time(),
        cause=cause,
        config_hash=context.config_hash,
        revision=context.project.revision,
        trained_on=trained_on,
        size=len(data),
        data=data,
    )
    db.add(record)
    with _lock:
        _memory[_key(record)] = context.trainer, model
    return record.version


def find_model(db: Session, project_id: int, version: int) -> ModelRecord:
    record = db.get(ModelRecord, (project_id, version))
    if record is None or not record.size:
        raise BadModel(f"Project {project_id} has no model {version}. `tutee models {project_id}` lists them.")
    return record


def open_model(store: Store, project_id: int, version: int) -> Loaded:
    with store.session() as db:
        record = find_model(db, project_id, version)
        with _lock:
            if loaded := _memory.get(_key(record)):
                return loaded
        data = record.data or b""
    loaded = load_model(data)
    with _lock:
        _memory[_key(record)] = loaded
    return loaded


def open_serving(store: Store, project: Project) -> Loaded | None:
    return open_model(store, project.id, project.serving) if project.serving else None


def drop_unloadable_models(job: JobContext) -> None:
    """A damaged model loses its role, and the labels, which are the truth, make a new one."""
    project = job.project()
    for version in {project.serving, project.latest, project.candidate}:
        try:
            if version:
                open_model(job.runtime.store, project.id, version)
        except BadModel as error:
            log.warning("Model %d cannot be used, and a new one is being trained. %s", version, error)
            roles = [
                role
                for role in ("latest", "candidate", "fallback", "pinned", "best")
                if getattr(project, role) == version
            ]
            with job.lease.session() as db:
                change_project(db, project.id, trained_revision=UNTRAINED, **dict.fromkeys(roles))


def prune_models(db: Session, project_id: int) -> None:
    """Drop the files of old models that have no role. Their records stay, for the learning curve."""
    project = db.get_one(Project, project_id)
    mine = (ModelRecord.project_id == project_id, ModelRecord.size > 0)
    versions = db.scalars(select(ModelRecord.version).where(*mine).order_by(ModelRecord.version.desc())).all()
    roles = {project.latest, project.candidate, project.fallback, project.pinned, project.best, project.reviewing}
    if old := set(versions[KEPT_FILES:]) - roles:
        db.execute(
            update(ModelRecord).where(*mine, ModelRecord.version.in_(old)).values(size=0, data=None, evidence=None)
        )


def _key(record: ModelRecord) -> tuple[int, int, float]:
    return record.project_id, record.version, record.created_at
