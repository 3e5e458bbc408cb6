"""Connecting and disconnecting, and what becomes of a connection afterwards."""

import json

import pytest

from tests.projects.rig import CONFIG, TEXTS, Rig, answer, tasks
from tutee.core.errors import TuteeError
from tutee.label_studio.names import QUEUE
from tutee.label_studio.protocol import BackendSettings, Webhook
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_extras, load_labels
from tutee.store.work import JobName


def connection(rig, project):
    """All that connecting changes in Label Studio, but for the predictions."""
    settings = {name: value for name, value in rig.studio.project(project).items() if not name.endswith("_number")}
    backends = [each.settings for each in rig.fake.database.backends.values() if each.project_id == project]
    return settings | {"backends": backends, "webhooks": list(rig.fake.webhooks(project).values())}


def delete_on_the_model_page(rig):
    [backend] = rig.fake.database.backends
    rig.fake.delete_backend(backend)


def writes(rig):
    return sum(count for name, count in rig.fake.requests.items() if name.startswith(("create", "update", "change")))


def test_disconnect_gives_the_project_back_as_it_was(rig):
    settings = {
        "description": "Our errands.\nAsk Oxo.",
        "show_collab_predictions": False,
        "sampling": "Uniform sampling",
    }
    project, _ = rig.studio.make_project(CONFIG, tasks(0, 20), **settings)
    before = connection(rig, project)
    rig.tutee("connect", project, "--dry-run", "--encoder", "none")
    assert connection(rig, project) == before

    rig.fake.requests.clear()
    rig.tutee("connect", project, "--encoder", "none")
    assert rig.fake.requests["project"] == 1
    rig.settle()
    assert rig.studio.queue(project)
    assert "sampling = 'Uniform sampling'" in rig.tutee("disconnect", project)
    rig.wait(60)
    assert (connection(rig, project), rig.studio.queue(project)) == (before, [])
    assert "is not connected" in rig.tutee("disconnect", project, code=1)


def test_disconnect_after_a_restore_leaves_alone_what_got_the_old_ids(rig):
    project, _ = rig.studio.make_project(CONFIG, tasks(0, 20))
    backup = rig.studio.backup()
    rig.connect(project)
    rig.settle()
    [old_id] = rig.fake.webhooks(project)
    rig.studio.restore(backup)
    other, _ = rig.studio.make_project(CONFIG, [])
    rig.fake.servers["http://theirs.test"] = lambda *call: {"model_version": "theirs"}
    rig.fake.create_backend(other, BackendSettings("http://theirs.test", "Theirs", ""))
    assert list(rig.fake.webhooks(other)) == [old_id]
    theirs = connection(rig, other)
    rig.tutee("disconnect", project)
    assert connection(rig, other) == theirs


def test_deleting_the_backend_disconnects_and_keeps_the_teams_choice(rig):
    project, _ = rig.studio.make_project(CONFIG, tasks(0, 20), sampling="Uniform sampling")
    rig.connect(project)
    rig.settle()
    delete_on_the_model_page(rig)
    rig.studio.change_project(project, sampling="Sequential sampling")
    rig.settle(poll=False)
    left = connection(rig, project)
    assert (left["sampling"], left["model_version"], left["webhooks"]) == ("Sequential sampling", "", [])
    assert (rig.status()["state"], rig.studio.queue(project)) == ("disconnected", [])

    rig.connect(project)
    rig.wait(300, step=100)
    assert rig.studio.queue(project) == rig.status()["queue"] != []


def test_a_deleted_backend_is_noticed_though_no_setting_changes(rig):
    project = rig.start()
    delete_on_the_model_page(rig)
    rig.wait(150, step=50)
    assert (rig.status()["state"], rig.studio.project(project)["sampling"]) == ("disconnected", "Sequential sampling")


def test_a_setting_that_is_changed_beside_the_backend_is_put_back(rig):
    project = rig.start()
    rig.studio.change_project(project, sampling="Sequential sampling", model_version="")
    rig.settle(poll=False)
    remote = rig.studio.project(project)
    assert (remote["sampling"], remote["model_version"]) == ("Uncertainty sampling", QUEUE)


