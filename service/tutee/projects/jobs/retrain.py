"""The cold retrain: read every task again and train from nothing, in the background.

Its model becomes the project's candidate. The next round takes that over, and first teaches it whatever was labelled
in the meantime.
"""

from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.loop.training import settle_encoder
from tutee.projects.models import add_model
from tutee.projects.runtime import JobContext
from tutee.projects.sync.scan import scan_everything
from tutee.store.database import change_project
from tutee.store.work import Job, JobName, enqueue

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
    with job.runtime.store.session() as db:
        labels = load_labels(db, context)
        examples = with_extras(db, context, labels)
    if not examples:
        return "nothing to train on yet"
    if project.cold_revision == project.revision:
        return UNCHANGED
    with job.stage("train"):
        model = context.trainer.fit(examples)
    with job.lease.session() as db:
        version = add_model(db, context, model, "retrain", len(labels))
        change_project(db, project.id, candidate=version, cold_revision=project.revision)
        enqueue(db, Job(project.id, JobName.ROUND))
    return f"trained model {version} from cold on {len(labels)} labels"
