"""What a user asks of a project, and the project as it would then be."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from tutee.core.config import TrainingConfig
from tutee.core.data import Example, Json
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import LabelConfig
from tutee.evaluation.estimate import FEWEST_CHECKS
from tutee.kinds import DEFAULT_KIND, KINDS, find_kind
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.items import as_shown, items_of
from tutee.projects.jobs.schedule import next_time
from tutee.projects.runtime import Runtime
from tutee.projects.teacher.choosing import check_teacher, with_own_settings
from tutee.selection import check_strategy
from tutee.store.corpora import SourceFile
from tutee.store.projects import ProjectOptions, find_project, set_choices, unsaved_project
from tutee.store.tables.projects import Project
from tutee.store.tasks import annotated_ids, find_tasks
from tutee.training.configuring import configure
from tutee.training.teachers import NONE
from tutee.training.tuning import check_tunable

NO_MODEL = (
    "A project that corrects a corpus keeps no model, so it has none to export, pin, teach, tune or test on gold. "
    "Export its `corpus`, and run `tutee train` on that."
)


@dataclass(frozen=True)
class ProjectUpdate:
    """What the user asked for. Whatever is left out stays as it is."""

    kind: str | None = None
    config: Json = field(default_factory=dict)  # Settings and learner options, as `configure` takes them.
    options: ProjectOptions = field(default_factory=ProjectOptions)
    examples: Sequence[Example[Any]] | None = None
    gold: Sequence[Example[Any]] | None = None  # The team's own test set. An empty one takes the last back.
    corpus: Sequence[SourceFile] | None = None  # The files that a new project corrects.

    @property
    def chooses_encoder(self) -> bool:
        return "encoder" in self.config or "learner" in self.config

    def example_labels(self) -> list[str]:
        """The labels that the given examples use, the commonest first."""
        if not (self.kind and self.examples):
            return []
        parts = (part for each in self.examples for part in find_kind(self.kind).parts(each.document, each.value))
        return [label for label, _ in Counter(part.label for part in parts).most_common()]

    def remarks(self, labels: Sequence[str]) -> list[str]:
        """What to tell the user if the examples have labels that the project lacks."""
        lacking = ", ".join(label for label in self.example_labels() if label not in labels)
        if not (labels and lacking):
            return []
        return [f"The project lacks these labels of the given examples, so they are never suggested: {lacking}."]


@dataclass(frozen=True)
class Draft:
    """An update that has been checked, and not yet applied."""

    update: ProjectUpdate
    remote: Json  # The project in Label Studio.
    context: ProjectContext  # The project as it would be stored, under its labelling config of now.
    is_known: bool  # Whether the store has it.

    @property
    def project(self) -> Project:
        return self.context.project

    def with_examples(self, examples: Sequence[Example[Any]]) -> Draft:
        """The same with a head start, whose file cannot be read before the project's kind is known."""
        return replace(self, update=replace(self.update, examples=examples))

    def with_gold(self, examples: Sequence[Example[Any]] | None) -> Draft:
        """The same with a gold file's examples to estimate on. None goes back to the check tasks."""
        if examples is not None and self.project.corrects:
            raise TuteeError(NO_MODEL)
        return replace(self, update=replace(self.update, gold=[] if examples is None else checked_gold(examples)))


def checked_gold(examples: Sequence[Example[Any]]) -> Sequence[Example[Any]]:
    if len(examples) < FEWEST_CHECKS:
        raise TuteeError(
            f"A gold file needs {FEWEST_CHECKS} usable labelled texts for a figure, and has {len(examples)}."
        )
    return examples


def draft_update(runtime: Runtime, remote: Json, update: ProjectUpdate) -> Draft:
    """Check an update against a project in Label Studio. Nothing is changed."""
    stored = _stored(runtime, remote)
    kind = stored.config["kind"] if stored else update.kind or kind_of(remote["label_config"])
    if update.kind not in (None, kind):
        raise TuteeError(f"Project {remote['id']} holds {kind}. Make a new project for {update.kind}.")
    project = stored or unsaved_project(
        remote["id"], remote["created_at"], remote["title"] or "", remote["label_config"], TrainingConfig(kind)
    )
    project.label_config = remote["label_config"]  # On this copy alone: the round takes a new config in.
    update = replace(update, kind=kind, options=with_own_settings(project, _with_next_run(project, update.options)))
    partner = update.options.get("partner", project.partner)
    old_config = TrainingConfig(**project.config)
    config = configure(old_config, update.config, [partner] if partner else [])
    set_choices(project, config, update.options, update.chooses_encoder)
    context = ProjectContext(project)
    check_strategy(context.trainer)
    check_teacher(context, remote)
    if project.corrects:
        if project.cotrain or project.tune or update.gold or update.options.get("teacher", NONE) != NONE:
            raise TuteeError(NO_MODEL)
        if stored and config.options != old_config.options:
            _check_same_screen(runtime, context, old_config)
    if project.tune:
        if update.options.get("tune") and not project.schedule:
            raise TuteeError(
                "--tune is for the scheduled retrain, so give --schedule too. "
                f"To tune once, run `tutee retrain {project.id} --tune`."
            )
        check_tunable(context.chosen_trainer)
    return Draft(update, remote, context, is_known=stored is not None)


def _check_same_screen(runtime: Runtime, context: ProjectContext, old_config: TrainingConfig) -> None:
    """Refuse options that show reviewed items in another way, since a correction is what differs from that."""
    project = context.project
    before = ProjectContext(unsaved_project(project.id, "", "", project.label_config, old_config))
    before.project.history = project.history
    with runtime.store.session() as db:
        reviewed = list(find_tasks(db, project.id, annotated_ids(db, project.id)).values())
    for _, item in items_of(context, reviewed):
        with suppress(Unusable):
            if as_shown(before, item) != as_shown(context, item):
                raise TuteeError(
                    "That would change what the reviewed items were shown with, and so what counts as corrected. "
                    "Export the `corpus`, and make a new project of it with these options."
                )


def kind_of(label_config: str) -> str:
    """The kind whose editor made a labelling config, or else the default kind."""
    config = LabelConfig.parse(label_config)
    return next((name for name, kind in KINDS.working().items() if kind.editor.made(config)), DEFAULT_KIND)


def _stored(runtime: Runtime, remote: Json) -> Project | None:
    """The store's copy of a project. A disconnected one that only shares its id does not count."""
    with runtime.store.session() as db:
        project = find_project(db, remote["id"])
    if project is None or project.created_at == remote["created_at"]:
        return project
    if project.connected:
        raise TuteeError(
            f"tutee knows another project {project.id} ({project.title}), of another Label Studio. Set a TUTEE_HOME of "
            f"its own for this one; or run `tutee disconnect {project.id}` first. Export what you need of the other, "
            "since its labels and models are then dropped."
        )
    return None


def _with_next_run(project: Project, options: ProjectOptions) -> ProjectOptions:
    if "schedule" not in options and "time_zone" not in options:
        return options
    schedule = options.get("schedule", project.schedule)
    time_zone = options.get("time_zone", project.time_zone)
    return options | {"scheduled_at": next_time(schedule, time_zone, time.time()) if schedule else None}
