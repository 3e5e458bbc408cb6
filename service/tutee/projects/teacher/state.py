"""The state documents about a project's teacher."""

from dataclasses import dataclass, field
from typing import ClassVar

from tutee.evaluation.teacher_worth import Worth
from tutee.projects.context import ProjectContext, teacher_of
from tutee.store.database import Transaction, get_project
from tutee.store.state import delete_state, write_state


@dataclass
class TeacherHealth:
    """How asking the teacher has been going."""

    NAME: ClassVar[str] = "teacher health"
    VERSION: ClassVar[int] = 1
    error: str | None = None  # Why it is being left alone.
    retry_at: float = 0.0
    failures: int = 0  # Waves in a row that brought no answer.
    nonsense: int = 0  # Unusable answers in a row.
    tries: dict[int, int] = field(default_factory=dict)  # By task: the times that it failed on just that text.


@dataclass(frozen=True)
class TeacherComparison:
    """The teacher's worth to the last model that was evaluated."""

    NAME: ClassVar[str] = "teacher comparison"
    VERSION: ClassVar[int] = 1
    model: int
    worth: Worth


def keep_comparison(db: Transaction, context: ProjectContext, version: int, worth: Worth | None) -> None:
    """Record what an evaluation found, unless the user has chosen another teacher since it began."""
    if worth and teacher_of(get_project(db, context.project.id)) == context.teacher:
        write_state(db, context.project.id, TeacherComparison(version, worth))
    else:
        delete_state(db, context.project.id, TeacherComparison)
