"""Self-training and co-training: python -m benchmarks.cotraining [--seeds 0,1,2] [--texts N] [ROW ...].

The last round's model is scored, so no development set is used. For trees the score is labelled F1 on the WSJ test
sentences of up to 40 words. The pool is the words of the other training examples, then newswire.
"""

import argparse
import time
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from benchmarks.corpora import CORPORA
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.core.kind import Reading
from tutee.kinds import find_kind
from tutee.kinds.trees.metric import SHORT_SENTENCE
from tutee.semisupervised.cotraining import Cotraining
from tutee.semisupervised.pool import shuffled, teachable
from tutee.semisupervised.run import Run
from tutee.semisupervised.settings import make_settings
from tutee.simulation.curves import margin
from tutee.training.trainer import make_trainer

PUBLISHED = {"rounds": 100, "cache": 30, "select": "top", "share": 20 / 30, "weight": 1.0}
SMALL = {"rounds": 3, "cache": 200, "select": "top", "share": 0.9, "weight": 0.3}


class Row(NamedTuple):
    learners: str
    labelled: int
    masc: int = 0  # Trees from other genres, beside those.
    settings: Mapping[str, Any] = {}
    score_every: int | None = None
    corpus: str = "trees/wsj/{}.mrg"


ROWS = {
    "published": Row("collins,ltag", 500, settings=PUBLISHED, score_every=10),
    "published-self": Row("collins", 500, settings=PUBLISHED, score_every=10),
    "co-100": Row("collins,ltag", 100, settings=SMALL),
    "self-100": Row("collins", 100, settings=SMALL),
    "self-500": Row("collins", 500),
    "co-500": Row("collins,ltag", 500),
    "co-1000": Row("collins,ltag", 1000),
    "co-all": Row("collins,ltag", 3396),
    "masc-self": Row("collins", 0, masc=1000),
    "masc": Row("collins,ltag", 0, masc=1000),
    "masc+100": Row("collins,ltag", 100, masc=1000),
    "span-teaches": Row("collins,span", 500),
    "span-60": Row("span", 60),
    "span-60-collins": Row("span,collins", 60),
    "crf": Row("crf,rapier", 50, corpus="slots/restaurant/{}.jsonl"),
    "crf-self": Row("crf", 50, corpus="slots/restaurant/{}.jsonl"),
    "rapier": Row("rapier,crf", 50, corpus="slots/restaurant/{}.jsonl"),
}


@cache
def examples(path: str) -> list[Example[Any]]:
    return find_kind(path.split("/")[0]).read_labelled(CORPORA / path, Reading()).examples


@cache
def newswire() -> Sequence[Document]:
    """In one order for all seeds, so that it is encoded once."""
    items = find_kind("trees").read_pool(CORPORA / "trees/newswire-unlabelled.txt", Reading(tokens="whitespace"))
    return shuffled([item.document for item in items], 0)


def prepare(row: Row, seed: int, most: int | None) -> tuple[Cotraining[Any], list[Document], list[Example[Any]]]:
    """A row's learners with their settings, its pool and its test examples."""
    kind = row.corpus.split("/")[0]
    train, test = shuffled(examples(row.corpus.format("train")), seed), examples(row.corpus.format("test"))
    labelled, texts = train[: row.labelled], [example.document for example in train[row.labelled :]]
    held_out = [example.document for example in test]
    if kind == "trees":
        labelled += shuffled(examples("trees/masc/written.mrg"), seed)[: row.masc] if row.masc else []
        texts += newswire()
        test = [example for example in test if len(example.value.words) <= SHORT_SENTENCE]
    trainers = [
        make_trainer(TrainingConfig(kind, name, encoder="english", seed=seed)) for name in row.learners.split(",")
    ]
    known = [example.document for example in labelled]
    settings = make_settings(trainers, len(texts[:most]), known, **row.settings)
    pool = teachable(trainers[0], texts, known, held_out, settings.texts)
    return Cotraining(trainers, labelled, settings), pool, test


def trial(row: Row, seed: int, most: int | None) -> list[float]:
    """The scores, from the start to the last round."""
    cotraining, pool, test = prepare(row, seed, most)
    run = Run(cotraining, pool, test, row.score_every or cotraining.settings.rounds)
    return [point.score for point in run.rounds() if point.score is not None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--texts", type=int, help="The most unlabelled texts to draw.")
    arguments = parser.parse_args()
    for name in arguments.rows:
        ends = []
        for seed in map(int, arguments.seeds.split(",")):
            began = time.process_time()
            scores = trial(ROWS[name], seed, arguments.texts)
            curve = " ".join(f"{score:.2f}" for score in scores)
            print(f"  {name}, seed {seed}: {curve}; {time.process_time() - began:.0f} CPU s", flush=True)
            ends.append((scores[0], scores[-1]))
        before, after = np.array(ends).T
        interval = "" if (reach := margin(after - before)) is None else f" ± {reach:.1f}"
        print(
            f"{name}: {before.mean():.1f} to {after.mean():.1f}, {(after - before).mean():+.1f}{interval}", flush=True
        )


if __name__ == "__main__":
    main()
