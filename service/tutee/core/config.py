"""The settings that say how to learn, as plain values: a project stores them, and so does a model file."""

from dataclasses import asdict, dataclass, field
from typing import Annotated

from msgspec import Meta

from tutee.core.data import Json


@dataclass(frozen=True)
class TrainingConfig:
    kind: str
    learner: str | None = None  # None is the kind's default.
    strategy: str = "auto"
    batch: Annotated[int, Meta(ge=1)] | None = None  # None lets the batch grow with the labels.
    encoder: str = "auto"
    seed: Annotated[int, Meta(ge=0)] = 0
    labels: list[str] = field(default_factory=list)
    # The options of the kind and its learners. A file's contents are here, not its path: other hosts need them too.
    options: Json = field(default_factory=dict)
    schema: Json = field(default_factory=dict)  # A Schema, from the labelling config or from the examples.

    def to_json(self) -> Json:
        return asdict(self)
