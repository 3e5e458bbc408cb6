"""The part of a project's status that is about its teacher. Reads only the store."""

from typing import TypedDict

from tutee.evaluation.estimate import FEWEST_CHECKS, FIRM_CHECKS, Interval
from tutee.evaluation.teacher_worth import NEGLIGIBLE
from tutee.projects.context import teacher_of
from tutee.projects.teacher.choosing import describe
from tutee.projects.teacher.state import TeacherComparison, TeacherHealth
from tutee.store.database import Transaction
from tutee.store.state import read_state
from tutee.store.tables.projects import Project
from tutee.store.teacher_answers import count_answers


class Score(TypedDict):
    score: float
    low: float  # With `high`, the 95% interval.
    high: float


class ComparisonReport(TypedDict):
    """Three scores on the same check tasks."""

    model: int
    checks: int
    rough: bool
    teacher: Score
    with_teacher: Score
    alone: Score


class TeacherReport(TypedDict):
    name: str
    answers: int  # The tasks that have one.
    spent: int | None  # With `budget`, in texts, for a teacher that is asked.
    budget: int | None
    warning: str | None
    comparison: ComparisonReport | None
    needed: bool | None  # None while the check tasks cannot tell.
    summary: str


def teacher_report(db: Transaction, project: Project) -> TeacherReport | None:
    """None for a project that has no teacher."""
    choice, answers = teacher_of(project), count_answers(db, project.id)
    if not (answers or choice.is_asked or choice.version):
        return None
    compared = read_state(db, project.id, TeacherComparison)
    return TeacherReport(
        name=describe(choice),
        answers=answers,
        spent=project.teacher_spent if choice.is_asked else None,
        budget=choice.budget if choice.is_asked else None,
        warning=_warning(db, project, answers),
        comparison=_comparison(compared) if compared else None,
        needed=compared.worth.needed if compared else None,
        summary=_summary(project, compared),
    )


def _warning(db: Transaction, project: Project, answers: int) -> str | None:
    choice, health = teacher_of(project), read_state(db, project.id, TeacherHealth)
    if choice.version and not answers and project.scan_after is None and project.synced_at:
        return f"No task has a prediction of the version {choice.version!r}, so there is no teacher."
    if choice.is_asked and project.teacher_spent >= choice.budget:
        return (
            f"The teacher's budget of {choice.budget:,} texts is spent, so other tasks are pre-filled without it. "
            f"`tutee connect {project.id} --teacher-budget N` raises it."
        )
    if health and health.error and health.failures:
        return f"{health.error} Labelling goes on. It is tried again later, or after `tutee connect {project.id}`."
    return None


def _comparison(compared: TeacherComparison) -> ComparisonReport:
    def score(bounds: Interval) -> Score:
        return Score(score=bounds.score, low=bounds.low, high=bounds.high)

    worth = compared.worth
    return ComparisonReport(
        model=compared.model,
        checks=worth.checks,
        rough=worth.checks < FIRM_CHECKS,
        teacher=score(worth.teacher),
        with_teacher=score(worth.with_teacher),
        alone=score(worth.alone),
    )


def _summary(project: Project, compared: TeacherComparison | None) -> str:
    if compared is None:
        return f"It is compared with tutee once {FEWEST_CHECKS} check tasks that it has answered are labelled."
    worth = compared.worth
    change = f"{'adds' if worth.gain >= 0 else 'costs'} {abs(worth.gain):.1f} points"
    if worth.needed is False:
        return (
            f"The teacher is no longer needed: it {change}, and with 90% confidence adds less than {NEGLIGIBLE:g}. "
            f"`tutee connect {project.id} --teacher none` lets it go."
        )
    if worth.needed:
        return f"The teacher still helps: it {change}."
    return f"The teacher {change}, but the check tasks are too few to tell whether it is needed."
