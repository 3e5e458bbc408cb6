"""Ranking within a round's time, and the sweep that scores the rest."""

from tests.projects.rig import CONFIG, tasks
from tutee.projects.jobs import sweep
from tutee.projects.jobs.dispatch import run_job, take_due_jobs
from tutee.projects.loop import ranking, training
from tutee.projects.reports.details import models
from tutee.store.work import Job, JobName, jobs_of
from tutee.training.trainer import Trainer

POOL = tasks(0, 20, labelled=True) + tasks(20, 160)


def connect_without_vectors(rig, monkeypatch, fewest_scored, encoded=0):
    """As on a host whose cache has the vectors of only the last few tasks. No sweep has run."""
    monkeypatch.setattr(ranking, "_ENCODED_WORDS", 0)
    monkeypatch.setattr(ranking, "_FEWEST_SCORED", fewest_scored)
    monkeypatch.setattr(Trainer, "encoded", lambda _, texts: [int(text.id) > 160 - encoded for text in texts])
    rig.connect(rig.studio.make_project(CONFIG, POOL)[0])
    rig.run(JobName.ROUND)


def test_a_round_encodes_only_what_it_needs_to_choose_from(rig, monkeypatch):
    connect_without_vectors(rig, monkeypatch, 12)
    assert rig.status()["ranked"] == 12


def test_a_round_scores_every_text_that_is_encoded_already(rig, monkeypatch):
    connect_without_vectors(rig, monkeypatch, 0, encoded=30)
    assert rig.status()["ranked"] == 30


def test_a_sweeps_scores_reach_the_queue_of_a_host_that_lacks_the_vectors_and_then_it_rests(rig, monkeypatch):
    monkeypatch.setattr(sweep, "_REST", 1e5)
    connect_without_vectors(rig, monkeypatch, 2)
    assert any("no ranked task" in reason for reason in rig.status()["reasons"][:7])

    def swept():
        rig.label(5)
        return any(job.name == JobName.SWEEP for job in rig.settle(only=[JobName.ROUND, JobName.SWEEP]))

    assert swept()
    assert rig.status()["ranked"] == rig.status()["pool"]
    assert not any("no ranked task" in reason for reason in rig.status()["reasons"][:7])
    assert not swept()
    rig.travel(1e6)
    assert swept()


def test_a_large_pools_first_ranking_waits_for_only_a_tenth_to_be_encoded(rig, monkeypatch):
    monkeypatch.setattr("tutee.store.tasks._SHARD_CHARACTERS", 700)
    monkeypatch.setattr(ranking, "_ENCODED_WORDS", 0)
    monkeypatch.setattr(ranking, "_FEWEST_SCORED", 0)
    monkeypatch.setattr(Trainer, "encoded", lambda _, texts: [False] * len(texts))
    rig.connect(rig.studio.make_project(CONFIG, POOL)[0], config={"encoder": "english"})
    rig.run(JobName.ROUND)
    with rig.store.session() as db:
        first_pass = [Job.of(work) for work in jobs_of(db, rig.project) if work.job == JobName.SWEEP and work.part < 0]
    assert [job for job in take_due_jobs(rig.store) if job.name == JobName.SWEEP] == first_pass[:1]
    for job in first_pass:
        run_job(rig.runtime, job)
    rig.run(JobName.ROUND)
    assert 14 <= rig.status()["ranked"] <= 14 + len(first_pass)
    rig.travel(3600)
    rig.settle()
    assert rig.status()["ranked"] == rig.status()["pool"]


def test_a_first_model_does_not_wait_for_many_labels_to_be_encoded(rig, monkeypatch):
    monkeypatch.setattr(training, "_FIRST_WORDS", 40)
    monkeypatch.setattr(Trainer, "encoded", lambda _, texts: [False] * len(texts))
    rig.start(tasks(0, 60, labelled=True))
    second, first = (model["trained_on"] for model in models(rig.runtime, rig.project))
    assert 8 <= first <= 11
    assert second == 60
