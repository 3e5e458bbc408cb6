"""The two brokers, as the Celery app sets them up."""

import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from queue import Empty

import pytest

from tests.live.harness import free_port, process, until
from tutee.core.settings import Settings
from tutee.projects.runtime import Runtime
from tutee_worker.app import Jobs


def test_each_embedded_message_reaches_one_reader_in_order():
    celery = Jobs(Runtime(Settings.load())).celery
    with celery.connection_for_write() as connection, connection.SimpleQueue("numbers") as queue:
        for number in range(100):
            queue.put(number)

    def read(_):
        numbers = []
        with celery.connection_for_read() as connection, suppress(Empty):
            queue = connection.SimpleQueue("numbers", no_ack=True)
            while True:
                numbers.append(queue.get_nowait().payload)
        return numbers

    with ThreadPoolExecutor(3) as pool:
        readers = list(pool.map(read, range(3)))
    assert all(numbers == sorted(numbers) for numbers in readers)
    assert sorted(number for numbers in readers for number in numbers) == list(range(100))


def test_an_idle_worker_only_reads_the_embedded_broker():
    settings = Settings.load()
    with Jobs(Runtime(settings)).celery.connection_for_read() as connection:
        queue = connection.SimpleQueue("rounds")
        with closing(sqlite3.connect(settings.home / "broker.db")) as writer, pytest.raises(Empty):
            writer.execute("BEGIN IMMEDIATE")
            queue.get_nowait()


def test_redis_over_tls_must_show_a_trusted_certificate_for_its_own_name(program, tmp_path, monkeypatch):
    certificate, key, port = tmp_path / "ca.pem", tmp_path / "key.pem", free_port()
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *request], check=True, capture_output=True)
    server = [program("redis-server"), "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port), "--save", ""]
    server += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]

    def reaches(host, options=""):
        monkeypatch.setenv("TUTEE_BROKER_URL", f"rediss://{host}:{port}/0{options}")
        return Jobs(Runtime(Settings.load())).reaches_broker()

    with process(server, tmp_path / "redis.log", cwd=tmp_path):
        until(lambda: reaches("127.0.0.1", f"?ssl_ca_certs={certificate}"), 30)
        assert not reaches("127.0.0.1")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert reaches("127.0.0.1")
        assert not reaches("localhost")
