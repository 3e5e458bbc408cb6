"""Plug-ins, installed into a folder of their own, and the check of a learner."""

import json
import os
import random
import runpy
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

from tests.live.annotator import Annotator
from tests.live.harness import TUTEE, Stack
from tests.manual.pages import blocks_of
from tests.projects.rig import tasks
from tutee.core.learner import Capabilities, Saved
from tutee.kinds import LEARNERS
from tutee.testing import check_learner

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = DOCS / "example-plugin"
PHRASES = runpy.run_path(EXAMPLE / "tutee_phrases.py")


def code_of(page):
    return "\n".join(block.code for block in blocks_of(DOCS / page) if block.language == "python")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    alone = ["--no-deps", "--no-build-isolation", "--offline", "--no-cache", "--python", sys.executable]
    subprocess.run(
        [sys.executable, "-m", "uv", "-q", "pip", "install", *alone, "--target", folder, EXAMPLE], check=True
    )
    return folder


def package(folder, entry_points, **modules):
    """A folder that holds what pip leaves of a package."""
    (info := folder / "site" / "others-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: others\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join(map(str.strip, entry_points.splitlines())))
    for name, source in modules.items():
        (info.parent / f"{name}.py").write_text(source)
    return info.parent


def test_the_librarys_page_runs(python):
    python("-c", code_of("library.md"))


def test_the_example_is_short_and_its_page_runs(python, installed):
    assert len((EXAMPLE / "tutee_phrases.py").read_text().splitlines()) < 60
    python(
        "-c",
        code_of("plugins.md") + "assert min(count for *_, count in model.fitted.spans.phrases) == 2",
        path=installed,
    )


def test_the_example_serves_a_project_with_its_options(python, installed):
    script = """if True:
        from pathlib import Path
        from tests.projects.rig import Rig, answer, tasks
        with Rig(Path.cwd()) as rig:
            rig.start(tasks(0, 60, labelled=True) + tasks(60, 90), config={"learner": "phrases"})
            suggested = [task for task in rig.label(5) if task["predictions"][0]["result"]]
            for task in suggested:
                [region], [right] = task["predictions"][0]["result"], answer(task["data"]["text"])
                assert region["value"] == right["value"]
            assert len(suggested) >= 3
            rig.connect(rig.project, config={"set": {"min_count": "99"}})
            rig.settle()
            assert not any(task["predictions"][0]["result"] for task in rig.label(5))
    """
    python("-c", script, path=os.pathsep.join([str(installed), str(DOCS.parent)]))


@pytest.mark.acceptance
def test_the_example_serves_a_live_project(studio, installed, tmp_path):
    annotator = Annotator()
    with Stack(studio, tmp_path, PYTHONPATH=str(installed)).running() as stack:
        options = ["--labels", ",".join(annotator.labels), "--learner", "phrases", "--strategy", "random"]
        project = json.loads(stack.tutee("new", "slots", annotator.pool_file(tmp_path, 40), "--json", *options))[
            "project"
        ]
        stack.settled(project)
        annotator.label_next(studio, project, 10)
        assert stack.settled(project, trained_on=10, learner="phrases")["errors"] == []
        served = annotator.label_next(studio, project, 5)
        assert annotator.suggestion_f1([task for task in served if task["predictions"]]) > 0
        stack.tutee("export", project, "model", "--out", "model.tutee")
    assert "no learner 'phrases' for slots" in stack.run("predict", "model.tutee", "pool.jsonl", PYTHONPATH="").stderr
    assert "learner: phrases" in stack.tutee("info", "model.tutee", PYTHONPATH="")


def test_a_broken_plugin_gives_one_line_and_stops_nothing_else(python, tmp_path):
    entry_points = """[tutee.learners]
        slots.needy = needy:LEARNER
        slots.hollow = json:loads
        slots.crf = needy:LEARNER
        [tutee.kinds]
        quitter = quitter:KIND"""
    site = package(tmp_path, entry_points, needy="import torch_of_2030", quitter="raise SystemExit('one\\ntwo')")
    listed = python("plugins", "--json", path=site, program=TUTEE).stdout
    errors = {row["name"]: row["error"] for row in map(json.loads, listed.splitlines()) if row["error"]}
    assert errors.keys() == {"slots.needy", "slots.hollow", "quitter"} and "\n" not in errors["quitter"]
    train = ["train", "slots", "postings.jsonl", "--out", "model", "--learner", "needy"]
    [line] = python(*train, path=site, program=TUTEE, check=False).stderr.splitlines()
    assert "torch_of_2030" in line and "package others" in line


OTHERS = """
import numpy
from tutee.core.data import Part, Prediction
from tutee.core.learner import Capabilities
from tutee.core.options import NoOptions
from tutee.kinds.base import BaseKind
from tutee.kinds.slots.kind import SLOTS

class Lengths:
    name, width = "lengths", 2
    def encode(self, sentences):
        return [numpy.array([[len(word), 1] for word in words], numpy.int8) for words in sentences]
    def cached(self, sentences):
        return [True] * len(sentences)

class Moods(BaseKind):
    name, default_learner, editor, sample = "moods", "last", SLOTS.editor, SLOTS.sample
    def words(self, document): return document.text.split()
    def parts(self, document, value): return [Part(value, "")]
    def to_row(self, document, value): return {"mood": value}
    def from_row(self, document, row): return row["mood"]

class Last:
    capabilities, options = Capabilities(), NoOptions
    def __init__(self, mood=None): self.mood = mood
    def fit(self, examples, previous, resources): return Last(examples[-1].value)
    def load(self, saved, resources): ...
    def predict(self, documents): return [Prediction(self.mood, 0.5) for _ in documents]

MOODS, LAST = Moods(), Last()
"""


def test_strategies_encoders_and_kinds_plug_in(python, tmp_path):
    entry_points = """[tutee.strategies]
        shortest = strategy:Shortest
        [tutee.encoders]
        lengths = others:Lengths
        [tutee.kinds]
        moods = others:MOODS
        [tutee.learners]
        moods.last = others:LAST"""
    strategy = code_of("plugins.md").partition("import numpy")
    script = """if True:
        import tutee
        taught = [{"text": "To Oslo", "spans": [{"start": 3, "end": 7, "label": "city"}]}]
        pool = ["A long way to Lima", "Go", "To Riga"]
        loop = tutee.ActiveLearner("slots", pool, labelled=taught, strategy="shortest", encoder="lengths", checks=False)
        assert [one.text for one in loop.query(3)] == ["Go", "To Riga", "A long way to Lima"]
        loop.model.save("model")
        assert tutee.load("model").info.encoder == "lengths"
        moods = [{"text": "Oh", "mood": "sad"}, {"text": "Ha", "mood": "glad"}]
        model = tutee.train("moods", moods)
        assert model.predict(moods)[0].to_dict() == {"id": "1", "text": "Oh", "certainty": 0.5, "mood": "glad"}
        assert tutee.evaluate(model, moods)["score"] == 50
    """
    python("-c", script, path=package(tmp_path, entry_points, others=OTHERS, strategy="".join(strategy[1:])))


def test_the_manuals_teacher_fills_in_before_any_label(python, tmp_path):
    script = """if True:
        import tutee
        options = {"labels": ["date"], "teacher": "dates:any", "encoder": "none", "checks": False}
        [first] = tutee.ActiveLearner("slots", ["Due on 2031-05-17."], **options).query(1)
        assert first.to_dict()["spans"] == [{"start": 7, "end": 17, "label": "date"}], first
    """
    python("-c", script, path=package(tmp_path, "[tutee.teachers]\ndates = dates:Dates", dates=code_of("teachers.md")))


@pytest.mark.parametrize("name", LEARNERS.names())
def test_every_built_in_learner_passes_the_check(name):
    check_learner(*name.split("."))


class Random(PHRASES["PhraseLearner"]):
    def fit(self, examples, previous, resources):
        phrases = super().fit(examples, previous, resources).phrases
        return PHRASES["PhraseModel"]([[phrase, label, random.random()] for phrase, label, _ in phrases])


class Hoarding(PHRASES["PhraseLearner"]):
    capabilities = Capabilities(incremental=True)

    def fit(self, examples, previous, resources):
        model = super().fit(examples, previous, resources)
        return replace(model, phrases=model.phrases + (previous.phrases if previous else []))


class Unsaved(PHRASES["PhraseLearner"]):
    def load(self, saved, resources):
        return super().load(Saved({}, {}), resources)


class Boastful(PHRASES["PhraseLearner"]):
    capabilities = Capabilities(rules=True)


@pytest.mark.parametrize(
    ("learner", "fault"),
    [
        (object(), "needs `capabilities`"),
        (Boastful, "It is a class"),
        (Random(), "resources.seed"),
        (Hoarding(), "must be forgotten"),
        (Unsaved(), r"must save as JSON.*KeyError\('phrases'\) at .*tutee_phrases.py"),
        (Boastful(), "must make RuleModels"),
    ],
)
def test_the_check_says_what_is_wrong(learner, fault):
    with pytest.raises(AssertionError, match=fault):
        check_learner("slots", learner)


def test_a_project_whose_plugin_is_gone_says_so_and_can_change_its_learner(rig, monkeypatch):
    pool = tasks(0, 10, labelled=True) + tasks(10, 40)
    with monkeypatch.context() as patch:
        entry = EntryPoint("slots.gone", "tutee.kinds.slots.learners.crf:LEARNER", LEARNERS.group)
        patch.setitem(LEARNERS.entries, entry.name, entry)
        other, stranded = rig.start(pool), rig.start(pool, config={"learner": "gone"})
    monkeypatch.setattr("tutee.projects.models._memory", {})  # As after a restart.
    for project in (other, stranded):
        rig.project = project
        assert len(rig.label(5)) == 5
    rig.settle(failing=True)
    assert rig.status(other)["trained_on"] == 15
    assert "no learner 'gone' for slots" in rig.status(stranded)["errors"][0] and rig.status(stranded)["model"]

    rig.connect(stranded, config={"learner": "rapier"})
    rig.settle()
    assert rig.status(stranded).items() >= {"trained_on": 15, "learner": "rapier", "errors": []}.items()