def test_a_restart_on_another_port_moves_every_project(rig):
    projects = [rig.start(tasks(0, 5)), rig.start(tasks(5, 10))]
    rig.listen("http://tutee.test:9091")
    rig.settle()
    for project in projects:
        wired = connection(rig, project)
        assert [each.url for each in wired["backends"] + wired["webhooks"]] == [
            "http://tutee.test:9091",
            "http://tutee.test:9091/webhook",
        ]
    rig.fake.requests.clear()
    rig.wait(300, step=50)
    assert writes(rig) == 0


def test_a_restart_finds_its_backend_though_another_tutee_has_its_old_port(rig, tmp_path):
    project = rig.start(tasks(0, 5))
    rig.listen("http://tutee.test:9091")
    with Rig(tmp_path / "other", rig.studio):
        rig.settle()
    assert [backend.url for backend in connection(rig, project)["backends"]] == ["http://tutee.test:9091"]


@pytest.mark.parametrize("second_polls", [False, True])
@pytest.mark.parametrize("first_polls", [False, True])
def test_of_two_installations_the_last_to_connect_keeps_the_project(rig, tmp_path, first_polls, second_polls):
    project = rig.start(poll_only=first_polls)
    with Rig(tmp_path / "second", rig.studio, url="http://second.test") as second:
        expected = second.tutee("connect", project, "--dry-run", "--encoder", "none")
        assert "this store does not know it" in expected
        assert "Another installation" in expected
        second.connect(project, config={"seed": 1}, poll_only=second_polls)
        for installation in (rig, second, rig, second):
            installation.settle()
        assert (rig.status()["state"], second.status()["state"]) == ("disconnected", "idle")
        assert rig.studio.queue(project) == second.status()["queue"]
        wired = connection(rig, project)
        assert [each.url for each in wired["backends"]] == ([] if second_polls else ["http://second.test"])
        assert len(wired["webhooks"]) == len(wired["backends"])

        rig.fake.requests.clear()
        for installation in (rig, second):
            installation.wait(40)
        assert writes(rig) == 0


def test_a_second_installation_that_fails_to_connect_takes_nothing(rig, tmp_path, monkeypatch):
    monkeypatch.setattr("tutee.projects.admin.connect._STARTING_SECONDS", 0)
    project = rig.start()
    before = connection(rig, project)
    with Rig(tmp_path / "second", rig.studio, url="http://second.test") as second:
        del rig.fake.servers["http://second.test"]
        with pytest.raises(TuteeError, match=r"cannot reach tutee.*LISTEN"):
            second.connect(project)
        rig.wait(60)
    assert (connection(rig, project), rig.status()["state"]) == (before, "idle")


def test_the_model_page_adopts_a_project_and_a_lost_webhook_is_repaired(rig):
    project, _ = rig.studio.make_project(CONFIG, [])
    rig.fake.create_backend(project, BackendSettings(rig.runtime.url, "Mine", rig.runtime.token))
    rig.settle(only=[JobName.ADOPT])
    adopted = connection(rig, project)
    assert [backend.title for backend in adopted["backends"]] == ["Mine"]
    assert rig.runtime.token in adopted["webhooks"][0].headers["Authorization"]

    rig.fake.update_webhook(*rig.fake.webhooks(project), Webhook(f"{rig.runtime.url}/webhook", active=False))
    assert "Run `tutee connect" in rig.tutee("doctor", project, code=1)
    rig.travel(60)
    rig.settle(only=[JobName.ADOPT])
    assert connection(rig, project) == adopted


