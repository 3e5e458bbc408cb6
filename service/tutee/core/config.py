"""The options that say how to learn, as plain values: a project stores them, and so does a model file."""

from dataclasses import asdict, dataclass, field

from tutee.core.data import Json


@dataclass(frozen=True)
class TrainingConfig:
    kind: str
    learner: str | None = None  # None is the kind's default.
    strategy: str = "auto"
    batch: int | None = None  # None lets the batch grow with the labels.
    encoder: str = "auto"
    seed: int = 0
    labels: list[str] = field(default_factory=list)
    facts: str = ""  # The contents, not a path: workers on other hosts need them too.
    word_lists: dict[str, list[str]] = field(default_factory=dict)
    head_rules: str = ""
    use_tags: bool = False

    def to_json(self) -> Json:
        return asdict(self)
