"""Ballots: who voted for which part of a text, without the text.

Reliabilities are fitted on all of a project's ballots whenever one changes, so a ballot is small enough to store.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

LEAD = -1  # Stands among the voters for a verdict.
NOBODY = 0  # Stands for the author of an annotation that names none.


class Vote(StrEnum):
    """What one voter says of a part. A ruling on a part is one of these too."""

    YES = "+"
    NO = "-"
    UNKNOWN = "?"


class Contest(NamedTuple):
    """A part that some voters have and others lack."""

    label: str
    votes: str  # A Vote for each voter.
    rivals: tuple[int, ...] = ()  # The ballot's other contests that cannot be right if this one is.
    truth: bool | None = None  # Known where a verdict, a ground truth or a trusted person decides.


@dataclass(frozen=True)
class Ballot:
    """The votes on one text."""

    voters: tuple[int, ...]
    agreed: dict[str, int]  # By label, the number of parts that every voter has.
    contests: tuple[Contest, ...]
    is_whole: bool = False  # Whether the contests are whole values, of which one must win for there to be a label.

    def doubt(self, ruling: str) -> float:
        """How much the text needs a lead: 1 for each part in dispute, and a little for each that was outvoted."""
        outvoted = sum(contest.truth is None for contest in self.contests) - ruling.count(Vote.UNKNOWN)
        return ruling.count(Vote.UNKNOWN) + min(outvoted, 99) / 100
