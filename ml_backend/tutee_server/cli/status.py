"""The commands that report on projects."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

import click

from tutee.core.data import Json
from tutee.projects.reports import details
from tutee.projects.reports import status as reports
from tutee.projects.runtime import open_runtime
from tutee_server.cli import options
from tutee_server.cli.output import note, print_json, print_table, printable

_LISTED = 10


@click.command()
@options.optional_project_argument
@options.json_option
def status(project: int | None, as_json: bool) -> None:
    """Say whether PROJECT is working, how good its model is and when to stop. Without PROJECT, all in brief."""
    runtime = open_runtime()
    found = [reports.status(runtime, each) for each in ([project] if project else reports.project_ids(runtime))]
    if as_json:
        print_json(found[0] if project else {"projects": found})
    elif not found:
        click.echo("No projects yet. See `tutee new` and `tutee connect`.")
    else:
        texts = ["\n".join([*_brief(report), *(_details(report) if project else ())]) for report in found]
        click.echo(printable("\n\n".join(texts)))
        if project and (estimate := found[0]["estimate"]):
            click.echo()
            figures = ("precision", "recall", "support")
            print_table(
                ["label", *figures], [(name, *map(row.get, figures)) for name, row in estimate["labels"].items()]
            )
    for failure in reports.adoption_failures(runtime):
        note(failure)


@click.command()
@options.project_argument
@options.json_option
def models(project: int, as_json: bool) -> None:
    """List the models that PROJECT can serve, newest first."""
    found = details.models(open_runtime(), project)
    if as_json:
        print_json({"models": found})
        return
    rows = [
        (
            m["version"],
            _time(m["created_at"]),
            m["cause"],
            m["trained_on"],
            m["score"],
            m["gate"],
            ", ".join(m["roles"]),
        )
        for m in found
    ]
    print_table(["version", "made", "by", "labels", "estimate", "gate", ""], rows)


def _brief(report: Json) -> Iterator[str]:
    yield f"Project {report['project']}: {report['title']} ({report['kind']}). {report['summary']}"
    yield from (_line("Error", error) for error in report["errors"])
    yield from (_line("Warning", warning) for warning in report["warnings"])
    others = "".join(f", {report[state]:,} {state}" for state in ("skipped", "unusable") if report[state])
    yield _line(
        "Tasks", f"{report['labelled']:,} labelled, {report['pool']:,} to go{others}; {len(report['queue'])} queued"
    )
    if report["model"]:
        pinned = ", pinned" * report["pinned"]
        given = f" and {report['given']:,} given examples" if report["given"] else ""
        trained = f"trained on {report['trained_on']:,} labels{given}; {report['ranked']:,} tasks ranked"
        yield _line("Model", f"{report['model']}{pinned} ({report['learner']}), {trained}")
    yield _line(report["metric"], report["estimate_summary"])


def _details(report: Json) -> Iterator[str]:
    yield _line("Stopping", report["stopping"]["summary"])
    yield _line("Gate", report["gate"]["summary"])
    yield from (_line("", suspect["link"]) for suspect in report["gate"]["suspects"][:_LISTED])
    if report["edits"]:
        last = report["edits"][-1]
        yield _line("Edits", f"{last['edits']:.1f} a suggestion of late; {last['unchanged']:.0f}% needed none")
    for job in report["background"]:
        yield _line("Background", job["summary"] + (f": {job['done']} of {job['total']}" if "total" in job else ""))
    if schedule := report["schedule"]:
        next_run = _time(schedule["next"], ZoneInfo(schedule["time_zone"]))
        yield _line("Schedule", f"{schedule['cron']}; next at {next_run} {schedule['time_zone']}")
    for title, key, why in (("Unusable", "problems", "cause"), ("Doubtful", "doubts", "reason")):
        yield from (_line(title, f"{task['link']} {task[why]}") for task in report[key][:_LISTED])
        if len(report[key]) > _LISTED:
            yield _line(title, "and more: see --json or the dashboard")


def _line(title: str, text: str) -> str:
    return f"  {title:<11}{text}"


def _time(moment: float, zone: ZoneInfo | None = None) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%Y-%m-%d %H:%M}"
