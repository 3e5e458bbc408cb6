"""A teacher's server on a loopback port. It finds the rig's cities, unless it has been given something else to do."""

import json
import re
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

from tests.live.harness import serving
from tests.projects.rig import CITIES, answer

CITY = re.compile("|".join(CITIES))


class Reply(NamedTuple):
    status: int = 200
    body: object = ""  # Text as it is, and anything else as JSON.
    headers: dict | None = None
    seconds: float = 0


def completion(content):
    return Reply(
        body={"choices": [{"message": {"content": content if isinstance(content, str) else json.dumps(content)}}]}
    )


class StandIn:
    def __init__(self):
        self.url = None
        self.requests = []  # Each is a path, the headers and the body.
        self.script = []  # The next replies to requests for labels.
        self.instead = lambda text, body: None  # May give a reply in place of the right one.

    @property
    def texts(self):
        return [body["messages"][-1]["content"] for path, _, body in self.requests if path.endswith("/completions")]

    def reply(self, path, body):
        if path == "/v1/models":
            return Reply(body={"data": [{"id": "only-model"}]})
        if path == "/setup":
            return Reply(body={"model_version": "theirs"})
        text = body["tasks"][0]["data"]["text"] if path == "/predict" else body["messages"][-1]["content"]
        with suppress(IndexError):
            return self.script.pop(0)
        if other := self.instead(text, body):
            return other
        if path == "/predict":
            return Reply(body={"results": [{"result": answer(text, "LOC"), "model_version": "theirs"}]})
        return completion({"spans": [{"text": city, "label": "city"} for city in CITY.findall(text)]})


@contextmanager
def stand_in():
    server = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            server.requests.append((self.path, dict(self.headers), body))
            reply = server.reply(self.path, body)
            time.sleep(reply.seconds)
            content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
            with suppress(OSError):
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(content), **(reply.headers or {})}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_POST

        def log_message(self, *arguments):
            pass

    with serving(Handler) as server.url:
        yield server
