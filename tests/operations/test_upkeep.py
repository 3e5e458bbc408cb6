"""What operators rely on: schedules, backups, a new secret, a private authority."""

import http.server
import sqlite3
import ssl
import subprocess
import threading
import time
from contextlib import closing

import pytest

from tests.projects.rig import Rig, tasks
from tutee.core.errors import TuteeError
from tutee.projects.admin import actions
from tutee.projects.jobs.dispatch import BACKGROUND, ROUNDS
from tutee.projects.reports.details import runs
from tutee.projects.runtime import open_runtime
from tutee.store.heartbeats import beating, wait_until_alive
from tutee.store.work import JobName


def test_a_restored_backup_a_new_secret_and_a_missed_schedule(rig, tmp_path):
    project = rig.start(tasks(0, 6, labelled=True) + tasks(6, 16), schedule="30 2 * * *", time_zone="Europe/Paris")
    before = rig.status()
    assert before["schedule"]["time_zone"] == "Europe/Paris"
    home = tmp_path / "restored"
    home.mkdir()
    with (
        closing(sqlite3.connect(rig.store.engine.url.database)) as live,
        closing(sqlite3.connect(home / "store.db")) as copy,
    ):
        live.backup(copy)

    with Rig(home, rig.studio) as restored:
        restored.project = project
        restored.runtime.secret = "a changed secret"
        restored.settle()
        after = restored.status()
        assert (after["model"], after["queue"]) == (before["model"], before["queue"])

        restored.label(2)
        assert JobName.ROUND in [job.name for job in restored.settle(poll=False)]  # The webhook has the new token.
        restored.travel(30 * 24 * 3600)
        restored.wait(60)
        assert [run["job"] for run in runs(restored.runtime, project)].count("retrain") == 1
        assert restored.status()["trained_on"] == 8
        assert restored.status()["schedule"]["next"] > time.time()


def test_waiting_for_a_retrain_tells_whether_its_model_serves(rig):
    def retrain():
        since = time.time()
        actions.request(rig.store, rig.project)
        with pytest.raises(TuteeError, match="No worker is running"):
            actions.wait_for(rig.store, rig.project, JobName.RETRAIN, since, None)
        with beating(rig.store, [ROUNDS, BACKGROUND]):
            wait_until_alive(rig.store, BACKGROUND, 60)
            with pytest.raises(actions.NotFinished):
                actions.wait_for(rig.store, rig.project, JobName.RETRAIN, since, 0)
        rig.settle()
        return actions.wait_for(rig.store, rig.project, JobName.RETRAIN, since, None)

    rig.start(tasks(0, 6, labelled=True) + tasks(6, 16))
    assert not retrain().held_back
    actions.pin(rig.store, rig.project, 1)
    rig.label(1)
    assert retrain().held_back


def test_a_private_authority_is_trusted_once_it_is_named(program, tmp_path, monkeypatch):
    class Whoami(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"email": "ops@example.com"}')

    certificate, key = tmp_path / "ca.pem", tmp_path / "key.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([program("openssl"), *request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), Whoami) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("LABEL_STUDIO_URL", f"https://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "a key")
        try:
            with pytest.raises(TuteeError, match="Set SSL_CERT_FILE"):
                open_runtime().label_studio.user_email()
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
            assert open_runtime().label_studio.user_email() == "ops@example.com"
        finally:
            server.shutdown()
