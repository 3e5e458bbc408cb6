"""RAPIER's accuracy and speed, and the experiment of Thompson, Califf and Mooney (1999, section 7)."""

import time
from collections.abc import Sequence
from statistics import mean, median

import click
from rich.console import Console

from benchmarks.corpora import CORPORA
from tutee.core.config import TrainingConfig
from tutee.core.data import Example
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.value import Slots
from tutee.simulation.curves import Curve
from tutee.simulation.experiment import Trial, compare, make_splits
from tutee.simulation.replay import Plan
from tutee.simulation.report import tables
from tutee.training.trainer import make_trainer

ALL = ("seminars", "restaurant", "music", "acquisitions", "job-postings")


def read(corpus: str, part: str) -> Sequence[Example[Slots]]:
    return SLOTS.read_labelled(CORPORA / "slots" / corpus / f"{part}.jsonl", Reading()).examples


@click.group()
def main() -> None:
    make_trainer(TrainingConfig("slots", "rapier")).fit(read("music", "train")[:10])  # Compile before any clock starts.


@main.command()
@click.argument("corpora", nargs=-1)
@click.option("--seed", default=0)
def whole(corpora: Sequence[str], seed: int) -> None:
    """Train on the whole training file and score the test file; then time each of the 101st to 130th examples."""
    trainer = make_trainer(TrainingConfig("slots", "rapier", seed=seed))
    for corpus in corpora or ALL:
        train, test = read(corpus, "train"), read(corpus, "test")
        started = time.process_time()
        model = trainer.fit(train)
        seconds = time.process_time() - started
        guesses = [guess.value for guess in model.predict([example.document for example in test])]
        report = SLOTS.report(test, guesses, trainer.resources)

        model, steps = trainer.fit(train[:100]), []
        for count in range(101, 131):
            started = time.process_time()
            model = trainer.fit(train[:count], model)
            steps.append(time.process_time() - started)
        click.echo(
            f"{corpus}: F1 {report['score']:.1f} (P {report['precision']:.1f}, R {report['recall']:.1f}) "
            f"in {seconds:.1f} s; a new example: median {median(steps):.3f} s, mean {mean(steps):.3f} s, "
            f"worst {max(steps):.3f} s"
        )


@main.command()
@click.argument("corpora", nargs=-1)
@click.option("--folds", default=10, help="How many of the ten folds to run.")
@click.option("--strategy", "strategies", multiple=True, default=["certainty"], help="To compare with random.")
@click.option("--jobs", default=1)
def paper(corpora: Sequence[str], folds: int, strategies: Sequence[str], jobs: int) -> None:
    """Ten examples at random, then one at a time up to 270, in ten folds of the training file."""
    for corpus in corpora or ALL[:2]:
        trials = [
            Trial(TrainingConfig("slots", "rapier", batch=1, seed=fold), split, Plan(270, checks=False), score_every=10)
            for fold, split in enumerate(make_splits(read(corpus, "train"), 10, seed=0)[:folds])
        ]
        curves = {name: Curve(points) for name, points in compare([*strategies, "random"], trials, jobs).items()}
        Console(width=120).print(corpus, *tables(curves, SLOTS.metric))


if __name__ == "__main__":
    main()
