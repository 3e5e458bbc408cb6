"""The cold retrain: read every task again and train from nothing, in the background.

Its model becomes the project's candidate. The next round takes that over, and first teaches it whatever was labelled
in the meantime.
"""

from tutee.projects.context import ProjectContext
from tutee.projects.correcting.search import search_again
from tutee.projects.loop.training import settle_encoder
from tutee.projects.models import add_model
from tutee.projects.runtime import JobContext
from tutee.projects.sync.scan import scan_everything
from tutee.projects.training_data import TrainingData
from tutee.store.models import propose_model
from tutee.store.tables.models import Cause

UNCHANGED = "nothing changed since the last retrain"


def read_everything(job: JobContext) -> ProjectContext:
    with job.stage("sync"):
        scan_everything(job)
        settle_encoder(job)
    return ProjectContext(job.project())


def retrain(job: JobContext) -> str:
    if job.project().paused:
        return "nothing is trained while the project is paused"
    context = read_everything(job)
    project = context.project
    if context.project.corrects:
        with job.lease.session() as db:
            search_again(db, project.id)
        return "began to look for errors afresh, in the corpus as it has been corrected"
    with job.runtime.store.session() as db:
        data = TrainingData.load(db, context)
    if not data.examples:
        return "nothing to train on yet"
    if project.cold_revision == project.revision:
        return UNCHANGED
    with job.stage("train"):
        model = context.trainer.fit(data.examples)
    with job.lease.session() as db:
        version = add_model(db, project, (context.trainer, model), Cause.RETRAIN, data)
        propose_model(db, project.id, version)
    return f"trained model {version} from cold on {len(data.labels)} labels"
