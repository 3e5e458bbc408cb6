"""Fine-tuning a project's encoder, on the slow queue. The slow training then fits models on it, for the gate.

The oldest check tasks are left out, so that the gate has some that the encoder has never seen.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from tutee.core.learner import Progress
from tutee.encoders.tuned import TunedEncoder
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.retrain import read_everything
from tutee.projects.jobs.slow_training import without_held_out_checks
from tutee.projects.runtime import JobContext
from tutee.projects.training_data import TrainingData
from tutee.projects.tuned_encoders import TunedOn, TuningRun, adopt_tuning, end_run, saved_run, tuned_on
from tutee.store.database import Transaction
from tutee.store.encoders import write_part
from tutee.store.leases import LeaseLost
from tutee.store.state import read_state, write_state
from tutee.store.work import enqueue
from tutee.training.tuning import check_installed, tune_encoder

CANCELLED = "the tuning was cancelled"

_REPORT_SECONDS = 2.0
_PAUSED_SECONDS = 15.0  # Between looks at whether the project has been resumed.
_PART_BYTES = 2 << 20


class _Interrupted(Exception):
    """The project has been paused or disconnected."""


def tune(job: JobContext) -> str | None:
    project = job.project()
    try:
        _raise_if_interrupted(job)
        check_installed()
        return _tune(job, read_everything(job))
    except _Interrupted:
        with job.lease.session() as db:
            if job.project(db).connected:
                enqueue(db, job.lease.job, _PAUSED_SECONDS)
            else:
                end_run(db, project)
        return None
    except LeaseLost:
        with job.runtime.store.session() as db:
            if read_state(db, project.id, TuningRun):  # Another worker has taken it over.
                raise
            end_run(db, project)
        return CANCELLED


def _tune(job: JobContext, context: ProjectContext) -> str:
    project = context.project
    with job.runtime.store.session() as db:
        data = _training_data(db, context)
        is_current = context.tuning and tuned_on(db, project.id) == data.training_set
    if is_current or not data.examples:
        with job.lease.session() as db:
            end_run(db, project)
        return "nothing changed since the last tuning" if is_current else "nothing to tune on yet"
    with job.lease.session() as db:
        write_state(db, project.id, TunedOn(), "run", data.training_set.to_bytes())
        write_state(db, project.id, TuningRun("Fine-tuning", 0))
    with job.stage("train"):
        tuned = tune_encoder(context.chosen_trainer, data.examples, partial(_reported, job), saved=saved_run(project))
    _store_parts(job, tuned)
    with job.lease.session() as db:
        adopt_tuning(db, project.id, tuned.tuning, data.training_set)
        end_run(db, project)
    return f"tuned the encoder on {len(data.examples)} labels"


def _training_data(db: Transaction, context: ProjectContext) -> TrainingData:
    """The labels of now; or, to go on with a run that was cut off, those that it began with, if they all still hold."""
    data = TrainingData.load(db, context)
    if (begun := tuned_on(db, context.project.id, "run")) and data.within(begun).training_set == begun:
        return data.within(begun)
    return without_held_out_checks(db, context, data, None, for_good=True)


@contextmanager
def _reported(job: JobContext, stage: str) -> Iterator[Progress]:
    """Keep the progress in the store. That is also how a run finds out that it is to stop."""
    reported_at = -_REPORT_SECONDS

    def progress(done: int, total: int) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= _REPORT_SECONDS:
            with job.lease.session() as db:
                write_state(db, job.project_id, TuningRun(stage, 100 * done // total))
            _raise_if_interrupted(job)
            reported_at = time.monotonic()

    yield progress


def _raise_if_interrupted(job: JobContext) -> None:
    project = job.project()
    if project.paused or not project.connected:
        raise _Interrupted


def _store_parts(job: JobContext, tuned: TunedEncoder) -> None:
    """Write the archive a part at a time, with rests in which a round can have the store."""
    archive = tuned.archive()
    for number, start in enumerate(range(0, len(archive), _PART_BYTES)):
        began = time.monotonic()
        with job.lease.session() as db:
            write_part(db, job.project_id, tuned.tuning.digest, number, archive[start : start + _PART_BYTES])
        time.sleep(2 * (time.monotonic() - began))
