"""Labelling configs that tutee writes: that of a new project, read from a file of texts, and one with a label more."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tutee.core.config import TrainingConfig
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import PoolItem, Reading
from tutee.core.label_config import LabelConfig
from tutee.encoders.pretrained import SOURCES, fetch_encoder
from tutee.kinds import find_kind
from tutee.projects.admin.update import ProjectUpdate, draft_update
from tutee.projects.runtime import Runtime
from tutee.selection import check_strategy
from tutee.store.work import Job, JobName, enqueue
from tutee.text.tokens import are_unspaced
from tutee.training.configuring import configure
from tutee.training.trainer import Trainer, make_trainer

_SHORTEST_TITLE, _LONGEST_TITLE = 3, 50  # Label Studio's limits.
_NAMED_ROWS = 10


@dataclass(frozen=True)
class NewProject:
    """A project that has been read from a file and checked, before anything is made."""

    title: str
    source: Path
    labels: Sequence[str]
    rows: Sequence[PoolItem]
    update: ProjectUpdate
    trainer: Trainer[Any]

    @cached_property
    def pool(self) -> list[PoolItem]:
        """The rows that become tasks."""
        return _with_text(self.rows)

    @property
    def label_config(self) -> str:
        return self.trainer.kind.editor.config(self.labels, are_unspaced([item.document.text for item in self.pool]))

    def preview(self, count: int) -> Iterator[str]:
        """The first texts, split into words."""
        for item in self.pool[:count]:
            try:
                yield textwrap.shorten(" | ".join(self.trainer.kind.words(item.document)), 300, placeholder=" ...")
            except Unusable as error:
                yield str(error)

    def remarks(self) -> list[str]:
        """What to tell the user of the parts of their files that are not used."""
        remarks = self.update.remarks(self.labels)
        if blank := [item.document.id for item in self.rows if not item.document.text.strip()]:
            named = ", ".join(blank[:_NAMED_ROWS]) + (", ..." if len(blank) > _NAMED_ROWS else "")
            remarks.append(f"Rows with no text are left out ({len(blank):,}): {named}.")
        return remarks

    def prepare_encoder(self) -> None:
        if self.trainer.config.encoder in SOURCES:
            fetch_encoder(self.trainer.config.encoder)


def read_project(title: str, path: Path, reading: Reading, update: ProjectUpdate) -> NewProject:
    """Read a file of texts, and check the user's choices against it."""
    assert update.kind
    kind = find_kind(update.kind)
    rows = kind.read_pool(path, reading)
    if not (pool := _with_text(rows)):
        raise TuteeError(f"{path} holds no texts.")
    partner = update.options.get("partner")
    config = configure(TrainingConfig(kind.name), update.config, [partner] if partner else [])
    trainer = make_trainer(config, [item.document for item in pool])
    check_strategy(trainer)
    return NewProject(
        title=title[:_LONGEST_TITLE].ljust(_SHORTEST_TITLE, "_"),
        source=path.resolve(),
        labels=update.config.get("labels") or _labels_from_examples(update, kind.editor.default_labels),
        rows=rows,
        update=update,
        trainer=trainer,
    )


def add_label(runtime: Runtime, project_id: int, label: str) -> None:
    """Add a label to a project whose labelling config is still as tutee made it."""
    runtime.store.project(project_id)  # Raises if tutee does not know it.
    context = draft_update(runtime, runtime.label_studio.project(project_id), ProjectUpdate()).context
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


def _with_text(rows: Sequence[PoolItem]) -> list[PoolItem]:
    return [item for item in rows if item.document.text.strip()]


def _labels_from_examples(update: ProjectUpdate, default_labels: Sequence[str] | None) -> Sequence[str]:
    """The labels of a project for which the user named none."""
    if default_labels == ():  # The kind has no labels.
        return ()
    seen, usual = update.example_labels(), default_labels or ()
    # A small file in the usual scheme would leave the rarer labels without a button.
    is_usual_scheme = 2 * len(set(seen) - set(usual)) <= len(seen)
    if not (labels := list(dict.fromkeys([*seen, *usual])) if is_usual_scheme else seen):
        raise TuteeError("Name the labels, as in --labels title,company (with make: LABELS=title,company).")
    return labels
