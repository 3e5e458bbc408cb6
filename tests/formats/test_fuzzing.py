"""Each reader and parser survives damaged input under a cap on memory and time."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
QUICK = ["csv", "conll", "conllu", "webanno", "brat", "spacy json", "prodigy", "dataturks", "json-min", "prolog pairs"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize(
    "arguments", [["20", *QUICK], pytest.param(["2000"], marks=pytest.mark.acceptance)], ids=["a few", "all"]
)
def test_no_traceback_and_no_hang(arguments):
    command = [sys.executable, "-m", "benchmarks.fuzzing", "damage", *arguments]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
