"""RAPIER's accuracy and speed, and the experiment of Thompson, Califf and Mooney (1999, section 7)."""

import time
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from statistics import mean, median

import click
from rich.console import Console

from benchmarks.corpora import CORPORA
from benchmarks.oracle import ORACLE, plan_for
from tutee.core.config import TrainingConfig
from tutee.core.data import Example
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.kinds.slots.templates import from_template, to_template
from tutee.kinds.slots.value import Slots
from tutee.simulation.curves import Curve
from tutee.simulation.experiment import Point, Split, Trial, run_trial
from tutee.simulation.report import tables
from tutee.training.trainer import make_trainer

ALL = ("seminars", "restaurant", "music", "acquisitions", "job-postings")
POOL = 800  # The most texts to choose among.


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


def as_template(example: Example[Slots]) -> Example[Slots]:
    """The example as a filled template, in which a filler counts once, wherever in the text it is found."""
    template = to_template(example.document, example.value)["template"]
    return replace(example, value=from_template(example.document, template, None))


def trial(corpus: str, strategy: str, seed: int, batch: int) -> list[Point]:
    """One learning curve, on a sample of the training file, scored on the test file as templates every 20 examples."""
    train, test = read(corpus, "train"), list(map(as_template, read(corpus, "test")))
    pool = Random(seed).sample(train, min(len(train), POOL))
    config = TrainingConfig("slots", "rapier", strategy, batch=batch, seed=seed)
    return run_trial(Trial(config, Split(pool, test), plan_for(strategy, pool, 270, 10), score_every=20 // batch))


@main.command()
@click.argument("corpora", nargs=-1)
@click.option("--trials", default=5)
@click.option("--batch", default=10, type=click.Choice([1, 2, 5, 10]), help="The paper's is 1.")
@click.option("--strategy", "strategies", multiple=True, default=["certainty", "auto", ORACLE])
def paper(corpora: Sequence[str], trials: int, batch: int, strategies: Sequence[str]) -> None:
    """Ten examples at random, then up to 270 by each strategy and at random."""
    for corpus in corpora or ALL[:2]:
        names = (*strategies, "random")
        curves = {name: Curve([trial(corpus, name, seed, batch) for seed in range(trials)]) for name in names}
        Console(width=120).print(corpus, *tables(curves, SLOTS.metric))


if __name__ == "__main__":
    main()
