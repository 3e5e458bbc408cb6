"""Whether annotators are ever held up, on a real Label Studio on SQLite that the benchmark starts.

    python -m benchmarks.annotators submits [--stock] [--without-tutee] [--count N] [--people N] [--pause S]
    python -m benchmarks.annotators crowd [--stock] [--without-tutee] [--people N]

`submits` counts the Submits that fail, each after a saved draft, while rounds publish and the cores are busy.
`crowd` times the wait for a task when many people start at once, and after 40 tasks have been postponed.
Prints one JSON line.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import select

from benchmarks.pools import write_pool
from tests.live.annotator import Annotator
from tests.live.harness import Stack, Studio, answers, free_port, own_label_studio, process, until
from tutee.core.data import Json
from tutee.core.home import cache_folder
from tutee.label_studio import local
from tutee.store.tables.work import Total
from tutee.store.work import JobName

_TAUGHT = 100  # Labels that a project starts with, so that it has a model.
_POSTPONED = 40
_FIRST_TASKS = 5


@contextmanager
def label_studio(home: Path, stock: bool) -> Iterator[Any]:
    """The Label Studio that tutee starts, or a `stock` one, which has its own SQLite settings."""
    if not stock:
        with own_label_studio(home) as login:
            yield Studio(login)
        return
    login = local.local_login(home, free_port())
    program = str(local.install().with_name("label-studio"))
    command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", login.url.rpartition(":")[2]]
    with process(command, home / "label-studio.log", env=local.environment(home, login)):
        until(lambda: answers(f"{login.url}/health"), 500)
        yield Studio(login)


class Site:
    """A project of restaurant requests, and the tutee that serves it, if one does."""

    def __init__(self, studio: Any, folder: Path, size: int, running: ExitStack, with_tutee: bool = True) -> None:
        self.studio = studio
        self.annotator = Annotator(write_pool(folder / "pool.jsonl", _TAUGHT + size), "ner", "body", "posting")
        tasks = self.annotator.tasks(0, _TAUGHT, labelled=True) + self.annotator.tasks(_TAUGHT, _TAUGHT + size)
        self.project, _ = studio.make_project(self.annotator.config(), tasks)
        self.stack = Stack(studio, folder)
        if with_tutee:
            running.enter_context(self.stack.running())
            self.stack.tutee("connect", self.project, "--encoder", "none", "--batch", 5)
            self.stack.settled(self.project, trained_on=_TAUGHT)

    def wait_for_task(self, person: Any) -> Any:
        """Someone who gets no task asks again."""
        return until(lambda: person.next_task(self.project), what=lambda: self.stack.status(self.project))

    def rounds(self) -> int:
        with self.stack.runtime.store.session() as db:
            return db.scalar(select(Total.count).where(Total.job == JobName.ROUND, Total.stage == "publish")) or 0


def submits(site: Site, count: int, people: int, pause: float) -> Json:
    """Each person waits up to `pause` seconds before they save a draft, and again before they submit it."""
    team = [site.studio.colleague(f"annotator{number}") for number in range(people)]
    counts, counting = Counter[str](), threading.Lock()

    def work(number: int) -> None:
        person, rng = team[number], random.Random(number)
        for _ in range(number, count, people):
            task = site.wait_for_task(person)
            result = site.annotator.result(task["data"]["posting"])
            time.sleep(rng.uniform(0, pause))
            draft = person.save_draft(task, result)
            time.sleep(rng.uniform(0, pause))
            try:
                person.submit(task, result, draft_id=draft["id"])
                failed = False
            except AssertionError as error:
                print(error, file=sys.stderr)
                failed = True
            with counting:
                counts.update(submits=1, failed=failed, from_queue=bool(task["predictions"]))
                if counts["submits"] % 100 == 0:
                    print(dict(counts), file=sys.stderr, flush=True)

    started = time.monotonic()
    with ThreadPoolExecutor(people) as pool:
        list(pool.map(work, range(people)))
    return {**counts, "rounds": site.rounds(), "seconds": round(time.monotonic() - started)}


def crowd(site: Site, team: list[Any]) -> Json:
    """Everyone asks for a task at the same moment, and goes on to label five. Then one person postpones 40 tasks."""

    def ask(person: Any) -> tuple[bool, float]:
        """Whether one request brought a task from the queue, and how long it took."""
        started = time.monotonic()
        task = person.next_task(site.project)
        return bool(task and task["predictions"]), time.monotonic() - started

    def label_first_tasks(person: Any) -> int:
        prefilled = 0
        for _ in range(_FIRST_TASKS):
            task = site.wait_for_task(person)
            prefilled += any(prediction["result"] for prediction in task["predictions"])
            # Two who ask at the same instant can get the same task, and Label Studio may refuse the second answer.
            person.http.post(f"tasks/{task['id']}/annotations/", json=_answer(site, task))
        return prefilled

    with ThreadPoolExecutor(len(team)) as pool:
        at_once = list(pool.map(ask, team))
        prefilled = list(pool.map(label_first_tasks, team))
    for _ in range(_POSTPONED):
        site.studio.postpone(site.wait_for_task(site.studio))
    afterwards = [ask(person) for person in team]
    return {
        "people": len(team),
        "served_at_once": sum(served for served, _ in at_once),
        "longest_wait_at_once_s": round(max(seconds for _, seconds in at_once), 2),
        "people_by_prefilled_of_first_five": dict(sorted(Counter(prefilled).items())),
        "served_after_postponing": sum(served for served, _ in afterwards),
        "longest_wait_after_postponing_s": round(max(seconds for _, seconds in afterwards), 2),
    }


def _answer(site: Site, task: Json) -> Json:
    return {"result": site.annotator.result(task["data"]["posting"]), "lead_time": 0.01}


def run(arguments: argparse.Namespace, folder: Path) -> Json:
    with ExitStack() as running:
        studio = running.enter_context(label_studio(arguments.home or folder, arguments.stock))
        if arguments.name == "crowd":
            team = [studio.colleague(f"annotator{number}") for number in range(arguments.people or 40)]
            return crowd(Site(studio, folder, 1000, running, not arguments.without_tutee), team)
        site = Site(studio, folder, arguments.count + 500, running, not arguments.without_tutee)
        for _ in range(arguments.busy):
            running.enter_context(process([sys.executable, "-c", "while True: pass"], folder / "busy.log"))
        return submits(site, arguments.count, arguments.people or 1, arguments.pause)


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=["submits", "crowd"])
    parser.add_argument("--stock", action="store_true", help="not the Label Studio that tutee starts")
    parser.add_argument("--without-tutee", action="store_true")
    parser.add_argument("--count", type=int, default=2000, help="Submits in all")
    parser.add_argument("--people", type=int, help="1 for submits and 40 for crowd")
    parser.add_argument("--pause", type=float, default=0, help="the longest, before a draft and before a Submit")
    parser.add_argument("--busy", type=int, default=os.cpu_count(), help="processes that only keep a core busy")
    parser.add_argument("--home", type=Path, help="keeps Label Studio's data, which saves a minute on the next run")
    return parser.parse_args(words)


if __name__ == "__main__":
    os.environ["TUTEE_CACHE_DIR"] = str(cache_folder())
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps({"command": " ".join(sys.argv[1:])} | run(parse(sys.argv[1:]), Path(scratch))))
