"""Getting a project's result out: its labels, its model, or the whole pool filled in."""

from pathlib import Path

from tutee.core.errors import TuteeError
from tutee.core.learner import Progress
from tutee.label_studio.errors import LabelStudioError
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels
from tutee.projects.models import find_model, open_model
from tutee.projects.reports.filled_pool import write_pool
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reconcile import catch_up
from tutee.store.labels import converted_ids
from tutee.store.tasks import unusable_tasks
from tutee.training.model_file import write_model

CONTENTS = ("labels", "model", "pool")


def export(
    runtime: Runtime,
    project_id: int,
    contents: str,
    path: Path,
    min_certainty: float = 0.0,
    progress: Progress = lambda done, total: None,
) -> list[str]:
    """Returns what the user should know about the file."""
    if contents == "model":
        return _write_model(runtime, project_id, path)
    notes = _catch_up(runtime, project_id, whole_pool=contents == "pool")
    context = ProjectContext(runtime.store.project(project_id))
    if contents == "labels":
        return notes + _write_labels(runtime, context, path)
    return notes + write_pool(runtime, context, path, min_certainty, progress)


def _catch_up(runtime: Runtime, project_id: int, whole_pool: bool) -> list[str]:
    """So that the file has the last label too, even if no worker is running."""
    if not runtime.store.project(project_id).connected:
        return ["The project is disconnected, so labels made since then are not in the file."]
    try:
        catch_up(runtime, project_id, whole_pool)
    except LabelStudioError as error:
        return [f"The file holds what tutee last read, and may lack the newest labels. {error}"]
    return []


def _write_model(runtime: Runtime, project_id: int, path: Path) -> list[str]:
    version = runtime.store.project(project_id).serving
    if version is None:
        raise TuteeError(f"Project {project_id} has no model yet. Label a few tasks first.")
    write_model(path, *open_model(runtime.store, project_id, version))
    with runtime.store.session() as db:
        record = find_model(db, project_id, version)
    return [f"Wrote model {version}, trained on {record.trained_on:,} labels. `tutee predict` runs it."]


def _write_labels(runtime: Runtime, context: ProjectContext, path: Path) -> list[str]:
    with runtime.store.session() as db:
        left_out = dict.fromkeys(converted_ids(db, context.project.id), "")
        left_out |= {task: problem for task, problem, answered in unusable_tasks(db, context.project.id) if answered}
        examples = [example for example in load_labels(db, context) if int(example.document.id) not in left_out]
    context.kind.write_labelled(path, examples)
    copied = "It is a prediction turned into an annotation in bulk, not a person's label."
    link = runtime.settings.task_link
    notes = [f"Left out {link(context.project.id, task)}: {problem or copied}" for task, problem in left_out.items()]
    return [*notes, f"Wrote {len(examples):,} labels."]
