"""The serving model as a file: as it is, or distilled into a small one."""

from dataclasses import replace
from pathlib import Path

from tutee.core.errors import TuteeError
from tutee.core.learner import Progress
from tutee.evaluation.small_model import MOST_TEXTS, make_small_model
from tutee.projects.admin.update import NO_MODEL
from tutee.projects.context import ProjectContext
from tutee.projects.measuring import checks_among, is_outdated, training_set_of
from tutee.projects.models import open_model
from tutee.projects.teacher.export import student_of
from tutee.projects.training_data import TrainingData
from tutee.store.database import Store
from tutee.store.models import find_model
from tutee.store.tables.labels import TaskState
from tutee.store.tasks import load_documents, sample_documents
from tutee.store.teacher_answers import answered_share, count_answers, open_answered
from tutee.training.model_file import write_model
from tutee.training.model_info import ModelInfo

_ENOUGH_CHECKS = 50  # With fewer, a small model is measured on all labels.


def export_model(
    store: Store, project_id: int, path: Path, small: bool, most_loss: float | None, progress: Progress
) -> list[str]:
    """Write the model, and return what to tell the user. A `small` one may lose `most_loss` points."""
    context = ProjectContext(project := store.project(project_id))
    version = project.serving
    if version is None and project.corrects:
        raise TuteeError(NO_MODEL)
    if version is None:
        raise TuteeError(f"Project {project_id} has no model yet. Label a few tasks first.")
    trainer, model = open_model(store, project_id, version)
    with store.session() as db:
        record, data = find_model(db, project_id, version), TrainingData.load(db, context)
        learned = training_set_of(record, data)
        answered = open_answered(db, project_id, MOST_TEXTS)
        scored_with_teacher = count_answers(db, project_id) and answered_share(db, project_id)
    own = data.within(learned)
    info = ModelInfo.of(trainer, [], record.created_at)
    info = replace(info, trained_on=record.trained_on, project=project_id, title=project.title, version=version)
    wrote = f"model {version}, trained on {record.trained_on:,} labels. `tutee predict` runs it."
    if not small:
        notes = [f"Wrote {wrote}"]
        if answered:
            model, note = student_of(store, project_id, (trainer, model), own.examples, progress)
            notes.append(note)
        elif scored_with_teacher:
            notes.append("It works without its teacher. The estimate is of the two together, so the file has none.")
        elif estimate := record.estimate:
            info = replace(info, score=estimate.score, low=estimate.low, high=estimate.high, checks=estimate.checks)
        write_model(path, trainer, model if is_outdated(own, learned) else trainer.screened(model, own.examples), info)
        return notes

    if is_outdated(own, learned):
        raise TuteeError(
            f"Many of the labels that model {version} learned have since been changed or deleted, so a small model "
            "cannot be measured beside it. Wait for the next model, or unpin this one."
        )
    with store.session() as db:
        checks = checks_among(db, context, own.labels)
        if trainer.tuned:  # No fold can make its encoder forget a label.
            checks = [one for one in checks_among(db, context, data.labels) if not learned.has_text(one.document)]
        # What a teacher has answered comes first, since the model does best on that.
        pool = load_documents(db, project_id, answered) + sample_documents(db, project_id, MOST_TEXTS, TaskState.OPEN)
    on_checks = len(checks) >= _ENOUGH_CHECKS or trainer.tuned
    scored = checks if on_checks else [*own.given, *own.labels]
    student = make_small_model(trainer, model, own.examples, scored, pool, most_loss, progress)
    write_model(path, student.trainer, student.model, student.described(info))
    harder = "Those labels include tasks that were chosen for being hard, so expect both to score higher on the pool."
    return [student.summary(), *([] if on_checks else [harder]), f"Wrote a small version of {wrote}"]
