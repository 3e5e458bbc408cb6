"""A project's model for use elsewhere, where there is no teacher."""

from typing import Any

from tutee.core.learner import Model, Progress
from tutee.projects.context import ProjectContext
from tutee.projects.models import Loaded
from tutee.projects.training_data import TrainingData
from tutee.store.database import Store
from tutee.store.tasks import load_documents
from tutee.store.teacher_answers import open_answered
from tutee.text.batches import batches
from tutee.training.distillation import distil

_MOST_TASKS, _MOST_CHARACTERS = 3000, 500_000


def student_of(store: Store, context: ProjectContext, loaded: Loaded, progress: Progress) -> tuple[Model[Any], str]:
    """Distil a model and its teacher over the open tasks that the teacher has answered. Returns a note on that too."""
    trainer, model = loaded
    with store.session() as db:
        labels = TrainingData.load(db, context).examples
        pool = load_documents(db, context.project.id, open_answered(db, context.project.id, _MOST_TASKS))
    pool = pool[next(batches((len(document.text) for document in pool), _MOST_CHARACTERS), slice(0))]
    note = (
        f"It needs no teacher: it was distilled over {len(pool):,} tasks that the teacher has answered. The estimate "
        "is of the model with its teacher, so the file has none; `tutee evaluate` scores it on a file of your own."
    )
    return distil(model, trainer, labels, pool, progress), note
