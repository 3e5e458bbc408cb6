"""The span parser on the WSJ sample: python -m benchmarks.span [accuracy] [tags] [speed] [round] [selection].

Scores are labelled F1 on test sentences of up to 40 words, without their tags. Times are CPU time.
"""

import os
import random
import sys
import time
from itertools import cycle, islice
from statistics import mean
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.corpora import CORPORA
from benchmarks.grammars import Examples, predict, score
from tutee.core.config import TrainingConfig
from tutee.core.data import Example
from tutee.core.kind import Reading
from tutee.encoders.pretrained import fetch_encoder
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.metric import SHORT_SENTENCE
from tutee.selection import make_strategy
from tutee.selection.strategy import QueryContext
from tutee.simulation.curves import COSTS, Curve, saving
from tutee.simulation.experiment import Split, Trial, run_trial
from tutee.simulation.replay import Plan
from tutee.training.trainer import make_trainer

RECIPE = TrainingConfig("trees", encoder="english")
TRIALS = int(os.environ.get("TRIALS", 3))  # Of `selection`.


def read(name: str, longest: int = sys.maxsize) -> Examples:
    examples = TREES.read_labelled(CORPORA / "trees" / name, Reading()).examples
    return [example for example in examples if len(example.value.words) <= longest]


def accuracy(train: Examples, test: Examples) -> None:
    trainer, other_genres = make_trainer(RECIPE), read("masc/written.mrg", SHORT_SENTENCE)[:400]
    trainer.encode([example.document for example in train])
    bare = [Example(example.document, example.value.without_tags()) for example in train]
    for source, size, trials in ((train, 60, 3), (train, 500, 2), (bare, 500, 1), (train, len(train), 1)):
        began = time.process_time()
        models = [trainer.fit(random.Random(seed).sample(source, size)) for seed in range(trials)]
        seconds = (time.process_time() - began) / trials
        wsj, masc = ([score(part, predict(model, part)) for model in models] for part in (test, other_genres))
        print(
            f"{size} trees{' without tags' if source is bare else ''}: {mean(wsj):.2f} ({min(wsj):.1f}-{max(wsj):.1f}),"
            f" on MASC {mean(masc):.1f}, trained in {seconds:.1f} s"
        )


def tags(train: Examples, test: Examples) -> None:
    """Parts of speech, and function tags on the brackets that are right. The samples are those of `accuracy`."""
    trainer = make_trainer(RECIPE)
    for size, seed in ((500, 0), (500, 1), (60, 0)):
        guesses = trainer.fit(random.Random(seed).sample(train, size)).predict([one.document for one in test])
        figures = TREES.report(test, [guess.value for guess in guesses], trainer.resources)
        print(size, {name: round(figures[name], 2) for name in ("score", "tagging_accuracy", "function_tags_f1")})


def speed(train: Examples, test: Examples) -> None:
    """With an empty cache of word vectors, so that every sentence is encoded."""
    saved, encoders = make_trainer(RECIPE).fit(train[:200]).save(), str(fetch_encoder("english").parent)
    with TemporaryDirectory() as cache, patch.dict(os.environ, TUTEE_CACHE_DIR=cache, TUTEE_ENCODER_DIR=encoders):
        trainer = make_trainer(RECIPE)
        model = trainer.learner.load(saved, trainer.resources)
        predict(model, train[:1])
        for vectors in ("encoding", "cached vectors"):
            began = time.process_time()
            predict(model, test)
            print(f"{len(test) / (time.process_time() - began):.0f} sentences/s with {vectors}")


def one_round(train: Examples, test: Examples) -> None:
    """From 180 trees to 200. The pool repeats the treebank's other sentences up to 10,000; all are encoded."""
    trainer = make_trainer(RECIPE)
    pool = [e.document._replace(id=str(number)) for number, e in enumerate(islice(cycle(train[200:]), 10_000))]
    trainer.encode([example.document for example in train])
    previous = trainer.fit(train[:180])
    began = time.process_time()
    strategy = make_strategy(QueryContext(trainer, trainer.fit(train[:200], previous), train[:200]))
    trained = time.process_time()
    strategy.choose(pool, strategy.priorities(pool), 20)
    print(f"refitting {trained - began:.1f} s, ranking all 10,000 {time.process_time() - trained:.1f} s")


def selection(train: Examples, test: Examples) -> None:
    """As a live project selects, one task in ten at random, but in batches of 50."""
    curves = {}
    for strategy, budget in (("random", 500), ("auto", 450)):
        configs = [TrainingConfig("trees", None, strategy, 50, "english", seed) for seed in range(TRIALS)]
        curves[strategy] = Curve([run_trial(Trial(config, Split(train, test), Plan(budget, 50))) for config in configs])
        for row in curves[strategy].rows(strategy):
            print(row)
    for cost in COSTS:
        print(cost, saving(curves["auto"], curves["random"], cost))


def main() -> None:
    train, test = read("wsj/train.mrg"), read("wsj/test.mrg", SHORT_SENTENCE)
    benchmarks = {"accuracy": accuracy, "tags": tags, "speed": speed, "round": one_round, "selection": selection}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name](train, test)


if __name__ == "__main__":
    main()
