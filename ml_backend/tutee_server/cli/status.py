"""The commands that report on projects."""

from collections.abc import Iterator, Sequence
from zoneinfo import ZoneInfo

import click

from tutee.projects.reports import details
from tutee.projects.reports import status as reports
from tutee.projects.reports.quality import EstimateReport
from tutee.projects.reports.status import Status
from tutee.projects.runtime import open_runtime
from tutee.projects.teacher.report import TeacherReport
from tutee_server.cli import options
from tutee_server.cli.output import note, print_json, print_table, printable, shown_time

_LISTED = 10


@click.command()
@options.optional_project_argument
@options.json_option
def status(project: int | None, as_json: bool) -> None:
    """Say whether PROJECT is working, how good its model is and when to stop. Without PROJECT, all in brief."""
    runtime = open_runtime()
    if project:
        _print_one(reports.status(runtime, project), as_json)
    else:
        _print_all(reports.all_statuses(runtime), as_json)
    for failure in reports.adoption_failures(runtime):
        note(failure)


@click.command()
@options.project_argument
@options.json_option
def models(project: int, as_json: bool) -> None:
    """List the models that PROJECT can serve, newest first."""
    kept = details.models(open_runtime(), project)
    if as_json:
        print_json({"models": kept})
        return
    rows = [
        (
            model["version"],
            f"tuned {model['learner']}" if model["tuned"] else model["learner"],
            shown_time(model["created_at"]),
            model["cause"],
            model["trained_on"],
            f"roughly {model['score']:.1f}" if model["rough"] else model["score"],
            model["gate"],
            ", ".join(model["roles"]),
        )
        for model in kept
    ]
    print_table(["version", "learner", "made", "by", "labels", "estimate", "gate", ""], rows)


def _print_one(report: Status, as_json: bool) -> None:
    if as_json:
        print_json({**report})
        return
    click.echo(printable("\n".join([*_brief(report), *_details(report)])))
    if report["estimate"]:
        _print_by_label(report["estimate"])


def _print_all(found: list[Status], as_json: bool) -> None:
    if as_json:
        print_json({"projects": found})
    elif found:
        click.echo(printable("\n\n".join("\n".join(_brief(report)) for report in found)))
    else:
        click.echo("No projects yet. See `tutee new` and `tutee connect`.")


def _print_by_label(estimate: EstimateReport) -> None:
    figures = ("precision", "recall", "support")
    rows = [(name, *map(row.get, figures)) for name, row in estimate["labels"].items()]
    roughly = ", roughly" if estimate["rough"] else ""
    if estimate["targets"]:
        scores = [(name, row["metric"], row["score"], row["support"]) for name, row in estimate["targets"].items()]
        print_table(["target", "metric", "score", "support"], scores, f"\nModel {estimate['model']} by target{roughly}")
    print_table(["label", *figures], rows, title=f"\nModel {estimate['model']} by label{roughly}")


def _brief(report: Status) -> Iterator[str]:
    yield f"Project {report['project']}: {report['title']} ({report['kind']}). {report['summary']}"
    yield from (_line("Error", error) for error in report["errors"])
    yield from (_line("Warning", warning) for warning in report["warnings"])
    counts = [f"{report['labelled']:,} labelled", f"{report['pool']:,} to go"]
    others = {"skipped": report["skipped"], "unusable": report["unusable"], "given examples": report["given"]}
    counts += [f"{count:,} {name}" for name, count in others.items() if count]
    yield _line("Tasks", f"{', '.join(counts)}; {len(report['queue'])} queued")
    if report["model"]:
        pinned = ", pinned" if report["pinned"] else ""
        trained = f"trained on {report['trained_on']:,} labels; {report['ranked']:,} tasks ranked"
        learner = f"tuned {report['learner']}" if report["tuned"] else report["learner"]
        yield _line("Model", f"{report['model']}{pinned} ({learner}), {trained}")
    if correcting := report["correcting"]:
        yield _line("Corrected", f"{correcting['corrected']:,} of the {correcting['reviewed']:,} items looked at")
    yield _line("Errors" if correcting else report["metric"], report["estimate_summary"])


def _details(report: Status) -> Iterator[str]:
    yield _line("Stopping", report["stopping"]["summary"])
    if report["teacher"]:
        yield from (_line("Teacher", text) for text in _about_teacher(report["teacher"]))
    if not report["correcting"]:
        yield _line("Gate", report["gate"]["summary"])
    yield from _listed("Suspect", [f"{task['link']} {task['reason']}" for task in report["gate"]["suspects"]])
    if report["edits"]:
        last = report["edits"][-1]
        yield _line("Edits", f"{last['edits']:.1f} a suggestion of late; {last['unchanged']:.0f}% needed none")
    if report["time"]:
        yield _line("Time", report["time"]["summary"])
    for job in report["background"]:
        progress = f": {job['done']} of {job['total']}" if "total" in job else ""
        yield _line("Background", f"{job['summary']}{progress}")
    if schedule := report["schedule"]:
        next_run = shown_time(schedule["next"], ZoneInfo(schedule["time_zone"]))
        yield _line("Schedule", f"{schedule['cron']}; next at {next_run} {schedule['time_zone']}")
    yield from _listed("Unusable", [f"{task['link']} {task['cause']}" for task in report["problems"]])
    yield from _listed("Doubtful", [f"{task['link']} {task['reason']}" for task in report["doubts"]])


def _about_teacher(teacher: TeacherReport) -> Iterator[str]:
    budget = f"; {teacher['spent']:,} of a budget of {teacher['budget']:,} texts spent" if teacher["budget"] else ""
    yield f"{teacher['name']}: {teacher['answers']:,} tasks answered{budget}"
    if compared := teacher["comparison"]:
        scores = {"teacher": compared["teacher"], "tutee with it": compared["with_teacher"], "alone": compared["alone"]}
        shown = ", ".join(f"{name} {s['score']:.1f} ({s['low']:.0f}-{s['high']:.0f})" for name, s in scores.items())
        yield f"{shown}; model {compared['model']} on {compared['checks']} check tasks"
    yield teacher["summary"]


def _listed(title: str, texts: Sequence[str]) -> Iterator[str]:
    yield from (_line(title, text) for text in texts[:_LISTED])
    if len(texts) > _LISTED:
        yield _line(title, "and more: see --json or the dashboard")


def _line(title: str, text: str) -> str:
    return f"  {title:<11}{text}"
