"""A project's models as objects: saved to the store, opened from it, and the last few used kept in memory."""

import logging
import threading
from functools import partial
from typing import Any, NamedTuple

from cachetools import LRUCache

from tutee.core.errors import BadModel, BadPlugin
from tutee.core.learner import Model
from tutee.projects.context import ProjectContext, config_hash
from tutee.projects.machine_labels import abandon_run
from tutee.projects.quality_state import CheckPredictions, delete_quality_state
from tutee.projects.runtime import JobContext
from tutee.projects.training_data import TrainingData
from tutee.projects.tuned_encoders import forget_tuning, open_tuned
from tutee.store.database import Store, Transaction
from tutee.store.models import delete_models_before, find_model, insert_model, kept_models, lose_models, thin_models
from tutee.store.state import delete_state
from tutee.store.tables.models import Cause, ModelRecord
from tutee.store.tables.projects import Project
from tutee.training.model_file import dump_model, load_model
from tutee.training.trainer import Trainer
from tutee.training.training_set import TrainingSet

log = logging.getLogger(__name__)

Loaded = tuple[Trainer[Any], Model[Any]]

_memory: LRUCache[tuple[int, int, float], Loaded] = LRUCache(6)
_lock = threading.Lock()


class Base(NamedTuple):
    """A model to build on, and what it has learned."""

    model: Model[Any]
    learned: TrainingSet


def add_model(db: Transaction, project: Project, loaded: Loaded, cause: Cause, data: TrainingData) -> int:
    """Store a model that was trained on `data`, as read at the project's revision. Returns its version."""
    trainer, model = loaded
    record = ModelRecord(
        project_id=project.id,
        cause=cause,
        learner=trainer.config.learner,
        config_hash=config_hash(trainer),
        tuned=_tuned_digest(trainer),
        revision=project.revision,
        trained_on=len(data.labels),
        data=dump_model(trainer, model),
        training_set=data.training_set.to_bytes(),
    )
    version = insert_model(db, record)
    for old in thin_models(db, project.id):
        delete_state(db, project.id, CheckPredictions, str(old))
    with _lock:
        _memory[_key(record)] = loaded
    return version


def open_model(store: Store, project_id: int, version: int) -> Loaded:
    with store.session() as db:
        record = find_model(db, project_id, version)
        with _lock:
            if loaded := _memory.get(_key(record)):
                return loaded
        data = record.data or b""
    loaded = load_model(data, open_tuned=partial(open_tuned, store, project_id))
    with _lock:
        _memory[_key(record)] = loaded
    return loaded


def open_serving(store: Store, project: Project) -> Loaded | None:
    return open_model(store, project.id, project.serving) if project.serving else None


def warm_start(
    store: Store, project_id: int, trainer: Trainer[Any], data: TrainingData, preferred: int | None = None
) -> Model[Any] | None:
    """The model of `find_base`."""
    base = find_base(store, project_id, trainer, data, preferred)
    return base.model if base else None


def find_base(
    store: Store, project_id: int, trainer: Trainer[Any], data: TrainingData, preferred: int | None = None
) -> Base | None:
    """The model for a training to build on: the preferred or else the newest one that learned nothing but `data`.

    A warm start keeps a trace of what its model learned. So once a label is changed or deleted, training goes back to a
    model from before that label, or starts from cold.
    """
    current, wanted_hash = data.training_set, config_hash(trainer)
    if not trainer.learner.capabilities.incremental:
        return None
    with store.session() as db:
        records = sorted(kept_models(db, project_id), key=lambda record: record.version != preferred)
        alike = (
            (record.version, TrainingSet.from_bytes(record.training_set))
            for record in records
            if (record.config_hash, record.tuned) == (wanted_hash, _tuned_digest(trainer))
            and record.training_set is not None
        )
        usable = next(((version, learned) for version, learned in alike if current.builds_on(learned)), None)
    try:
        return Base(open_model(store, project_id, usable[0])[1], usable[1]) if usable else None
    except BadModel:  # A cold start needs no file.
        return None


def drop_damaged_models(job: JobContext) -> str | None:
    """Take damaged models out of their roles, and say which. The labels, which are the truth, make a new one."""
    project, damaged = job.project(), []
    for version in sorted(filter(None, {project.serving, project.ranker, project.latest, project.candidate})):
        try:
            open_model(job.runtime.store, project.id, version)
        except (BadModel, BadPlugin) as error:
            if isinstance(error, BadPlugin):  # If the project itself still needs it, this raises, and the models stay.
                config_hash(ProjectContext(project).trainer)
            log.warning("Model %d cannot be used, and a new one is being trained. %s", version, error)
            damaged.append(version)
    if not damaged:
        return None
    with job.lease.session() as db:
        lose_models(db, project.id, damaged)
    return ", ".join(f"set the damaged model {version} aside" for version in damaged)


def forget_models(db: Transaction, project_id: int, before: float) -> int:
    """Delete the models made before a moment, and all that was worked out from their texts. Returns how many.

    A pin on one of them is released, and the next round trains a new model. Call this within `Store.changing`.
    """
    versions = delete_models_before(db, project_id, before)
    delete_quality_state(db, project_id)
    abandon_run(db, project_id)
    forget_tuning(db, project_id)
    return len(versions)


def _tuned_digest(trainer: Trainer[Any]) -> str | None:
    return trainer.tuned.tuning.digest if trainer.tuned else None


def _key(record: ModelRecord) -> tuple[int, int, float]:
    return record.project_id, record.version, record.created_at
