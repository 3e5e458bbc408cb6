"""The commands that run tutee's processes."""

import logging
import os
import signal
import socket
import sys
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
from filelock import FileLock, Timeout

from tutee.core.errors import TuteeError
from tutee.core.home import make_private_folder
from tutee.core.logs import set_up_logs
from tutee.core.settings import Settings, local_login_file
from tutee.label_studio import local
from tutee.projects.jobs.dispatch import BACKGROUND, QUEUES, ROUNDS, SLOW, queue_depths
from tutee.projects.runtime import DEFAULT_PORT, Runtime, open_runtime
from tutee.store.database import StoreError
from tutee.store.heartbeats import alive, beating
from tutee_server.cli.output import note
from tutee_server.supervisor import Supervisor, end_with_supervisor

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
LABEL_STUDIO_PORT = 8080
PORT = click.IntRange(1, 65535)

_host_option = click.option("--host", default=LOOPBACK, show_default=True, help="The address to listen on.")
_port_option = click.option("--port", type=PORT, default=DEFAULT_PORT, show_default=True)
label_studio_port_option = click.option(
    "--label-studio-port", type=PORT, help=f"By default the first free one from {LABEL_STUDIO_PORT}."
)


@click.command()
@_host_option
@_port_option
@click.option("--with-label-studio", is_flag=True, help="Also run a Label Studio, with its data in TUTEE_HOME.")
@label_studio_port_option
def up(host: str, port: int, with_label_studio: bool, label_studio_port: int | None) -> None:
    """Start the server, a worker for each queue and the scheduler, and keep them running until Ctrl+C."""
    with Supervisor() as supervisor:
        login = start_label_studio(supervisor, label_studio_port, besides=port) if with_label_studio else None
        runtime = start_tutee(supervisor, host, port)
        if login:
            supervisor.wait_for(f"{login.url}/health")
        print_addresses(runtime, login)
        supervisor.keep_running()


@click.command()
@_host_option
@_port_option
def serve(host: str, port: int) -> None:
    """Start the server alone."""
    import waitress

    from tutee_server.http.app import LARGEST_REQUEST, create_app

    runtime = _start_process()
    server = waitress.create_server(
        create_app(runtime),
        sockets=[_bind(host, port)],
        threads=8,
        max_request_body_size=LARGEST_REQUEST,
        ident="tutee",
    )
    runtime.announce(_own_url(host, port))
    log.info("Serving on %s, port %d.", host, port)
    with beating(runtime.store, ["server"]):
        server.run()


@click.command()
@click.option(
    "--queue",
    "queues",
    type=click.Choice(QUEUES),
    multiple=True,
    help="The queue to work on; by default all.",
)
def worker(queues: tuple[str, ...]) -> None:
    """Start one worker. Annotators wait for `rounds`; `background` and `slow` jobs run at low priority."""
    from tutee_worker.processes import run_worker

    run_worker(_start_process(), queues or QUEUES)


@click.command()
def scheduler() -> None:
    """Start the scheduler alone. It ticks; without it, missed webhooks and schedules wait."""
    from tutee_worker.processes import run_scheduler

    run_scheduler(_start_process())


@click.command()
def health() -> None:
    """Exit with 0 if a tutee process on this host is alive and reaches the store: a container's health check."""
    with open_runtime().store.session() as db:
        roles = alive(db, on_this_host=True)
    if not roles:
        raise TuteeError("No tutee process on this host has been heard from lately.")
    click.echo(", ".join(sorted(roles)))


@click.command()
@click.option("--label-studio", is_flag=True, help="Print the lesser one, for basic auth on Label Studio's Model page.")
def secret(label_studio: bool) -> None:
    """Print the secret that opens the dashboard, the API and the metrics."""
    runtime = open_runtime()
    click.echo(runtime.token if label_studio else runtime.secret)


def start_label_studio(supervisor: Supervisor, port: int | None, besides: int) -> local.Login:
    """From here on, this process and its children use it, whatever the environment named."""
    home = Settings.load().home
    set_up_logs([])
    _claim_home(supervisor, home)
    if port:
        _bind(LOOPBACK, port).close()  # Label Studio would quietly move on to the next one.
    python, login = local.install(), local.local_login(home, port or free_port(LABEL_STUDIO_PORT, besides))
    if os.environ.get("LABEL_STUDIO_URL", login.url).rstrip("/") != login.url:
        note("LABEL_STUDIO_URL names another Label Studio. Unset it for other tutee commands to reach this one.")
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY", "LABEL_STUDIO_PUBLIC_URL"):
        os.environ.pop(name, None)
        os.environ.pop(f"{name}_FILE", None)
    note("Starting Label Studio. The first start takes about a minute.")
    log_file = local_login_file(home).with_name("server.log")
    supervisor.start("Label Studio", local.command(python, login), local.environment(home, login), log_file)
    return login


def start_tutee(supervisor: Supervisor, host: str, port: int) -> Runtime:
    _bind(host, port).close()
    runtime = _open_when_ready()
    supervisor.start_tutee("serve", "--host", host, "--port", str(port))
    for queue in (ROUNDS, BACKGROUND):
        supervisor.start_tutee("worker", "--queue", queue)
    supervisor.start_tutee_when(lambda: _has_slow_job(runtime), "worker", "--queue", SLOW)
    supervisor.start_tutee("scheduler")
    supervisor.wait_for(f"{_own_url(host, port)}/ready")
    return runtime


def print_addresses(runtime: Runtime, login: local.Login | None, project_id: int | None = None) -> None:
    if login:
        click.echo(f"\nLabel Studio  {runtime.settings.project_link(project_id) if project_id else login.url}")
        click.echo(f"  email       {login.email}\n  password    {login.password}")
        if project_id:
            click.echo("  then press  Label All Tasks")
    click.echo(f"tutee         {runtime.url}\n  password    printed by `{sys.argv[0]} secret`")
    if not runtime.settings.label_studio_url:
        note("No Label Studio is set. Give LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY, or add --with-label-studio.")
    note("Ctrl+C stops everything.")


def free_port(first: int, besides: int | None = None) -> int:
    for port in range(first, first + 100):
        try:
            if port != besides:
                _bind(LOOPBACK, port).close()
                return port
        except TuteeError:
            continue
    raise TuteeError(f"No port from {first} on is free. Name one.")


def _has_slow_job(runtime: Runtime) -> bool:
    try:
        return queue_depths(runtime.store)[SLOW] > 0
    except StoreError:
        return False


def _claim_home(supervisor: Supervisor, home: Path) -> None:
    make_private_folder(home)
    try:
        supervisor.held.enter_context(FileLock(home / "label-studio.lock", timeout=0))
    except Timeout:
        raise TuteeError(
            f"tutee already runs the Label Studio in {home}. Stop that, or set another TUTEE_HOME."
        ) from None


def _start_process() -> Runtime:
    end_with_supervisor()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # A container's first process would otherwise ignore it.
    return _open_when_ready()


def _open_when_ready() -> Runtime:
    runtime = Runtime(settings := Settings.load())
    passwords = [urlsplit(url).password for url in (settings.database_url, settings.broker_url)]
    hidden = [settings.label_studio_key, *passwords, *(unquote(password) for password in passwords if password)]
    set_up_logs(hidden)
    while True:  # Processes may be started before their database is.
        try:
            set_up_logs([*hidden, runtime.secret, runtime.token])
            runtime.store  # noqa: B018
            return runtime
        except StoreError as error:
            log.warning("%s Trying again.", error)
            time.sleep(2)


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise TuteeError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. Free it, or choose another."
        ) from None


def _own_url(host: str, port: int) -> str:
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
