"""Making a project from a file: `tutee new`, and the demo's."""

import json

import pytest

from tests.projects.rig import TEXTS
from tutee.core.kind import Reading
from tutee.label_studio.errors import LabelStudioError
from tutee.projects.admin import importing
from tutee.projects.admin.create import read_project
from tutee.projects.admin.update import ProjectUpdate

OPTIONS = ("--labels", "city", "--encoder", "none")


def texts_of(rig, project):
    return [task["data"]["text"] for task in rig.studio.export(project)]


@pytest.fixture
def demo(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(importing.time, "sleep", lambda seconds: rig.settle(within=0))  # In place of the workers.

    def run(texts, name="errands.txt"):
        (tmp_path / name).write_text("\n".join(texts))
        update = ProjectUpdate("slots", {"labels": ["city"], "encoder": "none"})
        new = read_project("errands", tmp_path / name, Reading(), update)
        return tuple(importing.make_demo(rig.runtime, new, lambda done, total: None))

    return run


def test_the_demo_adds_appended_rows_to_its_project(rig, demo):
    assert demo(TEXTS[:4]) == (1, True, 4)
    assert rig.studio.queue(1)
    rig.studio.delete_tasks(1, [1])
    rig.studio.edit_task(2, {"text": "Mended"})
    assert demo([*TEXTS[:6], TEXTS[3]]) == (1, False, 3)
    assert texts_of(rig, 1) == ["Mended", *TEXTS[2:6], TEXTS[3]]
    assert demo([*TEXTS[:6], TEXTS[3]], "moved.txt") == (1, False, 0)


def test_the_demo_makes_a_new_project_for_other_texts_or_once_its_own_is_deleted(rig, demo):
    demo(TEXTS[:4])
    assert demo(TEXTS[4:8]) == (2, True, 4)
    assert demo(TEXTS[:4]) == (1, False, 0)
    rig.studio.delete_project(1)
    rig.tutee("disconnect", 1)
    assert demo(TEXTS[:4]) == (3, True, 4)


@pytest.mark.parametrize(("request_", "turn"), [("import_tasks", 1), ("import_tasks", 2), ("create_backend", 1)])
def test_a_second_run_finishes_what_a_failure_left_half_made(rig, tmp_path, monkeypatch, request_, turn):
    monkeypatch.setattr(importing, "_TASKS_IN_AN_IMPORT", 3)
    (pool := tmp_path / "pool.txt").write_text("\n".join(TEXTS[:8]))

    def fail(name):
        if name == request_ and rig.fake.requests[name] == turn:
            raise LabelStudioError("It is down.", 503)

    rig.fake.before_request = fail
    assert "Run the command again" in rig.tutee("new", "slots", pool, *OPTIONS, code=1)
    assert "Made project 1" in rig.tutee("new", "slots", pool, *OPTIONS)
    assert (list(rig.fake.database.projects), texts_of(rig, 1)) == ([1], TEXTS[:8])
    assert "Made project 2" in rig.tutee("new", "slots", pool, *OPTIONS)


def test_a_bad_option_makes_no_project(rig, tmp_path):
    (pool := tmp_path / "pool.txt").write_text(TEXTS[0])
    assert "cron" in rig.tutee("new", "slots", pool, *OPTIONS, "--schedule", "nightly", code=1)
    assert rig.fake.database.projects == {}


def test_rows_with_no_text_are_named_and_left_out(rig, tmp_path):
    (pool := tmp_path / "pool.csv").write_text(f"id,text\na,{TEXTS[0]}\nb,\nc, \n")
    assert "no text are left out (2): b, c." in rig.tutee("new", "slots", pool, *OPTIONS)
    assert texts_of(rig, 1) == TEXTS[:1]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_columns_that_only_sound_like_labels_reach_the_tasks_and_the_export(rig, tmp_path, suffix):
    row = {"text": TEXTS[0], "label": "travel", "Answer": "yes", "Form": "W-2", "template": "short", "certainty": "low"}
    pool, out = tmp_path / f"pool.{suffix}", tmp_path / "out.jsonl"
    pool.write_text(json.dumps(row) if suffix == "jsonl" else f"{','.join(row)}\n{','.join(row.values())}")
    rig.tutee("new", "slots", pool, *OPTIONS)
    rig.settle()
    assert rig.studio.export(1)[0]["data"] == row
    rig.tutee("export", 1, "pool", "--out", out)
    assert json.loads(out.read_text())["data"] == row


def test_real_labels_stay_out_of_the_tasks(rig, tmp_path):
    labels = {"label": [[0, 3, "city"]], "template": {"city": ["Fly"]}, "certainty": 0.5}
    (pool := tmp_path / "pool.jsonl").write_text(json.dumps({"text": "Fly home", "source": "mail"} | labels))
    rig.tutee("new", "slots", pool, *OPTIONS)
    assert rig.studio.export(1)[0]["data"] == {"text": "Fly home", "source": "mail"}


def test_labels_in_the_pool_file_are_not_dropped_unannounced(rig, tmp_path):
    (pool := tmp_path / "bank.mrg").write_text("(S (NP She) (VP left))\n(S (NP He) (VP came))\n")
    assert "2 of the texts have labels in the file" in rig.tutee("new", "trees", pool, "--encoder", "none", "--dry-run")


def test_a_label_can_be_added_to_the_config_of_an_earlier_release(rig, tmp_path):
    (tmp_path / "pool.txt").write_text("She left.")
    rig.tutee("new", "trees", tmp_path / "pool.txt", "--encoder", "none")
    config = rig.studio.project(1)["label_config"]
    earlier = config.replace(' tutee-ranked="true"', "").replace('<View className="tutee-state"/>', "")
    rig.studio.change_project(1, label_config=earlier)
    rig.tutee("add-label", 1, "NAC")
    assert 'value="NAC"' in rig.studio.project(1)["label_config"]


def test_a_project_in_chinese_does_not_snap_to_words_even_after_a_label_is_added(rig, tmp_path):
    (tmp_path / "pool.txt").write_text("我们明天去北京开会\n他住在上海", encoding="utf-8")
    rig.tutee("new", "slots", tmp_path / "pool.txt", *OPTIONS)
    rig.tutee("add-label", 1, "date")
    config = rig.studio.project(1)["label_config"]
    assert 'value="date"' in config
    assert "granularity" not in config
