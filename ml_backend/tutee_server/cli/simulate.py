"""`tutee simulate`."""

import time
from dataclasses import replace
from pathlib import Path

import click
from rich.console import Console

from tutee.core.config import TrainingConfig
from tutee.core.data import Json
from tutee.core.environment import threads
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.kinds import find_kind
from tutee.selection import check_strategy
from tutee.simulation import report
from tutee.simulation.curves import Curve
from tutee.simulation.experiment import Split, Trial, compare, make_folds
from tutee.simulation.replay import Plan
from tutee.training.configuring import configure
from tutee.training.trainer import make_trainer
from tutee_server.cli import options
from tutee_server.cli.files import print_passed_over, read_examples
from tutee_server.cli.output import note, print_json, progress_bar

_DEFAULT_TRIALS = 5


@click.command(context_settings={"show_default": True})
@options.kind_argument
@click.argument("train", type=options.INPUT)
@click.argument("test", type=options.INPUT, required=False)
@click.option(
    "--strategy",
    "strategies",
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
@click.option("--jobs", type=options.POSITIVE, metavar="N", help="Processes. By default one a core.")
@click.option("--plot", type=options.OUTPUT, help="Draw the curves: .png, .svg or .pdf.")
@options.json_option
@options.labelled_option
@options.config_options_except("strategy")
@options.reading_options
def simulate(
    kind: str,
    train: Path,
    test: Path | None,
    strategies: tuple[str, ...],
    baseline: bool,
    bootstrap: int,
    budget: int,
    trials: int | None,
    folds: int | None,
    checks: bool,
    shortlist: int | None,
    score_every: int,
    jobs: int | None,
    plot: Path | None,
    as_json: bool,
    labelled: Path | None,
    changes: Json,
    reading: Reading,
) -> None:
    """Replay the labelled file TRAIN as a pool, and measure the labels that a strategy saves against random order.

    Each round's model is scored on TEST, or else on a fold of TRAIN that is held out.
    """
    _check_options(test, folds, bootstrap, budget, plot)
    pool, held_out, head_start = (
        read_examples(find_kind(kind), path, reading) if path else [] for path in (train, test, labelled)
    )
    trainer = make_trainer(configure(TrainingConfig(kind), changes), [example.document for example in pool])
    config = trainer.config
    asked = [name.strip() for names in strategies for name in names.split(",")]
    names = list(dict.fromkeys([*asked, report.BASELINE] if baseline else asked))
    for name in names:
        check_strategy(replace(trainer, config=replace(config, strategy=name)))
    print_passed_over(trainer, [*head_start, *pool])

    splits = [Split(pool, held_out)] if test else make_folds(pool, folds or _DEFAULT_TRIALS, config.seed)
    plan = Plan(min(budget, *(len(split.pool) for split in splits)), bootstrap, checks, shortlist)
    runs = [
        Trial(replace(config, seed=(config.seed + n) % 2**32), splits[n % len(splits)], plan, head_start, score_every)
        for n in range(trials or folds or _DEFAULT_TRIALS)
    ]

    started = time.process_time()
    with progress_bar("Encoding") as progress:
        trainer.encode([example.document for example in (*pool, *held_out, *head_start)], progress)
    note(
        f"Learner {config.learner}, encoder {config.encoder}; trials: {len(runs)}, labels: up to {plan.budget:,}. "
        f"Encoding took {time.process_time() - started:.1f} CPU s, which no round includes."
    )
    with progress_bar("Simulating") as progress:
        results = compare(names, runs, jobs or threads(), progress)
    curves = {name: Curve(points) for name, points in results.items()}
    _print(curves, trainer.kind.metric, as_json)
    if plot:
        report.plot(curves, trainer.kind.metric, plot)


def _check_options(test: Path | None, folds: int | None, bootstrap: int, budget: int, plot: Path | None) -> None:
    """Before the work, which can be long."""
    if test and folds:
        raise TuteeError("--folds takes its test examples from TRAIN. Leave out either TEST or --folds.")
    if budget < bootstrap:
        raise TuteeError(f"--budget {budget} is less than --bootstrap {bootstrap}, which it includes. Raise it.")
    if plot and plot.suffix.lower() not in report.PLOT_SUFFIXES:
        raise TuteeError(f"Cannot draw {plot.name}. End the name in one of {', '.join(report.PLOT_SUFFIXES)}.")
    if plot and not plot.parent.is_dir():
        raise TuteeError(f"There is no folder {plot.parent} for the plot. Make it first.")


def _print(curves: dict[str, Curve], metric: str, as_json: bool) -> None:
    """With --json the tables go to standard error, so that the output is JSON Lines alone."""
    console = Console(stderr=as_json, highlight=False, markup=False, width=200)
    for table in report.tables(curves, metric):
        console.print(table, "")
    for name, curve in curves.items() if as_json else ():
        for row in curve.rows(name):
            print_json(row)
