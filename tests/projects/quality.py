"""Projects with check tasks and careless labels, on the rig."""

from tests.projects.rig import CONFIG, answer, tasks
from tutee.projects.admin.actions import declare_earlier_random


def start_with_checks(rig, checks=12, **update):
    """A project whose first labels are all checks. Its pool is TEXTS[100:160]."""
    project, _ = rig.studio.make_project(CONFIG, tasks(0, checks, labelled=True) + tasks(100, 160))
    rig.connect(project, **update)
    declare_earlier_random(rig.store, project, True)
    rig.settle()
    return project


def add_labelled(rig, start, stop, result=answer, **options):
    """Import some of TEXTS with their labels, settle, and return their ids."""
    rig.travel(1)
    given = [task | {"annotations": [{"result": result(task["data"]["text"])}]} for task in tasks(start, stop)]
    ids = rig.studio.add_tasks(rig.project, given)
    rig.settle(**options)
    return ids


def relabel(rig, task_ids, result=answer, **options):
    rig.travel(1)
    for task in rig.studio.export(rig.project):
        if task["id"] in task_ids:
            rig.studio.update_annotation(task["annotations"][0]["id"], result(task["data"]["text"]))
    rig.settle(**options)


def nothing(text):
    return []


def first_word(text):
    """A wholly wrong label."""
    word = text.split()[0]
    return [answer(text)[0] | {"value": {"start": 0, "end": len(word), "text": word, "labels": ["city"]}}]
