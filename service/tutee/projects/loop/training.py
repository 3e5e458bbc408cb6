"""The round's training stage: after a batch of changes, or a pause after fewer, build on the latest model."""

import logging
import time
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from sqlalchemy import select

from tutee.core.data import Example
from tutee.core.errors import TuteeError
from tutee.core.learner import Model
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.models import add_model, find_model, open_model, prune_models
from tutee.projects.runtime import JobContext
from tutee.store.database import StoreError, change_project, count_rows, storable
from tutee.store.leases import LeaseLost
from tutee.store.tables.labels import Task
from tutee.store.tables.projects import UNTRAINED, Project, TrainingFailure
from tutee.store.tasks import document_of
from tutee.store.work import Job, JobName, backoff, enqueue
from tutee.training.trainer import Trainer, make_trainer

log = logging.getLogger(__name__)

PAUSE_SECONDS = 6.0
_FIRST_WORDS = 25_000


def settle_encoder(job: JobContext) -> None:
    """`auto` is decided once, on a random sample of the pool."""
    project = job.project()
    if project.encoder is None:
        with job.lease.session() as db:
            usable = select(Task.id, Task.document).where(Task.project_id == project.id, Task.state != "unusable")
            if sample := [document_of(*row) for row in db.execute(usable.order_by(Task.random_key).limit(500))]:
                change_project(
                    db, project.id, encoder=make_trainer(ProjectContext(project).config, sample).config.encoder
                )


def train_if_due(job: JobContext) -> str | None:
    """A learner that fails is tried again later; meanwhile the round keeps the queue full from the last model."""
    context = ProjectContext(job.project())
    project = context.project
    wait = _seconds_until_due(job, context)
    if wait is None:
        return None
    if wait > 0:
        with job.lease.session() as db:
            enqueue(db, Job(project.id, JobName.ROUND), wait)
        return None
    try:
        with job.stage("train"):
            return _train(job, context)
    except (LeaseLost, StoreError):
        raise
    except Exception as error:
        count = project.training_failure["count"] + 1 if project.training_failure else 1
        wait = backoff(count)
        job.error = storable(
            str(error)
            if isinstance(error, TuteeError)
            else f"The learner crashed ({error!r}). The worker's log has the details. To go on meanwhile, choose "
            f"another with `tutee connect {project.id} --learner NAME`."
        )
        log.error("Training failed. %s", job.error, exc_info=not isinstance(error, TuteeError))
        with job.lease.session() as db:
            failure = TrainingFailure(error=job.error, count=count, retry_at=time.time() + wait)
            change_project(db, project.id, training_failure=failure)
            enqueue(db, Job(project.id, JobName.ROUND), wait)
        return "training failed"


def _seconds_until_due(job: JobContext, context: ProjectContext) -> float | None:
    project = context.project
    changes = project.revision - project.trained_revision
    if project.paused or not (changes or project.candidate):
        return None
    if project.training_failure:
        return project.training_failure["retry_at"] - time.time()
    with job.runtime.store.session() as db:
        labelled = count_rows(db, Task.of(project.id, "labelled"))
    if (
        project.candidate
        or project.trained_revision == UNTRAINED
        or changes >= context.batch(max(0, labelled - changes))
    ):
        return 0.0
    return project.revised_at + PAUSE_SECONDS - time.time()


def _train(job: JobContext, context: ProjectContext) -> str | None:
    """Labels are read after the revision, so a change in between is trained on twice rather than never."""
    project, store = context.project, job.runtime.store
    with store.session() as db:
        labels = load_labels(db, context)
        examples = with_extras(db, context, labels)
        start = project.candidate or project.latest
        base = find_model(db, project.id, start) if start else None
    if base and base.config_hash != context.config_hash:
        base = None
    model: Model[Any] | None = None
    version = project.candidate if base and project.candidate and base.revision == project.revision else None
    postponed = 0 if start else _postponed(context.trainer, examples)
    examples, count = examples[: len(examples) - postponed], max(0, len(labels) - postponed)
    if not version and (examples or context.trainer.zero_shot):
        model = context.trainer.fit(examples, open_model(store, project.id, base.version)[1] if base else None)
    with job.lease.session() as db:
        if model:
            version = add_model(db, context, model, base.cause if base and project.candidate else "round", count)
        now = db.get_one(Project, project.id)
        now.latest, now.training_failure = version, None
        now.trained_revision = UNTRAINED if postponed else project.revision
        if now.candidate == project.candidate:
            now.candidate = None
        now.reviewing = version if project.candidate else now.reviewing  # A retrain's model goes to the gate at once.
        enqueue(db, Job(project.id, JobName.ROUND if postponed else JobName.EVALUATE))
        prune_models(db, project.id)
    return f"trained model {version} on {count} labels" if version else None


def _postponed(trainer: Trainer[Any], examples: Sequence[Example[Any]]) -> int:
    """How many of the newest examples a first model leaves to the next round, so that its queue need not wait minutes
    for the encoder."""
    documents = [example.document for example in examples]
    readiness = zip(documents, trainer.encoded(documents), strict=True)
    words = [0 if ready else len(trainer.kind.words(document)) for document, ready in readiness]
    if sum(words) < 3 * _FIRST_WORDS:
        return 0
    return sum(total > _FIRST_WORDS for total in accumulate(words[:-1]))
