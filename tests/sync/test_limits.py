"""A task past a limit is refused quickly and alone, in a process with little memory and time."""

import json
import resource
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tutee.core.config import TrainingConfig
from tutee.formats.annotations import Annotation
from tutee.formats.shared import Decisions
from tutee.kinds import find_kind
from tutee.projects.context import ProjectContext
from tutee.projects.sync.reading import read_task
from tutee.store.tables.projects import Project
from tutee.store.tasks import TaskCopy


def spans(control, places):
    values = ({"start": start, "end": end, "labels": ["X"]} for start, end in places)
    return [{"from_name": control, "type": "labels", "value": value} for value in values]


def form(text):
    return [{"from_name": "form", "type": "textarea", "value": {"text": [text]}}]


CASES = {  # A kind, a text, its annotation's result, and words of the refusal.
    "a long text": lambda: ("slots", "word " * 4_000_000, None, "characters"),
    "a text of many tokens": lambda: ("slots", "." * 1_000_000, None, "tokens"),
    "a long sentence": lambda: ("trees", "word " * 1_000_000, None, "characters"),
    "a sentence of many words": lambda: ("trees", "a " * 40_000, None, "words"),
    "a deep tree": lambda: ("trees", "a " * 4_000, spans("tree", ((2 * n, 7_999) for n in range(4_000))), "levels"),
    "a long question": lambda: ("forms", "word " * 1_000_000, None, "words"),
    "a long form": lambda: ("forms", "Who?", form("a," * 1_000_000 + "a"), "characters"),
    "a deep form": lambda: ("forms", "Who?", form("f(" * 500 + "a" + ")" * 500), "nested"),
    "an ordinary task": lambda: ("forms", "Who?", form("person(A)"), None),
}


def problem_of(kind, text, result):
    config = find_kind(kind).editor.config(["X"])
    context = ProjectContext(Project(id=1, config=TrainingConfig(kind).to_json(), label_config=config))
    task = TaskCopy(1, {"text": text}, [Annotation(1, result)] if result else [], 0.0, 0.0)
    return read_task(context, task, Decisions())[0].problem


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_each_kind_refuses_a_task_past_its_limits():
    problems = json.loads(subprocess.check_output([sys.executable, "-m", "tests.sync.test_limits"], cwd=ROOT))
    for name, case in CASES.items():
        cause = case()[-1]
        assert cause in problems[name] if cause else problems[name] is None, (name, problems[name])


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (700 << 20, 700 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    print(json.dumps({name: problem_of(*case()[:-1]) for name, case in CASES.items()}))
