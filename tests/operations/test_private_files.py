"""What tutee leaves on the disk is for its owner alone, and is whole."""

import signal
import stat
import subprocess
import sys

from tutee.core.home import cache_folder, home_folder
from tutee.core.settings import Settings
from tutee.projects.runtime import Runtime
from tutee_worker.app import Jobs

_SLOW_WRITER = """
import sys, time, pathlib
from tutee.formats.text import replacing
from tutee_server.cli import main, running

def write(**options):
    with replacing(pathlib.Path(sys.argv[1])):
        print("writing", flush=True)
        for _ in range(600):
            time.sleep(0.1)

running.secret.callback = write
main.main(["secret"])
"""


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_home_is_private_when_the_cache_is_its_first_user(monkeypatch):
    monkeypatch.delenv("TUTEE_CACHE_DIR")
    assert mode(cache_folder()) == mode(home_folder()) == 0o700


def test_the_store_and_the_broker_are_private_in_a_home_that_is_not():
    home_folder().mkdir(mode=0o755)
    runtime = Runtime(Settings.load())
    assert runtime.secret
    assert Jobs(runtime).reaches_broker()
    files = [file for file in home_folder().iterdir() if file.suffix != ".lock"]
    assert {"store.db", "broker.db"} <= {file.name for file in files}
    assert {mode(file) for file in files} == {0o600}


def test_a_draft_is_as_private_as_its_target_and_goes_on_sigterm(tmp_path):
    target = tmp_path / "out" / "labels.jsonl"
    target.parent.mkdir()
    target.write_text("old")
    target.chmod(0o600)
    with subprocess.Popen([sys.executable, "-c", _SLOW_WRITER, target], stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        assert [mode(file) for file in target.parent.iterdir()] == [0o600, 0o600]
        command.terminate()
    assert command.returncode == 128 + signal.SIGTERM
    assert [file.read_text() for file in target.parent.iterdir()] == ["old"]
