"""What people do in Label Studio, done to the fake. `Studio` in tests/live/harness.py has the same methods."""

import time
from copy import deepcopy
from operator import itemgetter
from random import Random

from tutee.label_studio.fake import FakeLabelStudio
from tutee.label_studio.names import QUEUE

LOCK_SECONDS = 24 * 3600


def answers(task):
    return [annotation for annotation in task["annotations"] if not annotation["was_cancelled"]]


class FakeStudio:
    """The fake Label Studio, as one person uses it."""

    url = "http://label-studio.test"

    def __init__(self, fake=None):
        self.fake = fake or FakeLabelStudio()
        self.user = self.fake.database.new_id("users")
        self._rng = Random(self.user)

    def client(self):
        return self.fake

    def colleague(self, name):
        return FakeStudio(self.fake)

    def make_project(self, config, tasks, **settings):
        project = self.fake.add_project({"title": "A test", "label_config": config, **settings})
        return project, self.add_tasks(project, tasks)

    def add_tasks(self, project, tasks):
        ids = []
        for given in deepcopy(list(tasks)):
            task = self.fake.add_task(project, given.get("data", given))
            for prediction in given.get("predictions", ()):
                self.fake.add_prediction(task).update(prediction)
            for annotation in given.get("annotations", ()):
                self._annotate(task, {"ground_truth": True} | annotation)
            ids.append(task["id"])
        if ids:
            self.fake.emit(project, "TASKS_CREATED")
        return ids

    def next_task(self, project):
        """What the label stream serves, or None once it has nothing."""
        settings = self.project(project)
        wanted = settings["maximum_annotations"]
        counted = itemgetter("annotations") if settings["skip_queue"] == "IGNORE_SKIPPED" else answers
        unfinished = [task for task in self.fake.tasks_of(project) if len(counted(task)) < task.get("overlap", wanted)]
        postponed = [task for task in unfinished if task["drafts"].get(self.user)]
        mine = [task for task in unfinished if any(a["completed_by"] == self.user for a in task["annotations"])]
        left_out = {task["id"] for task in postponed + mine}
        candidates = [task for task in unfinished if task["id"] not in left_out]
        task = next((task for task in candidates if self.user in self._holders(task)), None)
        if task is None:
            ordered = self._started(candidates, wanted) + self._sampled(candidates, settings) + postponed
            takers = {t["id"]: len(self._holders(t) - {self.user}) + len(answers(t)) for t in ordered}
            task = next((t for t in ordered if takers[t["id"]] < t.get("overlap", wanted)), None)
            if task is None:
                return None
            task["locks"][self.user] = time.time() + LOCK_SECONDS
        shown = [p for p in task["predictions"] if p["model_version"] == settings["model_version"]]
        predictions = shown if settings["show_collab_predictions"] else []
        return deepcopy({"id": task["id"], "data": task["data"], "predictions": predictions})

    def submit(self, task, result, **fields):
        """As the editor does, naming the prediction that it started from."""
        stored = self.fake.database.tasks[task["id"]]
        parent = next((prediction["id"] for prediction in task.get("predictions", ())), None)
        assert parent is None or any(prediction["id"] == parent for prediction in stored["predictions"])
        usual = {"result": result, "parent_prediction": parent, "lead_time": 0.01, "updated_by": self.user}
        annotation = self._annotate(stored, usual | fields)
        stored["locks"].pop(self.user, None)
        stored["drafts"].pop(self.user, None)
        self._changed(stored, "ANNOTATION_CREATED")
        return deepcopy(annotation)

    def skip(self, task):
        return self.submit(task, [], was_cancelled=True)

    def save_draft(self, task, result=(), postponed=False):
        self.fake.database.tasks[task["id"]]["drafts"][self.user] = postponed

    def postpone(self, task):
        self.save_draft(task, postponed=True)

    def update_annotation(self, annotation, result, **fields):
        task, stored = self._find(annotation)
        stored |= deepcopy({"result": result, "updated_by": self.user, "updated_at": self.fake.clock(), **fields})
        self._changed(task, "ANNOTATION_UPDATED")

    def delete_annotation(self, annotation):
        task, stored = self._find(annotation)
        task["annotations"].remove(stored)
        self._changed(task, "ANNOTATIONS_DELETED")

    def edit_task(self, task, data):
        self.fake.database.tasks[task] |= {"data": deepcopy(data), "updated_at": self.fake.clock()}

    def edit_field(self, project, tasks, name, value):
        """The Data Manager's way, which moves no time and sends no webhook."""
        for task in self._selected(project, tasks):
            task["data"][name] = value

    def delete_tasks(self, project, tasks):
        for task in self._selected(project, tasks):
            del self.fake.database.tasks[task["id"]]
        self.fake.emit(project, "TASKS_DELETED")

    def convert_predictions(self, project, tasks):
        for task in self._selected(project, tasks):
            used = {annotation["parent_prediction"] for annotation in task["annotations"]}
            for prediction in task["predictions"]:
                if prediction["id"] not in used:
                    self._annotate(task, {"result": prediction["result"], "parent_prediction": prediction["id"]})
                    self._changed(task, "ANNOTATIONS_CREATED")

    def rename_label(self, project, old, new):
        """In the annotations alone, which moves no time and sends no webhook."""
        for task in self.fake.tasks_of(project):
            for region in (region for annotation in task["annotations"] for region in annotation["result"]):
                if region.get("value", {}).get(region.get("type")) == [old]:
                    region["value"][region["type"]] = [new]

    def project(self, project):
        return self.fake.describe(project)

    def change_project(self, project, **fields):
        self.fake.edit_project(project, fields)

    def delete_project(self, project):
        database = self.fake.database
        database.tasks = {id_: task for id_, task in database.tasks.items() if task["project"] != project}
        database.backends = {id_: each for id_, each in database.backends.items() if each.project_id != project}
        database.webhooks = {id_: each for id_, each in database.webhooks.items() if each[0] != project}
        del database.projects[project]

    def export(self, project):
        """Every task with its annotations, as the Export button gives them."""
        keys = ("id", "data", "annotations", "created_at", "updated_at")
        return deepcopy([{key: task[key] for key in keys} for task in self.fake.tasks_of(project)])

    def queue(self, project):
        """The unlabelled tasks that have a prediction in the queue, in the order in which they would be served."""
        unlabelled = [task for task in self.fake.tasks_of(project) if not answers(task)]
        return [task["id"] for task in self._by_score(unlabelled, QUEUE)]

    def backup(self):
        return deepcopy(self.fake.database)

    def restore(self, backup):
        """Takes back all projects, so the ids that were given since are given again."""
        self.fake.database = deepcopy(backup)

    def _annotate(self, task, fields):
        now = self.fake.clock()
        annotation = dict.fromkeys(["lead_time", "parent_prediction", "updated_by", "last_action"])
        annotation |= {"result": [], "completed_by": self.user, "was_cancelled": False, "ground_truth": False}
        annotation |= deepcopy(fields)
        annotation |= {"id": self.fake.database.new_id("annotations"), "created_at": now, "updated_at": now}
        task["annotations"].append(annotation)
        return annotation

    def _changed(self, task, action):
        task["updated_at"] = self.fake.clock()
        self.fake.emit(task["project"], action)

    def _find(self, annotation):
        tasks = self.fake.database.tasks.values()
        return next((task, each) for task in tasks for each in task["annotations"] if each["id"] == annotation)

    def _selected(self, project, ids):
        return [task for task in self.fake.tasks_of(project) if task["id"] in ids]

    def _holders(self, task):
        return {user for user, until in task["locks"].items() if until > time.time()}

    def _started(self, tasks, wanted):
        """Where tasks need several annotations, those that have the most come first."""
        most = max((len(task["annotations"]) for task in tasks), default=0)
        return (
            self._shuffled([task for task in tasks if len(task["annotations"]) == most]) if wanted > 1 and most else []
        )

    def _sampled(self, tasks, settings):
        """While any task has a prediction of the project's version, no other is served, even if all are locked."""
        if settings["sampling"] == "Sequential sampling":
            return tasks
        ranked = (
            self._by_score(tasks, settings["model_version"]) if settings["sampling"] == "Uncertainty sampling" else []
        )
        return ranked or self._shuffled(tasks)

    def _by_score(self, tasks, version):
        scored = [
            (p["score"] or 0, task) for task in tasks for p in task["predictions"] if p["model_version"] == version
        ]
        return [task for _, task in sorted(scored, key=lambda pair: pair[0])]

    def _shuffled(self, tasks):
        return self._rng.sample(tasks, len(tasks))
