"""Stores of released versions open whole, on both databases."""

import json
import shutil
from pathlib import Path

import pytest

from tutee.core.settings import Settings
from tutee.projects.jobs.dispatch import run_job
from tutee.projects.reports import details
from tutee.projects.reports.status import status
from tutee.projects.runtime import Runtime
from tutee.store.work import Job, JobName

FOLDER = Path(__file__).with_name("store-1")
RECORDED = json.loads((FOLDER / "report.json").read_text())


@pytest.fixture(params=["sqlite", "postgresql"])
def runtime(request, tmp_path):
    if request.param == "sqlite":
        url = f"sqlite:///{shutil.copy(FOLDER / 'store.db', tmp_path)}"
    else:
        server = request.getfixturevalue("postgres")
        url, dump = server.new_database(), shutil.copy(FOLDER / "store.dump", server.folder)
        server.client("pg_restore", "--no-owner", "--exit-on-error", "--dbname", url.rpartition("/")[2], dump)
    return Runtime(Settings(tmp_path, url, ""))


def test_the_project_its_counts_and_its_queue_are_as_they_were(runtime):
    keys = (
        "title kind learner strategy encoder schedule paused labelled pool skipped unusable given checks "
        "earlier_labels earlier_random model pinned trained_on queue edits"
    )
    report = status(runtime, 1)
    assert {key: report[key] for key in keys.split()} == {key: RECORDED["status"][key] for key in keys.split()}


def test_every_model_is_listed_and_the_serving_one_predicts_what_it_did(runtime):
    for now, then in zip(details.models(runtime, 1), RECORDED["models"], strict=True):
        assert {key: now[key] for key in then} == then
    recorded = json.loads((FOLDER / "predictions.json").read_text())
    predicted = details.predict(runtime, 1, [row["text"] for row in recorded])
    assert [row["spans"] for row in predicted] == [row["spans"] for row in recorded]


def test_figures_verdicts_and_dismissals_are_kept_and_are_the_pinned_models(runtime):
    report, recorded = status(runtime, 1), RECORDED["status"]
    assert [report[key] for key in ("curve", "gate", "stopping", "doubts")] == [
        recorded[key] for key in ("curve", "gate", "stopping", "doubts")
    ]
    pinned = next(point for point in recorded["curve"] if point["model"] == report["model"])
    assert [report["estimate"][key] for key in ("model", "score", "learner")] == [
        pinned["model"],
        pinned["score"],
        "crf",
    ]
    assert [dismissal["task"] for dismissal in report["dismissed"]] == [4]


def test_the_serving_model_gets_the_figures_that_were_not_kept_for_it(runtime):
    before = status(runtime, 1)
    run_job(runtime, Job(1, JobName.EVALUATE))
    after = status(runtime, 1)
    assert after["estimate"]["model"] == before["model"]
    assert before["estimate"]["low"] < after["estimate"]["score"] < before["estimate"]["high"]
    assert after["estimate"]["labels"]["company"]["support"] == 23
    assert after["gate"] == before["gate"]
