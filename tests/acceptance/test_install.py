"""tutee as people install it, outside the checkout."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.library.conftest import python  # noqa: F401
from tests.live.annotator import Annotator
from tests.live.harness import Stack, Studio, answers, process, until
from tests.live.loop import run_main_job
from tutee.label_studio.local import Login

pytestmark = pytest.mark.acceptance

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, tmp_path_factory):
    """The folder of programs in a new environment that has tutee and nothing else."""
    source, tmp_path = request.param, tmp_path_factory.mktemp("install")
    package = f"tutee @ git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--out-dir", tmp_path, ROOT)  # By way of the source archive.
        [package] = tmp_path.glob("*.whl")
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--compile-bytecode", "--python", tmp_path / "venv", package)
    return tmp_path / "venv" / "bin"


def test_an_install_runs_the_library_example_beside_a_users_own_modules(programs, python):  # noqa: F811
    python("-c", (ROOT / "tests" / "library" / "example.py").read_text(), program=programs / "python")
    typed = "import importlib.resources as r; assert (r.files('tutee') / 'py.typed').is_file()"
    python("-c", typed, program=programs / "python")


def test_an_install_runs_the_main_job(programs, studio, tmp_path):
    with Stack(studio, tmp_path, programs / "tutee").running() as stack:
        run_main_job(stack, Annotator(), 10, pool_size=40)


def test_make_demo_from_a_fresh_clone_stops_whole_and_resumes(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    environment, log, annotator = os.environ | {"PYTHON": sys.executable}, tmp_path / "demo.log", Annotator()
    printed = []
    for labelled in (5, 10):
        log.write_text("")
        with process(["make", "demo"], log, cwd=tmp_path / "clone", env=environment, start_new_session=True) as make:
            until(lambda make=make: "Ctrl+C" in log.read_text() or make.poll() is not None, 1200, log.read_text)
            login = Login(**json.loads(Path(environment["TUTEE_HOME"], "label-studio", "login.json").read_text()))
            assert f"{login.url}/projects/1/" in log.read_text()
            assert login.password in log.read_text()
            printed.append(login.password)
            annotator.label_next(Studio(login), 1, 5)
            watcher = Stack(Studio(login), tmp_path)
            watcher.settled(1, trained_on=labelled)
            os.killpg(make.pid, signal.SIGINT)  # As a terminal does.
            make.wait(30)
        assert not answers(f"{login.url}/health")
        assert not answers(f"{watcher.runtime.url}/health")
        assert subprocess.run(["pgrep", "--session", str(make.pid)], capture_output=True).stdout == b""
    assert printed[0] == printed[1]
