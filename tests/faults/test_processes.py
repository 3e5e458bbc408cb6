"""Faults of real processes, while annotators work. No Submit may fail, and tutee must catch up by itself afterwards.

Leases and waits take their real time, so `make test` runs a few. `make acceptance` runs the rest, and prints how long
each recovery took.
"""

import os
import random
import resource
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
import redis

from tests.faults.processes import Processes
from tests.live.annotator import Annotator
from tests.live.harness import answers, until
from tutee.projects.admin.connect import connect
from tutee.projects.admin.update import ProjectUpdate
from tutee.projects.reports.details import runs

ANNOTATOR = Annotator.for_stock_project()
PAUSE = 3.0  # Between one annotator's labels.
slow = pytest.mark.acceptance


@pytest.fixture(scope="module")
def team(studio):
    return [studio, studio.colleague("second")]


@pytest.fixture(scope="module")
def rig(studio, postgres, program, tmp_path_factory):
    folder, database = tmp_path_factory.mktemp("rig"), postgres.new_database()
    with Processes(studio, folder, program("redis-server"), TUTEE_DATABASE_URL=database).running() as running:
        yield running


@contextmanager
def connected(rig, encoder="none"):
    project, _ = rig.studio.make_project(
        ANNOTATOR.config(), ANNOTATOR.tasks(0, 3, labelled=True) + ANNOTATOR.tasks(3, 150)
    )
    connect(rig.runtime, project, ProjectUpdate(config={"batch": 2, "encoder": encoder}))
    rig.settled(project, trained_on=3)
    try:
        yield project
    finally:
        rig.forget_projects()


@pytest.fixture
def project(rig):
    with connected(rig) as project:
        yield project


@contextmanager
def labelling(rig, project, team):
    """The team labels throughout the block, and at least once each."""
    stop = threading.Event()

    def work(studio):
        ANNOTATOR.label_next(studio, project)
        while not stop.wait(PAUSE):
            ANNOTATOR.label_next(studio, project)

    with ThreadPoolExecutor(len(team)) as pool:
        working = [pool.submit(work, studio) for studio in team]
        try:
            yield
        finally:
            stop.set()
        for each in working:
            each.result()


def assert_no_task_is_queued_twice(studio, project):
    predictions = studio.call("GET", "predictions/", project=project)
    assert set(Counter(p["task"] for p in predictions if p["model_version"] == "tutee-queue").values()) == {1}


def assert_recovers(rig, project):
    repaired_at, studio = time.monotonic(), rig.studio
    assert_no_task_is_queued_twice(studio, project)
    tasks = studio.call("GET", "tasks/", project=project, page_size=1000, include="id,data,total_annotations")["tasks"]
    wanted = {task["id"]: ANNOTATOR.answers[task["data"]["posting"]] for task in tasks if task["total_annotations"]}
    rig.settled(project, trained_on=len(wanted), untrained_changes=0)
    print(f"recovered in {time.monotonic() - repaired_at:.0f} s with {len(wanted)} labels")
    assert {int(e.document.id): set(e.value.spans) for e in rig.training_examples(project)} == wanted
    until(lambda: studio.queue(project) == rig.status(project)["queue"] != [])
    assert_no_task_is_queued_twice(studio, project)


def assert_status_says(rig, project, fix):
    assert rig.wait(project, lambda report: fix in " ".join(report["errors"]))["state"] == "failing"


def test_a_worker_with_a_hung_round_starts_afresh(rig, project, team):
    with labelling(rig, project, team):
        (rig.folder / "HANG-rounds-before-sync").touch()
        until(lambda: "starting afresh" in rig.log.read_text())
    assert f"The round of project {project} failed. It hung" in rig.log.read_text()
    assert_recovers(rig, project)


@slow
@pytest.mark.parametrize("moment", ["sync", "fit", "rank", "publish"])
def test_a_worker_killed_in_a_round(rig, project, team, moment):
    with labelling(rig, project, team):
        (rig.folder / f"SIGKILL-rounds-{moment}").touch()
        assert rig.processes["rounds"].wait(180) == -signal.SIGKILL
    rig.launch("rounds")
    assert_recovers(rig, project)


@slow
def test_a_worker_killed_in_the_background(rig, project, team):
    with labelling(rig, project, team):
        (rig.folder / "SIGKILL-background-fit").touch()
        rig.tutee("retrain", project)
        assert rig.processes["background"].wait(180) == -signal.SIGKILL
    rig.launch("background")
    assert_recovers(rig, project)
    until(lambda: any(run["job"] == "retrain" and not run["error"] for run in runs(rig.runtime, project)))


