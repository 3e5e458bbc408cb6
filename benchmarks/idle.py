"""What an idle `tutee up` costs, with one connected project, and how soon it starts a job. Linux only.

python -m benchmarks.idle
"""

import json
import os
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

from tests.live.annotator import Annotator
from tests.live.harness import Stack, answers, any_label_studio, until

SETTLING_SECONDS = 30  # Some jobs follow a new model only after a rest.
IDLE_SECONDS = 60
WEBHOOKS = 20


def cpu_seconds(pid: int) -> float:
    """Of a process and its children."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, map(int, children)))


def start_delay(stack: Stack, project: int, http: httpx.Client) -> float:
    """Seconds from a webhook until a worker has the round's lease."""
    time.sleep(random.uniform(1, 1.5))
    with closing(sqlite3.connect(stack.folder / "home" / "store.db")) as db:
        began = time.monotonic()
        http.post(f"/webhook?project={project}", json={}).raise_for_status()
        while not db.execute("SELECT 1 FROM work WHERE owner IS NOT NULL").fetchall():
            time.sleep(0.002)
        return time.monotonic() - began


def main() -> None:
    annotator = Annotator.for_stock_project()
    with tempfile.TemporaryDirectory() as folder, any_label_studio(Path(folder)) as studio:
        stack = Stack(studio, Path(folder))
        project, _ = studio.make_project(annotator.config(), annotator.tasks(0, 5, True) + annotator.tasks(5, 100))
        http = httpx.Client(base_url=stack.url, auth=("", stack.tutee("secret").strip()), trust_env=False)

        def is_idle() -> bool:
            report = http.get(f"/api/projects/{project}").json()
            return report["model"] and report["state"] == "idle" and not report["background"]

        with stack.start("up", "--port", stack.port) as up:
            until(lambda: answers(f"{stack.url}/ready"))
            stack.tutee("connect", project, "--encoder", "none")
            until(is_idle)
            time.sleep(SETTLING_SECONDS)
            before = cpu_seconds(up.pid)
            time.sleep(IDLE_SECONDS)
            share = (cpu_seconds(up.pid) - before) / IDLE_SECONDS
            delay = statistics.median(start_delay(stack, project, http) for _ in range(WEBHOOKS))
        studio.delete_project(project)
    print(json.dumps({"percent of a core": round(100 * share, 2), "ms to start a round": round(1000 * delay)}))


if __name__ == "__main__":
    main()
