"""The round's stages on a real store, without Label Studio."""

import pytest
from sqlalchemy import select

from tests.projects.team import GOOD, Team
from tutee.projects.context import ProjectContext
from tutee.projects.jobs import sweep
from tutee.projects.jobs.dispatch import run_job, take_due_jobs
from tutee.projects.jobs.sweep import start_sweep_if_due
from tutee.projects.loop import ranking, training
from tutee.projects.loop.window import CHECK_REASON, fill_window
from tutee.projects.runtime import JobContext
from tutee.store.database import change_project
from tutee.store.leases import holding
from tutee.store.queue import live_entries
from tutee.store.tables.models import ModelRecord
from tutee.store.work import Job
from tutee.training.trainer import Trainer


@pytest.fixture
def team(tmp_path):
    return Team(f"sqlite:///{tmp_path / 'store.db'}", tmp_path)


def rank(team, size):
    with holding(team.store, Job(1, "round")) as lease:
        return ranking.rank(JobContext(team.runtime, lease), ProjectContext(team.store.project(1)), size)


def window(team, ranked, size):
    """Whether it could be filled, and its tasks with their reasons."""
    with team.store.session() as db:
        filled = fill_window(db, ProjectContext(team.store.project(1)), ranked, size)
        return filled, {entry.task_id: entry.reason for entry in live_entries(db, 1)}


def checks_in(queue):
    return [task for task, reason in queue.items() if reason == CHECK_REASON]


def test_the_first_batch_and_then_one_task_in_five_are_checks(team):
    filled, queue = window(team, rank(team, 60), 26)
    assert filled
    assert [place for place, task in enumerate(queue, 1) if task in checks_in(queue)] == [1, 2, 3, 4, 5, 10, 15, 20, 25]


def test_checks_that_were_drawn_stay_queued_when_the_window_shrinks(team):
    drawn = checks_in(window(team, rank(team, 60), 40)[1])
    assert len(drawn) == 12
    assert list(window(team, rank(team, 60), 3)[1]) == drawn


def test_a_short_head_asks_for_a_new_ranking_and_the_last_task_is_reached(team):
    assert not window(team, rank(team, 4), 30)[0]
    filled, queue = window(team, rank(team, 200), 100)
    assert filled
    assert sorted(queue) == list(range(101, 161))


def test_a_round_encodes_only_what_it_needs_to_choose_from(team, monkeypatch):
    team.save(range(20), GOOD)
    team.train()
    monkeypatch.setattr(ranking, "_ENCODED_WORDS", 0)
    monkeypatch.setattr(ranking, "_FEWEST_SCORED", 12)
    for encoded, scored in ((0, 12), (30, 30)):
        monkeypatch.setattr(Trainer, "encoded", lambda _, texts, n=encoded: [int(t.id) > 160 - n for t in texts])
        assert rank(team, 10).stale == 60 - scored


def sweep_if_due(team, ranked):
    """Whether one was."""
    with team.store.session() as db:
        start_sweep_if_due(db, ProjectContext(team.store.project(1)), ranked)
    shards = [job for job in take_due_jobs(team.store) if job.name == "sweep"]
    for shard in shards:
        run_job(team.runtime, shard)
    return bool(shards)


def test_a_sweeps_scores_reach_the_queue_of_a_host_that_lacks_the_vectors_and_then_it_rests(team, monkeypatch):
    team.save(range(20), GOOD)
    team.train()
    monkeypatch.setattr(ranking, "_ENCODED_WORDS", 0)
    monkeypatch.setattr(ranking, "_FEWEST_SCORED", 5)
    monkeypatch.setattr(Trainer, "encoded", lambda _, texts: [False] * len(texts))
    before = rank(team, 20)
    assert before.unranked == 55
    assert any("at random" in reason for _, reason in before.head)

    monkeypatch.setattr(sweep, "_REST", 1e6)
    assert sweep_if_due(team, before)
    after = rank(team, 20)
    assert after.unranked == 0
    assert not any("at random" in reason for _, reason in after.head)

    team.save(range(20, 30), GOOD)
    team.train()
    assert not sweep_if_due(team, rank(team, 20))
    with team.store.session() as db:
        change_project(db, 1, sweep_after=0)
    assert sweep_if_due(team, rank(team, 20))


def test_a_first_model_does_not_wait_for_many_labels_to_be_encoded(team, monkeypatch):
    monkeypatch.setattr(training, "_FIRST_WORDS", 40)
    monkeypatch.setattr(Trainer, "encoded", lambda _, texts: [False] * len(texts))
    team.save(range(60), GOOD)
    for _ in range(3):
        team.train()
    with team.store.session() as db:
        first, second = db.scalars(select(ModelRecord.trained_on).order_by(ModelRecord.version))
    assert 8 <= first <= 11
    assert second == 60
