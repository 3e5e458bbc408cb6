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
from tutee.projects.context import Setup
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.models import add_model, find_model, open_model, prune_models
from tutee.projects.runtime import Running
from tutee.projects.sync.labels import document_of
from tutee.store.database import StoreError, change_project, count_rows, storable
from tutee.store.tables import UNTRAINED, Project, Task, TrainingFailure
from tutee.store.work import Job, LeaseLost, backoff, want
from tutee.training.trainer import Trainer, make_trainer

log = logging.getLogger(__name__)

PAUSE_SECONDS = 6.0
_FIRST_WORDS = 25_000


def settle_encoder(running: Running) -> None:
    """`auto` is decided once, on a random sample of the pool."""
    project = running.project()
    if project.encoder is None:
        with running.lease.session() as db:
            usable = select(Task.id, Task.document).where(Task.project_id == project.id, Task.state != "unusable")
            if sample := [document_of(*row) for row in db.execute(usable.order_by(Task.lot).limit(500))]:
                change_project(db, project.id, encoder=make_trainer(Setup(project).recipe, sample).recipe.encoder)


def train_if_due(running: Running) -> str | None:
    """A learner that fails is tried again later; meanwhile the round keeps the queue full from the last model."""
    setup = Setup(running.project())
    project = setup.project
    wait = _seconds_until_due(running, setup)
    if wait is None:
        return None
    if wait > 0:
        with running.lease.session() as db:
            want(db, Job(project.id, "round"), wait)
        return None
    try:
        with running.stage("train"):
            return _train(running, setup)
    except (LeaseLost, StoreError):
        raise
    except Exception as error:
        count = project.training_failure["count"] + 1 if project.training_failure else 1
        wait = backoff(count)
        running.error = storable(
            str(error)
            if isinstance(error, TuteeError)
            else f"The learner crashed ({error!r}). The worker's log has the details. To go on meanwhile, choose "
            f"another with `tutee connect {project.id} --learner NAME`."
        )
        log.error("Training failed. %s", running.error, exc_info=not isinstance(error, TuteeError))
        with running.lease.session() as db:
            failure = TrainingFailure(error=running.error, count=count, retry_at=time.time() + wait)
            change_project(db, project.id, training_failure=failure)
            want(db, Job(project.id, "round"), wait)
        return "training failed"


def _seconds_until_due(running: Running, setup: Setup) -> float | None:
    project = setup.project
    changes = project.revision - project.trained_revision
    if project.paused or not (changes or project.candidate):
        return None
    if project.training_failure:
        return project.training_failure["retry_at"] - time.time()
    with running.runtime.store.session() as db:
        labelled = count_rows(db, Task.of(project.id, "labelled"))
    if project.candidate or project.trained_revision == UNTRAINED or changes >= setup.batch(max(0, labelled - changes)):
        return 0.0
    return project.revised_at + PAUSE_SECONDS - time.time()


def _train(running: Running, setup: Setup) -> str | None:
    """Labels are read after the revision, so a change in between is trained on twice rather than never."""
    project, store = setup.project, running.runtime.store
    with store.session() as db:
        labels = load_labels(db, setup)
        examples = with_extras(db, setup, labels)
        start = project.candidate or project.latest
        base = find_model(db, project.id, start) if start else None
    if base and base.basis != setup.basis:
        base = None
    model: Model[Any] | None = None
    version = project.candidate if base and project.candidate and base.revision == project.revision else None
    postponed = 0 if start else _postponed(setup.trainer, examples)
    examples, count = examples[: len(examples) - postponed], max(0, len(labels) - postponed)
    if not version and (examples or setup.recipe.word_lists):
        model = setup.trainer.fit(examples, open_model(store, project.id, base.version)[1] if base else None)
    with running.lease.session() as db:
        if model:
            version = add_model(db, setup, model, base.cause if base and project.candidate else "round", count)
        now = db.get_one(Project, project.id)
        now.latest, now.training_failure = version, None
        now.trained_revision = UNTRAINED if postponed else project.revision
        if now.candidate == project.candidate:
            now.candidate = None
        now.reviewing = version if project.candidate else now.reviewing  # A retrain's model goes to the gate at once.
        want(db, Job(project.id, "round" if postponed else "review"))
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
