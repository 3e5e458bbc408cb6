import json
import os
import shutil
import subprocess
import sys

import pytest

from tutee.kinds.slots.kind import SLOTS


@pytest.fixture(scope="session")
def rows():
    return [json.loads(line) for line in SLOTS.sample.pool.read_text(encoding="utf-8").splitlines()]


@pytest.fixture
def python(tmp_path):
    """Runs Python as a user would, in a folder that holds the sample and their own service.py and tasks/."""
    shutil.copy(SLOTS.sample.pool, tmp_path / "postings.jsonl")
    (tmp_path / "tasks").mkdir()
    for name in ("service.py", "tasks/__init__.py"):
        (tmp_path / name).write_text("OWNER = 'the user'")

    def run(*arguments, path="", program=sys.executable, check=True):
        environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")}
        environment["PYTHONPATH"] = str(path)
        command = [program, *map(str, arguments)]
        finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert finished.returncode == 0 or not check, finished.stderr
        return finished

    return run
