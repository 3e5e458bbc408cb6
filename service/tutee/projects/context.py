"""A stored project, read into the objects that work on it."""

import hashlib
import json
from dataclasses import replace
from functools import cached_property
from typing import Any

from tutee.core.config import TrainingConfig
from tutee.core.data import Part, Prediction
from tutee.core.label_config import LabelConfig
from tutee.encoders.tuned import Tuning
from tutee.kinds import find_kind, find_learner
from tutee.selection.batches import batch_size
from tutee.store.tables.labels import TargetHistory
from tutee.store.tables.projects import Project
from tutee.training.teachers import DEFAULT_BUDGET, PREDICTIONS, TeacherChoice
from tutee.training.trainer import Trainer, make_trainer


class ProjectContext:
    def __init__(self, project: Project) -> None:
        self.project = project
        chosen = TrainingConfig(**project.config)
        self.kind = find_kind(chosen.kind)
        self.label_config = LabelConfig.parse(project.label_config)
        self.history = project.history or TargetHistory()  # A project that is not stored yet has none.
        self.targets = self.kind.editor.targets(
            self.label_config.narrowed(chosen.options.get("only", [])), self.history.learned
        )
        self.config = replace(
            chosen,
            encoder=project.encoder or chosen.encoder,
            labels=list(self.targets.span_labels),
            schema=self.targets.schema.to_json(),
        )

    @cached_property
    def trainer(self) -> Trainer[Any]:
        """The trainer of the rounds. The kind's default learner stands in for a slow one."""
        return make_trainer(replace(self.config, learner=None) if self.slow_trainer else self.config)

    @cached_property
    def slow_trainer(self) -> Trainer[Any] | None:
        """The trainer of the project's learner, if that is too slow for the rounds."""
        learner = self.config.learner or self.kind.default_learner
        is_slow = learner != self.kind.default_learner and find_learner(self.kind, learner).capabilities.slow
        return make_trainer(self.config) if is_slow else None

    @property
    def teacher(self) -> TeacherChoice:
        return teacher_of(self.project)

    @property
    def chosen_trainer(self) -> Trainer[Any]:
        """The trainer of the project's learner, slow or not."""
        return self.slow_trainer or self.trainer

    @property
    def tuning(self) -> Tuning | None:
        """The project's tuned encoder, unless the project has since been given another to work with."""
        tuning = self.project.tuning
        return tuning if tuning and tuning.encoder == self.chosen_trainer.config.encoder else None

    @property
    def slow_hash(self) -> str | None:
        """The config hash of the models that are trained beside the rounds', if any are."""
        return config_hash(self.chosen_trainer, bool(self.tuning)) if self.slow_trainer or self.tuning else None

    @cached_property
    def config_hash(self) -> str:
        return config_hash(self.trainer)

    def renamed(self, prediction: Prediction[Any]) -> Prediction[Any]:
        """A prediction under its labels' present names. A pinned or paused model may be older than a rename."""
        renames = self.history.renames
        if not renames or prediction.value is None:
            return prediction
        parts = {Part(renames.get(label, label), place): why for (label, place), why in prediction.parts.items()}
        return replace(
            prediction,
            value=self.kind.renamed(prediction.value, renames),
            parts=parts,
            alternatives=lambda: [self.kind.renamed(other, renames) for other in prediction.alternatives()],
        )

    def batch(self, labelled: int) -> int:
        return batch_size(labelled, self.config.batch)


def teacher_of(project: Project) -> TeacherChoice:
    budget = DEFAULT_BUDGET if project.teacher_budget is None else project.teacher_budget
    return TeacherChoice(project.teacher or PREDICTIONS, project.teacher_model, project.teacher_key_env, budget)


def config_hash(trainer: Trainer[Any], tuned: bool = False) -> str:
    """Equal for trainers whose models are of one sort. Tuned ones are, whichever run tuned their encoder."""
    config = trainer.config
    encoder = f"{config.encoder}, tuned" if tuned or trainer.tuned else config.encoder
    return digest([config.kind, config.learner, encoder, config.seed, trainer.resources.options])


def digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=12).hexdigest()
