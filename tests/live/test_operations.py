"""What ops rely on: schedules, backups, a new secret, a private authority, either type of token."""

import http.server
import shutil
import sqlite3
import ssl
import subprocess
import threading
from contextlib import closing

from tests.live.annotator import Annotator
from tests.live.harness import Stack, until
from tutee.projects.reports.details import runs
from tutee.store.database import change_project


def test_a_missed_schedule_a_restored_backup_and_a_new_secret(studio, tmp_path):
    annotator, stack = Annotator.for_stock_project(), Stack(studio, tmp_path)
    project, _ = studio.make_project(annotator.config(), annotator.tasks(0, 6, labelled=True) + annotator.tasks(6, 16))
    with stack.running():
        stack.tutee("connect", project, "--schedule", "30 2 29 2 * Europe/Paris")
        before = stack.settled(project, trained_on=6, ranked=10, background=[])
        with (
            closing(sqlite3.connect(tmp_path / "home" / "store.db")) as live,
            closing(sqlite3.connect(tmp_path / "backup")) as copy,
        ):
            live.backup(copy)
    assert before["schedule"]["time_zone"] == "Europe/Paris"

    stack.runtime.store.engine.dispose()
    shutil.rmtree(tmp_path / "home")
    (tmp_path / "home").mkdir()
    (tmp_path / "backup").rename(tmp_path / "home" / "store.db")
    restored = Stack(studio, tmp_path, TUTEE_SECRET="a changed secret")
    restored.port, restored.url = stack.port, stack.url
    with restored.running():
        until(lambda: restored.runtime.token in str(studio.call("GET", "webhooks/", project=project)))
        after = restored.settled(project)
        assert (after["model"], after["queue"]) == (before["model"], before["queue"])
        assert studio.queue(project) == before["queue"]

        with restored.runtime.store.session() as db:
            change_project(db, project, scheduled_at=0.0)  # As if it had been down for years.
        annotator.label_next(studio, project, 2)
        restored.wait(project, lambda report: any(run["job"] == "retrain" for run in runs(restored.runtime, project)))
        assert restored.settled(project, trained_on=8, background=[])["schedule"] == before["schedule"]
        assert [run["job"] for run in runs(restored.runtime, project)].count("retrain") == 1


def test_a_private_authority_is_trusted_once_it_is_named(studio, program, tmp_path):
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
        stack = Stack(studio, tmp_path, LABEL_STUDIO_URL=f"https://127.0.0.1:{server.server_port}")
        stack.runtime.announce(stack.url)
        assert "Set SSL_CERT_FILE" in stack.run("doctor").stdout
        assert "ops@example.com" in stack.run("doctor", SSL_CERT_FILE=str(certificate)).stdout
        server.shutdown()


def test_a_personal_access_token_works_from_a_file(studio, tmp_path):
    (tmp_path / "key").write_text(studio.colleague("ops").call("POST", "token/")["token"] + "\n")
    project, _ = studio.make_project(Annotator.for_stock_project().config(), [])
    stack = Stack(studio, tmp_path, LABEL_STUDIO_API_KEY="", LABEL_STUDIO_API_KEY_FILE=str(tmp_path / "key"))
    assert "Connected" in stack.tutee("connect", project, "--poll-only")
