"""Disputes and doubtful labels, each with its answers side by side, and a lead's verdicts on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tutee.consensus.ballots import LEAD, Vote
from tutee.core.data import Document, Json, Prediction
from tutee.core.errors import TuteeError
from tutee.evaluation.label_issues import IssueCause
from tutee.formats.shared import dispute_notice, last_words, voter_of
from tutee.projects.context import ProjectContext, digest
from tutee.projects.quality_state import ListedIssue
from tutee.projects.reports.quality import dismiss_issue, open_issues, restore_issue
from tutee.projects.sync.reading import SharedTask, read_answer, read_stored_tasks
from tutee.projects.sync.tasks import reread_tasks
from tutee.projects.team.state import Alternatives
from tutee.store import team
from tutee.store.ballots import shared_ids
from tutee.store.database import Transaction
from tutee.store.labels import TaskLabel, find_labels
from tutee.store.state import read_state
from tutee.store.tasks import load_annotations, load_documents
from tutee.store.work import Job, JobName, enqueue

OUTVOTED = 0.01  # The least doubt of a task on which people differ.
_DOUBTFUL_LABELS = 30


@dataclass
class Option:
    """One answer to a task that a lead can choose."""

    key: str  # A digest of the value, so that a verdict is for the answer that was on the screen.
    value: Any
    people: list[int] = field(default_factory=list)  # Those who gave it.
    by_model: bool = False
    is_label: bool = False  # Whether it is what models learn now.
    only_here: list[tuple[str, str]] = field(default_factory=list)  # Labels and words that another option lacks.


@dataclass(frozen=True)
class Case:
    """A task to settle."""

    document: Document
    reason: str
    options: list[Option]


def doubtful_labels(db: Transaction, project_id: int) -> list[ListedIssue]:
    """The worst label issues that are not disputes."""
    issues = (issue for issue in open_issues(db, project_id) if issue.cause != IssueCause.DISAGREEMENT)
    return list(issues)[:_DOUBTFUL_LABELS]


def worst_cases(db: Transaction, context: ProjectContext, count: int) -> list[Case]:
    """First the tasks in dispute, then the doubtful labels, and then the tasks on which somebody was outvoted."""
    project_id = context.project.id
    reasons = {issue.task: issue.reason for issue in doubtful_labels(db, project_id)}
    settled = team.load_decisions(db, project_id, reasons).verdicts
    order = [
        *shared_ids(db, project_id, least_doubt=1, limit=count),
        *(task_id for task_id in reasons if task_id not in settled),
        *shared_ids(db, project_id, OUTVOTED, limit=2 * count),
    ]
    return _cases(db, context, [*dict.fromkeys(order)][:count], reasons)


def settle(db: Transaction, context: ProjectContext, task_id: int, key: str) -> None:
    """Make the option with this key the task's label. Call this within `Store.changing`."""
    for case in _cases(db, context, [task_id], {}):
        for option in (option for option in case.options if option.key == key):
            prediction = Prediction(option.value, 1.0)
            result = context.kind.editor.to_result(
                context.targets, case.document, prediction, context.trainer.resources
            )
            return _record(db, context, task_id, result)
    raise TuteeError(f"Task {task_id} has changed, and no longer has that answer. Look at it again.")


def settle_as(db: Transaction, context: ProjectContext, task_id: int, person: int) -> None:
    """Make one person's annotation the task's label. Call this within `Store.changing`."""
    annotations = load_annotations(db, context.project.id, [task_id])[task_id]
    own = last_words([one for one in annotations if voter_of(one) == person])
    documents = load_documents(db, context.project.id, [task_id])
    if not (own and documents):
        raise TuteeError(f"That person has not labelled task {task_id}.")
    read_answer(context, documents[0], own[0])  # Raises if it cannot be a label.
    _record(db, context, task_id, own[0].result)


def unsettle(db: Transaction, context: ProjectContext, task_id: int) -> None:
    """Take a verdict back. Call this within `Store.changing`."""
    if not team.remove_verdict(db, context.project.id, task_id):
        raise TuteeError(f"Task {task_id} has no verdict.")
    restore_issue(db, context.project.id, task_id)
    _follow(db, context, task_id)


def _record(db: Transaction, context: ProjectContext, task_id: int, result: list[Json]) -> None:
    team.set_verdict(db, context.project.id, task_id, result)
    dismiss_issue(db, context.project.id, task_id)
    _follow(db, context, task_id)


def _follow(db: Transaction, context: ProjectContext, task_id: int) -> None:
    reread_tasks(db, context.project, [task_id])
    for name in (JobName.ROUND, JobName.LABEL_ISSUES):
        enqueue(db, Job(context.project.id, name))


def _cases(db: Transaction, context: ProjectContext, ids: Sequence[int], reasons: dict[int, str]) -> list[Case]:
    project_id, kind = context.project.id, context.kind
    readings, labels = read_stored_tasks(db, context, ids), find_labels(db, project_id, ids)
    alternatives = read_state(db, project_id, Alternatives) or Alternatives()
    cases = []
    for document in load_documents(db, project_id, ids):
        task_id = int(document.id)
        read, label, options = readings.get(task_id), labels.get(task_id), _Options(context, document)
        if read is None or label is None:
            continue
        if isinstance(read, TaskLabel):
            options.find(kind.from_row(document, read.row)).people.append(voter_of(read.annotation))
        else:
            for opinion in (opinion for opinion in read.poll.opinions if opinion.voter != LEAD):
                options.find(opinion.value).people.append(opinion.voter)
        if label.row:
            options.find(kind.from_row(document, label.row)).is_label = True
        if task_id in alternatives.rows and alternatives.digests[task_id] == label.digest:
            options.find(kind.from_row(document, alternatives.rows[task_id])).by_model = True

        if isinstance(read, SharedTask) and Vote.UNKNOWN in (label.ruling or ""):
            reason = dispute_notice(label.disputes or ()) or "Its annotators gave different answers."
        else:
            reason = reasons.get(task_id, "Its annotators differ, and the consensus has outvoted somebody.")
        cases.append(Case(document, reason, options.contrasted()))
    return cases


class _Options:
    """The distinct answers to one task."""

    def __init__(self, context: ProjectContext, document: Document) -> None:
        self._kind, self._document = context.kind, document
        self._by_key: dict[str, Option] = {}

    def find(self, value: Any) -> Option:
        key = digest([self._document.text, sorted(map(repr, self._kind.parts(self._document, value)))])
        return self._by_key.setdefault(key, Option(key, value))

    def contrasted(self) -> list[Option]:
        options = list(self._by_key.values())
        parts = [set(self._kind.parts(self._document, option.value)) for option in options]
        holders = Counter(part for own in parts for part in own)
        for option, own in zip(options, parts, strict=True):
            differing = sorted((part for part in own if holders[part] < len(options)), key=repr)
            option.only_here = [(part.label, self._kind.describe(self._document, part)) for part in differing]
        return options
