"""What follows when the user chooses a project's teacher."""

import html
import re
from datetime import datetime

from tutee.core.data import Json
from tutee.core.teacher import Assignment
from tutee.kinds.notice import NOTICE
from tutee.projects.context import ProjectContext
from tutee.projects.quality_state import delete_quality_state
from tutee.projects.sync.progress import start_scan
from tutee.projects.teacher.state import TeacherHealth
from tutee.store.database import Transaction
from tutee.store.projects import ProjectOptions, train_at_once
from tutee.store.queue import invalidate_ranking
from tutee.store.state import delete_state
from tutee.store.tables.projects import Project
from tutee.store.teacher_answers import forget_answers
from tutee.training.teachers import TeacherChoice

_TAG = re.compile(r"<[^>]*>")


def with_own_settings(project: Project, options: ProjectOptions) -> ProjectOptions:
    """A new teacher does not inherit the last one's model, nor its key, which would then go to another address."""
    is_new = options.get("teacher", project.teacher) != project.teacher
    return ProjectOptions(teacher_model=None, teacher_key_env=None) | options if is_new else options


def check_teacher(context: ProjectContext, remote: Json) -> None:
    """Raise unless the project's teacher can be opened. Nothing is sent to it."""
    context.teacher.check(context.kind)
    if context.teacher.is_asked:
        context.teacher.open(assignment(context, remote))


def follow_choice(db: Transaction, project: Project, before: TeacherChoice, after: TeacherChoice) -> None:
    """Let a failing teacher be tried at once, and drop the answers of one that has been replaced."""
    delete_state(db, project.id, TeacherHealth)
    if before == after:
        return
    forget_answers(db, project)
    delete_quality_state(db, project.id)  # The gate cannot compare figures that rest on different teachers.
    train_at_once(project)
    invalidate_ranking(db, project.id)
    if after.reads_predictions:
        start_scan(db, project)


def assignment(context: ProjectContext, remote: Json, key: str | None = None) -> Assignment:
    """What a project asks of its teacher. `remote` is the project as Label Studio has it."""
    project = context.project
    instructions = (remote.get("expert_instruction") or "").replace(NOTICE, "")
    made_at = int(datetime.fromisoformat(project.created_at).timestamp()) if project.created_at else 0
    return Assignment(
        context.targets,
        project.label_config,
        " ".join(html.unescape(_TAG.sub(" ", instructions)).split()),
        f"{project.id}.{made_at}",
        key=key,
    )


def describe(choice: TeacherChoice) -> str:
    """The teacher, as it can be named in a sentence."""
    if choice.is_asked:
        return f"{choice.model} at {choice.source}" if choice.model else choice.source
    return f"the predictions of {choice.version!r}" if choice.version else "the project's earlier predictions"
