"""The refit: train on all labels in the background, after rounds have made do with quick updates.

Its model becomes the project's candidate. The next round takes that over, and first teaches it whatever was labelled
in the meantime.
"""

from tutee.projects.context import ProjectContext
from tutee.projects.jobs.slices import Slice
from tutee.projects.models import add_model, warm_start
from tutee.projects.runtime import JobContext
from tutee.projects.training_data import TrainingData
from tutee.store.models import propose_model
from tutee.store.tables.models import Cause
from tutee.store.work import enqueue

_REST = 3.0  # Times as long as the last refit took.


def refit(job: JobContext) -> str | None:
    context = ProjectContext(job.project())
    project, store, trainer = context.project, job.runtime.store, context.trainer
    if project.paused or not project.latest:
        return None
    with job.lease.session() as db:
        turn = Slice(db, job.lease.job)
        if (rest := turn.rest_left(_REST)) > 0:
            enqueue(db, job.lease.job, rest)
            return None
    with store.session() as db:
        data = TrainingData.load(db, context)
    if not data.examples:
        return None
    with job.stage("train"):
        model = trainer.fit(data.examples, warm_start(store, project.id, trainer, data, project.latest))
    with job.lease.session() as db:
        turn.record(db)
        now = job.project(db)
        if now.candidate or now.cold_revision != project.cold_revision:  # A retrain's model must not be replaced.
            return None
        version = add_model(db, project, (trainer, model), Cause.ROUND, data)
        propose_model(db, project.id, version)
    return f"refitted model {version} on {len(data.labels)} labels"
