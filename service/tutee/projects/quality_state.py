"""The state documents in which evaluation and the search for label issues keep what they have found."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from tutee.core.data import Document, Json, Prediction
from tutee.evaluation.contradictions import Opinion
from tutee.evaluation.gate import GateVerdict
from tutee.evaluation.label_issues import IssueCause, LabelIssue
from tutee.evaluation.snapshots import Snapshot
from tutee.evaluation.stopping import Advice, History
from tutee.kinds.base import BaseKind
from tutee.projects.context import digest
from tutee.projects.teacher.state import TeacherComparison
from tutee.store.database import Transaction
from tutee.store.state import delete_state


class Entry(NamedTuple):
    """One value in a cell of the filled pool."""

    value: str
    certainty: float


@dataclass(frozen=True)
class CheckPrediction:
    text: str  # A digest: the prediction says nothing about an edited text.
    row: Json | None
    cells: dict[str, list[Entry]]

    @classmethod
    def of(cls, kind: BaseKind[Any], document: Document, prediction: Prediction[Any]) -> CheckPrediction:
        cells = kind.to_cells(document, prediction)
        return cls(
            digest(document),
            None if prediction.value is None else kind.to_row(document, prediction.value),
            {column: [Entry(value, float(sure)) for value, sure in entries] for column, entries in cells.items()},
        )

    def value(self, kind: BaseKind[Any], document: Document) -> Any:
        return None if self.row is None else kind.from_row(document, self.row)


@dataclass
class CheckPredictions:
    """One model's predictions of the check tasks, cross-fitted where it learned them. Keyed by its version."""

    NAME: ClassVar[str] = "check predictions"
    VERSION: ClassVar[int] = 1
    by_task: dict[str, CheckPrediction] = field(default_factory=dict)

    def get(self, document: Document) -> CheckPrediction | None:
        found = self.by_task.get(document.id)
        return found if found and found.text == digest(document) else None


@dataclass(frozen=True)
class Baseline:
    """What the gate compares new models with: the snapshot of the best one."""

    NAME: ClassVar[str] = "baseline"
    VERSION: ClassVar[int] = 1
    snapshot: Snapshot


@dataclass(frozen=True)
class Suspect:
    """A label that came between the best model and one that tripped the gate."""

    task: int
    digest: str | None = None  # The label's, when it was examined.
    label: str = ""  # In words.
    reason: str = ""
    chance: float = 0.0  # Roughly, that it is wrong; 0 unless the best model mostly contradicts it.


@dataclass(frozen=True)
class Judgement:
    """The gate's last verdict on a model of the rounds, and the advice on stopping that came with it."""

    NAME: ClassVar[str] = "judgement"
    VERSION: ClassVar[int] = 1
    verdict: GateVerdict
    summary: str
    model: int
    against: int | None
    suspects: list[Suspect]  # The most suspect first.
    stopping: Advice


@dataclass(frozen=True)
class Handover:
    """The gate's last verdict on a slow learner's model."""

    NAME: ClassVar[str] = "handover"
    VERSION: ClassVar[int] = 1
    summary: str
    against: int | None = None  # The quick learner's best model at the time.


@dataclass(frozen=True)
class PaceHistory:
    """How fast the models of one config have been learning."""

    NAME: ClassVar[str] = "pace history"
    VERSION: ClassVar[int] = 1
    config_hash: str
    history: History


@dataclass(frozen=True)
class ListedIssue:
    """A label issue. It stands while the label, and its near-copy's, have these digests."""

    task: int
    cause: IssueCause
    reason: str
    other: int | None
    digest: str | None
    other_digest: str | None


@dataclass(frozen=True)
class LabelIssues:
    """The issues of a project's labels, the worst first. Dismissed ones are among them."""

    NAME: ClassVar[str] = "label issues"
    VERSION: ClassVar[int] = 1
    issues: list[ListedIssue]


@dataclass
class ContradictionSearch:
    """A search for labels that models contradict. One is kept under the key `finished`, and one under `running`."""

    NAME: ClassVar[str] = "contradiction search"
    VERSION: ClassVar[int] = 1
    revision: int
    digests: dict[int, str]  # Of the labels that it began with, by task.
    first: dict[str, Opinion] = field(default_factory=dict)
    second: dict[str, Opinion] = field(default_factory=dict)
    found: list[LabelIssue] = field(default_factory=list)


def delete_quality_state(db: Transaction, project_id: int) -> None:
    """Delete every document of this module. The next evaluation starts anew."""
    delete_state(db, project_id, CheckPredictions)
    delete_state(db, project_id, Baseline)
    delete_state(db, project_id, Judgement)
    delete_state(db, project_id, Handover)
    delete_state(db, project_id, TeacherComparison)
    delete_state(db, project_id, PaceHistory)
    delete_state(db, project_id, LabelIssues)
    delete_state(db, project_id, ContradictionSearch)