def test_poll_only_finds_every_change_with_no_webhook(rig):
    project, ids = rig.studio.make_project(CONFIG, [*tasks(0, 14), {"data": {"text": " "}}])
    rig.connect(project, poll_only=True)
    rig.settle()
    assert connection(rig, project)["webhooks"] == connection(rig, project)["backends"] == []
    assert [problem["task"] for problem in rig.status()["problems"]] == [ids[-1]]

    person = rig.studio
    saved = [person.submit({"id": task}, answer(text))["id"] for task, text in zip(ids[:5], TEXTS, strict=False)]
    person.skip({"id": ids[5]})
    rig.wait(20, step=2)
    assert rig.status().items() >= {"trained_on": 5, "skipped": 1, "pool": 8}.items()

    person.update_annotation(saved[0], [])
    person.delete_annotation(saved[1])
    person.delete_tasks(project, [ids[2]])
    person.submit({"id": ids[3]}, [])  # The later of two counts,
    person.update_annotation(saved[4], answer(TEXTS[4]), ground_truth=True)
    person.submit({"id": ids[4]}, [])  # unless the other is the ground truth.
    added = person.add_tasks(project, tasks(14, 16))
    rig.wait(20, step=2)
    with rig.store.session() as db:
        labels = load_labels(db, ProjectContext(rig.store.project(project)))
    has_spans = {int(label.document.id): bool(label.value.spans) for label in labels}
    assert has_spans == {ids[0]: False, ids[3]: False, ids[4]: True}
    assert rig.status()["trained_on"] == 3
    assert set(person.queue(project)) == {ids[1], *ids[6:14], *added}


def test_labels_that_bypass_the_queue_are_warned_of_and_bulk_copies_are_no_checks(rig):
    project = rig.start(tasks(0, 60))
    rig.studio.convert_predictions(project, rig.status()["queue"][:2])
    rig.settle()
    assert rig.status().items() >= {"unusable": 2, "checks": 0, "labelled": 0}.items()
    outside = [task for task in rig.fake.tasks_of(project) if not task["predictions"]]
    for task in outside[:4]:
        rig.studio.submit({"id": task["id"]}, answer(task["data"]["text"]))
    rig.settle()
    assert any("bypassed the queue" in warning for warning in rig.status()["warnings"])


def test_a_config_with_nothing_to_learn_is_refused_and_doctor_says_so(rig):
    project, _ = rig.studio.make_project('<View><Image name="picture" value="$image"/></View>', [])
    before = connection(rig, project)
    assert "<Labels>" in rig.tutee("connect", project, code=1)
    assert "<Labels>" in rig.tutee("doctor", project, code=1)
    assert connection(rig, project) == before


def test_options_that_are_left_out_stay(rig):
    project = rig.start(tasks(0, 5))
    rig.tutee("connect", project, "--schedule", "30 2 * * * Europe/Paris", "--batch", 7)
    rig.tutee("connect", project, "--prefill-checks")
    stored = rig.store.project(project)
    assert (stored.schedule, stored.time_zone, stored.config["batch"]) == ("30 2 * * *", "Europe/Paris", 7)
    rig.tutee("connect", project, "--schedule", "off")
    stored = rig.store.project(project)
    assert (stored.scheduled_at, stored.prefill_checks, stored.config["encoder"]) == (None, True, "none")


def test_a_head_start_is_silent_about_slots_that_it_never_uses(rig, tmp_path):
    spans = [{"start": 0, "end": 5, "label": "title"}, {"start": 16, "end": 21, "label": "town"}]
    (tmp_path / "old.jsonl").write_text(json.dumps({"text": "Baker wanted in Leeds", "spans": spans}))
    (tmp_path / "pool.txt").write_text("Cook wanted\nDriver wanted")
    options = ["--labels", "title,salary", "--labelled", tmp_path / "old.jsonl", "--encoder", "none"]
    assert "never suggested: town" in rig.tutee("new", "slots", tmp_path / "pool.txt", *options)
    rig.settle()
    assert rig.status(1).items() >= {"pool": 2, "given": 1, "model": 1}.items()
    with rig.store.session() as db:
        [example] = load_extras(db, ProjectContext(rig.store.project(1)), [])
    assert example.known_labels == {"title", "town"}


def test_doctor_fails_while_nobody_can_get_a_task(rig):
    project = rig.start(tasks(0, 3))
    for _ in range(3):
        rig.studio.postpone(rig.studio.next_task(project))
    rig.wait(60)
    assert "FAIL  Project 1: the queue: Nobody can get" in rig.tutee("doctor", project, code=1)
