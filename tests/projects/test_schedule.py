from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tutee.core.errors import TuteeError
from tutee.projects.jobs.schedule import enqueue_periodic_jobs, next_time
from tutee.store.database import Store
from tutee.store.leases import claim
from tutee.store.tables.projects import Project
from tutee.store.work import Job

ZONE = ZoneInfo("Europe/Paris")


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZONE).timestamp()


def firings(url, schedule, start, ticks):
    """The local times at which a retrain was asked for. Each tick opens the store anew, as after a restart."""
    with Store(url).session() as db:
        settings = {"schedule": schedule, "time_zone": ZONE.key, "scheduled_at": next_time(schedule, ZONE.key, start)}
        db.add(Project(id=1, created_at="", title="", config={}, label_config="", **settings))
    fired = []
    for now in ticks:
        store = Store(url)
        for _scheduler in range(2):
            enqueue_periodic_jobs(store, now)
            if lease := claim(store, Job(1, "retrain")):
                lease.release()
                fired.append(f"{datetime.fromtimestamp(now, ZONE):%d %H:%M %Z}")
        store.engine.dispose()
    return fired


@pytest.mark.parametrize(
    ("day", "expected"), [("2027-03-28", "28 03:00 CEST"), ("2027-10-31", "31 02:30 CEST")], ids=["skipped", "repeated"]
)
def test_a_time_that_daylight_saving_skips_or_repeats_fires_once(database_url, day, expected):
    start = at(f"{day} 01:00")
    assert firings(database_url, "30 2 * * *", start, [start + 900 * step for step in range(16)]) == [expected]


def test_the_second_pass_through_a_repeated_hour_does_not_fire_again():
    assert next_time("30 2 * * *", ZONE.key, at("2027-10-31 02:10") + 3600) == at("2027-11-01 02:30")


def test_runs_missed_while_down_happen_once(database_url):
    ticks = [at("2027-01-09 12:00"), at("2027-01-09 12:01"), at("2027-01-10 02:30")]
    assert firings(database_url, "30 2 * * *", at("2027-01-02 12:00"), ticks) == ["09 12:00 CET", "10 02:30 CET"]


@pytest.mark.parametrize(
    ("schedule", "zone", "message"),
    [("nightly", "UTC", "five fields"), ("0 0 30 2 *", "UTC", "ever fires"), ("0 0 * * *", "Paris", "no time zone")],
)
def test_a_bad_schedule_is_explained(schedule, zone, message):
    with pytest.raises(TuteeError, match=message):
        next_time(schedule, zone, 0)
