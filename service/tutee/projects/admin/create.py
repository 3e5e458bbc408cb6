"""The two things that tutee does to a project's own content, both only on request: make one, and add a label."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tutee.core.config import TrainingConfig
from tutee.core.data import Json
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import PoolItem, Reading
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Progress
from tutee.encoders.pretrained import SOURCES, fetch_encoder
from tutee.kinds import find_kind
from tutee.projects.admin.connect import connect
from tutee.projects.admin.update import ProjectUpdate, draft
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reading import TOKENS_KEY
from tutee.selection import check_strategy
from tutee.store.database import in_chunks
from tutee.store.work import Job, JobName, enqueue
from tutee.text.tokens import are_unspaced
from tutee.training.configuring import configure
from tutee.training.trainer import Trainer, make_trainer

_SHORTEST_TITLE, _LONGEST_TITLE = 3, 50  # Label Studio's limits.


@dataclass(frozen=True)
class Plan:
    """A new project, read and checked before anything is made."""

    title: str
    labels: Sequence[str]
    pool: Sequence[PoolItem]
    changes: ProjectUpdate
    trainer: Trainer[Any]

    def preview(self, count: int) -> Iterator[str]:
        for item in self.pool[:count]:
            try:
                yield textwrap.shorten(" | ".join(self.trainer.kind.words(item.document)), 300, placeholder=" ...")
            except Unusable as error:
                yield str(error)

    def prepare_encoder(self) -> None:
        if self.trainer.config.encoder in SOURCES:
            fetch_encoder(self.trainer.config.encoder)


def plan_project(title: str, path: Path, reading: Reading, changes: ProjectUpdate) -> Plan:
    assert changes.kind
    kind = find_kind(changes.kind)
    pool = kind.read_pool(path, reading)
    if not pool:
        raise TuteeError(f"{path} holds no texts.")
    partner = changes.options.get("partner")
    config = configure(TrainingConfig(kind.name), changes.config, [partner] if partner else [])
    trainer = make_trainer(config, [item.document for item in pool])
    check_strategy(trainer)
    labels = changes.config.get("labels")
    if not labels and kind.editor.default_labels != ():
        seen, usual = changes.example_labels(), kind.editor.default_labels or ()
        # A small file in the usual scheme would leave the rarer labels without a button.
        labels = list(dict.fromkeys([*seen, *usual])) if 2 * len(set(seen) - set(usual)) <= len(seen) else seen
        if not labels:
            raise TuteeError("Name the labels, as in --labels title,company (with make: LABELS=title,company).")
    return Plan(title[:_LONGEST_TITLE].ljust(_SHORTEST_TITLE, "_"), labels or (), pool, changes, trainer)


def create_project(runtime: Runtime, plan: Plan, progress: Progress, imported: Callable[[int], None]) -> int:
    """`imported` is called with the project's id once all of its tasks are in."""
    client = runtime.label_studio
    label_config = plan.trainer.kind.editor.config(
        plan.labels, are_unspaced([item.document.text for item in plan.pool])
    )
    draft(runtime, {"id": 0, "created_at": "", "title": plan.title, "label_config": label_config}, plan.changes)
    project_id, done = client.create_project(plan.title, label_config), 0
    try:
        for chunk in in_chunks(plan.pool, 2000):
            client.import_tasks(project_id, [_task_data(item) for item in chunk])
            done += len(chunk)
            progress(done, len(plan.pool))
        imported(project_id)
        connect(runtime, project_id, plan.changes)
    except TuteeError as error:
        raise TuteeError(
            f"{error} Project {project_id} was made, with {done:,} of {len(plan.pool):,} tasks; "
            f"`tutee connect {project_id}` with the same options takes it up."
        ) from error
    return project_id


def add_label(runtime: Runtime, project_id: int, label: str) -> None:
    project = runtime.store.project(project_id)
    project.label_config = runtime.label_studio.project(project_id)["label_config"]
    context = ProjectContext(project)
    editor, labels = context.kind.editor, context.targets.label_names
    if label in labels:
        raise TuteeError(f"Project {project_id} already has the label {label!r}.")
    if not labels:
        raise TuteeError(f"A project of {context.kind.name} has no labels to add to.")
    as_made = [
        unspaced
        for unspaced in (False, True)
        if LabelConfig.parse(editor.config(labels, unspaced)) == context.label_config
    ]
    if not as_made:
        raise TuteeError("This config is not as tutee made it. Add the label under Settings, Labeling Interface.")
    runtime.label_studio.change_project(project_id, label_config=editor.config([*labels, label], as_made[0]))
    with runtime.store.session() as db:
        enqueue(db, Job(project_id, JobName.ROUND))


def _task_data(item: PoolItem) -> Json:
    document = item.document
    own_tokens = {TOKENS_KEY: document.tokens} if document.tokens else {}
    return (
        {"text": document.text} | {name: value for name, value in item.columns.items() if name != "text"} | own_tokens
    )
