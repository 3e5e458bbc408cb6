"""The commands that bring tutee and a Label Studio project together, and part them."""

from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tutee.core.data import Example, Json
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.kinds import find_kind
from tutee.library.inputs import Reader
from tutee.projects.admin.connect import apply_draft
from tutee.projects.admin.create import add_label, read_project
from tutee.projects.admin.disconnect import disconnect
from tutee.projects.admin.doctor import examine
from tutee.projects.admin.dry_run import dry_run_report
from tutee.projects.admin.importing import make_project
from tutee.projects.admin.update import ProjectUpdate, checked_gold, draft_update
from tutee.projects.correcting.loading import read_corpus
from tutee.projects.jobs.schedule import split_schedule
from tutee.projects.runtime import open_runtime
from tutee.store.projects import ProjectOptions
from tutee_server.cli import options
from tutee_server.cli.output import TERMINAL, note, print_json, printable, progress_bar

_PREVIEWED = 5
_PROJECT_OPTIONS = {
    "poll_only": click.option(
        "--poll-only/--no-poll-only", default=None, help="For a Label Studio that cannot call tutee: only call out."
    ),
    "prefill_checks": click.option(
        "--prefill-checks/--no-prefill-checks",
        default=None,
        help="Suggest on check tasks too; it can flatter the estimate.",
    ),
    "schedule": click.option(
        "--schedule", metavar="'CRON [ZONE]'", help="Retrain from cold at these times, as in '30 2 * * *'; or 'off'."
    ),
    "cotrain": click.option("--cotrain/--no-cotrain", default=None, help="Co-train as part of the scheduled retrain."),
    "tune": click.option("--tune/--no-tune", default=None, help="Fine-tune as part of the scheduled retrain."),
    "partner": click.option("--partner", metavar="NAME", help="The learner to co-train with."),
    "time_zone": click.option(
        "--timezone", "--time-zone", "time_zone", metavar="ZONE", help="Of the schedule; UTC by default."
    ),
    **options.TEACHER_OPTIONS,
}


def project_options(command: options.Command) -> options.Command:
    """Hands a command `settings`: the project's own options that the user gave."""

    @wraps(command)
    def run(*arguments: Any, **values: Any) -> Any:
        settings = {name: value for name in _PROJECT_OPTIONS if (value := values.pop(name)) is not None}
        if "schedule" in settings:
            schedule, zone = split_schedule(settings["schedule"])
            settings = ({"time_zone": zone} if zone else {}) | settings
            settings["schedule"] = None if schedule.lower() in ("", "off", "none") else schedule
        return command(*arguments, settings=settings, **values)

    for option in reversed(_PROJECT_OPTIONS.values()):
        option(run)
    return run


@click.command()
@options.kind_argument
@click.argument("file", type=options.INPUT)
@click.option("--title", help="The project's name; by default the file's.")
@click.option("--correct", is_flag=True, help="Review FILE's own labels, the likeliest errors first.")
@click.option("--dry-run", is_flag=True, help="Only show how the file is read.")
@options.json_option
@options.labelled_option
@options.gold_option
@options.config_options
@options.reading_options
@project_options
def new(
    kind: str,
    file: Path,
    title: str | None,
    correct: bool,
    dry_run: bool,
    as_json: bool,
    labelled: Path | None,
    gold: Path | None,
    changes: Json,
    reading: Reading,
    settings: ProjectOptions,
) -> None:
    """Make a Label Studio project from the texts in FILE, and connect it."""
    update = read_update(kind, labelled, changes, reading, settings)
    if gold:
        update = replace(update, gold=checked_gold(_read_examples(kind, gold, reading)))
    project = (read_corpus if correct else read_project)(title or file.stem, file, reading, update)
    read_as = f", as {project.format}" if project.format else ""
    note(f"Read {len(project.pool):,} texts{read_as}. The first, split into words:")
    for line in project.preview(_PREVIEWED):
        note(f"  {line}")
    for remark in project.remarks():
        note(remark)
    if dry_run:
        return
    runtime = open_runtime()
    with progress_bar("Importing") as progress:
        project_id = make_project(runtime, project, progress).project_id
    link = runtime.settings.project_link(project_id)
    if as_json:
        print_json({"project": project_id, "tasks": len(project.pool), "link": link})
    else:
        click.echo(f"Made project {project_id}. Open {link} and press Label All Tasks.")


@click.command()
@options.project_argument
@click.option("--kind", type=options.KIND, help="By default slots, unless tutee made the config.")
@click.option("--dry-run", is_flag=True, help="Only list what would change.")
@options.labelled_option
@options.gold_option
@click.option("--no-gold", is_flag=True, help="Estimate on the check tasks again.")
@options.config_options_except("labels")
@options.reading_options
@project_options
def connect(
    project: int,
    kind: str | None,
    dry_run: bool,
    labelled: Path | None,
    gold: Path | None,
    no_gold: bool,
    changes: Json,
    reading: Reading,
    settings: ProjectOptions,
) -> None:
    """Adopt the Label Studio project with the id PROJECT, or change its settings. Options left out stay as they are."""
    runtime = open_runtime()
    draft = draft_update(runtime, runtime.label_studio.project(project), ProjectUpdate(kind, changes, settings))
    if labelled:
        draft = draft.with_examples(_read_examples(draft.context.kind.name, labelled, reading))
    if gold or no_gold:
        draft = draft.with_gold(_read_examples(draft.context.kind.name, gold, reading) if gold else None)
    for title, lines in dry_run_report(runtime, draft)._asdict().items():
        if lines:
            click.echo(printable("\n  ".join([f"{title.capitalize()}:", *lines])))
    if dry_run:
        click.echo("Nothing was changed.")
        return
    apply_draft(runtime, draft)
    click.echo(f"Connected. `tutee status {project}` follows it.")


@click.command("disconnect")
@options.project_argument
def disconnect_command(project: int) -> None:
    """Remove tutee's backend and webhook, and give the project its old settings back. No label is touched."""
    restored = disconnect(open_runtime(), project)
    click.echo("Disconnected. Restored:" if restored else "Disconnected.")
    for name, value in restored.items():
        click.echo(printable(f"  {name} = {value!r}"))


@click.command("add-label")
@options.project_argument
@click.argument("label")
def add_label_command(project: int, label: str) -> None:
    """Add LABEL to a project that tutee made. Annotations saved until now count as silent about it."""
    add_label(open_runtime(), project, label.strip())
    click.echo(printable(f"Added {label}. Annotators see it once they reload the page."))


@click.command()
@options.optional_project_argument
def doctor(project: int | None) -> None:
    """Check the way to Label Studio and back, for PROJECT or for every connected one, and name each fix."""
    faults = 0
    for subject, good, detail in examine(open_runtime(), project):
        click.echo(printable(f"{'ok  ' if good else 'FAIL'}  {subject}: {detail}"))
        faults += not good
    if faults:
        raise TuteeError(f"{faults} of the checks failed.")


def read_update(
    kind: str, labelled: Path | None, changes: Json, reading: Reading, settings: ProjectOptions
) -> ProjectUpdate:
    examples = _read_examples(kind, labelled, reading) if labelled else None
    return ProjectUpdate(kind, changes, settings, examples)


def _read_examples(kind: str, path: Path, reading: Reading) -> list[Example[Any]]:
    return Reader(find_kind(kind), reading._asdict(), TERMINAL).examples(path)
