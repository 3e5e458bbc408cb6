import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete, event, select, text, update

from tutee.core.errors import TuteeError
from tutee.projects.jobs.dispatch import take_due_jobs
from tutee.store.database import FORMAT, Store, run_migrations
from tutee.store.leases import LeaseLost, claim, holding
from tutee.store.tables.base import Base
from tutee.store.tables.projects import Setting
from tutee.store.tables.work import Work
from tutee.store.work import Job, enqueue, jobs_of, retry_now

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


def test_the_migrations_make_the_same_tables_as_a_fresh_store_has(store):
    with store.engine.begin() as connection:
        assert MigrationContext.configure(connection).get_current_revision() == FORMAT
        Base.metadata.drop_all(connection)
        connection.execute(text("DROP TABLE alembic_version"))
        run_migrations(connection)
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


def test_a_job_that_shows_no_sign_of_life_loses_its_lease(store):
    ask(store)
    hung = threading.Event()
    lease = claim(store, ROUND, time_limit=0.05, on_hang=hung.set)
    assert hung.wait(60)
    with pytest.raises(LeaseLost):
        lease.check()
    with store.session() as db:
        assert "It hung" in jobs_of(db, 1)[0].error
    assert take_due_jobs(store) == [ROUND]


def test_a_job_that_kills_its_worker_is_given_up_and_those_that_died_with_it_are_not(store):
    innocent = Job(2, "round")
    ask(store)
    ask(store, innocent)
    tries = []
    for _ in range(10):
        leases = [claim(store, job) for job in take_due_jobs(store)]
        tries += [lease.job for lease in leases]
        if ROUND not in [lease.job for lease in leases]:
            for lease in leases:
                lease.release()
        let_time_pass(store)
    assert tries == [ROUND, innocent] * 3
    ask(store)
    assert claim(store, ROUND) is None
    with store.session() as db:
        assert jobs_of(db, 2) == []
        assert jobs_of(db, 1)[0].given_up
        retry_now(db, 1)
    claim(store, ROUND).release()


def test_jobs_run_on_a_sqlite_that_has_no_returning_and_drops_no_columns(tmp_path, monkeypatch):
    for module in (sqlite3, sqlite3.dbapi2):
        monkeypatch.setattr(module, "sqlite_version_info", (3, 34, 1))
    store, statements = Store(f"sqlite:///{tmp_path / 'store.db'}"), []
    event.listen(store.engine, "before_cursor_execute", lambda _, cursor, statement, *__: statements.append(statement))
    ask(store)
    [job] = take_due_jobs(store)
    lease = claim(store, job)
    with lease.session():
        pass
    lease.release()
    assert statements
    assert [statement for statement in statements if "RETURNING" in statement] == []

    with store.session() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '1'"))
    with pytest.raises(TuteeError, match=r"Upgrading the store needs SQLite 3\.35"):
        Store(f"sqlite:///{tmp_path / 'store.db'}")


def test_no_statement_is_prepared_since_a_pooler_would_lose_it(postgres):
    store = Store(postgres.new_database())
    with store.session() as db:
        for _ in range(20):
            enqueue(db, ROUND)
        assert db.scalar(text("SELECT count(*) FROM pg_prepared_statements")) == 0


def test_a_compacted_store_holds_nothing_that_was_deleted(store, tmp_path):
    with store.session() as db:
        db.add_all([Setting(name="gone", value="Mara Quill " * 1000), Setting(name="kept", value="Oxo")])
    with store.session() as db:
        db.execute(delete(Setting).where(Setting.name == "gone"))
    store.compact()
    assert [file.name for file in tmp_path.glob("store.db*") if b"Mara Quill" in file.read_bytes()] == []
    with store.session() as db:
        assert db.scalars(select(Setting.value)).all() == ["Oxo"]
