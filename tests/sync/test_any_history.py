"""Whatever people do to a project, in whatever order, tutee comes to hold what Label Studio holds.

Once it has settled, its labels equal those of a fresh `connect`, and those in Label Studio's own export.
"""

import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from tests.projects.fake_studio import FakeStudio
from tests.projects.rig import TEXTS, Rig
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels
from tutee.projects.sync.label_config import rename_label
from tutee.projects.sync.reconcile import catch_up
from tutee.store.tables.projects import Project
from tutee.store.tasks import load_documents, task_ids
from tutee.store.work import JobName

SYNC_JOBS = [JobName.ROUND, JobName.SCAN, JobName.ADOPT]
numbers = st.integers(0, 1000)


def pick(items, number):
    return list(items)[number % len(items)]


def xml(controls):
    """`controls` takes each control's name to its labels, each a name and a colour."""
    tags = [
        f'<Labels name="{name}" toName="text">'
        + "".join(f'<Label value="{label}" background="#{colour:06}"/>' for label, colour in labels)
        + "</Labels>"
        for name, labels in controls.items()
    ]
    return f'<View>{"".join(tags)}<Text name="text" value="$text"/></View>'


class Team(RuleBasedStateMachine):
    """People change a project. tutee runs only when a rule says so, and is stopped in between."""

    def __init__(self, studio):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.studio, self.people = studio, [studio, studio.colleague("second")]
        self.rig = Rig(Path(self.folder.name, "first"), studio)
        self.controls = {"slots": [("city", 1), ("time", 2)]}
        self.colours = {"city": 1, "time": 2}  # Of every name that there has been. A renamed label keeps its colour.
        self.made = 0
        self.project, _ = studio.make_project(xml(self.controls), [self.new_task(n % 2) for n in range(8)])
        self.rig.connect(self.project, config={"learner": "rapier"})
        self.rig.settle(only=SYNC_JOBS)
        self.take_backup()

    def teardown(self):
        try:
            self.check()
        finally:
            self.rig.close()
            self.studio.delete_project(self.project)
            self.folder.cleanup()

    def new_task(self, labelled):
        self.made += 1
        text = TEXTS[self.made % len(TEXTS)]
        return {"data": {"text": text}, "annotations": [{"result": self.result(text, self.made)}] if labelled else []}

    def new_name(self, colour=None):
        name = f"label{len(self.colours)}"
        self.colours[name] = colour or len(self.colours) + 1
        return name, self.colours[name]

    def result(self, text, number):
        """Marks none, one or both of the last two words."""
        options = [(control, label) for control, labels in self.controls.items() for label, _ in labels]
        regions = []
        for at, word in enumerate(text.split()[-2:][: (number + 1) % 3]):
            control, label = pick(options, number + at)
            value = {"start": text.rindex(word), "end": text.rindex(word) + len(word), "text": word, "labels": [label]}
            regions.append({"id": f"r{at}", "from_name": control, "to_name": "text", "type": "labels", "value": value})
        return regions

    def tasks(self):
        return self.studio.export(self.project)

    def annotations(self):
        return [(task, annotation) for task in self.tasks() for annotation in task["annotations"]]

    def configure(self, controls):
        self.studio.change_project(self.project, label_config=xml(controls))
        self.controls = controls

    @rule(person=numbers, number=numbers, skip=st.sampled_from([False, False, False, True]))
    def label_from_the_stream(self, person, number, skip):
        person = pick(self.people, person)
        if task := person.next_task(self.project):
            person.submit(task, self.result(task["data"]["text"], number), was_cancelled=skip)

    @rule(person=numbers, task=numbers, number=numbers)
    def label_any_task(self, person, task, number):
        task = pick(self.tasks(), task)
        pick(self.people, person).submit({"id": task["id"]}, self.result(task["data"]["text"], number))

    @rule(which=numbers, number=numbers, delete=st.booleans())
    def edit_or_delete_an_annotation(self, which, number, delete):
        if found := self.annotations():
            task, annotation = pick(found, which)
            if delete:
                self.studio.delete_annotation(annotation["id"])
            else:
                self.studio.update_annotation(annotation["id"], self.result(task["data"]["text"], number))

    @rule(labelled=st.lists(st.booleans(), min_size=1, max_size=3))
    def import_tasks(self, labelled):
        self.studio.add_tasks(self.project, [self.new_task(each) for each in labelled])

    @rule(which=numbers, replace=st.booleans())
    def delete_a_task(self, which, replace):
        tasks = self.tasks()
        self.studio.delete_tasks(self.project, [pick(tasks, which)["id"]])
        if replace or len(tasks) == 1:
            self.import_tasks([bool(pick(tasks, which)["annotations"])])

    @rule(
        which=numbers, edit=st.sampled_from(["URGENT! {}", "😀 {}", "{}, please", "Never mind"]), quietly=st.booleans()
    )
    def change_a_text(self, which, edit, quietly):
        task = pick(self.tasks(), which)
        old = task["data"]["text"]
        text = edit.format(old) if edit.strip("{} ") not in old and not old.endswith("please") else old
        if quietly:
            self.studio.edit_field(self.project, [task["id"]], "text", text)
        else:
            self.studio.edit_task(task["id"], {"text": text})

    @rule(control=numbers)
    def add_a_label(self, control):
        name = pick(self.controls, control)
        self.configure(self.controls | {name: [*self.controls[name], self.new_name()]})

    @rule(control=numbers, which=numbers, where=st.sampled_from(["config", "annotations", "both"]))
    def rename_a_label(self, control, which, where):
        name = pick(self.controls, control)
        old = pick(self.controls[name], which)
        new = self.new_name(old[1])
        if where != "annotations":
            self.configure(self.controls | {name: [new if each == old else each for each in self.controls[name]]})
        if where != "config":
            self.studio.rename_label(self.project, old[0], new[0])

    @rule(control=numbers, which=numbers)
    def remove_a_label(self, control, which):
        name = pick(self.controls, control)
        if len(labels := self.controls[name]) > 1:
            self.configure(self.controls | {name: [each for each in labels if each != pick(labels, which)]})

    @rule(above=st.booleans())
    def add_a_control(self, above):
        label = self.new_name()
        new = {f"for-{label[0]}": [label]}
        self.configure(new | self.controls if above else self.controls | new)

    @precondition(lambda self: len(self.controls) > 1)
    @rule(control=numbers)
    def remove_a_control(self, control):
        """Label Studio allows that once no annotation uses it."""
        name = pick(self.controls, control)
        for _, annotation in self.annotations():
            if (kept := [item for item in annotation["result"] if item["from_name"] != name]) != annotation["result"]:
                self.studio.update_annotation(annotation["id"], kept)
        self.configure({other: labels for other, labels in self.controls.items() if other != name})

    @rule()
    def take_backup(self):
        self.backup = self.studio.backup(), self.controls

    @rule()
    def restore_backup(self):
        self.studio.restore(self.backup[0])
        self.controls = self.backup[1]

    @rule(lost=st.booleans())
    def lose_webhooks(self, lost):
        self.rig.loses_webhooks = lost

    @rule(seconds=st.sampled_from([0, 0, 20]), poll=st.booleans())
    def let_tutee_run(self, seconds, poll):
        self.rig.travel(seconds)
        self.rig.settle(within=0, poll=poll, only=SYNC_JOBS)

    @rule()
    def check(self):
        self.rig.wait(120, step=60, only=SYNC_JOBS)
        report, renames = self.rig.status(), self.rig.store.project(self.project).history.renames
        assert report["errors"] == []
        assert all(self.colours[old] == self.colours[new] for old, new in renames.items())
        texts, labels = held_by(self.rig)
        assert texts == {task["id"]: task["data"]["text"] for task in self.tasks()}

        bounds, reported = self.exported_labels(renames)
        assert labels.keys() == bounds.keys()
        for task, (spans, disputed) in labels.items():
            least, most = bounds[task]
            assert least <= spans <= most and disputed <= most - spans
        assert {problem["task"] for problem in report["problems"]} == reported
        assert report["trained_on"] == len(labels)

        with Rig(Path(tempfile.mkdtemp(dir=self.folder.name)), self.studio, url="http://other.test") as fresh:
            assert held_by_fresh_connect(fresh, self.project, renames) == (texts, labels)

    def exported_labels(self, renames):
        """The spans that each task must and may have, found by their words alone; and the tasks that have lost some.

        It must have those that all its people marked, and may have those that one did. Which of those it has depends
        on every other shared task, and is held to what a fresh `connect` finds.
        """
        names = {label for labels in self.controls.values() for label, _ in labels}
        bounds, reported = {}, set()
        for task in self.tasks():
            submitted = [each for each in task["annotations"] if not each["was_cancelled"]]
            starred = [each for each in submitted if each["ground_truth"] and each["updated_by"]]
            in_order = sorted(submitted, key=lambda each: (each in starred, each["updated_at"]))
            text, answers = task["data"]["text"], {}
            for annotation in {each["completed_by"]: each for each in in_order}.values():
                marked = {(item["value"]["text"], item["value"]["labels"][0]) for item in annotation["result"]}
                spans = {(text.rfind(word), word, renames.get(label, label)) for word, label in marked}
                if any(start < 0 or label not in names for start, _, label in spans):
                    reported.add(task["id"])
                if all(start >= 0 for start, _, _ in spans):
                    answers[annotation["id"]] = {span for span in spans if span[2] in names}
            deciding = [answers[each["id"]] for each in starred or submitted if each["id"] in answers]
            if deciding:
                bounds[task["id"]] = set.intersection(*deciding), set.union(*deciding)
        return bounds, reported


