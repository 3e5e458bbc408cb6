"""`tutee cotrain`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import ceil
from pathlib import Path
from typing import Any

import click

from tutee.core.config import TrainingConfig
from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.kind import Reading
from tutee.kinds import find_kind, find_learner
from tutee.semisupervised.cotraining import Cotraining
from tutee.semisupervised.methods import METHODS, check_method
from tutee.semisupervised.plan import make_plan
from tutee.semisupervised.pool import shuffled, teachable
from tutee.semisupervised.run import Point, Run
from tutee.training.configuring import configure
from tutee.training.model_file import write_model
from tutee.training.trainer import make_trainer
from tutee_server.cli import options
from tutee_server.cli.files import print_passed_over, read_examples, refuse_overwriting
from tutee_server.cli.output import note, print_json, print_table, progress_bar

_SHARE = click.FloatRange(0, 1, min_open=True)
_POINTS = 10


@click.command()
@options.kind_argument
@click.argument("labelled", type=options.INPUT)
@click.argument("unlabelled", type=options.INPUT)
@click.option(
    "--learners",
    "--learner",
    required=True,
    metavar="A[,B]",
    help="A is the learner whose model is written, and B its partner. One learner teaches itself.",
)
@click.option("--out", required=True, type=options.OUTPUT, metavar="MODEL", help="Where to write the model.")
@click.option(
    "--dev", type=options.INPUT, metavar="FILE", help="Labelled examples to score rounds on; the best is kept."
)
@click.option("--score-every", type=options.POSITIVE, metavar="N", help="Score every Nth round. By default ten in all.")
@click.option(
    "--exclude", type=options.INPUT, multiple=True, metavar="FILE", help="Texts never to teach, such as a test file."
)
@click.option("--rounds", type=options.POSITIVE, metavar="N", help="Rounds of labelling and retraining.")
@click.option("--cache", type=options.POSITIVE, metavar="N", help="Texts drawn in a round.")
@click.option("--select", metavar="METHOD", help=f"What a teacher hands over: {', '.join(METHODS)}.")
@click.option(
    "--share", type=_SHARE, help="For surer, top and intersection: the share of the cache that counts as best."
)
@click.option("--threshold", type=click.FloatRange(0, 1), help="For above, difference and agreement.")
@click.option("--weight", type=_SHARE, help="Of a machine's label, where a person's has 1.")
@click.option("--one-way/--both-ways", default=None, help="Whether only A is taught.")
@options.json_option
@options.config_options_except("learner", "strategy", "batch")
@options.reading_options
def cotrain(
    kind: str,
    labelled: Path,
    unlabelled: Path,
    learners: str,
    out: Path,
    dev: Path | None,
    score_every: int | None,
    exclude: tuple[Path, ...],
    as_json: bool,
    changes: Json,
    reading: Reading,
    **wishes: Any,
) -> None:
    """Train two learners on LABELLED, and let them label the texts of UNLABELLED for each other.

    The defaults depend on the learners, and the first line of progress states them.
    After an interruption, the same command goes on from MODEL.checkpoint.
    """
    refuse_overwriting(out, labelled, unlabelled, dev, *exclude)
    found, names = find_kind(kind), _names(kind, learners)
    given = {name: value for name, value in wishes.items() if value is not None}
    examples, held_out = (read_examples(found, path, reading) if path else [] for path in (labelled, dev))
    texts, *excluded = ([item.document for item in found.read_pool(path, reading)] for path in (unlabelled, *exclude))
    barred = [*(example.document for example in held_out), *chain.from_iterable(excluded)]
    known = [example.document for example in examples]
    config = configure(TrainingConfig(kind, names[0]), changes, names)
    trainers = [make_trainer(replace(config, learner=name), known) for name in names]

    plan = make_plan(trainers, len(texts), known, **given)
    _check_selection(plan.select, given, len(names))
    pool = teachable(trainers[0], shuffled(texts, trainers[0].config.seed), known, barred, plan.texts)
    if not pool:
        raise TuteeError(f"{unlabelled} has no usable text that is neither labelled nor held out. Give other texts.")
    plan = make_plan(trainers, len(pool), known, **given)
    note(
        f"{' with '.join(names)}: {len(examples):,} labelled examples and {len(pool):,} of {len(texts):,} unlabelled "
        f"texts, in {plan.rounds} rounds of {plan.cache:,}, selected by {plan.select}, at weight {plan.weight}."
    )
    for trainer in trainers:
        print_passed_over(trainer, examples)
        with progress_bar("Encoding") as progress:
            trainer.encode([*known, *pool], progress)

    run = Run(Cotraining(trainers, examples, plan), pool, held_out, score_every or ceil(plan.rounds / _POINTS))
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    _run_rounds(run, checkpoint, plan.rounds, found.metric)
    write_model(out, trainers[0], run.model)
    checkpoint.unlink(missing_ok=True)
    _print(run.curve, run.best, found.metric, as_json)
    caveat = "" if run.best.taught else " It has learned from no machine label."
    note(f"Wrote the {names[0]} model of round {run.best.round} to {out}.{caveat}")


def _run_rounds(run: Run[Any], checkpoint: Path, rounds: int, metric: str) -> None:
    if checkpoint.exists():
        note(
            f"Resuming after round {run.curve[-1].round}."
            if run.resume(checkpoint)
            else f"Starting afresh: {checkpoint} is damaged, or is of a run with other files or options."
        )
    for number, taught, score in run.rounds(checkpoint):
        scored = "" if score is None else f", {metric} {score:.1f}"
        note(f"Round {number} of {rounds}: {taught:,} machine labels{scored}.")


def _names(kind: str, listed: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in listed.split(",")))
    if len(names) > 2:
        raise TuteeError(f"--learners names {len(names)} learners. Give two, or one that teaches itself.")
    for name in names:
        find_learner(find_kind(kind), name)
    return names


def _check_selection(method: str, given: Json, learners: int) -> None:
    check_method(method, learners)
    own, other = ("share", "threshold") if METHODS[method].threshold is None else ("threshold", "share")
    if other in given:
        raise TuteeError(f"The method {method} has no --{other}. Set its --{own}, or --select another.")


def _print(curve: Sequence[Point], best: Point, metric: str, as_json: bool) -> None:
    if as_json:
        for point in curve:
            print_json(point._asdict() | {"kept": point == best})
    elif scored := [point for point in curve if point.score is not None]:
        print_table(["round", "machine labels", metric, ""], [(*one, "kept" if one == best else "") for one in scored])
