"""tutee as separate processes that can be killed, with a relay between it and Label Studio that can misbehave."""

import http.server
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.live.harness import Stack, answers, free_port, process, redis_server, until


class Relay(http.server.BaseHTTPRequestHandler):
    def relay(self):
        fault, body = self.server.fault, self.rfile.read(int(self.headers.get("content-length", 0)))
        if fault == "down":
            return
        time.sleep(1.0 if fault == "slow" else 0)
        headers = {name: self.headers[name] for name in ("authorization", "content-type") if name in self.headers}
        if fault == "revoked":
            headers["authorization"] = "Token revoked"
        status, content = 429, b"{}"
        if fault != "429":
            answer = self.server.client.request(self.command, self.path, content=body, headers=headers)
            status, content = answer.status_code, answer.content
        if fault == "500" and self.command != "GET":
            status = 500  # The worst case: the write was made, and tutee is told that it failed.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def log_message(self, *arguments):
        pass


class Processes(Stack):
    def __init__(self, studio, folder, redis=None, **settings):
        self.processes = {}
        self.redis_port = free_port()
        self._redis = redis
        self._exits = ExitStack()
        self.relay = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay)
        self.relay.fault, self.relay.client = None, httpx.Client(base_url=studio.url, timeout=120, trust_env=False)
        if redis:
            settings["TUTEE_BROKER_URL"] = f"redis://127.0.0.1:{self.redis_port}/0"
        super().__init__(studio, folder, LABEL_STUDIO_URL=f"http://127.0.0.1:{self.relay.server_port}", **settings)

    @contextmanager
    def running(self):
        threading.Thread(target=self.relay.serve_forever, daemon=True).start()
        with self.relay, self._exits:
            self._exits.callback(self.relay.shutdown)
            for name in ("scheduler", "background", "rounds", "server", *(["redis"] if self._redis else [])):
                self.launch(name)
            until(lambda: answers(f"{self.url}/ready"), what=self.log.read_text)
            yield self

    def launch(self, name):
        if name == "redis":
            started = redis_server(self._redis, self.folder, self.redis_port)
        elif name in ("rounds", "background"):
            command = [sys.executable, "-P", Path(__file__).with_name("worker.py"), "worker", "--queue", name]
            started = process(command, self.log, env=self.environment, cwd=self.folder)
        else:
            started = self.start("serve", "--port", self.port) if name == "server" else self.start(name)
        self.processes[name] = self._exits.enter_context(started)

    @contextmanager
    def without(self, name):
        self.processes[name].kill()
        self.processes[name].wait()
        try:
            yield
        finally:
            self.launch(name)
