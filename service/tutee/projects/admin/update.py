"""What a user asks of a project, and the project as it would then be."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tutee.core.config import TrainingConfig
from tutee.core.data import Example, Json
from tutee.core.errors import TuteeError
from tutee.core.label_config import LabelConfig
from tutee.kinds import DEFAULT_KIND, KINDS, find_kind
from tutee.projects.context import ProjectContext
from tutee.projects.jobs.schedule import next_time
from tutee.projects.runtime import Runtime
from tutee.selection import check_strategy
from tutee.store.tables.projects import Project
from tutee.training.configuring import configure


@dataclass
class ProjectUpdate:
    """What the user asked for. Whatever is left out stays as it is."""

    kind: str | None = None
    config: Json = field(default_factory=dict)
    options: Json = field(default_factory=dict)  # Columns of the project: poll_only, schedule and so on.
    examples: Sequence[Example[Any]] | None = None

    def example_labels(self) -> list[str]:
        """The commonest first."""
        if not (self.kind and self.examples):
            return []
        parts = (part for each in self.examples for part in find_kind(self.kind).parts(each.document, each.value))
        return [label for label, _ in Counter(part.label for part in parts).most_common()]

    def remarks(self, labels: Sequence[str]) -> list[str]:
        """On examples whose labels are not the project's."""
        lacking = [label for label in self.example_labels() if labels and label not in labels]
        return [
            f"The project lacks these labels of the given examples, so they are never suggested: {', '.join(lacking)}."
        ] * bool(lacking)


def draft(runtime: Runtime, remote: Json, changes: ProjectUpdate) -> Project:
    """The project as it would be stored, checked. Nothing is changed yet."""
    with runtime.store.session() as db:
        project = db.get(Project, remote["id"])
    if project and project.connected and project.created_at != remote["created_at"]:
        raise TuteeError(
            f"tutee knows another project {project.id} ({project.title}), of another Label Studio. Set a TUTEE_HOME of "
            f"its own for this one; or run `tutee disconnect {project.id}` first, to drop the other's models."
        )
    if project is None or project.created_at != remote["created_at"]:
        kind = changes.kind or kind_of(remote["label_config"])
        project = Project(
            id=remote["id"], created_at=remote["created_at"], label_config=remote["label_config"], time_zone="UTC"
        )
        project.config = TrainingConfig(kind).to_json()
    elif changes.kind not in (None, project.config["kind"]):
        raise TuteeError(f"Project {project.id} holds {project.config['kind']}. Make a new project for {changes.kind}.")
    project.title = remote["title"] or ""
    partner = changes.options.get("partner", project.partner)
    project.config = configure(TrainingConfig(**project.config), changes.config, [partner] if partner else []).to_json()
    if {"encoder", "learner"} & set(changes.config):
        project.encoder = None
    for name, value in changes.options.items():
        setattr(project, name, value)
    if {"schedule", "time_zone"} & set(changes.options):
        project.scheduled_at = next_time(project.schedule, project.time_zone, time.time()) if project.schedule else None
    find_kind(project.config["kind"]).editor.targets(LabelConfig.parse(remote["label_config"]))
    context = ProjectContext(project)
    check_strategy(context.trainer)
    return project


def kind_of(label_config: str) -> str:
    config = LabelConfig.parse(label_config)
    return next((name for name, kind in KINDS.working().items() if kind.editor.made(config)), DEFAULT_KIND)
