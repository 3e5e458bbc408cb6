"""Training time while every core is busy: by default, and with the matrix library held to one thread from outside."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from tutee.kinds.trees.kind import TREES

_REPEATS = 3
_TREEBANK = str(TREES.sample.labelled)
_WAYS = {
    "command": ["-m", "tutee_server.cli", "train", "trees", _TREEBANK, "--out", "model.tutee"],
    "library": ["-c", f"import numpy, tutee; tutee.train('trees', {_TREEBANK!r})"],
}


def seconds(arguments: list[str], folder: Path, **variables: str) -> float:
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_THREADS")} | variables
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        seconds(_WAYS["command"], folder)  # Compile and encode before any clock starts.
        for _ in range(os.cpu_count() or 1):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(spinner.kill)
        for way, arguments in _WAYS.items():
            pairs = [
                (seconds(arguments, folder), seconds(arguments, folder, OPENBLAS_NUM_THREADS="1"))
                for _ in range(_REPEATS)
            ]
            default, held = (round(median(times), 2) for times in zip(*pairs, strict=True))
            print(json.dumps({"way": way, "default_s": default, "one_thread_s": held}))


if __name__ == "__main__":
    main()
