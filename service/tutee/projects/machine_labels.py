"""What co-training leaves in a project: the machine's labels, and the tasks that its learners dispute."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, exists
from sqlalchemy.orm import Session

from tutee.core.data import Example
from tutee.projects.context import ProjectContext
from tutee.projects.examples import extra_example
from tutee.projects.runtime import JobContext
from tutee.projects.sync.tasks import revise
from tutee.store.database import count_rows
from tutee.store.notes import read_note, write_note
from tutee.store.tables.labels import ExtraExample, Task
from tutee.store.tables.projects import Note, Project
from tutee.store.work import Job, JobName, enqueue

JOB = JobName.COTRAIN
RUN_NOTES = "cotrain "  # How the names begin of the notes of a run under way.
_NOTE = "machine labels"
_OUTGROWN = 2  # Once people's labels have grown by this factor, the machine's are made anew.


def replace_machine_labels(
    db: Session, context: ProjectContext, examples: Sequence[Example[Any]], disputes: Mapping[int, str], version: int
) -> None:
    """`version` is the first model to have learned them, at the context's revision."""
    project = context.project
    db.execute(delete(ExtraExample).where(*_machine_made(project.id)))
    db.add_all(extra_example(context, example, "machine", int(example.document.id)) for example in examples)
    made = {"model": version, "basis": context.config_hash, "labelled": count_rows(db, Task.of(project.id, "labelled"))}
    write_note(db, project.id, _NOTE, made | {"from": _sources(project), "disputes": list(disputes.items())})


def are_current(db: Session, project: Project) -> bool:
    """Whether another run would have just what the last one had."""
    return bool(read_note(db, project.id, _NOTE).get("from") == _sources(project))


def disputed_tasks(db: Session, project_id: int) -> dict[int, str]:
    """Each with its reason, the most disputed first."""
    return dict(read_note(db, project_id, _NOTE).get("disputes", ()))


def withdraw_machine_labels(db: Session, project: Project) -> int:
    """Returns their number. A model that is built on can keep a trace of them, so one is trained from cold."""
    db.execute(delete(Note).where(Note.project_id == project.id, Note.name == _NOTE))
    gone = db.scalars(delete(ExtraExample).where(*_machine_made(project.id)).returning(ExtraExample.id)).all()
    if gone:
        revise(project, len(gone))
        enqueue(db, Job(project.id, JobName.RETRAIN))
    return len(gone)


def abandon_run(db: Session, project_id: int) -> None:
    db.execute(delete(Note).where(Note.project_id == project_id, Note.name.startswith(RUN_NOTES)))


def tend_machine_labels(job: JobContext) -> str | None:
    """The round's part, before it trains."""
    with job.lease.session() as db:
        project = db.get_one(Project, job.project_id)
        if not (made := read_note(db, project.id, _NOTE)):
            return None
        if project.fallback and project.fallback < made["model"] <= (project.latest or 0):
            return f"withdrew {withdraw_machine_labels(db, project)} machine labels, as the gate has tripped"
        if made["basis"] != ProjectContext(project).config_hash:
            return f"withdrew {withdraw_machine_labels(db, project)} machine labels, as the learner has changed"
        its_task = (Task.project_id == project.id, Task.id == ExtraExample.task_id)
        teachable = exists().where(*its_task, Task.state == "open", Task.role.is_distinct_from("check"))
        db.execute(delete(ExtraExample).where(*_machine_made(project.id), ~teachable))
        if (labelled := count_rows(db, Task.of(project.id, "labelled"))) >= _OUTGROWN * max(made["labelled"], 10):
            write_note(db, project.id, _NOTE, made | {"labelled": labelled})
            enqueue(db, Job(project.id, JOB))
    return None


def _machine_made(project_id: int) -> tuple[ColumnElement[bool], ...]:
    return ExtraExample.project_id == project_id, ExtraExample.source == "machine"


def _sources(project: Project) -> list[Any]:
    return [project.revision, project.characters, project.partner]
