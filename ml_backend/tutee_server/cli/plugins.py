"""`tutee plugins`."""

from typing import Any

import click

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.options import options_of
from tutee.core.plugins import Registry, package_of
from tutee.core.teacher import TEACHERS
from tutee.encoders.pretrained import ENCODERS
from tutee.kinds import KINDS, LEARNERS
from tutee.selection import STRATEGIES
from tutee_server.cli import options
from tutee_server.cli.output import note, print_json, print_table


@click.command()
@options.json_option
def plugins(as_json: bool) -> None:
    """List the kinds, learners, strategies, encoders and teachers that are installed, with their options."""
    registries: list[Registry[Any]] = [KINDS, LEARNERS, STRATEGIES, ENCODERS, TEACHERS]
    rows = [_row(registry, name) for registry in registries for name in registry.names()]
    if as_json:
        for row in rows:
            print_json(row)
        return
    print_table(["type", "name", "package", "capabilities", "options"], map(_cells, rows))
    for row in rows:
        if row["error"]:
            note(row["error"])


def _row(registry: Registry[Any], name: str) -> Json:
    row: Json = {"type": registry.noun, "name": name, "package": package_of(registry.entries[name])}
    row |= {"capabilities": [], "options": {}, "error": None}
    try:
        plugin = registry.load(name)
        if registry in (KINDS, LEARNERS):
            row["options"] = {option.name: option.default for option in options_of(plugin.options).values()}
        if registry is LEARNERS:
            row["capabilities"] = [ability for ability, value in vars(plugin.capabilities).items() if value is True]
    except TuteeError as error:
        row["error"] = str(error)
    return row


def _cells(row: Json) -> list[str]:
    capabilities = "BROKEN" if row["error"] else ", ".join(row["capabilities"])
    defaults = ", ".join(f"{name}={default!r}" for name, default in row["options"].items())
    return [row["type"], row["name"], row["package"], capabilities, defaults]
