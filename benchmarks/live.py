"""The live loop against a real Label Studio on PostgreSQL, with tutee on PostgreSQL and Redis. Linux only.

    python -m benchmarks.live [sentences] [large] [documents] [million] [team] [--minutes N]

Prints a JSON line for each. The vector cache starts empty every time.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from sqlalchemy import make_url, select, text

from benchmarks.pools import write_pool
from tests.databases import postgres_server
from tests.live.annotator import Annotator
from tests.live.harness import Stack, Studio, answers, free_port, own_label_studio, redis_server, until
from tutee.core.data import Json
from tutee.core.home import cache_folder
from tutee.encoders.pretrained import fetch_encoder
from tutee.label_studio.protocol import timestamp
from tutee.projects.admin.connect import connect
from tutee.projects.admin.update import ProjectUpdate
from tutee.projects.reports.details import runs
from tutee.store.database import in_chunks
from tutee.store.queue import queue_state
from tutee.store.tables.queue import Ranking
from tutee.store.tables.work import Total
from tutee.store.work import JobName


class Bench:
    """One installation, with one project."""

    def __init__(self, studio: Any, database: str, folder: Path, running: ExitStack) -> None:
        port, self.studio, self.folder, self.running = free_port(), studio, folder, running
        running.enter_context(redis_server(shutil.which("redis-server"), folder, port))
        self.stack = Stack(
            studio,
            folder,
            TUTEE_DATABASE_URL=database,
            TUTEE_BROKER_URL=f"redis://127.0.0.1:{port}/0",
            TUTEE_CACHE_DIR=str(folder / "cache"),
            TUTEE_ENCODER_DIR=str(cache_folder() / "encoders"),
            NUMBA_CACHE_DIR=str(cache_folder() / "compiled"),
        )
        self.processes = [self.start("serve", "--port", self.stack.port), self.start("scheduler")]
        self.processes.append(self.start("worker", "--queue", "rounds"))
        until(lambda: answers(f"{self.stack.url}/ready"))

    def start(self, *arguments: object, **settings: str) -> Any:
        return self.running.enter_context(self.stack.start(*arguments, **settings))

    def start_background(self, **settings: str) -> None:
        self.processes.append(self.start("worker", "--queue", "background", **settings))

    def connect(self, size: int, labels: int, words: int = 0) -> Json:
        self.annotator = Annotator(write_pool(self.folder / "pool.jsonl", size, words), "ner", "body", "posting")
        self.project, _ = self.studio.make_project(self.annotator.config(), [])
        for chunk in in_chunks(
            self.annotator.tasks(0, labels, labelled=True) + self.annotator.tasks(labels, size), 5000
        ):
            self.studio.add_tasks(self.project, chunk)
        started = time.monotonic()
        connect(self.stack.runtime, self.project, ProjectUpdate())
        conditions: dict[str, Callable[[Json], object]] = {
            "first_useful_queue_s": lambda report: report["queue"] and self.runs("round"),
            "queue_from_every_label_s": lambda report: (
                report["trained_on"] == labels
                and any(f"on {labels} labels" in run["outcome"] for run in self.runs("round"))
            ),
            "first_sync_s": lambda report: report["pool"] == size - labels,
        }
        times: Json = {}
        while labels and len(times) < len(conditions):
            report = self.stack.status(self.project)
            times = {
                name: round(time.monotonic() - started, 1) for name, met in conditions.items() if met(report)
            } | times
            time.sleep(1)
        return times

    def runs(self, job: str) -> list[Json]:
        return [run for run in runs(self.stack.runtime, self.project) if run["job"] == job]

    def wait(self, condition: Callable[[Json], object]) -> Json:
        while not condition(report := self.stack.status(self.project)):
            time.sleep(0.5)
        return dict(report)

    def submits(self, count: int = 20) -> Json:
        """Label a task every few seconds. Gives the median and the 95th percentile of each time, in seconds."""
        times: list[Json] = []
        for _ in range(count + 1):  # The first loads the shortlist's vectors.
            time.sleep(2)
            self.annotator.label_next(self.studio, self.project)
            submitted = time.time()
            time.sleep(2)  # Asking for the status meanwhile would slow the round down.
            learned = f"on {self.stack.status(self.project)['labelled']} labels"
            while not (run := next((run for run in self.runs("round")[::-1] if learned in run["outcome"]), None)):
                time.sleep(1)
            # The first write is the head's, unless that was right already.
            queued = self.studio.client().tasks(self.project, self.stack.status(self.project)["queue"])
            written = [timestamp(task["predictions"][0]["updated_at"]) - submitted for task in queued]
            whole = run["started_at"] + run["seconds"] - submitted
            head = min([whole, *(seconds for seconds in written if seconds > 0)])
            times.append({"to_new_head": head, "to_whole_queue": whole} | run["stages"])
        columns = {name: [each.get(name, 0.0) for each in times[1:]] for name in times[-1]}
        with self.stack.runtime.store.session() as db:
            stale = db.get_one(Ranking, self.project).stale
        return {name: np.percentile(column, [50, 95]).round(2).tolist() for name, column in columns.items()} | {
            "ranked_in_round": self.stack.status(self.project)["pool"] - stale
        }

    def seconds_a_shard(self, shards: int, workers: int = 1) -> float:
        """Once each worker has finished one, and so has started up."""
        for count in (workers + 1, shards):
            started, done = time.monotonic(), self.shards_done()
            while self.shards_done() < done + count:
                time.sleep(0.2)
        return round((time.monotonic() - started) / shards, 2)

    def shards_done(self) -> int:
        with self.stack.runtime.store.session() as db:
            return db.scalar(select(Total.count).where(Total.job == JobName.SWEEP, Total.stage == JobName.SWEEP)) or 0

    def webhook_p99_ms(self) -> float:
        """Each call asks for a round, so one is always running; the labels make it train and rank."""
        times = []
        self.annotator.label_next(self.studio, self.project, 5)
        with httpx.Client(auth=("", self.stack.runtime.token), trust_env=False) as client:
            for _ in range(500):
                started = time.perf_counter()
                client.post(f"{self.stack.url}/webhook?project={self.project}", json={}).raise_for_status()
                times.append(time.perf_counter() - started)
                time.sleep(0.005)
        return round(1000 * statistics.quantiles(times, n=100)[-1], 1)

    def slowest_page_ms(self) -> float:
        times = []
        with httpx.Client(base_url=self.stack.url, auth=("", self.stack.runtime.secret), trust_env=False) as client:
            for path in (
                "/",
                *(f"/projects/{self.project}{page}" for page in ("", "/queue", "/labels", "/models", "/runs", "/try")),
            ):
                times.append(
                    statistics.median(client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(5))
                )
        return round(1000 * max(times))

    def memory_mb(self, field: str) -> list[int]:
        """Of the server, the scheduler, the rounds worker and the background workers."""
        files = [Path(f"/proc/{process.pid}/status").read_text() for process in self.processes]
        return [int(file.split(f"{field}:")[1].split()[0]) // 1024 for file in files]

    def footprint(self) -> Json:
        with self.stack.runtime.store.session() as db:
            shards = queue_state(db, self.project).sweep_shards
            store = db.scalar(text("SELECT pg_database_size(current_database())"))
        report = self.stack.status(self.project)
        return {
            "peak_memory_mb": self.memory_mb("VmHWM"),
            "store_mb": store >> 20,
            "cache_mb": (self.folder / "cache" / "vectors.db").stat().st_size >> 20,
            "ranked": report["ranked"],
            "shards": shards,
        }


def sentences(bench: Bench, minutes: float) -> Json:
    bench.start_background()
    started, figures = time.monotonic(), bench.connect(10_000, 200)
    bench.wait(lambda report: report["ranked"] == report["pool"] and not report["background"])
    figures["whole_pool_ranked_s"] = round(time.monotonic() - started)
    return figures | bench.submits() | {"webhook_p99_ms": bench.webhook_p99_ms()} | bench.footprint()


def large(bench: Bench, minutes: float) -> Json:
    """Submits are timed while the first sweep is under way. It then gets a second worker, with a cache of its own."""
    bench.start_background(TUTEE_THREADS="1")
    figures = bench.connect(100_000, 200) | bench.submits()
    alone = bench.seconds_a_shard(3)
    bench.start_background(TUTEE_CACHE_DIR=str(bench.folder / "second cache"), TUTEE_THREADS="1")
    figures["seconds_a_shard"] = {"one_worker": alone, "two_workers": bench.seconds_a_shard(6, workers=2)}
    return figures | {"slowest_page_ms": bench.slowest_page_ms()} | bench.footprint()


def documents(bench: Bench, minutes: float) -> Json:
    """Submits are timed while the first sweep is under way."""
    bench.start_background()
    figures = bench.connect(10_000, 600, words=400)
    return figures | bench.submits() | bench.footprint()


def million(bench: Bench, minutes: float) -> Json:
    """Most of its time goes to Label Studio's import and the first sync."""
    bench.start_background()
    return bench.connect(1_000_000, 200) | bench.submits() | bench.footprint()


