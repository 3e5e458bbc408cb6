"""Getting a project's result out: its labels, its model, or the whole pool filled in."""

from enum import StrEnum
from pathlib import Path

from tutee.core.errors import TuteeError
from tutee.core.learner import Progress
from tutee.formats.shared import dispute_notice
from tutee.label_studio.errors import LabelStudioError
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.export import write_changes, write_corpus
from tutee.projects.examples import load_labels
from tutee.projects.reports.filled_pool import fill_tasks, pool_suffixes, write_pool
from tutee.projects.reports.model_export import export_model
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reconcile import catch_up
from tutee.store.labels import converted_ids, notices
from tutee.store.tasks import task_ids, unusable_tasks

_CONVERTED = "It is a prediction turned into an annotation in bulk, not a person's label."


class Contents(StrEnum):
    LABELS = "labels"
    MODEL = "model"
    SMALL = "small"  # The model, distilled.
    POOL = "pool"
    CORPUS = "corpus"  # With the next, of a project that corrects one.
    CHANGES = "changes"


def export(
    runtime: Runtime,
    project_id: int,
    contents: Contents,
    path: Path,
    min_certainty: float = 0.0,
    progress: Progress = lambda done, total: None,
    most_loss: float | None = None,
) -> list[str]:
    """Write a file in the format that its suffix names. Returns what the user should know about it."""
    check_request(runtime, project_id, contents, path.suffix, min_certainty)
    if path.is_dir() and contents != Contents.CORPUS:
        raise TuteeError(f"{path} is a folder. Name a file.")
    if contents in (Contents.MODEL, Contents.SMALL):
        return export_model(runtime.store, project_id, path, contents == Contents.SMALL, most_loss, progress)
    notes = read_newest(runtime, project_id, whole_pool=contents == Contents.POOL)
    context = ProjectContext(runtime.store.project(project_id))
    if contents == Contents.CORPUS:
        return notes + write_corpus(runtime, context, path)
    if contents == Contents.CHANGES:
        return notes + write_changes(runtime, context, path)
    if contents == Contents.LABELS:
        return notes + _write_labels(runtime, context, path)
    with runtime.store.session() as db:
        ids = task_ids(db, project_id)
    version = context.project.serving
    filled = fill_tasks(runtime, context, version, ids, min_certainty, progress)
    return notes + write_pool(runtime, context, version, filled, path, min_certainty)


def check_request(runtime: Runtime, project_id: int, contents: Contents, suffix: str, min_certainty: float) -> None:
    """Refuse an export that cannot be made, before any work is done."""
    if min_certainty and contents != Contents.POOL:
        raise TuteeError("--min-certainty cuts the model's values, which only `pool` holds.")
    suffixes = pool_suffixes(ProjectContext(runtime.store.project(project_id)).kind)
    if contents == Contents.POOL and suffix.lower() not in suffixes:
        raise TuteeError(f"Cannot write the pool as {suffix!r}. End the name in {', '.join(suffixes)}.")


def read_newest(runtime: Runtime, project_id: int, whole_pool: bool) -> list[str]:
    """Read Label Studio first, so that the file has the last label too. Returns a note if that is not possible."""
    if not runtime.store.project(project_id).connected:
        return ["The project is disconnected, so labels made since then are not in the file."]
    try:
        catch_up(runtime, project_id, whole_pool)
    except LabelStudioError as error:
        return [f"The file holds what tutee last read, and may lack the newest labels. {error}"]
    return []


def _write_labels(runtime: Runtime, context: ProjectContext, path: Path) -> list[str]:
    project_id = context.project.id
    with runtime.store.session() as db:
        left_out = dict.fromkeys(converted_ids(db, project_id), _CONVERTED)
        left_out |= {task: problem for task, problem, answered in unusable_tasks(db, project_id) if answered}
        examples = [example for example in load_labels(db, context) if int(example.document.id) not in left_out]
        written = {int(example.document.id) for example in examples}
        noticed = [(task, notice) for task, notice in notices(db, project_id) if task not in left_out]
    left_out |= {task: notice for task, notice in noticed if task not in written}

    link = runtime.settings.task_link
    notes = [f"Left out {link(project_id, task)}: {cause}" for task, cause in left_out.items()]
    notes += [f"Incomplete {link(project_id, task)}: {notice}" for task, notice in noticed if task in written]
    notes += [
        f"Incomplete {link(project_id, int(example.document.id))}: {dispute_notice(example.disputes)}"
        for example in examples
        if example.disputes
    ]
    lacking = [set(context.targets.label_names) - one.known_labels for one in examples if one.known_labels is not None]
    if partial := [unknown for unknown in lacking if unknown]:
        silent = f"{len(partial):,} labels say nothing about {', '.join(sorted(set().union(*partial)))}."
        notes.append(f"{silent} In a .jsonl file their `known_labels` show that.")
    if context.project.corrects:
        notes.append("These are just the items that people have looked at. Export the `corpus` for the whole file.")
    count, on_format = context.kind.write_labelled(path, examples)
    return [*notes, *on_format, f"Wrote {count:,} labels."]
