"""The owner of a project's models: their files, their roles, and how far training has come."""

import time
from collections.abc import Collection
from dataclasses import asdict

from sqlalchemy import func, select, update

from tutee.core.errors import BadModel, TuteeError
from tutee.store.database import Transaction
from tutee.store.downloads import parts_of
from tutee.store.roles import Emptied, Event, Lost, Pinned, Proposed, Released, Trained, after
from tutee.store.tables.models import Cause, Evaluation, ModelRecord
from tutee.store.tables.projects import UNTRAINED, Project, TrainingFailure
from tutee.store.work import Job, JobName, enqueue

KEPT_NEWEST = 20


def change_roles(db: Transaction, project_id: int, event: Event) -> None:
    """Apply an event. When another model comes to serve, ask for its queue and its figures."""
    project = db.get_one(Project, project_id)
    before = project.roles
    for role, version in asdict(after(before, event)).items():
        setattr(project, role, version)
    if (project.serving, project.ranker) != (before.serving, before.ranker):
        enqueue(db, Job(project_id, JobName.EVALUATE))
        if not isinstance(event, Trained | Emptied):  # Those come from a round, which goes on to rank.
            enqueue(db, Job(project_id, JobName.ROUND))


def insert_model(db: Transaction, record: ModelRecord) -> int:
    """Store a new model under the project's next version, and return that."""
    if record.revision < db.get_one(Project, record.project_id).forgotten_revision:
        raise TuteeError("Deleted tasks were forgotten while this model trained, so it is trained again without them.")
    last = db.scalar(select(func.max(ModelRecord.version)).where(ModelRecord.project_id == record.project_id))
    record.version = (last or 0) + 1
    record.created_at = time.time()
    record.size = len(record.data or b"")
    db.add(record)
    return record.version


def model_record(db: Transaction, project_id: int, version: int | None) -> ModelRecord | None:
    """A model's record, whether or not its file is kept."""
    return db.get(ModelRecord, (project_id, version)) if version else None


def find_model(db: Transaction, project_id: int, version: int) -> ModelRecord:
    """The record of a model whose file is kept."""
    record = model_record(db, project_id, version)
    if record is None or not record.size:
        raise BadModel(f"Project {project_id} has no model {version}. `tutee models {project_id}` lists them.")
    return record


def kept_models(db: Transaction, project_id: int) -> list[ModelRecord]:
    """The models that can still be served, newest first."""
    kept = select(ModelRecord).where(ModelRecord.project_id == project_id, ModelRecord.size > 0)
    return list(db.scalars(kept.order_by(ModelRecord.version.desc())))


def evaluated_models(db: Transaction, project_id: int) -> list[ModelRecord]:
    """The models that have been evaluated, oldest first."""
    evaluated = select(ModelRecord).where(ModelRecord.project_id == project_id, ModelRecord.evaluation.is_not(None))
    return list(db.scalars(evaluated.order_by(ModelRecord.version)))


def first_cotrained(db: Transaction, project_id: int, after_version: int, up_to: int) -> int | None:
    """The first model from co-training in a range of versions."""
    in_range = (ModelRecord.project_id == project_id, ModelRecord.version.between(after_version + 1, up_to))
    return db.scalar(select(func.min(ModelRecord.version)).where(*in_range, ModelRecord.cause == Cause.COTRAIN))


def pin_model(db: Transaction, project_id: int, version: int | None) -> int:
    """Serve one version until it is released, and return it. The default is the one before the serving one."""
    kept = [record.version for record in kept_models(db, project_id)]
    if version is None:
        serving = db.get_one(Project, project_id).serving or 0
        found = next((each for each in kept if each < serving), None)
    else:
        found = version if version in kept else None
    if found is None:
        which = "earlier model" if version is None else f"model {version}"
        raise TuteeError(f"Project {project_id} has no {which} to serve. `tutee models {project_id}` lists them.")
    change_roles(db, project_id, Pinned(found))
    return found


def release_model(db: Transaction, project_id: int) -> None:
    change_roles(db, project_id, Released())


