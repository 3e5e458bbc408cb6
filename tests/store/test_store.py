import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text, update

from tutee.core.errors import TuteeError
from tutee.projects.jobs.dispatch import take_due_jobs
from tutee.store.database import FORMAT, Store
from tutee.store.tables.base import Base
from tutee.store.tables.projects import Setting
from tutee.store.tables.work import Work
from tutee.store.work import Job, LeaseLost, claim, enqueue, holding

ROUND = Job(1, "round")


@pytest.fixture
def store(database_url):
    return Store(database_url)


def ask(store, job=ROUND, delay=0):
    with store.session() as db:
        enqueue(db, job, delay)


def let_time_pass(store):
    with store.session() as db:
        db.execute(update(Work).values(busy_until=time.time() - 1, sent_at=0))


def test_the_migrations_make_the_tables(store):
    with store.engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == FORMAT
        assert compare_metadata(context, Base.metadata) == []


def test_processes_that_start_together_migrate_once_and_share_one_secret(database_url):
    with ThreadPoolExecutor(5) as pool:
        assert len(set(pool.map(lambda _: Store(database_url).secret(), range(5)))) == 1


def test_a_store_from_a_newer_release_is_refused(store, database_url):
    with store.session() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(TuteeError, match="newer tutee"):
        Store(database_url)


def test_one_runs_and_at_most_one_waits(store):
    assert claim(store, ROUND) is None
    ask(store)
    with ThreadPoolExecutor(4) as pool:
        [lease] = filter(None, pool.map(lambda _: claim(store, ROUND), range(4)))
    for _ in range(10):
        ask(store)
    assert claim(store, ROUND) is None
    lease.release()
    claim(store, ROUND).release()
    assert claim(store, ROUND) is None


def test_the_soonest_wish_counts(store):
    ask(store, delay=100)
    assert claim(store, ROUND) is None
    ask(store)
    ask(store, delay=100)
    claim(store, ROUND).release()


def test_a_worker_that_outsleeps_its_lease_writes_nothing(store):
    ask(store)
    sleeper = claim(store, ROUND)
    let_time_pass(store)
    successor = claim(store, ROUND)
    with pytest.raises(LeaseLost), sleeper.session() as db:
        db.add(Setting(name="late", value=""))
    sleeper.release()
    with successor.session() as db:
        assert db.get(Setting, "late") is None
    successor.release()


def test_a_failure_backs_off_and_is_tried_again(store):
    ask(store)
    claim(store, ROUND).release("It broke.")
    ask(store)
    assert claim(store, ROUND) is None
    let_time_pass(store)
    with store.session() as db:
        assert db.scalars(select(Work.error)).all() == ["It broke."]
    claim(store, ROUND).release()
    with store.session() as db:
        assert db.scalars(select(Work)).all() == []


def test_holding_keeps_a_job_from_running_until_afterwards(store):
    with holding(store, ROUND):
        ask(store)
        assert claim(store, ROUND) is None
    claim(store, ROUND).release()


def test_a_big_sweep_takes_turns_with_other_projects_and_a_lost_message_is_sent_again(store):
    for shard in range(50):
        ask(store, Job(1, "sweep", shard))
    ask(store, Job(2, "sweep"))
    first = take_due_jobs(store)
    assert first == [Job(1, "sweep", 0), Job(2, "sweep")]
    assert take_due_jobs(store) == []
    let_time_pass(store)
    assert take_due_jobs(store) == first
