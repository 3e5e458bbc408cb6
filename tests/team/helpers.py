"""A small team's project: errands with a city and a day, and people who label them in their own ways."""

from tests.projects.rig import TEXTS
from tutee.kinds.slots.kind import SLOTS
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels
from tutee.store.work import JobName

CONFIG = SLOTS.editor.config(["city", "day"])
SYNC = [JobName.ROUND, JobName.SCAN, JobName.ADOPT]


def regions(text, *spans):
    values = [{"start": start, "end": end, "text": text[start:end], "labels": [label]} for start, end, label in spans]
    return [
        {"id": f"r{at}", "from_name": "slots", "to_name": "text", "type": "labels", "value": value}
        for at, value in enumerate(values)
    ]


def careful(text):
    end = text.rindex(" ")
    return regions(text, (end - 4, end, "city"), (end + 1, len(text), "day"))


def no_days(text):
    return careful(text)[:1]


def long_cities(text):
    """Takes in the "to" before a city."""
    end = text.rindex(" ")
    return regions(text, (end - 7, end, "city"), (end + 1, len(text), "day"))


def start(rig, count=40, **update):
    """Returns the project's tasks."""
    project, _ = rig.studio.make_project(CONFIG, [{"data": {"text": text}} for text in TEXTS[:count]])
    rig.connect(project, **update)
    rig.settle(only=SYNC)
    return [{"id": task["id"], "data": task["data"]} for task in rig.studio.export(project)]


def label(person, tasks, habit=careful, **fields):
    return [person.submit(task, habit(task["data"]["text"]), **fields) for task in tasks]


def learned(rig):
    """By task, the examples that the next model would learn."""
    with rig.store.session() as db:
        return {int(e.document.id): e for e in load_labels(db, ProjectContext(rig.store.project(rig.project)))}


def marked(example):
    return [(example.document.text[start:end], name) for start, end, name in example.value.spans]
