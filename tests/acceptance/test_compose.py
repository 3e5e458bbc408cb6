"""The Compose file's own commands and environment, as plain processes: there is no Docker engine to run them in.

Each volume becomes a folder, and each service's address a port on loopback. tutee is installed by the image's script,
and runs as an unprivileged user who cannot write to the install, with the image's environment.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.databases import postgres_server
from tests.live.annotator import Annotator
from tests.live.harness import Stack, Studio, answers, free_port, process, until
from tests.live.loop import run_main_job
from tutee.encoders.pretrained import SOURCES, fetch_encoder
from tutee.label_studio import local

pytestmark = pytest.mark.acceptance

ROOT = Path(__file__).parents[2]
TUTEE_SERVICES = ("scheduler", "teachers", "slow", "background", "rounds", "server")
DATABASES = ("tutee", "label_studio")
USER = "nobody" if os.geteuid() == 0 else None


def resolved(program, file, **variables):
    command = [program("docker-compose"), "--file", ROOT / "deploy" / file, "config", "--format", "json"]
    return json.loads(subprocess.run(command, env=variables, capture_output=True, check=True).stdout)["services"]


def test_only_the_two_web_ports_are_published_and_workers_can_be_scaled(program):
    services = resolved(program, "compose.yaml")
    ports = {
        name: [(p["host_ip"], p["published"]) for p in each["ports"]]
        for name, each in services.items()
        if "ports" in each
    }
    assert ports == {"label-studio": [("127.0.0.1", "8080")], "server": [("127.0.0.1", "9090")]}
    [alias] = services["server"]["networks"]["default"]["aliases"]
    assert "." in alias  # Label Studio accepts no other name for a webhook.
    assert services["server"]["environment"]["TUTEE_URL"] == f"http://{alias}:9090"
    assert all(services[name]["read_only"] and "container_name" not in services[name] for name in TUTEE_SERVICES)


def test_beside_an_existing_label_studio(program):
    services = resolved(program, "beside.yaml", LABEL_STUDIO_URL="https://labels.example", LABEL_STUDIO_API_KEY="key")
    assert "label-studio" not in services
    assert services["rounds"]["environment"]["LABEL_STUDIO_PUBLIC_URL"] == "https://labels.example"
    assert "key" not in services["rounds"]["environment"].values()


def test_the_whole_stack_ignores_the_label_studio_that_the_shell_names(program):
    shell = {"LABEL_STUDIO_URL": "http://localhost:8080", "LABEL_STUDIO_API_KEY": "key", "TUTEE_URL": "http://a.b"}
    assert resolved(program, "compose.yaml", **shell) == resolved(program, "compose.yaml")


def test_a_bare_file_name_for_the_authority_is_a_file(program):
    volumes = resolved(program, "beside.yaml", TUTEE_CA_FILE="ca.pem")["rounds"]["volumes"]
    assert [volume["source"] for volume in volumes if volume["type"] == "bind"] == [str(ROOT / "deploy" / "ca.pem")]


class Host:
    """Stands in for the engine."""

    def __init__(self, services, folder, database_port):
        self.services, self.folder, self.prefix = services, folder, folder / "image"
        self.ports = {"8080": free_port(), "9090": free_port(), "6379": free_port(), "5432": database_port}
        image = re.search(r"^ENV (.*?)\n(?! )", (ROOT / "deploy" / "Dockerfile").read_text(), re.S | re.M)[1]
        self.image_environment = dict(re.findall(r"(\w+)=(\S+)", image.replace("$PATH", "/usr/bin:/bin")))

    def install(self):
        for name in SOURCES:
            shutil.copytree(built := fetch_encoder(name), self.prefix / "encoders" / built.name)
        tools = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        python = str(Path(sys.executable).resolve())  # The unprivileged user must be able to run it.
        subprocess.run(
            ["sh", "deploy/install.sh", self.prefix], cwd=ROOT, env=os.environ | tools | {"PYTHON": python}, check=True
        )

    def place(self, name, text):
        places = {"/opt/tutee": self.prefix, "0.0.0.0": "127.0.0.1"}
        for volume in self.services[name]["volumes"]:
            if volume["type"] == "bind":
                places[volume["target"]] = volume["source"]
            else:
                kind = volume["source"].removesuffix("-secrets")
                places[volume["target"]] = self.folder / ("secrets" if kind != volume["source"] else "data") / kind
        places["/secrets"] = self.folder / "secrets"
        text = re.sub(
            r"\b(?:(label-studio|tutee\.internal|postgres|redis|localhost):)?(8080|9090|6379|5432)\b",
            self._address,
            text,
        )
        return re.sub("|".join(map(re.escape, places)), lambda match: str(places[match[0]]), text)

    def _address(self, match):
        return f"{'127.0.0.1:' if match[1] else ''}{self.ports[match[2]]}"

    def environment(self, name):
        image = self.image_environment if self.services[name]["image"] == "tutee" else {"PATH": os.environ["PATH"]}
        given = image | self.services[name].get("environment", {})
        placed = {key: "127.0.0.1" if value == "postgres" else self.place(name, value) for key, value in given.items()}
        return placed | {"HOME": "/nonexistent"}

    def command(self, name):
        service = self.services[name]
        entrypoint = service.get("entrypoint") or ["tutee"] * (service["image"] == "tutee")
        return [self.place(name, word) for word in entrypoint + (service.get("command") or [])]

    def start(self, name, *arguments, user=None, **environment):
        log = self.folder / f"{name}.log"
        return process(
            [*self.command(name), *arguments], log, env=self.environment(name) | environment, user=user, cwd="/"
        )

    def secret(self, name):
        return (self.folder / "secrets" / name).read_text()


@pytest.fixture
def host(program):
    with tempfile.TemporaryDirectory() as name, postgres_server() as postgres:
        folder = Path(name)
        folder.chmod(0o755)
        (cache := folder / "data" / "cache").mkdir(parents=True)
        (folder / "secrets").mkdir()
        if USER:
            shutil.chown(cache, USER)
        made = Host(resolved(program, "compose.yaml"), folder, postgres.port)
        made.postgres = postgres
        made.install()
        yield made


def test_the_stack_starts_all_at_once_runs_the_loop_and_survives_a_restore(host, tmp_path):
    postgres = host.postgres
    for _ in range(2):
        with host.start("secrets") as once:
            assert once.wait() == 0
    postgres.client("psql", "--dbname", "postgres", "--file", host.folder / "secrets" / "postgres" / "databases.sql")
    postgres.stop()

    with ExitStack() as running:
        # tutee comes first, with neither its store nor its broker there, and a second worker as --scale would add.
        names = (*TUTEE_SERVICES, "rounds")
        processes = [running.enter_context(host.start(name, user=USER)) for name in names]
        until(lambda: "Trying again" in (host.folder / "server.log").read_text())
        postgres.start()
        running.enter_context(host.start("redis", "--bind", "127.0.0.1", "--port", str(host.ports["6379"])))
        own = {"PATH": f"{local.install().parent}:/usr/bin:/bin", "HOME": str(tmp_path)}
        label_studio = running.enter_context(host.start("label-studio", **own))

        settings = host.environment("server")
        login = local.Login(settings["LABEL_STUDIO_URL"], "", "", host.secret("tutee/label_studio_key"))
        until(lambda: answers(f"{login.url}/health") and answers(f"{settings['TUTEE_URL']}/ready"), 900)
        known = {"TUTEE_DATABASE_URL": host.secret("tutee/database_url"), "TUTEE_SECRET": host.secret("tutee/secret")}
        stack = Stack(Studio(login), tmp_path, host.prefix / "bin" / "tutee", **settings, **known)
        stack.environment["TUTEE_HOME"] = str(tmp_path)
        project, _ = run_main_job(stack, Annotator(), 20, pool_size=80)
        assert set(stack.tutee("health").strip().split(", ")) >= set(TUTEE_SERVICES)
        metrics = httpx.get(f"{settings['TUTEE_URL']}/metrics", auth=("", known["TUTEE_SECRET"]), trust_env=False).text
        trainings = metrics.split(f'tutee_stage_seconds_count{{job="round",project="{project}",stage="train"}}')[1]
        assert float(trainings.split()[0]) >= 4

        before = stack.status(project)
        labels = stack.studio.export(project)
        for name in DATABASES:
            postgres.client("pg_dump", "--format", "custom", "--file", postgres.folder / f"{name}.dump", name)
        for each in processes:
            each.terminate()
        assert [each.wait(60) for each in processes] == [0] * len(names)
        label_studio.terminate()
        label_studio.wait(60)
        for name in DATABASES:
            postgres.client("dropdb", "--force", name)
            postgres.client("pg_restore", "--create", "--dbname", "postgres", postgres.folder / f"{name}.dump")
        running.enter_context(host.start("label-studio", **own))
        until(lambda: answers(f"{login.url}/health"))
        assert stack.studio.export(project) == labels
        for name in TUTEE_SERVICES:
            running.enter_context(host.start(name, user=USER))
        synced = stack.runtime.store.project(project).synced_at
        until(lambda: stack.runtime.store.project(project).synced_at > synced)
        after = stack.settled(project)
        assert (after["model"], after["queue"]) == (before["model"], before["queue"])
        assert stack.studio.queue(project) == before["queue"]

    logs = "".join((host.folder / f"{name}.log").read_text() for name in ("secrets", *TUTEE_SERVICES))
    hidden = [path.read_text() for path in (host.folder / "secrets" / "generated").iterdir()] + [stack.runtime.token]
    assert [secret for secret in hidden if secret in logs] == []
