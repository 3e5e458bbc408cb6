"""Learning curves of `crf` beside the CRFsuite loop: 10 random labels, then 10 a round, scored on the test files.

python -m benchmarks.slots [CORPUS ...] [--trials N] [--peer-trials N] [--strategy A,B] [--shortlist N] [--pool N]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from benchmarks import crfsuite_loop
from benchmarks.corpora import CORPORA
from benchmarks.pools import write_pool
from tutee.core.config import TrainingConfig
from tutee.core.kind import Reading
from tutee.kinds.slots.kind import SLOTS
from tutee.simulation import report
from tutee.simulation.curves import Curve
from tutee.simulation.experiment import Split, Trial, compare
from tutee.simulation.replay import Plan

BATCH = 10
BUDGETS = {  # tutee's and CRFsuite's.
    "restaurant": (300, 200),
    "music": (300, 200),
    "seminars": (150, 100),
    "job-postings": (100, 100),
    "acquisitions": (150, 150),
}


def read_split(corpus: str) -> Split:
    paths = (CORPORA / "slots" / corpus / f"{part}.jsonl" for part in ("train", "test"))
    return Split(*(SLOTS.read_labelled(path, Reading()).examples for path in paths))


def with_larger_pool(split: Split, size: int) -> Split:
    with TemporaryDirectory() as folder:
        return split._replace(
            pool=SLOTS.read_labelled(write_pool(Path(folder, "pool.jsonl"), size), Reading()).examples
        )


def show(title: str, curves: dict[str, Curve]) -> None:
    console = Console(width=200, markup=False, highlight=False)
    console.print(f"== {title}")
    for table in report.tables(curves, SLOTS.metric):
        console.print(table, "")
    for name, curve in curves.items():
        times = ", ".join(f"{row['round_cpu_s']} at {row['examples']}" for row in curve.rows(name)[4::5])
        console.print(f"{name}, CPU s a round: {times}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(BUDGETS))
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--peer-trials", type=int, default=10)
    parser.add_argument("--strategy", default="auto,random")
    parser.add_argument("--shortlist", type=int)
    parser.add_argument("--pool", type=int, help="for restaurant: a pool of this size, made by swapping fillers")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    for corpus in arguments.corpora:
        split, (budget, peer_budget) = read_split(corpus), BUDGETS[corpus]
        if arguments.pool:
            split = with_larger_pool(split, arguments.pool)
        plan = Plan(budget, BATCH, shortlist=arguments.shortlist)
        configs = [
            TrainingConfig("slots", batch=BATCH, encoder="english", seed=seed) for seed in range(arguments.trials)
        ]
        if trials := [Trial(config, split, plan) for config in configs]:
            results = compare(arguments.strategy.split(","), trials, arguments.jobs)
            show(f"{corpus}, {len(trials)} trials", {name: Curve(points) for name, points in results.items()})
        if peer := [crfsuite_loop.run_trial(split, BATCH, peer_budget, seed) for seed in range(arguments.peer_trials)]:
            show(f"{corpus}, {len(peer)} trials", {"CRFsuite": Curve(peer)})


if __name__ == "__main__":
    main()
