"""The commands that say who may use the server, and what they did."""

import click

from tutee.projects.admin import tokens
from tutee.projects.audit_log import read_log
from tutee.projects.runtime import open_runtime
from tutee.store.tables.server import Scope
from tutee_server.cli import options
from tutee_server.cli.output import note, print_json, print_table, shown_time


@click.group()
def token() -> None:
    """Give people and programs named tokens, in place of the administrator's secret."""


@token.command()
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    required=True,
    multiple=True,
    type=click.Choice(Scope, case_sensitive=False),
    help="What it opens: /metrics; predictions; the dashboard and exports; or everything. May be repeated.",
)
def create(name: str, scopes: tuple[Scope, ...]) -> None:
    """Make a token called NAME, and print it. It cannot be shown again."""
    click.echo(tokens.create(open_runtime().store, name, scopes))


@token.command("list")
@options.json_option
def list_(as_json: bool) -> None:
    """List the tokens' names and scopes."""
    found = tokens.listed(open_runtime().store)
    if as_json:
        print_json({"tokens": found})
    else:
        rows = [(one["name"], ", ".join(one["scopes"]), shown_time(one["created_at"])) for one in found]
        print_table(["name", "scopes", "made"], rows)


@token.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End the token called NAME at once, and the dashboard's sessions that it opened."""
    tokens.revoke(open_runtime().store, name)
    note(f"Revoked {name}.")


@click.command()
@options.optional_project_argument
@click.option("--last", type=options.ID, default=100, show_default=True, metavar="N", help="How many entries.")
@options.json_option
def log(project: int | None, last: int, as_json: bool) -> None:
    """Print the audit log of PROJECT, or of the whole installation, newest first."""
    entries = read_log(open_runtime().store, project, last)
    if as_json:
        print_json({"log": entries})
    else:
        rows = [(shown_time(one["at"]), one["actor"], one["project"], one["what"]) for one in entries]
        print_table(["when", "who", "project", "what"], rows)
