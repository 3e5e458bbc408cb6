"""A project's tuned encoders: opened from the store, taken into use and withdrawn; and the state of a run."""

import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

from tutee.core.home import cache_folder
from tutee.encoders.tuned import TunedEncoder, Tuning
from tutee.projects.context import digest
from tutee.projects.quality_state import CheckPredictions, Handover
from tutee.store import encoders
from tutee.store.database import Store, Transaction, get_project
from tutee.store.models import delete_tuned_models, kept_models
from tutee.store.state import delete_state, read_attachment, write_state
from tutee.store.tables.projects import Project
from tutee.store.work import Job, JobName, abort, enqueue
from tutee.training.training_set import TrainingSet


@dataclass(frozen=True)
class TuningRun:
    """How far the fine-tuning that is under way has come."""

    NAME: ClassVar[str] = "tuning run"
    VERSION: ClassVar[int] = 1
    stage: str
    per_cent: int


@dataclass(frozen=True)
class TunedOn:
    """Its attachment is the training set of the project's tuned encoder; under the key `run`, of the run under way."""

    NAME: ClassVar[str] = "tuned on"
    VERSION: ClassVar[int] = 1


@lru_cache(maxsize=2)  # All of an encoder's models share its network.
def open_tuned(store: Store, project_id: int, tuning: Tuning) -> TunedEncoder:
    def read() -> bytes:
        with store.session() as db:
            return encoders.read_archive(db, project_id, tuning.digest)

    return TunedEncoder(tuning, read)


def tuned_on(db: Transaction, project_id: int, key: str = "") -> TrainingSet | None:
    data = read_attachment(db, project_id, TunedOn, key)
    return None if data is None else TrainingSet.from_bytes(data)


def adopt_tuning(db: Transaction, project_id: int, tuning: Tuning, learned: TrainingSet) -> None:
    """Have models fitted on an encoder whose parts are stored. Of earlier ones, only those in service are kept."""
    holders = get_project(db, project_id).roles.holders
    in_service = {one.tuned for one in kept_models(db, project_id) if one.tuned and one.version in holders}
    _keep_only(db, project_id, {tuning.digest, *in_service})
    encoders.set_tuning(db, project_id, tuning)
    write_state(db, project_id, TunedOn(), attachment=learned.to_bytes())
    enqueue(db, Job(project_id, JobName.SLOW_TRAINING))


def withdraw_tuning(db: Transaction, project_id: int) -> int:
    """Delete the tuned encoders and their models. Returns how many models that takes."""
    if get_project(db, project_id).tuning:
        delete_state(db, project_id, Handover)
    encoders.set_tuning(db, project_id, None)
    delete_state(db, project_id, TunedOn)
    return _keep_only(db, project_id, set())


def forget_tuning(db: Transaction, project_id: int) -> None:
    """Be rid of all that was tuned on the labels so far. A run that is under way begins again."""
    if cancel_run(db, project_id):
        enqueue(db, Job(project_id, JobName.TUNE))
    withdraw_tuning(db, project_id)


def cancel_run(db: Transaction, project_id: int) -> bool:
    """Stop the run that is waiting or under way. Returns whether there was one."""
    end_run(db, get_project(db, project_id))
    return abort(db, Job(project_id, JobName.TUNE))


def end_run(db: Transaction, project: Project) -> None:
    delete_state(db, project.id, TuningRun)
    delete_state(db, project.id, TunedOn, "run")
    shutil.rmtree(saved_run(project), ignore_errors=True)


def saved_run(project: Project) -> Path:
    """The folder on this host in which a run keeps its state."""
    return cache_folder() / "tuning" / digest([project.id, project.created_at])


def delete_saved_runs() -> None:
    shutil.rmtree(cache_folder() / "tuning", ignore_errors=True)


def _keep_only(db: Transaction, project_id: int, digests: set[str]) -> int:
    encoders.delete_encoders(db, project_id, but=digests)
    versions = delete_tuned_models(db, project_id, but_on=digests)
    for version in versions:
        delete_state(db, project_id, CheckPredictions, str(version))
    return len(versions)
