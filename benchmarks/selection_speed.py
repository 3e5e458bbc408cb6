"""The CPU time of choosing a batch from 100,000 scored tasks: python -m benchmarks.selection_speed [SETUP ...]

The pool repeats a training file's texts, with random priorities, and 150 others are labelled.
"""

import sys
import time
from itertools import cycle, islice
from statistics import median

import numpy as np

from benchmarks.selection import SETUPS, split_of
from tutee.core.config import TrainingConfig
from tutee.core.matrix_threads import one_matrix_thread
from tutee.selection import make_strategy
from tutee.selection.strategy import QueryContext
from tutee.training.trainer import make_trainer

TASKS, LABELLED, CHOSEN = 100_000, 150, 90


@one_matrix_thread
def seconds_to_choose(name: str) -> float:
    examples = split_of(SETUPS[name], 0).pool[:1500]
    trainer = make_trainer(TrainingConfig("slots", encoder="english"), (), examples)
    trainer.encode([example.document for example in examples])
    context = QueryContext(trainer, trainer.fit(examples[:LABELLED]), examples[:LABELLED])
    pool = [one.document._replace(id=str(n)) for n, one in enumerate(islice(cycle(examples[LABELLED:]), TASKS))]
    times = []
    for seed in range(3):
        priorities, started = np.random.default_rng(seed).random(TASKS), time.process_time()
        make_strategy(context).choose(pool, priorities, CHOSEN)
        times.append(time.process_time() - started)
    return median(times)


if __name__ == "__main__":
    for setup in sys.argv[1:] or ("restaurant", "news-relations"):
        print(f"{setup}: {seconds_to_choose(setup):.2f} CPU s to choose {CHOSEN} of {TASKS:,}")
