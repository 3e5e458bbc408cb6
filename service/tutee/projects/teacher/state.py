"""The state documents about a project's teacher."""

from dataclasses import dataclass
from typing import ClassVar

from tutee.evaluation.teacher_worth import Worth
from tutee.projects.context import ProjectContext, teacher_of
from tutee.store.database import Transaction, get_project
from tutee.store.state import delete_state, write_state
from tutee.training.asking import Health


@dataclass
class TeacherHealth(Health):
    """How asking a project's teacher has been going."""

    NAME: ClassVar[str] = "teacher health"
    VERSION: ClassVar[int] = 1
    retry_at: float = 0.0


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
