"""`tutee cotrain`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import tutee
from tutee.core.data import Json
from tutee.core.kind import Reading
from tutee.semisupervised.methods import METHODS
from tutee.semisupervised.run import Point
from tutee_server.cli import options
from tutee_server.cli.output import TERMINAL, note, print_json, print_table

_SHARE = click.FloatRange(0, 1, min_open=True)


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
def cotrain(out: Path, as_json: bool, changes: Json, reading: Reading, **arguments: Any) -> None:
    """Train two learners on LABELLED, and let them label the texts of UNLABELLED for each other.

    The defaults depend on the learners, and the first line of progress states them.
    After an interruption, the same command goes on from MODEL.checkpoint.
    """
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    model, curve, best = tutee.cotrain(
        checkpoint=checkpoint, monitor=TERMINAL, **arguments, **changes, **reading._asdict()
    )
    model.save(out)
    checkpoint.unlink(missing_ok=True)
    _print(curve, best, model.trainer.kind.metric, as_json)
    caveat = "" if best.taught else " It has learned from no machine label."
    note(f"Wrote the {model.info.learner} model of round {best.round} to {out}.{caveat}")


def _print(curve: Sequence[Point], best: Point, metric: str, as_json: bool) -> None:
    if as_json:
        for point in curve:
            print_json(point._asdict() | {"kept": point == best})
    elif scored := [point for point in curve if point.score is not None]:
        print_table(["round", "machine labels", metric, ""], [(*one, "kept" if one == best else "") for one in scored])
