"""The cold retrain: read every task again and train from nothing, in the background.

Its model becomes the project's candidate. The next round takes that over, and first teaches it whatever was labelled
in the meantime.
"""

from tutee.projects.context import Setup
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.loop.training import settle_encoder
from tutee.projects.models import add_model
from tutee.projects.runtime import Running
from tutee.projects.sync.reconcile import finish_scan, start_scan
from tutee.store.database import change_project
from tutee.store.work import Job, want

UNCHANGED = "nothing changed since the last retrain"


def read_everything(running: Running) -> Setup:
    with running.stage("sync"):
        start_scan(running)
        finish_scan(running)
        settle_encoder(running)
    return Setup(running.project())


def retrain(running: Running) -> str:
    if running.project().paused:
        return "nothing is trained while the project is paused"
    setup = read_everything(running)
    project = setup.project
    with running.runtime.store.session() as db:
        labels = load_labels(db, setup)
        examples = with_extras(db, setup, labels)
    if not examples:
        return "nothing to train on yet"
    if project.cold_revision == project.revision:
        return UNCHANGED
    with running.stage("train"):
        model = setup.trainer.fit(examples)
    with running.lease.session() as db:
        version = add_model(db, setup, model, "retrain", len(labels))
        change_project(db, project.id, candidate=version, cold_revision=project.revision)
        want(db, Job(project.id, "round"))
    return f"trained model {version} from cold on {len(labels)} labels"
