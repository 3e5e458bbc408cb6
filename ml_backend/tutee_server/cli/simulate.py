"""`tutee simulate`."""

from pathlib import Path
from typing import Any

import click

import tutee
from tutee.core.data import Json
from tutee.core.environment import threads
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.evaluation.effort import Pace
from tutee.simulation.report import PLOT_SUFFIXES
from tutee_server.cli import options
from tutee_server.cli.output import TERMINAL, print_json


@click.command(context_settings={"show_default": True})
@options.kind_argument
@click.argument("train", type=options.INPUT)
@click.argument("test", type=options.INPUT, required=False)
@click.option(
    "--strategy",
    multiple=True,
    default=["auto"],
    metavar="A,B",
    help="Strategies to compare with random: auto, certainty, committee, whisk. May be repeated.",
)
@click.option("--baseline/--no-baseline", default=True, help="Run random as well.")
@click.option("--bootstrap", type=options.POSITIVE, default=10, metavar="N", help="Random labels to start from.")
@click.option("--budget", type=options.POSITIVE, default=300, metavar="N", help="Labels in all.")
@click.option("--trials", type=options.POSITIVE, metavar="T", help="Trials. By default 5, or one a fold.")
@click.option("--folds", type=click.IntRange(min=2), metavar="N", help="Without TEST: folds of TRAIN. By default 5.")
@click.option("--checks/--no-checks", default=True, help="Draw one task in ten at random, as a live project does.")
@click.option("--shortlist", type=options.POSITIVE, metavar="N", help="Rank only N texts a round, as for a large pool.")
@click.option("--score-every", type=options.POSITIVE, default=1, metavar="N", help="Score each Nth round and the last.")
@click.option(
    "--pace",
    default=str(Pace()),
    metavar="TASK,WORD,EDIT",
    help="The seconds that each takes, for modelled time. `tutee status` gives a project's own.",
)
@click.option("--jobs", type=options.POSITIVE, metavar="N", help="Processes. By default one a core.")
@click.option("--plot", type=options.OUTPUT, help="Draw the curves: .png, .svg or .pdf.")
@options.json_option
@options.labelled_option
@options.config_options_except("strategy")
@options.teacher_options
@options.reading_options
def simulate(
    jobs: int | None,
    plot: Path | None,
    as_json: bool,
    changes: Json,
    teaching: Json,
    reading: Reading,
    **arguments: Any,
) -> None:
    """Replay the labelled file TRAIN as a pool, and measure the work that a strategy saves against random order.

    Each round's model is scored on TEST, or else on a fold of TRAIN that is held out.
    """
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise TuteeError(f"Cannot draw {plot.name}. End the name in one of {', '.join(PLOT_SUFFIXES)}.")
    if plot and not plot.parent.is_dir():
        raise TuteeError(f"There is no folder {plot.parent} for the plot. Make it first.")
    result = tutee.simulate(
        jobs=jobs or threads(), monitor=TERMINAL, **arguments, **changes, **teaching, **reading._asdict()
    )
    click.echo(repr(result), nl=False, err=as_json)  # With --json, the output is JSON Lines alone.
    if as_json:
        for row in result.rows():
            print_json(row)
    if plot:
        result.plot(plot)
