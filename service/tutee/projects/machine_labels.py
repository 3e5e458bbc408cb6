"""What co-training keeps in a project: the machine's labels, the tasks that its learners dispute, and a run's state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

from tutee.core.data import Document, Example, Json
from tutee.projects.context import ProjectContext
from tutee.projects.examples import replace_extras
from tutee.projects.runtime import JobContext
from tutee.semisupervised.settings import CotrainingSettings
from tutee.store.database import Transaction, get_project
from tutee.store.labels import count_labels, delete_outdated_machine_labels, replace_extra_labels, revise
from tutee.store.state import delete_state, read_state, write_state
from tutee.store.tables.labels import Source
from tutee.store.tables.projects import Project
from tutee.store.work import Job, JobName, enqueue

_OUTGROWN = 2  # Once people's labels have grown by this factor, the machine's are made anew.
_FEWEST_LABELS = 10


class Inputs(NamedTuple):
    """What a run started from. Another with the same would give the same."""

    revision: int
    characters: int
    partner: str | None

    @classmethod
    def of(cls, project: Project) -> Inputs:
        return cls(project.revision, project.characters, project.partner)


@dataclass(frozen=True)
class LastCotraining:
    """The run that made the machine labels that the project has."""

    NAME: ClassVar[str] = "last cotraining"
    VERSION: ClassVar[int] = 1
    model: int  # The first to have learned them.
    config_hash: str
    labelled: int
    inputs: Inputs
    disputes: dict[int, str]  # Tasks with their reasons, the most disputed first.


class Dispute(NamedTuple):
    disagreement: float
    place: int  # In the run's pool.


@dataclass(frozen=True)
class CotrainingRun:
    """A run under way. The learners' state is its attachment."""

    NAME: ClassVar[str] = "cotraining run"
    VERSION: ClassVar[int] = 1
    id: str
    revision: int  # The project's, when the run began.
    config_hash: str
    partner: str
    settings: CotrainingSettings
    round: int = 0
    shards: int = 0
    disputes: list[Dispute] = field(default_factory=list)  # The greatest first.


@dataclass(frozen=True)
class CotrainingPool:
    """The texts that the run under way may teach."""

    NAME: ClassVar[str] = "cotraining pool"
    VERSION: ClassVar[int] = 1
    documents: list[Document]


class Guess(NamedTuple):
    row: Json | None
    certainty: float


@dataclass(frozen=True)
class ShardGuesses:
    """Each learner's guesses for one shard of the round's cache, by place in the pool. Keyed by shard."""

    NAME: ClassVar[str] = "cotraining guesses"
    VERSION: ClassVar[int] = 1
    by_place: dict[int, list[Guess]]


def replace_machine_labels(
    db: Transaction,
    context: ProjectContext,
    examples: Sequence[Example[Any]],
    disputes: Mapping[int, str],
    version: int,
) -> None:
    """Store a run's labels. `version` is the first model to have learned them, at the context's revision."""
    project = context.project
    replace_extras(db, context, Source.MACHINE, examples)
    last = LastCotraining(version, context.config_hash, _labelled(db, project.id), Inputs.of(project), dict(disputes))
    write_state(db, project.id, last)


def are_current(db: Transaction, project: Project) -> bool:
    """Whether another run would start from just what the last one did."""
    last = read_state(db, project.id, LastCotraining)
    return last is not None and last.inputs == Inputs.of(project)


def disputed_tasks(db: Transaction, project_id: int) -> dict[int, str]:
    """The tasks that the learners disagree on, each with its reason, the most disputed first."""
    last = read_state(db, project_id, LastCotraining)
    return last.disputes if last else {}


def withdraw_machine_labels(db: Transaction, project: Project) -> int:
    """Delete the machine's labels and ask for a retrain. Returns their number."""
    delete_state(db, project.id, LastCotraining)
    count = replace_extra_labels(db, project.id, Source.MACHINE, [])
    if count:
        revise(project, count)
        enqueue(db, Job(project.id, JobName.RETRAIN))
    return count


def abandon_run(db: Transaction, project_id: int) -> None:
    delete_state(db, project_id, CotrainingRun)
    delete_state(db, project_id, CotrainingPool)
    delete_state(db, project_id, ShardGuesses)


def tend_machine_labels(job: JobContext) -> str | None:
    """Before a round trains: withdraw machine labels that do harm or are outdated, and ask for new ones when due."""
    with job.lease.session() as db:
        project = get_project(db, job.project_id)
        if not (last := read_state(db, project.id, LastCotraining)):
            return None
        if project.fallback and project.fallback < last.model <= (project.latest or 0):
            return f"withdrew {withdraw_machine_labels(db, project)} machine labels, as the gate has tripped"
        if last.config_hash != ProjectContext(project).config_hash:
            return f"withdrew {withdraw_machine_labels(db, project)} machine labels, as the learner has changed"
        delete_outdated_machine_labels(db, project.id)
        if (labelled := _labelled(db, project.id)) >= _OUTGROWN * max(last.labelled, _FEWEST_LABELS):
            write_state(db, project.id, replace(last, labelled=labelled))
            enqueue(db, Job(project.id, JobName.COTRAIN))
    return None


def _labelled(db: Transaction, project_id: int) -> int:
    return count_labels(db, project_id, Source.PERSON, Source.CONVERTED)
