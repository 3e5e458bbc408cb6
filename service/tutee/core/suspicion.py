"""What is held against the label that an item of a corpus came with."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    """One piece of evidence against a label."""

    weight: float  # Roughly, the log odds that the label is wrong.
    reason: str = ""  # For an annotator. It is empty where the evidence is too slight to mention.
    marks: list[int] = field(default_factory=list)  # The doubted ones among the label's `fine_parts`.
    words: tuple[int, int] | None = None  # Those that it is chiefly about.


@dataclass(frozen=True)
class Suspicion:
    weight: float  # Of all the evidence.
    findings: list[Finding]  # Those that are shown.
    verdict: Finding | None = None  # That of a model that did not learn from the item, once there is one.
