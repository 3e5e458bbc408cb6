"""`tutee demo`: everything running, with a project to label."""

from pathlib import Path

import click

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.formats.text import WrongEncoding
from tutee.kinds import DEFAULT_KIND, find_kind
from tutee.projects.admin.create import read_project
from tutee.projects.admin.importing import make_demo
from tutee.projects.runtime import DEFAULT_PORT
from tutee.store.projects import ProjectOptions
from tutee_server.cli import options
from tutee_server.cli.connecting import project_options, read_update
from tutee_server.cli.output import note, progress_bar
from tutee_server.cli.running import PORT, label_studio_port_option, print_addresses
from tutee_server.launch import LOOPBACK, free_port, start_label_studio, start_tutee
from tutee_server.supervisor import Supervisor


@click.command()
@click.argument("kind", type=options.KIND, default=DEFAULT_KIND)
@click.option("--data", type=options.INPUT, metavar="FILE", help="Your own texts, instead of the sample.")
@click.option("--port", type=PORT, help=f"tutee's port; by default the first free one from {DEFAULT_PORT}.")
@label_studio_port_option
@options.labelled_option
@options.config_options
@options.reading_options
@project_options
def demo(
    kind: str,
    data: Path | None,
    port: int | None,
    label_studio_port: int | None,
    labelled: Path | None,
    changes: Json,
    reading: Reading,
    settings: ProjectOptions,
) -> None:
    """Start Label Studio, tutee and a project, all on this machine. A second run resumes it, and adds new rows.

    The sample projects are model-written. Everything is kept in TUTEE_HOME.
    """
    sample = find_kind(kind).sample
    if data is None:
        labelled = labelled or sample.labelled
        changes = {"labels": list(sample.labels), **sample.options} | changes
    update = read_update(kind, labelled, changes, reading, settings)
    try:
        project = read_project(data.stem if data else sample.title, data or sample.pool, reading, update)
    except WrongEncoding as error:
        raise TuteeError(f"{error} With make, write ENCODING= in place of --encoding.") from error
    for remark in project.remarks() if data else ():  # The sample's labels are left out on purpose.
        note(remark)
    port = port or free_port(DEFAULT_PORT, label_studio_port)
    with Supervisor() as supervisor:
        login = start_label_studio(supervisor, label_studio_port, besides=port)
        project.prepare_encoder()
        supervisor.wait_for(f"{login.url}/health")
        runtime = start_tutee(supervisor, LOOPBACK, port)
        with progress_bar("Importing") as progress:
            made = make_demo(runtime, project, progress)
        if not made.is_new:
            added = f", with {made.imported:,} more of the file's texts" if made.imported else ""
            note(f"Resuming project {made.project_id}{added}.")
        print_addresses(runtime, login, made.project_id)
        supervisor.keep_running()
