"""Labelling configs that tutee writes: that of a new project, read from a file of texts, and one with a label more."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tutee.core.config import TrainingConfig
from tutee.core.data import Problem
from tutee.core.errors import TuteeError, Unusable
from tutee.core.kind import PoolItem, Reading
from tutee.core.label_config import LabelConfig
from tutee.core.schema import Schema
from tutee.encoders.pretrained import encoder_source, fetch_encoder
from tutee.encoders.sentences import fetch_sentence_encoder, sentence_source
from tutee.formats.text import rereadable
from tutee.kinds import find_kind
from tutee.kinds.base import BaseKind
from tutee.projects.admin.update import ProjectUpdate, draft_update
from tutee.projects.correcting.items import with_doubts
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
    format: str = ""  # What its file was read as, in words.
    unused_labels: int = 0  # The texts that have labels in the file, and are not among the given examples.
    problems: Sequence[Problem] = ()  # Of a corpus to correct: what gets no task.

    @cached_property
    def pool(self) -> list[PoolItem]:
        """The rows that become tasks."""
        return _with_text(self.rows)

    @property
    def label_config(self) -> str:
        unspaced = are_unspaced([item.document.text for item in self.pool])
        config = self.trainer.kind.new_config(self.labels, unspaced, self.trainer.resources.schema)
        return with_doubts(config) if self.update.corpus else config

    def preview(self, count: int) -> Iterator[str]:
        """The first texts, split into words."""
        for item in self.pool[:count]:
            try:
                yield textwrap.shorten(" | ".join(self.trainer.kind.words(item.document)), 300, placeholder=" ...")
            except Unusable as error:
                yield str(error)

    def remarks(self) -> list[str]:
        """What to tell the user of the parts of their files that are not used."""
        remarks = self.update.remarks([*self.labels, *self.trainer.resources.schema.labels])
        if blank := [item.document.id for item in self.rows if not item.document.text.strip()]:
            named = ", ".join(blank[:_NAMED_ROWS]) + (", ..." if len(blank) > _NAMED_ROWS else "")
            remarks.append(f"Rows with no text are left out ({len(blank):,}): {named}.")
        if self.unused_labels:
            remarks.append(
                f"{self.unused_labels:,} of the texts have labels in the file, which do not become annotations. "
                "To correct them, add --correct. To learn from them, give the file as --labelled too."
            )
        if self.problems:
            remarks.append(f"These get no task, and are exported as they are ({len(self.problems):,}):")
            remarks += [f"  {where}: {cause}" for where, cause in self.problems[:_NAMED_ROWS]]
        return remarks

    def prepare_encoder(self) -> None:
        name, resources = self.trainer.config.encoder, self.trainer.resources
        if encoder_source(name) and resources.encoder:
            fetch_encoder(name)
        if sentence_source(name) and resources.schema.reads_sentences:
            fetch_sentence_encoder(name)


def read_project(title: str, path: Path, reading: Reading, update: ProjectUpdate) -> NewProject:
    """Read a file of texts, and check the user's choices against it."""
    assert update.kind
    kind = find_kind(update.kind)
    with rereadable(path) as file:
        project = plan_project(title, path, kind.read_pool(file, reading), update)
        unused = _count_unused(kind, file, reading, update)
        return replace(project, format=kind.format_of(file, reading), unused_labels=unused)


def plan_project(title: str, path: Path, rows: Sequence[PoolItem], update: ProjectUpdate) -> NewProject:
    assert update.kind
    kind = find_kind(update.kind)
    if not (pool := _with_text(rows)):
        raise TuteeError(f"{path} holds no texts.")
    partner = update.options.get("partner")
    config = configure(TrainingConfig(kind.name), update.config, [partner] if partner else [])
    trainer = make_trainer(config, [item.document for item in pool], update.examples or ())
    check_strategy(trainer)
    schema = trainer.resources.schema
    default_labels = kind.editor.default_labels if schema.spans else ()
    return NewProject(
        title=title[:_LONGEST_TITLE].ljust(_SHORTEST_TITLE, "_"),
        source=path.resolve(),
        labels=update.config.get("labels") or _labels_from_examples(update, default_labels, schema),
        rows=rows,
        update=update,
        trainer=trainer,
    )


def add_label(runtime: Runtime, project_id: int, label: str) -> None:
    """Add a label to a project whose labelling config is still as tutee made it."""
    runtime.store.project(project_id)  # Raises if tutee does not know it.
    remote = runtime.label_studio.project(project_id)
    context = draft_update(runtime, remote, ProjectUpdate()).context
    kind, labels, schema = context.kind, context.targets.span_labels, context.targets.schema
    if label in labels:
        raise TuteeError(f"Project {project_id} already has the label {label!r}.")
    if not labels:
        raise TuteeError(f"A project of {context.kind.name} has no labels to add to.")
    unspaced = "granularity" not in remote["label_config"]
    old, new = (kind.new_config(names, unspaced, schema) for names in (labels, [*labels, label]))
    if context.project.corrects:
        old, new = with_doubts(old), with_doubts(new)
    if not _is_as_made(context.label_config, LabelConfig.parse(old)):
        raise TuteeError("This config is not as tutee made it. Add the label under Settings, Labeling Interface.")
    runtime.label_studio.change_project(project_id, label_config=new)
    with runtime.store.session() as db:
        enqueue(db, Job(project_id, JobName.ROUND))


def _is_as_made(config: LabelConfig, fresh: LabelConfig) -> bool:
    """Whether writing `fresh` over a config would lose nothing. An earlier release's has less in it, never more."""
    own, kept = (
        {(c.tag, c.name, c.data_key, option) for c in one.controls for option in (None, *c.labels.items())}
        for one in (config, fresh)
    )
    return own <= kept and set() < config.class_names <= fresh.class_names and len(config.texts) == len(fresh.texts)


def _count_unused(kind: BaseKind[Any], path: Path, reading: Reading, update: ProjectUpdate) -> int:
    try:
        examples = kind.read_labelled(path, reading).examples
    except TuteeError:
        return 0
    given = {example.document.text for example in update.examples or ()}
    return sum(bool(kind.parts(one.document, one.value)) for one in examples if one.document.text not in given)


def _with_text(rows: Sequence[PoolItem]) -> list[PoolItem]:
    return [item for item in rows if item.document.text.strip()]


def _labels_from_examples(update: ProjectUpdate, default_labels: Sequence[str] | None, schema: Schema) -> Sequence[str]:
    """The labels of a project for which the user named none."""
    if default_labels == ():  # The kind has no labels.
        return ()
    seen = [label for label in update.example_labels() if label not in schema.labels]
    usual = default_labels or ()
    # A small file in the usual scheme would leave the rarer labels without a button.
    is_usual_scheme = 2 * len(set(seen) - set(usual)) <= len(seen)
    if not (labels := list(dict.fromkeys([*seen, *usual])) if is_usual_scheme else seen):
        raise TuteeError("Name the labels, as in --labels title,company (with make: LABELS=title,company).")
    return labels