def propose_model(db: Transaction, project_id: int, version: int) -> None:
    """Make a model from the background the candidate, and ask a round to take it over."""
    record = find_model(db, project_id, version)
    if record.cause == Cause.RETRAIN:
        db.get_one(Project, project_id).cold_revision = record.revision
    change_roles(db, project_id, Proposed(version))
    enqueue(db, Job(project_id, JobName.ROUND))


def awaits_gate(db: Transaction, project: Project) -> bool:
    """Whether a model from a retrain or from co-training has been taken over, and has no verdict yet."""
    record = model_record(db, project.id, project.evaluating)
    return bool(record and record.cause != Cause.ROUND and record.evaluation is None)


def record_training(db: Transaction, project_id: int, outcome: Trained | Emptied, revision: int) -> None:
    """Record what a round made of the labels of a revision."""
    project = db.get_one(Project, project_id)
    project.trained_revision = revision
    project.training_failure = None
    change_roles(db, project_id, outcome)


def record_training_failure(db: Transaction, project_id: int, failure: TrainingFailure) -> None:
    db.get_one(Project, project_id).training_failure = failure


def record_evaluation(db: Transaction, project_id: int, version: int, evaluation: Evaluation) -> None:
    db.get_one(ModelRecord, (project_id, version)).evaluation = evaluation


def set_encoder(db: Transaction, project_id: int, encoder: str) -> None:
    """Record what the encoder `auto` has settled on. A change calls for a new model."""
    project = db.get_one(Project, project_id)
    if project.encoder not in (None, encoder):
        project.revision += 1
        project.revised_at = 0.0
    project.encoder = encoder


def lose_models(db: Transaction, project_id: int, versions: Collection[int]) -> None:
    """Take models out of all their roles. The next round trains a new one."""
    db.get_one(Project, project_id).trained_revision = UNTRAINED
    change_roles(db, project_id, Lost(frozenset(versions)))
    enqueue(db, Job(project_id, JobName.ROUND))


def delete_models_before(db: Transaction, project_id: int, moment: float) -> list[int]:
    """Delete the models made before a moment, and refuse any that is in training now. Returns their versions."""
    project = db.get_one(Project, project_id)
    project.revision += 1
    project.forgotten_revision = project.revision
    versions = [record.version for record in kept_models(db, project_id) if record.created_at < moment]
    _drop_files(db, project_id, versions)
    lose_models(db, project_id, versions)
    return versions


def thin_models(db: Transaction, project_id: int) -> list[int]:
    """Delete the files of old models that are not worth keeping, and return their versions."""
    records = kept_models(db, project_id)
    versions = [record.version for record in records]
    holders = {*db.get_one(Project, project_id).roles.holders, *(part.model for part in parts_of(db, project_id))}
    # The newest slow model has no role while it is at the gate or held back, and many rounds can pass meanwhile.
    holders.add(next((record.version for record in records if record.cause == Cause.SLOW), None))
    old = [version for version in versions if version not in holders and not worth_keeping(version, versions[0])]
    _drop_files(db, project_id, old)
    return old


def delete_tuned_models(db: Transaction, project_id: int, but_on: Collection[str | None]) -> list[int]:
    """Delete the models that were fitted on any other tuned encoder than these, and return their versions."""
    versions = [one.version for one in kept_models(db, project_id) if one.tuned and one.tuned not in but_on]
    _drop_files(db, project_id, versions)
    change_roles(db, project_id, Lost(frozenset(versions)))
    return versions


def worth_keeping(version: int, newest: int) -> bool:
    """The newest models are all kept; then every 8th, and at each doubling of the age half as many again."""
    doublings = ((newest - version) // KEPT_NEWEST).bit_length()
    return doublings == 0 or (version - 1) % (4 << doublings) == 0


def _drop_files(db: Transaction, project_id: int, versions: Collection[int]) -> None:
    """The records stay, for the learning curve."""
    if versions:
        these = (ModelRecord.project_id == project_id, ModelRecord.version.in_(versions))
        db.execute(update(ModelRecord).where(*these).values(size=0, data=None, training_set=None))