@slow
def test_a_worker_killed_in_a_sweep(rig):
    (rig.folder / "SIGKILL-background-sweep").touch()
    project, _ = rig.studio.make_project(ANNOTATOR.config(), ANNOTATOR.tasks(0, 30))
    connect(rig.runtime, project, ProjectUpdate())
    assert rig.processes["background"].wait(180) == -signal.SIGKILL
    rig.launch("background")
    until(lambda: "encoded 30 tasks" in [run["outcome"] for run in runs(rig.runtime, project)])
    rig.wait(project, lambda report: report["queue"] and not report["background"] and not report["errors"])
    rig.forget_projects()


@slow
def test_a_worker_that_wakes_after_its_lease_has_run_out(rig, project, team):
    sleeper, order = rig.processes["rounds"], rig.folder / "SIGSTOP-rounds-before-publish"
    with labelling(rig, project, team):
        order.touch()
        until(lambda: not order.exists())
        model = rig.status(project)["model"]
        rig.launch("rounds")
        rig.wait(project, lambda report: report["model"] > model)
        sleeper.send_signal(signal.SIGCONT)
        until(lambda: "lease ran out" in rig.log.read_text())
    sleeper.terminate()
    assert_recovers(rig, project)


@pytest.mark.parametrize("name", [pytest.param("server", marks=slow), pytest.param("scheduler", marks=slow), "redis"])
def test_a_process_killed(rig, project, team, name):
    """Without the server, every webhook is dropped."""
    with rig.without(name), labelling(rig, project, team):
        time.sleep(2 * PAUSE)
    assert_recovers(rig, project)
    until(lambda: answers(f"{rig.url}/ready"))


@slow
def test_redis_flushed_and_webhooks_doubled_and_reordered(rig, project, team):
    actions = ["ANNOTATION_CREATED", "ANNOTATIONS_DELETED", "ANNOTATION_UPDATED", "TASKS_DELETED"] * 4
    with labelling(rig, project, team), redis.Redis(port=rig.redis_port) as broker:
        for action in random.Random(0).sample(actions, len(actions)):
            stale = {"action": action, "project": {"id": project}, "annotation": {"id": 1, "result": []}}
            httpx.post(
                f"{rig.url}/webhook", json=stale, auth=("", rig.runtime.token), trust_env=False
            ).raise_for_status()
            broker.flushall()
            time.sleep(0.2)
    assert_recovers(rig, project)


@slow
def test_postgresql_restarted(rig, project, team, postgres):
    with labelling(rig, project, team):
        postgres.stop()
        try:
            time.sleep(2 * PAUSE)
            assert httpx.get(f"{rig.url}/ready", trust_env=False).json()["store"] is False
        finally:
            postgres.start()
    assert_recovers(rig, project)


@slow
@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        ("down", "Check that it is running"),
        ("429", "HTTP 429"),
        ("500", "HTTP 500"),
        ("revoked", "Copy a token"),
        ("slow", None),
    ],
)
def test_label_studio_failing(rig, project, team, fault, fix):
    rig.relay.fault = fault
    try:
        with labelling(rig, project, team):
            if fix:
                assert_status_says(rig, project, fix)
            time.sleep(35)
    finally:
        rig.relay.fault = None
    assert_recovers(rig, project)


@slow
def test_a_full_disk_and_a_damaged_cache_on_one_machine(studio, team, tmp_path):
    """With SQLite and the embedded transport. A limit on the size of files makes every write fail."""
    if not hasattr(resource, "prlimit"):
        pytest.skip("another process's limits can be set on Linux only")
    shared, cache = os.environ["TUTEE_CACHE_DIR"], tmp_path / "cache"
    own = {
        "TUTEE_CACHE_DIR": str(cache),
        "TUTEE_ENCODER_DIR": f"{shared}/encoders",
        "NUMBA_CACHE_DIR": f"{shared}/compiled",
    }
    with Processes(studio, tmp_path, **own).running() as rig, connected(rig, "english") as project:

        def limit_files(size):
            for each in rig.processes.values():
                resource.prlimit(each.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        with labelling(rig, project, team):
            limit_files(0)
            time.sleep(4 * PAUSE)
            limit_files(resource.RLIM_INFINITY)
        assert [name for name, each in rig.processes.items() if each.poll() is not None] == []
        assert_recovers(rig, project)

        with rig.without("rounds"):
            (cache / "vectors.db").write_bytes(os.urandom(100_000))
        with labelling(rig, project, team):
            pass
        assert_recovers(rig, project)
