"""The commands that run tutee's processes."""

import logging
import sys

import click

from tutee.core.errors import TuteeError
from tutee.label_studio import local
from tutee.projects.jobs.dispatch import QUEUES
from tutee.projects.runtime import DEFAULT_PORT, Runtime, open_runtime
from tutee.store.heartbeats import SERVER, alive, beating
from tutee_server.cli.output import note
from tutee_server.launch import (
    LABEL_STUDIO_PORT,
    LOOPBACK,
    bind,
    own_url,
    start_label_studio,
    start_process,
    start_tutee,
)
from tutee_server.supervisor import Supervisor

log = logging.getLogger(__name__)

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
    """Start the server, the workers and the scheduler, and keep them running until Ctrl+C."""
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

    runtime = start_process()
    server = waitress.create_server(
        create_app(runtime),
        sockets=[bind(host, port)],
        threads=8,
        max_request_body_size=LARGEST_REQUEST,
        ident="tutee",
    )
    runtime.announce(own_url(host, port))
    log.info("Serving on %s, port %d.", host, port)
    with beating(runtime.store, [SERVER]):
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

    run_worker(start_process(), queues or QUEUES)


@click.command()
def scheduler() -> None:
    """Start the scheduler alone. It ticks; without it, missed webhooks and schedules wait."""
    from tutee_worker.processes import run_scheduler

    run_scheduler(start_process())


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


def print_addresses(runtime: Runtime, login: local.Login | None, project_id: int | None = None) -> None:
    """Say where to go, and how to log in."""
    if login:
        click.echo(f"\nLabel Studio  {runtime.settings.project_link(project_id) if project_id else login.url}")
        click.echo(f"  email       {login.email}\n  password    {login.password}")
        if project_id:
            click.echo("  then press  Label All Tasks")
    click.echo(f"tutee         {runtime.url}\n  password    printed by `{sys.argv[0]} secret`")
    if not runtime.settings.label_studio_url:
        note("No Label Studio is set. Give LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY, or add --with-label-studio.")
    note("Ctrl+C stops everything.")
