"""A project's model for use elsewhere, where there is no teacher."""

from collections.abc import Sequence
from typing import Any

from tutee.core.data import Example
from tutee.core.learner import Model, Progress
from tutee.projects.models import Loaded
from tutee.store.database import Store
from tutee.store.tasks import load_documents
from tutee.store.teacher_answers import open_answered
from tutee.text.batches import batches
from tutee.training.distillation import distil

_MOST_TASKS, _MOST_CHARACTERS = 3000, 500_000


def student_of(
    store: Store, project_id: int, loaded: Loaded, labels: Sequence[Example[Any]], progress: Progress
) -> tuple[Model[Any], str]:
    """Distil a model of `labels` and its teacher over the open tasks that have an answer. Returns a note too."""
    trainer, model = loaded
    with store.session() as db:
        pool = load_documents(db, project_id, open_answered(db, project_id, _MOST_TASKS))
    pool = pool[next(batches((len(document.text) for document in pool), _MOST_CHARACTERS), slice(0))]
    note = (
        f"It needs no teacher: it was distilled over {len(pool):,} tasks that the teacher has answered. The estimate "
        "is of the model that taught it, so the file has none; `tutee evaluate` scores it on a file of your own."
    )
    return distil(model, trainer, labels, pool, progress), note
