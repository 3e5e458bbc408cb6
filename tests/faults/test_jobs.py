"""Faults of jobs, on the fake Label Studio. After each, tutee must catch up by itself."""

import itertools
import subprocess

import pytest
from sqlalchemy import update

from tests.live.harness import TUTEE, until
from tests.projects.rig import tasks
from tutee.label_studio.errors import LabelStudioError
from tutee.label_studio.names import QUEUE
from tutee.projects.admin import actions
from tutee.projects.admin.disconnect import disconnect
from tutee.projects.jobs.dispatch import take_due_jobs
from tutee.projects.reports.status import status
from tutee.store.leases import LEASE_SECONDS, Lease
from tutee.store.tables.models import ModelRecord
from tutee.store.work import Job, JobName, failures_of, jobs_of
from tutee.training.trainer import Trainer


class Killed(BaseException):
    """Ends a job as a kill would: nothing catches it, and the job's lease is left to run out."""


class Steps:
    """Calls `fault` at one step of a job. A step is a use of its lease or a request to Label Studio."""

    def __init__(self, rig, monkeypatch):
        self.rig = rig
        self.left = self.fault = self.lease = None
        for name in ("session", "check"):
            monkeypatch.setattr(Lease, name, self._counted(getattr(Lease, name)))

    def _counted(self, real):
        def method(lease):
            self.lease = lease
            self.step()
            return real(lease)

        return method

    def step(self, *_):
        if self.left == 0:
            self.left = None
            self.fault()
        elif self.left:
            self.left -= 1

    def run(self, job, step, fault):
        """Run a job with the fault at a step. Returns whether the job had so many steps."""
        self.left, self.fault = step, fault
        try:
            self.rig.run(job)
        except Killed:
            self.lease._ended.set()
            self.let_lease_run_out()
        reached, self.left = self.left is None, None
        return reached

    def let_lease_run_out(self):
        self.rig.travel(LEASE_SECONDS + 1)
        take_due_jobs(self.rig.store)


def kill(*_):
    raise Killed


@pytest.fixture
def project(rig):
    return rig.start(tasks(0, 3, labelled=True) + tasks(3, 160), config={"batch": 1})


@pytest.fixture
def steps(rig, project, monkeypatch):
    return Steps(rig, monkeypatch)


def assert_recovers(rig):
    rig.settle(only=[JobName.ROUND, JobName.SCAN, JobName.RETRAIN])
    report = rig.status()
    exported = rig.studio.export(rig.project)
    assert (report["errors"], report["untrained_changes"]) == ([], 0)
    assert report["trained_on"] == sum(bool(task["annotations"]) for task in exported)
    assert rig.studio.queue(rig.project) == report["queue"] != []
    for task in rig.fake.tasks_of(rig.project):
        assert [prediction["model_version"] for prediction in task["predictions"]].count(QUEUE) <= 1


@pytest.mark.parametrize("job", [JobName.ROUND, JobName.RETRAIN])
def test_a_job_killed_at_any_step(rig, steps, job):
    for step in itertools.count():
        rig.label(1)
        reached = steps.run(job, step, kill)
        assert_recovers(rig)
        if not reached:
            break
    assert step > 2


def test_a_round_that_wakes_at_any_step_after_another_has_taken_over(rig, steps):
    def sleep():
        steps.let_lease_run_out()
        rig.label(1)
        rig.run(JobName.ROUND)

    for step in itertools.count():
        rig.label(1)
        reached = steps.run(JobName.ROUND, step, sleep)
        assert_recovers(rig)
        if not reached:
            break
    assert step > 2


def test_label_studio_failing_at_any_request(rig, steps):
    def fail(name):
        if next(requests) == step:
            raise LabelStudioError("Label Studio is down. Check that it is running.")

    rig.fake.before_request = fail
    for step in itertools.count():
        requests = itertools.repeat(None)
        rig.label(1)
        requests = itertools.count()
        rig.run(JobName.ROUND)
        reached = next(requests) > step
        requests = itertools.repeat(None)
        report = rig.status()
        assert_recovers(rig)
        if not reached:
            break
        assert (report["state"], "Check that it is running" in report["errors"][0]) == ("failing", True)
    assert step > 2


def test_a_round_that_kills_its_worker_is_named_and_given_up_until_it_is_resumed(rig, steps, project):
    other = rig.start(tasks(0, 3, labelled=True) + tasks(3, 30))
    rig.project = project
    assert [steps.run(JobName.ROUND, 0, kill) for _ in range(5)] == [True, True, True, False, False]
    rig.wait(120)
    [error] = rig.status()["errors"]
    assert error.startswith("The round failed 3 times in a row, and is no longer tried. Its worker died")
    assert f"`tutee resume {project}`" in error
    assert status(rig.runtime, other)["errors"] == []

    rig.label(1)
    actions.set_paused(rig.store, project, False)
    assert_recovers(rig)


def test_a_project_deleted_in_label_studio_backs_off_until_it_is_disconnected(rig, project):
    rig.studio.delete_project(project)
    rig.wait(60, step=1, failing=True)
    assert "tutee disconnect" in rig.status()["errors"][0]
    with rig.store.session() as db:
        assert 3 < failures_of(db, Job(project, JobName.ROUND)) < 8
    disconnect(rig.runtime, project)
    assert rig.status()["state"] == "disconnected"


def test_a_learner_that_crashes_every_time_leaves_the_queue_full(rig, project, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(Trainer, "fit", lambda *_, **__: 1 / 0)
        for _ in range(4):
            rig.label(6)
            rig.settle(within=0, failing=True, only=[JobName.ROUND])
        report = rig.status()
    assert (report["state"], report["labelled"], report["trained_on"]) == ("failing", 27, 3)
    assert "--learner" in report["errors"][0]
    assert len(report["queue"]) >= 16
    assert_recovers(rig)


def test_a_damaged_model_is_replaced(rig, project):
    with rig.store.session() as db:  # With another time of creation, the copy in memory is not used.
        db.execute(update(ModelRecord).values(data=b"damaged", created_at=0))
    rig.label(1)
    assert_recovers(rig)


def test_the_scheduler_ticks_while_no_worker_is_free(rig, project, monkeypatch):
    def has_round():
        with rig.store.session() as db:
            return any(work.job == JobName.ROUND and work.sent_at for work in jobs_of(db, project))

    rig.travel(-7200)
    rig.run(JobName.ROUND)  # By the scheduler's clock, a poll is overdue.
    assert not has_round()
    monkeypatch.setenv("TUTEE_HOME", str(rig.runtime.settings.home))
    with subprocess.Popen([TUTEE, "scheduler"]) as scheduler:
        try:
            until(has_round, 60)
        finally:
            scheduler.terminate()
