"""What connecting a project changes, learns and ignores, in words, before anything is changed."""

from collections import Counter
from typing import NamedTuple

from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Json
from tutee.core.errors import TuteeError, Unusable
from tutee.core.task_texts import ADDRESS_PROBLEM
from tutee.encoders.pretrained import cache_cap
from tutee.label_studio.claim import claimant
from tutee.label_studio.names import QUEUE, RESERVE
from tutee.label_studio.predictions import others, ours
from tutee.label_studio.wiring import settings_to_make
from tutee.projects.admin.connect import is_taken
from tutee.projects.admin.learned import describe_targets, tag_of
from tutee.projects.admin.update import Draft
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import Runtime
from tutee.projects.sync.reading import read_document
from tutee.projects.teacher.choosing import describe
from tutee.training.trainer import make_trainer

_WORDS_A_SECOND = 1500  # On one core with AVX2 only.


class DryRun(NamedTuple):
    changes: list[str]
    learns: list[str]
    ignores: list[str]
    expect: list[str]


def dry_run_report(runtime: Runtime, draft: Draft) -> DryRun:
    """Judges the texts by the project's first page of tasks."""
    context, remote = draft.context, draft.remote
    page = runtime.label_studio.page(draft.project.id)
    documents = []
    unusable = [f"task {task_id}: Label Studio fails to send it." for task_id in page.unreadable]
    for task in page.tasks:
        try:
            documents.append(read_document(context, task["id"], task["data"]))
        except Unusable as error:
            unusable.append(f"task {task['id']}: {error}")
    if not documents and unusable and all(problem.endswith(ADDRESS_PROBLEM) for problem in unusable):
        raise TuteeError(
            f"The tasks hold the addresses of files under {context.targets.texts[0].value}, and not their texts. "
            "Import the texts themselves: for a .txt or .csv file, as a list of tasks."
        )
    config = make_trainer(context.config, documents).config

    ignores = _ignored(context, remote) + draft.update.remarks(context.targets.label_names)
    if unusable:
        sampled = len(documents) + len(unusable)
        ignores.append(f"{len(unusable):,} of the first {sampled:,} tasks, such as {unusable[0]}")
    expect = _costs(context, documents, remote["task_number"] or 0) if config.encoder != "none" else []
    if not draft.is_known and (remote["model_version"] == QUEUE or any(map(ours, page.tasks))):
        expect.append(
            "This project has tutee's predictions, but this store does not know it. No label is lost, but earlier "
            "models, settings and check tasks are."
        )
    if is_taken(runtime, remote):
        expect.append("Another installation of tutee has connected this project. If it still runs, it will disconnect.")
    learns = _learns(runtime, draft, config) + _teacher(context, page.tasks)
    return DryRun(_changes(runtime, draft), learns, ignores, expect)


def _changes(runtime: Runtime, draft: Draft) -> list[str]:
    project, remote = draft.project, draft.remote
    made = project.old_settings if project.connected else {}
    settings = {"model_version": QUEUE} | settings_to_make(remote, made)
    lines = [
        f"{name}: {remote[name] or ''!r} to {value!r}" for name, value in settings.items() if remote[name] != value
    ]
    if claimant(remote) is None or is_taken(runtime, remote):
        lines.append("description: ends with a line that names this installation of tutee")
    if not project.poll_only:
        verb = "repairs" if project.wiring else "adds"
        lines.append(f"{verb} the ML backend at {runtime.url}, and its webhook, both with a token of their own")
    elif project.wiring:
        lines.append("removes tutee's ML backend and webhook")
    if not project.connected:
        lines.append(f"writes predictions under the versions {QUEUE} and {RESERVE}; never an annotation or a task")
    elif given := [*draft.update.config, *(name for name in draft.update.options if name != "scheduled_at")]:
        lines.append(f"tutee's own settings: {', '.join(given)}")
    return lines


def _learns(runtime: Runtime, draft: Draft, config: TrainingConfig) -> list[str]:
    project = draft.project
    lines = describe_targets(config.kind, draft.context.targets)
    first = runtime.label_studio.page(project.id, annotated=True, size=1)
    annotated = len(first.tasks) + len(first.unreadable) + first.remaining
    lines.append(f"from the {annotated:,} of {draft.remote['task_number'] or 0:,} tasks annotated")
    lines.append(f"with the learner {config.learner}, the encoder {config.encoder} and the strategy {config.strategy}")
    if draft.update.examples is not None:
        lines.append(f"from {len(draft.update.examples):,} given examples")
    if project.schedule:
        lines.append(f"again from cold at '{project.schedule}' ({project.time_zone})")
    return lines


def _teacher(context: ProjectContext, tasks: list[Json]) -> list[str]:
    choice = context.teacher
    if choice.is_asked:
        return [f"with the teacher {describe(choice)}, which is sent up to {choice.budget:,} texts, and some labels"]
    versions = Counter(one.get("model_version") for task in tasks for one in others(task))
    found = ", ".join(f"{version or ''!r} ({count:,})" for version, count in versions.most_common(5))
    if not (found and _reads_predictions(context)):
        return []
    return [f"with {describe(choice)} as a teacher; the first {len(tasks):,} tasks have the versions {found}"]


def _reads_predictions(context: ProjectContext) -> bool:
    return context.kind.takes_teacher and context.teacher.reads_predictions


def _ignored(context: ProjectContext, remote: Json) -> list[str]:
    label_config = context.label_config
    used = {control.name for control in (*context.targets.controls, *context.targets.helpers)}
    ignored = [tag_of(control) for control in label_config.controls if control.name not in used]
    if remote["model_version"] not in (None, "", QUEUE, RESERVE) and not _reads_predictions(context):
        ignored.append(f"the predictions of {remote['model_version']!r}: they stay, but no longer pre-fill tasks")
    return ignored


def _costs(context: ProjectContext, sample: list[Document], tasks: int) -> list[str]:
    if not sample or not context.trainer.resources.encoder:
        return []
    words = tasks * sum(len(context.kind.words(document)) for document in sample) / len(sample)
    minutes = words / _WORDS_A_SECOND / 60
    size = words * context.trainer.resources.encoder.width
    disk = f"{size / 1e9:.2f} GB of disk"
    if size > cache_cap():
        disk = f"{cache_cap() / 1e9:.1f} GB of disk, the cap; TUTEE_CACHE_GB={size / 1e9 + 1:.0f} would hold them all"
    return [
        f"Encoding about {words:,.0f} words takes up to {max(1, round(minutes))} min of one core, "
        f"in the background, and {disk}."
    ]
