"""What commands print: results on standard output, everything else on standard error. Users' text is never markup."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from tutee.core.data import Json, Problem
from tutee.core.learner import Progress
from tutee.formats.records import json_line

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # A terminal would obey some of these.


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def note(message: str) -> None:
    click.echo(printable(message), err=True)


def print_problems(problems: Iterable[Problem]) -> None:
    for where, cause in problems:
        note(f"{where}: {cause}")


def print_json(row: Json) -> None:
    """One line of UTF-8, whatever the locale."""
    click.echo(json_line(row), nl=False)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Floats get one decimal, and columns of numbers line up on the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    lines = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, name in enumerate(header):
        numeric = any(isinstance(line[at], int | float) for line in lines)
        table.add_column(Text(printable(name)), justify="right" if numeric else "left", overflow="fold")
    for line in lines:
        table.add_row(*(Text(_shown(cell)) for cell in line))
    if title:
        click.echo(printable(title))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)  # In a pipe, a row stays on one line.


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """Drawn only on a terminal, and gone when the work is done."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    figures = progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    with progress.Progress(
        *columns, *figures, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _shown(cell: object) -> str:
    return "" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else printable(str(cell))
