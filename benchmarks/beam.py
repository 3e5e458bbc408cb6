"""The default learner of forms: its accuracy and speed, the labels that `auto` saves with it, and the check's delay."""

import random
import time
from dataclasses import replace
from statistics import mean, quantiles

import click

from benchmarks import geography
from benchmarks.chill import BATCH, BOOTSTRAP, splits
from tutee.core.config import TrainingConfig
from tutee.kinds.forms.checking import check_form
from tutee.kinds.forms.kind import FORMS
from tutee.kinds.forms.printing import show
from tutee.simulation.curves import Curve, saving
from tutee.simulation.experiment import Trial, compare
from tutee.simulation.replay import Plan
from tutee.training.trainer import make_trainer


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--trials", default=3)
@click.option("--encoder", default="english")
def accuracy(trials: int, encoder: str) -> None:
    """Train on a random sample of each training file, and score its test file. Times leave out encoding."""
    for corpus, size in (("geo880", 600), ("geo880", 125), ("jobs640", 500), ("jobs640", 125)):
        [(pool, test)] = splits(corpus)
        documents, results = [example.document for example in test], []
        for seed in range(trials):
            facts = geography.facts() if corpus == "geo880" else ""
            trainer = make_trainer(
                TrainingConfig("forms", "beam", encoder=encoder, seed=seed, options={"facts": facts})
            )
            trainer.encode([example.document for example in (*pool, *test)])
            trainer.fit(pool[:1]).predict(documents[:1])  # Loads the compiled code.
            started = time.process_time()
            model = trainer.fit(random.Random(seed).sample(pool, size))
            trained = time.process_time()
            guesses = [guess.value for guess in model.predict(documents)]
            rate = len(test) / (time.process_time() - trained)
            report = FORMS.report(test, guesses, trainer.resources)
            results.append((report["equivalent"], report["score"], trained - started, rate))
        equivalent, score, training, rate = map(mean, zip(*results, strict=True))
        click.echo(
            f"{corpus}, {size} pairs: equivalent {equivalent:.1f}, score {score:.1f}; "
            f"trains in {training:.1f} s, parses {rate:.0f} sentences/s"
        )


@main.command()
@click.option("--trials", default=3)
@click.option("--jobs", default=1)
@click.option("--strategy", default="auto")
def savings(trials: int, jobs: int, strategy: str) -> None:
    """Geo880, as in Thompson, Califf and Mooney (1999): 50 examples at random, then 25 a round.

    To save time, the strategy stops at 275, and random order, which no batch size changes, is scored every 50.
    """
    [split] = splits("geo880")

    def curve(name: str, batch: int, budget: int) -> Curve:
        config = TrainingConfig("forms", "beam", encoder="english", batch=batch, options={"facts": geography.facts()})
        plan = Plan(budget, BOOTSTRAP["geo880"], checks=False)
        runs = [Trial(replace(config, seed=seed), split, plan) for seed in range(trials)]
        found = Curve(compare([name], runs, jobs)[name])
        click.echo(f"{name}: " + ", ".join(f"{row['examples']}: {row['score']:.1f}" for row in found.rows(name)))
        return found

    saved = saving(curve(strategy, BATCH, 275), curve("random", 2 * BATCH, len(split.pool)), "examples", level=0.95)
    if saved:
        click.echo(f"{saved.cost:.0f} against {saved.baseline_cost:.0f}: {saved.share:.0%} saved, {saved.interval}")


@main.command()
def check() -> None:
    """The wall time of the editor's check on each of Geo880's test forms; the first starts SWI-Prolog."""
    facts, delays = geography.facts(), []
    for text in dict.fromkeys(show(example.value) for example in splits("geo880")[0].test):
        started = time.perf_counter()
        check_form(text, facts)
        delays.append(1000 * (time.perf_counter() - started))
    first, *later = delays
    cuts = quantiles(later, n=100)
    click.echo(f"first {first:.0f} ms; then median {cuts[49]:.1f} ms, 99% {cuts[98]:.0f} ms, most {max(later):.0f} ms")


if __name__ == "__main__":
    main()
