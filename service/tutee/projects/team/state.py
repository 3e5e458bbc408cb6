"""The state documents in which the team's jobs keep what they have found. Scores and shares are in 0-100."""

from dataclasses import dataclass, field
from typing import ClassVar

from tutee.consensus.habits import Habit
from tutee.core.data import Json
from tutee.evaluation.estimate import Interval
from tutee.evaluation.people import Assessment
from tutee.store.database import Transaction
from tutee.store.state import delete_state
from tutee.store.tables.team import Standing


@dataclass(frozen=True)
class PairAgreement:
    people: tuple[int, int]
    tasks: int
    score: float


@dataclass(frozen=True)
class LabelAgreement:
    label: str
    parts: int  # Marked by either person of a pair, over all pairs.
    score: float


@dataclass(frozen=True)
class Agreement:
    """On the latest shared tasks."""

    tasks: int
    measure: str
    score: float | None  # None where there are only questions.
    labels: list[LabelAgreement]  # The lowest first, as are the pairs.
    pairs: list[PairAgreement]
    alphas: dict[str, float | None]  # Krippendorff's, in -1 to 1, by question.
    not_blind: int  # The tasks on which several people began from a suggestion.


@dataclass(frozen=True)
class Person:
    id: int
    labels: int
    seconds: float | None  # The median time for a task.
    suggestions: int  # How many of their latest tasks had one,
    changed: int  # and how many of those they changed.
    on_gold: Assessment | None
    on_shared: Assessment | None
    accepts: Habit | None


@dataclass(frozen=True)
class Survey:
    """All that can be said of the people without training a model."""

    NAME: ClassVar[str] = "team survey"
    VERSION: ClassVar[int] = 1
    basis: str  # A digest of what it was made from.
    revision: int
    names: dict[int, str]
    people: list[Person]
    agreement: Agreement | None


@dataclass(frozen=True)
class Trial:
    """One person's labels, judged by models of the others'."""

    basis: str
    at: float
    assessment: Assessment


@dataclass
class Trials:
    NAME: ClassVar[str] = "team trials"
    VERSION: ClassVar[int] = 1
    by_person: dict[int, Trial] = field(default_factory=dict)


@dataclass(frozen=True)
class Alternatives:
    """By task, what a model that learned none of the doubtful labels makes of each, as a row."""

    NAME: ClassVar[str] = "team alternatives"
    VERSION: ClassVar[int] = 1
    digests: dict[int, str] = field(default_factory=dict)  # The labels', at the time.
    rows: dict[int, Json] = field(default_factory=dict)


@dataclass(frozen=True)
class Effect:
    """What a change to a person's standing would do."""

    changed: int  # Labels,
    lost: int
    gained: int
    before: Interval | None  # and the score of a model on the same texts.
    after: Interval | None
    tested_on: str


@dataclass(frozen=True)
class Proposal:
    """A change of standing that a lead is considering. The effect follows from a job."""

    NAME: ClassVar[str] = "team proposal"
    VERSION: ClassVar[int] = 1
    person: int
    standing: Standing
    effect: Effect | None = None


def delete_team_state(db: Transaction, project_id: int) -> None:
    """Delete the documents that quote texts."""
    delete_state(db, project_id, Survey)
    delete_state(db, project_id, Trials)
    delete_state(db, project_id, Alternatives)
