"""What connecting a project changes, learns and ignores, in words, before anything is changed."""

from typing import NamedTuple

from tutee.core.data import Document, Json
from tutee.core.errors import Unusable
from tutee.encoders.pretrained import WIDTH, cache_cap
from tutee.label_studio.names import QUEUE, RESERVE
from tutee.label_studio.predictions import ours
from tutee.label_studio.wiring import PROJECT_SETTINGS
from tutee.projects.admin.update import ProjectUpdate
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reading import read_document
from tutee.store.tables.projects import Project
from tutee.training.trainer import make_trainer

_WORDS_A_SECOND = 1500  # On one core with AVX2 only.


class DryRun(NamedTuple):
    changes: list[str]
    learns: list[str]
    ignores: list[str]
    expect: list[str]


def dry_run_report(runtime: Runtime, remote: Json, project: Project, changes: ProjectUpdate) -> DryRun:
    """`project` is the draft for these wishes, and `remote` the project as Label Studio has it."""
    client = runtime.label_studio
    project.label_config = remote["label_config"]
    context, tasks = ProjectContext(project), client.page(project.id).tasks
    documents, unreadable = [], []
    for task in tasks:
        try:
            documents.append(read_document(context, task["id"], task["data"]))
        except Unusable as error:
            unreadable.append(f"task {task['id']}: {error}")
    config = make_trainer(context.config, documents).config
    control, annotated = context.targets.main, client.page(project.id, annotated=True)
    labels = f" ({', '.join(control.label_names)})" if control.labels else ""
    learns = [
        f'{config.kind} from <{control.tag} name="{control.name}">{labels} on the text in ${control.data_key}',
        f"from the {len(annotated.tasks) + annotated.remaining:,} of {remote['task_number'] or 0:,} tasks annotated",
        f"with the learner {config.learner}, the encoder {config.encoder} and the strategy {config.strategy}",
    ]
    if changes.examples is not None:
        learns.append(f"from {len(changes.examples):,} given examples")
    if project.schedule:
        learns.append(f"again from cold at '{project.schedule}' ({project.time_zone})")
    ignores = _ignored(context, remote) + changes.remarks(control.label_names)
    if unreadable:
        ignores.append(f"{len(unreadable):,} of the first {len(tasks):,} tasks, such as {unreadable[0]}")
    expect = _costs(context, documents, remote["task_number"] or 0) if config.encoder != "none" else []
    if project.connected is None and (remote["model_version"] == QUEUE or any(map(ours, tasks))):
        expect.append(
            "This project has tutee's predictions, but this store does not know it. No label is lost, but earlier "
            "models, settings and check tasks are. If another tutee still serves it, stop that one."
        )
    return DryRun(_changes(runtime, project, remote, changes), learns, ignores, expect)


def _changes(runtime: Runtime, project: Project, remote: Json, changes: ProjectUpdate) -> list[str]:
    settings = {"model_version": QUEUE} | ({} if project.connected else PROJECT_SETTINGS)
    lines = [
        f"{name}: {remote[name] or ''!r} to {value!r}" for name, value in settings.items() if remote[name] != value
    ]
    if not project.poll_only:
        verb = "repairs" if project.wiring else "adds"
        lines.append(f"{verb} the ML backend at {runtime.url}, and its webhook, both with a token of their own")
    elif project.wiring:
        lines.append("removes tutee's ML backend and webhook")
    if not project.connected:
        lines.append(f"writes predictions under the versions {QUEUE} and {RESERVE}; never an annotation or a task")
    elif given := [*changes.config, *changes.options]:
        lines.append(f"tutee's own settings: {', '.join(given)}")
    return lines


def _ignored(context: ProjectContext, remote: Json) -> list[str]:
    label_config = context.label_config
    used = {control.name for control in (*context.targets.controls, *context.targets.helpers)}
    ignored = [
        f'<{control.tag} name="{control.name}">' for control in label_config.controls if control.name not in used
    ]
    if label_config.has_relations:
        ignored.append("relations")
    if remote["model_version"] not in (None, "", QUEUE, RESERVE):
        ignored.append(f"the predictions of {remote['model_version']!r}: they stay, but no longer pre-fill tasks")
    return ignored


def _costs(context: ProjectContext, sample: list[Document], tasks: int) -> list[str]:
    if not sample:
        return []
    words = tasks * sum(len(context.kind.words(document)) for document in sample) / len(sample)
    minutes, size = words / _WORDS_A_SECOND / 60, words * WIDTH
    disk = f"{size / 1e9:.2f} GB of disk"
    if size > cache_cap():
        disk = f"{cache_cap() / 1e9:.1f} GB of disk, the cap; TUTEE_CACHE_GB={size / 1e9 + 1:.0f} would hold them all"
    return [
        f"Encoding about {words:,.0f} words takes up to {max(1, round(minutes))} min of one core, "
        f"in the background, and {disk}."
    ]
