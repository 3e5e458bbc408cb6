"""The command that reports on a project's people, and carries out a lead's decisions about them."""

import click

from tutee.core.errors import TuteeError
from tutee.projects.context import ProjectContext
from tutee.projects.runtime import Runtime, open_runtime
from tutee.projects.team import actions
from tutee.projects.team.job import study_team_now
from tutee.projects.team.report import TeamReport, find_person, team_report
from tutee.projects.team.review import worst_cases
from tutee.projects.team.standings import describe_effect, effect_of
from tutee.store.tables.team import Standing
from tutee_server.cli import options
from tutee_server.cli.output import print_json, print_table, printable

_LISTED = 10
_TASK = click.IntRange(1, 2**63 - 1)


@click.command()
@options.project_argument
@click.option("--trust", metavar="PERSON", help="Let this person's annotations win over the others'.")
@click.option("--exclude", metavar="PERSON", help="Learn nothing from this person.")
@click.option("--include", metavar="PERSON", help="Count this person like anyone else again.")
@click.option("--yes", is_flag=True, help="Do that without first showing its effect on the estimate.")
@click.option("--settle", type=(_TASK, str), metavar="TASK PERSON", help="Give a verdict: this person is right.")
@click.option("--unsettle", type=_TASK, metavar="TASK", help="Take a verdict back.")
@click.option("--second-opinions", type=float, metavar="SHARE", help="Send this share of tasks to a second person.")
@options.json_option
def team(
    project: int,
    trust: str | None,
    exclude: str | None,
    include: str | None,
    yes: bool,
    settle: tuple[int, str] | None,
    unsettle: int | None,
    second_opinions: float | None,
    as_json: bool,
) -> None:
    """Say how PROJECT's annotators agree, and what habits they have. A PERSON is a name or an id from its table."""
    runtime = open_runtime()
    store = runtime.store
    standings = {Standing.TRUSTED: trust, Standing.EXCLUDED: exclude, Standing.NORMAL: include}
    changes = [(person, standing) for standing, person in standings.items() if person]
    if len(changes) + sum(one is not None for one in (settle, unsettle, second_opinions)) > 1:
        raise TuteeError("Give one decision at a time.")
    if changes:
        done = _change_standing(runtime, project, *changes[0], ask=not yes)
    elif settle:
        done = actions.settle_as(store, project, *settle)
    elif unsettle:
        done = actions.unsettle(store, project, unsettle)
    elif second_opinions is not None:
        done = actions.ask_second_opinions(store, project, second_opinions)
    else:
        _report(runtime, project, as_json)
        return
    if as_json:
        print_json({"done": done})
    else:
        click.echo(printable(done))


def _change_standing(runtime: Runtime, project_id: int, person: str, standing: Standing, ask: bool) -> str:
    if ask:
        context = ProjectContext(runtime.store.project(project_id))
        with runtime.store.session() as db:
            person_id = find_person(db, project_id, person)
        click.echo(describe_effect(effect_of(runtime.store, context, person_id, standing)), err=True)
        click.confirm("Go ahead?", abort=True, err=True)
    return actions.set_standing(runtime.store, project_id, person, standing)


def _report(runtime: Runtime, project_id: int, as_json: bool) -> None:
    study_team_now(runtime, project_id)
    context = ProjectContext(runtime.store.project(project_id))
    with runtime.store.session() as db:
        report = team_report(db, runtime.settings, context.project)
        cases = [] if as_json else worst_cases(db, context, _LISTED)
    if as_json:
        print_json(dict(report))
        return
    _print_people(report)
    _print_agreement(report)
    click.echo(
        f"\n{report['disputed']:,} tasks are in dispute, {report['doubtful']:,} labels are doubtful, on "
        f"{report['outvoted']:,} tasks somebody was outvoted, and {report['settled']:,} are settled."
    )
    for case in cases:
        click.echo(printable(f"  {runtime.settings.task_link(project_id, int(case.document.id))}: {case.reason}"))


def _print_people(report: TeamReport) -> None:
    rows = []
    for person in report["people"]:
        accuracy = person["accuracy"]
        figure = "{score:.0f} ({low:.0f} to {high:.0f}) against {against}".format(**accuracy) if accuracy else None
        figures = (person["labels"], person["seconds"], person["changed"], figure)
        rows.append((person["id"], person["name"], person["standing"], *figures))
    print_table(["Id", "Person", "Standing", "Labels", "Seconds a task", "% changed", "Accuracy"], rows)
    for person in report["people"]:
        for habit in person["habits"]:
            click.echo(printable(f"\n{person['name']} {habit['summary']}. {habit['evidence']}"))
            for example in habit["examples"]:
                click.echo(printable(f"  {example['link']}: {example['text']}"))


def _print_agreement(report: TeamReport) -> None:
    if (agreement := report["agreement"]) is None:
        click.echo(
            f"\nNo task has two annotators. `tutee team {report['project']} --second-opinions 0.1` asks for some."
        )
        return
    measure, names = agreement["measure"], {person["id"]: person["name"] for person in report["people"]}
    figures = [] if agreement["score"] is None else [f"{measure} {agreement['score']:.1f}"]
    figures += [f"alpha {alpha:.2f} for {name}" for name, alpha in agreement["alphas"].items() if alpha is not None]
    click.echo(printable(f"\nAgreement on {agreement['tasks']:,} shared tasks: {', '.join(figures) or 'complete'}."))
    if agreement["not_blind"]:
        click.echo(f"It is not blind: on {agreement['not_blind']:,} of them several people began from a suggestion.")
    if agreement["labels"]:
        print_table(["Label", "Parts", measure], [[*one.values()] for one in agreement["labels"]], " ")
    pairs = [
        (" and ".join(names.get(person, f"User {person}") for person in pair["people"]), pair["tasks"], pair["score"])
        for pair in agreement["pairs"]
    ]
    print_table(["Pair", "Tasks", measure], pairs, " ")
