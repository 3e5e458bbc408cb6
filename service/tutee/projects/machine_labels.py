"""What co-training leaves in a project: the machine's labels, and the tasks that its learners dispute."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete
from sqlalchemy.orm import Session

from tutee.core.data import Example
from tutee.projects.context import ProjectContext
from tutee.projects.examples import replace_extras
from tutee.projects.runtime import JobContext
from tutee.store.database import count_rows
from tutee.store.labels import delete_outdated_machine_labels, replace_extra_labels, revise
from tutee.store.notes import read_note, write_note
from tutee.store.tables.labels import Source, Task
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
    replace_extras(db, context, Source.MACHINE, examples)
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
    gone = replace_extra_labels(db, project.id, Source.MACHINE, [])
    if gone:
        revise(project, gone)
        enqueue(db, Job(project.id, JobName.RETRAIN))
    return gone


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
        delete_outdated_machine_labels(db, project.id)
        if (labelled := count_rows(db, Task.of(project.id, "labelled"))) >= _OUTGROWN * max(made["labelled"], 10):
            write_note(db, project.id, _NOTE, made | {"labelled": labelled})
            enqueue(db, Job(project.id, JOB))
    return None


def _sources(project: Project) -> list[Any]:
    return [project.revision, project.characters, project.partner]
