"""CHILL's accuracy and speed, and the experiment of Thompson, Califf and Mooney (1999, section 5)."""

import time
from collections.abc import Sequence
from dataclasses import replace

import click
from rich.console import Console

from benchmarks import geography
from benchmarks.corpora import CORPORA
from benchmarks.oracle import ORACLE, plan_for
from tutee.core.config import TrainingConfig
from tutee.core.data import Example
from tutee.core.kind import Reading
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.learners.chill import Chill
from tutee.kinds.forms.terms import Term
from tutee.simulation.curves import Curve
from tutee.simulation.experiment import Point, Split, make_splits, measure
from tutee.simulation.replay import replay
from tutee.simulation.report import tables
from tutee.training.trainer import make_trainer, trainer_for

BOOTSTRAP = {"geo250": 25, "geo880": 50}
BATCH = 25


def read(name: str) -> Sequence[Example[Term]]:
    return FORMS.read_labelled(CORPORA / "forms" / f"{name}.jsonl", Reading()).examples


def splits(corpus: str, seed: int = 0) -> list[Split]:
    if corpus == "geo250":
        return make_splits(read("geo250/all"), 10, seed)
    return [Split(read(f"{corpus}/train"), read(f"{corpus}/test"))]


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("corpora", nargs=-1)
def whole(corpora: Sequence[str]) -> None:
    """Train from nothing on each whole training set, and score its test set."""
    for corpus in corpora or (*BOOTSTRAP, "jobs640"):
        trainer = make_trainer(
            TrainingConfig("forms", "chill", options={"facts": geography.facts() if corpus in BOOTSTRAP else ""})
        )
        tested: list[Example[Term]] = []
        guesses: list[Term | None] = []
        training = parsing = 0.0
        for pool, test in (folds := splits(corpus)):
            started = time.process_time()
            model = trainer.fit(pool)
            trained = time.process_time()
            guesses += [guess.value for guess in model.predict([example.document for example in test])]
            training, parsing = training + trained - started, parsing + time.process_time() - trained
            tested += test
        report = FORMS.report(tested, guesses, trainer.resources)
        click.echo(
            f"{corpus}: score {report['score']:.1f}, equivalent {report['equivalent']:.1f}, "
            f"no form {100 * guesses.count(None) / len(guesses):.1f}; "
            f"trains in {training / len(folds):.1f} s, parses {len(tested) / parsing:.0f} sentences/s"
        )


class FromNothing(Chill):
    """The paper's CHILL, which learns all its rules again in every round."""

    capabilities = replace(Chill.capabilities, incremental=False)


def trial(corpus: str, strategy: str, number: int, budget: int | None = None) -> list[Point]:
    """One learning curve. On Geo250, every ten trials are the folds of another shuffle."""
    folds = splits(corpus, number // 10)
    pool, test = folds[number % len(folds)]
    config = TrainingConfig("forms", "chill", strategy, batch=BATCH, seed=number, options={"facts": geography.facts()})
    plan = plan_for(strategy, pool, budget or len(pool), BOOTSTRAP[corpus])
    return [measure(round_, test) for round_ in replay(trainer_for(config, FORMS, FromNothing()), pool, plan)]


@main.command()
@click.argument("corpora", nargs=-1)
@click.option("--trials", default=30)
@click.option("--strategy", "strategies", multiple=True, default=["certainty", "auto", ORACLE])
def paper(corpora: Sequence[str], trials: int, strategies: Sequence[str]) -> None:
    """25 or 50 examples at random, then 25 a round by each strategy and at random."""
    for corpus in corpora or ["geo250"]:
        curves = {name: Curve([trial(corpus, name, n) for n in range(trials)]) for name in (*strategies, "random")}
        Console(width=120).print(corpus, *tables(curves, FORMS.metric))


if __name__ == "__main__":
    main()
