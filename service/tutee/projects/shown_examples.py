"""Labelled examples that an editor shows beside a task. They put one task's words into another's prediction."""

from collections.abc import Callable, Sequence

from tutee.core.data import Document, Json
from tutee.core.kind import ShowsExamples
from tutee.label_studio.predictions import ours
from tutee.label_studio.protocol import LabelStudio, all_tasks
from tutee.projects.context import ProjectContext, digest
from tutee.projects.training_data import TrainingData
from tutee.store.database import Store

_QUOTES = "tutee_quotes"  # In an item's meta: a digest of each text that it shows.


def example_items(store: Store, context: ProjectContext) -> Callable[[Document], list[Json]]:
    """What gives the items to add to a text's result. It shows people's labels that are learned from, and no others."""
    editor, resources = context.kind.editor, context.trainer.resources
    if not isinstance(editor, ShowsExamples):
        return lambda document: []
    with store.session() as db:
        data = TrainingData.load(db, context)
    examples = [one for one in (*data.given, *data.labels) if one.weight >= 1]
    rejected = context.kind.rejected(examples, resources)
    show = editor.examples_for(context.targets, [e for at, e in enumerate(examples) if at not in rejected], resources)
    return lambda document: [item | {"meta": {_QUOTES: _digests(quoted)}} for item, quoted in show(document)]


def withdraw_stale_examples(store: Store, studio: LabelStudio, context: ProjectContext) -> None:
    """Take out of tutee's predictions whatever shows a text that is no longer labelled."""
    if not isinstance(context.kind.editor, ShowsExamples):
        return
    with store.session() as db:
        present = set(_digests([example.document for example in TrainingData.load(db, context).examples]))
    for prediction in [one for task in all_tasks(studio, context.project.id) for one in ours(task)]:
        kept = [item for item in prediction["result"] if present.issuperset(item.get("meta", {}).get(_QUOTES, ()))]
        if kept != prediction["result"]:
            studio.update_prediction(prediction["id"], result=kept)


def _digests(documents: Sequence[Document]) -> list[str]:
    return [digest(document.text) for document in documents]
