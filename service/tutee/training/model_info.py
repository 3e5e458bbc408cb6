"""What a model file says about itself."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tutee.core.data import Example
from tutee.training.trainer import Trainer


@dataclass(frozen=True)
class ModelInfo:
    """What a model file says of itself. Only a project's export has a project and a version."""

    kind: str
    learner: str | None
    encoder: str
    labels: tuple[str, ...] = ()
    trained_on: int | None = None  # Labelled examples.
    date: str | None = None  # The day of its training in UTC, as YYYY-MM-DD.
    project: int | None = None
    title: str | None = None  # The project's.
    version: int | None = None
    metric: str | None = None
    score: float | None = None  # Estimated on the project's check tasks, with its 95% interval.
    low: float | None = None
    high: float | None = None
    checks: int | None = None
    full_score: float | None = None  # For a small model: that of the model which taught it, on the same labels.
    taught: bool | None = None  # True if it has learned to weigh in a teacher's answers.
    tuned: bool = False  # Whether it has a fine-tuned encoder, which the file holds.

    @classmethod
    def of(cls, trainer: Trainer[Any], examples: Sequence[Example[Any]], at: float | None = None) -> ModelInfo:
        """Describe a model that was trained on `examples`, at a time that by default is now."""
        config, kind = trainer.config, trainer.kind
        seen = {part.label for example in examples for part in kind.parts(example.document, example.value)}
        labels = tuple(config.labels or sorted(seen))
        date = time.strftime("%Y-%m-%d", time.gmtime(at))
        return cls(
            config.kind,
            config.learner,
            config.encoder,
            labels,
            len(examples),
            date,
            metric=trainer.resources.schema.metric or kind.metric,
            taught=(kind.takes_teacher and any(example.document.teacher for example in examples)) or None,
            tuned=trainer.tuned is not None,
        )
