"""After `forget`, no file of the installation holds the words that were to be forgotten."""

import io
import subprocess
import zipfile

import pytest
from sqlalchemy import select

from tests.projects.rig import Rig, answer, tasks
from tests.team.helpers import regions
from tutee.core.errors import TuteeError
from tutee.encoders.pretrained import vector_cache
from tutee.projects.admin.disconnect import disconnect
from tutee.projects.admin.forget import forget_deleted_tasks, forget_project
from tutee.projects.team import actions
from tutee.projects.team.report import team_report
from tutee.store.tables.base import Base

RARE = "Zyxq"
TEXT = f"Past {RARE} lies {RARE.lower()} 12"


@pytest.fixture
def rig(tmp_path, database_url, monkeypatch):
    monkeypatch.setenv("TUTEE_CACHE_DIR", str(tmp_path / "cache"))
    with Rig(tmp_path, database_url=database_url) as rig:
        private = [
            {"data": {"text": TEXT}, "annotations": [{"result": answer(TEXT)}]},
            {"data": {"text": f"To {RARE}"}},
        ]
        rig.start(private + tasks(0, 8, labelled=True) + tasks(8, 20), config={"learner": "rapier"})
        rig.label(5)
        rig.settle()
        vector_cache().write({b"key": RARE.encode()})
        yield rig


def unpacked(value):
    if isinstance(value, bytes) and zipfile.is_zipfile(io.BytesIO(value)):
        with zipfile.ZipFile(io.BytesIO(value)) as archive:
            return b"".join(unpacked(archive.read(name)) for name in archive.namelist())
    return value if isinstance(value, bytes) else str(value).encode()


def places_of_the_word(rig, folder):
    """Files are searched by another process: closing one here would drop this one's SQLite locks."""
    with rig.store.session() as db:
        held = {name: db.execute(select(table)).all() for name, table in Base.metadata.tables.items()}
    word = RARE.lower().encode()
    tables = {name for name, rows in held.items() for row in rows for value in row if word in unpacked(value).lower()}
    found = subprocess.run(["grep", "-rli", RARE, folder], capture_output=True, text=True, check=False)
    return tables | set(found.stdout.split())


def test_a_deleted_tasks_words_leave_the_store_its_models_and_the_cache(rig, tmp_path):
    assert {"tasks", "models"} < places_of_the_word(rig, tmp_path)
    rig.studio.delete_tasks(rig.project, [1, 2])
    assert forget_deleted_tasks(rig.runtime, rig.project) >= 2
    assert places_of_the_word(rig, tmp_path) == set()

    rig.settle()
    report = rig.status()
    assert report["trained_on"] == report["labelled"] >= 12
    assert report["queue"] == rig.studio.queue(rig.project) != []
    assert places_of_the_word(rig, tmp_path) == set()


def test_a_deleted_tasks_words_leave_disputes_verdicts_and_the_teams_documents(rig, tmp_path):
    other = rig.studio.colleague("second")
    for task in rig.studio.export(rig.project)[:2]:
        text = task["data"]["text"]
        start = text.index(RARE)
        rig.studio.submit(task, regions(text, (start, start + len(RARE), "city")))
        other.submit(task, regions(text, (0, start + len(RARE), "city")))
    rig.settle()
    actions.settle_as(rig.store, rig.project, 1, "2")
    rig.settle()
    with rig.store.session() as db:
        report = team_report(db, rig.runtime.settings, rig.store.project(rig.project))
    assert (report["disputed"], report["settled"]) == (1, 1)
    assert {"verdicts", "labels"} < places_of_the_word(rig, tmp_path)

    rig.studio.delete_tasks(rig.project, [1, 2])
    forget_deleted_tasks(rig.runtime, rig.project)
    assert places_of_the_word(rig, tmp_path) == set()


def test_a_project_is_forgotten_only_once_it_is_disconnected_and_others_stay(rig, tmp_path):
    first, other = rig.project, rig.start(tasks(20, 23, labelled=True))
    with pytest.raises(TuteeError, match="tutee disconnect"):
        forget_project(rig.runtime, first)
    disconnect(rig.runtime, first)
    forget_project(rig.runtime, first)
    assert places_of_the_word(rig, tmp_path) == set()
    assert rig.status(other)["trained_on"] == 3
    assert len(rig.studio.export(first)) == 22