def team(bench: Bench, minutes: float) -> Json:
    """Ten annotators, who take 10 to 30 seconds a task."""
    bench.start_background()
    bench.connect(2_000, 0)
    end, counts, memory = time.monotonic() + 60 * minutes, Counter[str](), []

    def work(number: int) -> None:
        studio, rng = bench.studio.colleague(f"annotator{number}"), random.Random(number)
        while time.monotonic() < end:
            task = studio.next_task(bench.project)
            if task is None:
                counts["told_nothing_is_left"] += 1
                time.sleep(5)
                continue
            if bench.stack.runtime.store.project(bench.project).serving:
                counts["from_queue" if task["predictions"] else "not_from_queue"] += 1
            time.sleep(rng.uniform(10, 30))
            try:
                bench.annotator.label(studio, task)
                counts["submits"] += 1
            except AssertionError:
                counts["failed_submits"] += 1

    with ThreadPoolExecutor(10) as pool:
        working = [pool.submit(work, number) for number in range(10)]
        for _ in range(6):
            time.sleep(10 * minutes)
            memory.append(bench.memory_mb("VmRSS"))
        for each in working:
            each.result()
    report = bench.wait(lambda report: report["state"] == "idle")
    return {"failed_submits": 0, **counts, "trained_on": report["trained_on"], "memory_mb_at_each_sixth": memory}


BENCHMARKS = {function.__name__: function for function in (sentences, large, documents, million, team)}


@contextmanager
def label_studio_on(postgres: Any, folder: Path) -> Iterator[Any]:
    url = make_url(postgres.new_database())
    database = {"HOST": url.host, "PORT": url.port, "NAME": url.database, "USER": url.username}
    settings = {f"POSTGRE_{name}": str(value) for name, value in database.items()}
    with own_label_studio(folder, DJANGO_DB="default", **settings) as login:
        yield Studio(login)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(BENCHMARKS))
    parser.add_argument("--minutes", type=float, default=30, help="how long the team works")
    arguments = parser.parse_args()
    os.environ["TUTEE_CACHE_DIR"] = str(cache_folder())
    fetch_encoder("english")
    with (
        tempfile.TemporaryDirectory() as scratch,
        postgres_server() as postgres,
        label_studio_on(postgres, Path(scratch)) as studio,
    ):
        for name in arguments.names:
            (folder := Path(scratch, name)).mkdir()
            with ExitStack() as running:
                bench = Bench(studio, postgres.new_database(), folder, running)
                print(json.dumps({"benchmark": name} | BENCHMARKS[name](bench, arguments.minutes)), flush=True)


if __name__ == "__main__":
    main()
