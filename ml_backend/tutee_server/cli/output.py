"""What commands print: results on standard output, everything else on standard error. Users' text is never markup."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, tzinfo

import click

from tutee.core.data import Json
from tutee.core.learner import Progress
from tutee.formats.records import json_line
from tutee.library.monitor import Monitor

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # A terminal would obey some of these.


def printable(text: str) -> str:
    """The text with its control characters written as escapes."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def note(message: str) -> None:
    """Print a remark on standard error."""
    click.echo(printable(message), err=True)


def shown_time(moment: float, zone: tzinfo | None = None) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%Y-%m-%d %H:%M}"


def print_json(row: Json) -> None:
    """Print a row as one line of UTF-8, whatever the locale."""
    click.echo(json_line(row), nl=False)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print a table. Floats get one decimal, and columns of numbers line up on the right."""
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
    """A bar that is drawn only on a terminal, and is gone when the work is done."""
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


class _Terminal(Monitor):
    """Shows the library's reports on standard error."""

    warn = inform = staticmethod(note)
    progress = staticmethod(progress_bar)


TERMINAL = _Terminal()


def _shown(cell: object) -> str:
    if cell is None:
        return ""
    return f"{cell:.1f}" if isinstance(cell, float) else printable(str(cell))
