"""Follow a change to a project's labelling config: labels that are renamed, added or removed, and new controls."""

import time
from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher

from defusedxml.ElementTree import fromstring

from tutee.core.errors import TuteeError
from tutee.core.label_config import Targets
from tutee.projects.audit_log import recorded
from tutee.projects.context import ProjectContext
from tutee.projects.sync.tasks import reread_tasks
from tutee.store import labels, queue, tasks
from tutee.store.database import Store, Transaction
from tutee.store.tables.labels import Addition, TargetHistory
from tutee.store.tables.projects import Project
from tutee.store.work import Job, JobName, enqueue


def take_label_config(db: Transaction, project: Project, xml: str) -> None:
    """Adopt a new labelling config, and read the tasks again under it. Raises if it has nothing to learn."""
    old_xml, before = project.label_config, ProjectContext(project).targets
    project.label_config, project.history = xml, replace(project.history, learned=list(before.names))
    after = ProjectContext(project).targets
    found = _find_renames(before, after, _colours(old_xml), _colours(xml))
    renames = {old: found.get(new, new) for old, new in project.history.renames.items()} | found
    # The user has vouched for one step. A second one is tutee's guess again.
    confirmed = [old for old in project.history.confirmed if renames.get(old) == project.history.renames.get(old)]

    additions = {found.get(label, label): addition for label, addition in project.history.additions.items()}
    for label in {*after.label_names} - {*before.label_names, *found.values()}:
        additions[label] = Addition(project.cursor or 0.0, time.time())
    project.history = TargetHistory(
        learned=list(after.names),
        renames={old: new for old, new in renames.items() if old not in after.label_names},
        confirmed=[old for old in confirmed if old not in after.label_names],
        additions={label: addition for label, addition in additions.items() if label in after.label_names},
    )
    follow_targets(db, project, before, after)


def follow_targets(db: Transaction, project: Project, before: Targets, after: Targets) -> None:
    """Read the tasks again if what is learned from them has changed."""
    if after != before:
        same_text = [text.value for text in before.texts] == [text.value for text in after.texts]
        reread_tasks(db, project, tasks.annotated_ids(db, project.id) if same_text else tasks.task_ids(db, project.id))
        labels.revise(project, 1)
        queue.invalidate_ranking(db, project.id)


@recorded
def rename_label(store: Store, project_id: int, old: str, new: str | None) -> str:
    """Read a label that the config lacks as another, on the user's word. With no `new` one, its spans are left out."""
    store.project(project_id)
    with store.changing(project_id) as db:
        project = db.get_one(Project, project_id)
        present, history = ProjectContext(project).targets.label_names, project.history
        if old in present or new not in (None, *present):
            raise TuteeError(
                f"The labelling config must lack the old label, and have the new one. It has {', '.join(present)}."
            )
        renames, additions = dict(history.renames), dict(history.additions)
        if (guessed := renames.pop(old, new)) and guessed != new:  # So that one is a new label, after all.
            additions[guessed] = Addition(0.0, time.time())
        if new:
            renames[old] = new
            additions.pop(new, None)
        project.history = TargetHistory(history.learned, renames, sorted({*history.confirmed, old}), additions)
        reread_tasks(db, project, tasks.annotated_ids(db, project_id))
        labels.revise(project, 1)
        enqueue(db, Job(project_id, JobName.ROUND))
    return f"The label {old} is read as {new}." if new else f"The label {old} is not read as another."


def _find_renames(
    before: Targets, after: Targets, old_colours: Mapping[str, str], new_colours: Mapping[str, str]
) -> dict[str, str]:
    """A label is renamed if it keeps its alias, or if a new name takes its place in its control, in the same colour."""
    gone, new = {*before.label_names} - {*after.label_names}, {*after.label_names} - {*before.label_names}
    successors = {control.name: control for control in after.controls}
    pairs: list[tuple[str, str]] = []
    for control in before.controls:
        if not (successor := successors.get(control.name)):
            continue
        olds, news = control.label_names, successor.label_names
        for operation, *bounds in SequenceMatcher(a=olds, b=news, autojunk=False).get_opcodes():
            replaced, replacing = olds[bounds[0] : bounds[1]], news[bounds[2] : bounds[3]]
            if operation == "replace" and len(replaced) == len(replacing):
                in_place = zip(replaced, replacing, strict=True)
                pairs += [(old, name) for old, name in in_place if old_colours.get(old) == new_colours.get(name)]
        pairs += [(old, successor.labels[alias]) for alias, old in control.labels.items() if alias in successor.labels]
    return {old: name for old, name in pairs if old in gone and name in new}


def _colours(xml: str) -> dict[str, str]:
    return {element.get("value"): element.get("background") for element in fromstring(xml).iter()}
