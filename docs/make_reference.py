"""Write reference.md from the commands' help and the library's docstrings. `make reference` runs this."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

import tutee
from tutee_server.cli.main import COMMANDS, main

PAGE = Path(__file__).with_name("reference.md")
SHARED_BY = 3  # An option of so many commands is described once.
INTRODUCTION = """# Reference

<!-- Made by `make reference`. To change it, change the help or the docstring in the code. -->

`KIND` is `slots`, `trees` or `forms`, and `PROJECT` is the number in a Label Studio project's address. Results go to
standard output, and progress to standard error. A mistake gets one line with its cause and its fix, and a non-zero
exit. The same seed gives the same result. [The HTTP API](api.md) has a page of its own.
"""


def leaves(name: str, command: click.Command, parent: click.Context) -> Iterator[click.Context]:
    """A context for a command, or for each command of a group."""
    context = click.Context(command, parent, name)
    if isinstance(command, click.Group):
        for inner, its_command in command.commands.items():
            yield from leaves(inner, its_command, context)
    else:
        yield context


def options_of(context: click.Context) -> list[tuple[str, str]]:
    """Each option's spelling and its help."""
    options = [one for one in context.command.params if isinstance(one, click.Option) and not one.hidden]
    return [(option.get_help_record(context)[0], help_of(option)) for option in options]


def help_of(option: click.Option) -> str:
    return f"{option.help or ''} {f'By default {option.default}.' if option.show_default else ''}".strip()


def table(options: list[tuple[str, str]]) -> str:
    rows = (f"| `{spelling.replace('|', r'\|')}` | {text.replace('|', r'\|')} |" for spelling, text in options)
    return "\n".join(["| Option | Meaning |", "| --- | --- |", *rows])


def describe_commands() -> Iterator[str]:
    root = click.Context(main, info_name="tutee")
    sections = {
        title: [context for name in names for context in leaves(name, main.get_command(root, name), root)]
        for title, names in COMMANDS.items()
    }
    uses = Counter(option for contexts in sections.values() for context in contexts for option in options_of(context))
    shared = [option for option, count in uses.items() if count >= SHARED_BY]
    yield f"## Options that several commands take\n\n{table(sorted(shared))}"
    for title, contexts in sections.items():
        yield f"## Commands: {title.lower()}"
        for context in contexts:
            arguments = context.command.collect_usage_pieces(context)[1:]
            yield f"### `{' '.join([context.command_path, *arguments])}`"
            yield inspect.cleandoc(context.command.help or "").replace("\b\n", "")
            if own := [option for option in options_of(context) if option not in shared]:
                yield table(own)
            if names := [option[0].split()[0] for option in options_of(context) if option in shared]:
                yield f"Shared options: {', '.join(f'`{name}`' for name in names)}."


def call_of(name: str, function: object) -> str:
    """A call with its parameters and their defaults, but without their types."""
    signature = inspect.signature(function, annotation_format=inspect.Format.STRING)
    parameters = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    return re.sub(r"<[\w.]*\.(\w+) object at \w+>", r"\1()", f"`{name}{inspect.Signature(parameters)}`")


def describe_library() -> Iterator[str]:
    yield "## The library"
    for name in tutee.__all__:
        member = getattr(tutee, name)
        yield f"### {call_of(f'tutee.{name}', member) if inspect.isfunction(member) else f'`tutee.{name}`'}"
        yield inspect.getdoc(member)
        methods = vars(member).items() if inspect.isclass(member) else ()
        if lines := [
            f"- {call_of(key, method)}: {' '.join(method.__doc__.split())}"
            for key, method in methods
            if inspect.isfunction(method) and method.__doc__ and not key.startswith("_")
        ]:
            yield "\n".join(lines)


def reference() -> str:
    return "\n\n".join([INTRODUCTION.strip(), *describe_commands(), *describe_library()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
