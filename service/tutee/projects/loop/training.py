"""The round's training stage: teach the model each change to the labels as it comes.

The first model waits for a batch of labels, or for a pause after fewer. So does every model if the batch is fixed.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, ClassVar

from tutee.core.data import Example
from tutee.core.errors import TuteeError
from tutee.core.learner import Model
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.slow_training import tend_slow_learner
from tutee.projects.models import Base, add_model, find_base
from tutee.projects.runtime import JobContext
from tutee.projects.training_data import TrainingData
from tutee.store.database import StoreError, get_project, storable
from tutee.store.labels import count_labels
from tutee.store.leases import LeaseLost
from tutee.store.models import model_record, record_training, record_training_failure, set_encoder
from tutee.store.roles import Emptied, Trained
from tutee.store.state import read_state, write_state
from tutee.store.tables.labels import Source, TaskState
from tutee.store.tables.models import Cause
from tutee.store.tables.projects import UNTRAINED, TrainingFailure
from tutee.store.tasks import sample_documents
from tutee.store.teacher_answers import count_answers
from tutee.store.work import Job, JobName, backoff, enqueue
from tutee.training.trainer import Trainer, make_trainer

log = logging.getLogger(__name__)

PAUSE_SECONDS = 6.0
_QUICK_CHARACTERS = 30_000  # Fitting on as many takes about a third of a second.
_FRESH_SHARE = 0.1
_REFIT_SECONDS = 10.0  # So that one refit takes in several updates.
_FIRST_WORDS = 25_000
_SAMPLED_TEXTS = 500
_POOL_GROWTH = 1.1


@dataclass(frozen=True)
class EncoderChoice:
    """How large the pool was when `auto` last chose its encoder."""

    NAME: ClassVar[str] = "encoder choice"
    VERSION: ClassVar[int] = 1
    characters: int


def settle_encoder(job: JobContext) -> None:
    """Choose the encoder on a random sample of the pool, and again whenever the pool has grown by a tenth."""
    project = job.project()
    with job.runtime.store.session() as db:
        last = read_state(db, project.id, EncoderChoice)
        if project.encoder and last and project.characters <= _POOL_GROWTH * last.characters:
            return
        sample = sample_documents(db, project.id, _SAMPLED_TEXTS, TaskState.OPEN, TaskState.LABELLED, TaskState.SKIPPED)
    if sample:
        config = replace(ProjectContext(project).trainer.config, encoder=project.config["encoder"])
        encoder = make_trainer(config, sample).config.encoder
        with job.lease.session() as db:
            if get_project(db, project.id).config == project.config:  # Else the next round chooses, for the new one.
                set_encoder(db, project.id, encoder)
                write_state(db, project.id, EncoderChoice(project.characters))


def train_if_due(job: JobContext) -> str | None:
    """Train if it is time to. After a failure the round goes on with the last model, and training is tried later."""
    context = ProjectContext(job.project())
    wait = _seconds_until_due(job, context)
    with job.lease.session() as db:
        tend_slow_learner(db, context)
        if wait is not None and wait > 0:
            enqueue(db, Job(job.project_id, JobName.ROUND), wait)
    if wait is None or wait > 0:
        return None
    try:
        with job.stage("train"):
            return _train(job, context)
    except LeaseLost, StoreError:
        raise
    except Exception as error:
        _record_failure(job, context, error)
        return "training failed"


def _seconds_until_due(job: JobContext, context: ProjectContext) -> float | None:
    project = context.project
    changes = project.revision - project.trained_revision
    if project.paused or not (changes or project.candidate):
        return None
    if project.training_failure:
        return project.training_failure["retry_at"] - time.time()
    if project.candidate or project.trained_revision == UNTRAINED or (project.latest and not context.config.batch):
        return 0.0
    with job.runtime.store.session() as db:
        labelled = count_labels(db, project.id, Source.PERSON, Source.CONVERTED)
    if changes >= context.batch(max(0, labelled - changes)):
        return 0.0
    return project.revised_at + PAUSE_SECONDS - time.time()


def _train(job: JobContext, context: ProjectContext) -> str | None:
    """Train and store the next model. Labels are read after the revision, so no change in between is missed."""
    project, store, trainer = context.project, job.runtime.store, context.trainer
    with store.session() as db:
        data = TrainingData.load(db, context)
        candidate = model_record(db, project.id, project.candidate)
        has_grounds = data.examples or trainer.zero_shot or count_answers(db, project.id)
    postponed = [] if project.candidate or project.latest else _postponed(trainer, data.examples)
    data = data.without(postponed)
    version = model = None
    is_rough = False
    if candidate and (candidate.config_hash, candidate.revision) == (context.config_hash, project.revision):
        version = candidate.version
    elif has_grounds:
        base = find_base(store, project.id, trainer, data, project.candidate or project.latest)
        model, is_rough = _fit_or_update(trainer, data, base)
    cause = Cause(candidate.cause) if candidate else Cause.ROUND
    with job.lease.session() as db:
        if model is not None:
            version = add_model(db, project, (trainer, model), cause, data)
        if is_rough:
            enqueue(db, Job(project.id, JobName.REFIT), _REFIT_SECONDS)
        outcome = Trained(version, project.candidate, to_gate=cause != Cause.ROUND) if version else Emptied()
        record_training(db, project.id, outcome, UNTRAINED if postponed else project.revision)
        enqueue(db, Job(project.id, JobName.ROUND if postponed else JobName.EVALUATE))
    return f"trained model {version} on {len(data.labels)} labels" if version else None


def _fit_or_update(trainer: Trainer[Any], data: TrainingData, base: Base | None) -> tuple[Model[Any], bool]:
    """The next model, and whether it is only a quick update. That is for a few new labels among many."""
    examples = data.examples
    if base and trainer.learner.capabilities.updates and _characters(examples) > _QUICK_CHARACTERS:
        fresh = data.beyond(base.learned)
        if fresh and _characters(fresh) <= _FRESH_SHARE * _characters(examples):
            return trainer.update(examples, base.model, [example.document for example in fresh]), True
    return trainer.fit(examples, base.model if base else None), False


def _characters(examples: Sequence[Example[Any]]) -> int:
    return sum(len(example.document.text) for example in examples)


def _postponed(trainer: Trainer[Any], examples: Sequence[Example[Any]]) -> Sequence[Example[Any]]:
    """The newest examples, which a first model leaves to the next round lest its queue wait minutes for the encoder."""
    documents = [example.document for example in examples]
    readiness = zip(documents, trainer.encoded(documents), strict=True)
    words = [0 if ready else len(trainer.kind.words(document)) for document, ready in readiness]
    if sum(words) < 3 * _FIRST_WORDS:
        return []
    return examples[1 + sum(total <= _FIRST_WORDS for total in accumulate(words[:-1])) :]


def _record_failure(job: JobContext, context: ProjectContext, error: Exception) -> None:
    project, expected = context.project, isinstance(error, TuteeError)
    job.error = storable(
        str(error)
        if expected
        else f"The learner crashed ({error!r}). The worker's log has the details. To go on meanwhile, choose "
        f"another with `tutee connect {project.id} --learner NAME`."
    )
    log.error("Training failed. %s", job.error, exc_info=not expected)
    count = project.training_failure["count"] + 1 if project.training_failure else 1
    wait = backoff(count)
    with job.lease.session() as db:
        record_training_failure(
            db, project.id, TrainingFailure(error=job.error, count=count, retry_at=time.time() + wait)
        )
        enqueue(db, Job(project.id, JobName.ROUND), wait)