def held_by(rig):
    """The texts in an installation's store; and the spans that its models learn, with those in dispute."""
    with rig.store.session() as db:
        documents = load_documents(db, rig.project, task_ids(db, rig.project))
        examples = load_labels(db, ProjectContext(db.get_one(Project, rig.project)))
    return {int(document.id): document.text for document in documents}, {
        int(e.document.id): (
            {(start, e.document.text[start:end], label) for start, end, label in e.value.spans},
            {(place[0], words, label) for label, words, place in e.disputes},
        )
        for e in examples
    }


class ReadOnly:
    """Label Studio, to a second installation that must not take the project over."""

    def __init__(self, client):
        self._client = client

    def __getattr__(self, name):
        is_write = name.startswith(("create_", "update_", "change_", "delete_"))
        return (lambda *_, **__: None) if is_write else getattr(self._client, name)


def held_by_fresh_connect(rig, project, renames):
    """It is told of the renames, which only the config's past shows."""
    rig.runtime.label_studio = ReadOnly(rig.runtime.label_studio)
    rig.connect(project, poll_only=True)
    catch_up(rig.runtime, project, whole_pool=True)
    for old, new in renames.items():
        if new in ProjectContext(rig.store.project(project)).targets.label_names:
            rename_label(rig.store, project, old, new)
    return held_by(rig)


def run(studio_of, examples, steps, **more):
    options = settings(
        max_examples=examples, stateful_step_count=steps, suppress_health_check=list(HealthCheck), **more
    )
    run_state_machine_as_test(lambda: Team(studio_of()), settings=options)


def test_on_the_fake():
    run(FakeStudio, 8, 25)


@pytest.mark.acceptance
def test_at_length_on_the_fake():
    run(FakeStudio, 100, 40)


@pytest.mark.acceptance
def test_on_a_real_label_studio(studio):
    run(lambda: studio, 12, 25, phases=[Phase.generate])
