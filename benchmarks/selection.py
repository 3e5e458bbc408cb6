"""What strategies save against random order, in labels, words and modelled time.

python -m benchmarks.selection FOLDER [SETUP ...] [--arms A,B] [--trials N]

Each trial is recorded in FOLDER and is not run again. A setup whose name ends in `-dev` has only training files, and
is for choosing. The arms `breaking-ties` and `entropy` need small-text.
"""

import argparse
import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from benchmarks.selection_peers import PEERS, Peer
from benchmarks.slots import read_split
from tutee.core.config import TrainingConfig
from tutee.core.data import Document, Example
from tutee.kinds.slots.value import Slots, Span
from tutee.selection import make_strategy
from tutee.simulation.curves import COSTS, UNAIDED, Curve, Numbers, Saving, leads, margin, saving
from tutee.simulation.experiment import Point, Split, Trial, run_trial
from tutee.simulation.replay import Plan
from tutee.training.trainer import make_trainer

SPANS_ALONE = {"only": ["spans"]}
CONFIDENCE = ("auto", "certainty", "normalised")
CHOICES = ("auto", "certainty", "breaking-ties")
BY_LINE = "auto-by-line"  # Asks about single lines of the texts, as many a round as a batch of texts has.
WITHOUT = {  # The setting that takes one term out of `auto`.
    "auto-coverage": ("tutee.selection.coverage._LEAST_DOUBT", float("inf")),
    "auto-variety": ("tutee.selection.coverage._SATURATION", 0),
    "auto-labelled": ("tutee.selection.coverage._LABELLED_WORDS", 0),
    "auto-work": ("tutee.selection.acquisition._TASK_WORDS", 10**4),
    "auto-misses": ("tutee.selection.acquisition._MOST_MISSED", 0),
    "auto-rarity": ("tutee.selection.acquisition._MOST_RARITY", 1),
    "auto-junk": ("tutee.selection.acquisition._STRANGE", 1e-9),
}
TRIED = ("auto", *WITHOUT, "gain-for-cost", "density", "core-set", "badge", "committee")


class Setup(NamedTuple):
    """The first batch is random, and as large as the others."""

    corpus: str
    budget: int
    batch: int
    arms: Sequence[str] = CONFIDENCE
    options: Mapping[str, Any] = {}
    pool: int | None = None  # A sample of so many texts, which differs between trials.
    held_out: int | None = None  # So many other texts of the training file stand in for the test file.
    learner: str | None = None
    encoder: str = "english"


SETUPS = {
    "wiki-ai": Setup("wiki-ai", 200, 25),
    "wiki-literature": Setup("wiki-literature", 200, 25),
    "wiki-music": Setup("wiki-music", 200, 25),
    "job-postings": Setup("job-postings", 96, 16),
    "restaurant": Setup("restaurant", 200, 25),
    "music": Setup("music", 200, 25),
    "seminars": Setup("seminars", 100, 20),
    "acquisitions": Setup("acquisitions", 120, 20),
    "news-relations": Setup("news-relations", 300, 25, ["auto"]),
    "banking-support": Setup("banking-support", 500, 25, ["auto"]),
    "banking-slots": Setup("banking-support", 500, 25, ["auto"], SPANS_ALONE),
    "banking-intents": Setup("banking-intents", 385, 35, CHOICES, pool=4000),
    "tweet-emotions": Setup("tweet-emotions", 200, 20, (*CHOICES, "entropy")),
    "restaurant-rapier": Setup("restaurant", 150, 15, ["whisk"], pool=600, learner="rapier"),
    "job-postings-plain": Setup("job-postings", 60, 12, ["auto", BY_LINE], encoder="none"),
    "wiki-ai-dev": Setup("wiki-ai", 120, 20, TRIED, pool=280, held_out=170),
    "restaurant-dev": Setup("restaurant", 100, 20, TRIED, pool=600, held_out=500),
}

_read_split = cache(read_split)


def split_of(setup: Setup, seed: int) -> Split:
    split = _read_split(setup.corpus)
    if setup.pool is None:
        return split
    drawn = random.Random(seed).sample(split.pool, setup.pool + (setup.held_out or 0))
    return Split(drawn[: setup.pool], drawn[setup.pool :] or split.test)


def _lines(example: Example[Slots]) -> Iterator[Example[Slots]]:
    for line in re.finditer(".+", example.document.text):
        inside = (span for span in example.value.spans if line.start() <= span.start < span.end <= line.end())
        spans = tuple(Span(start - line.start(), end - line.start(), label) for start, end, label in inside)
        yield Example(Document(f"{example.document.id} {line.start()}", line[0]), Slots(spans))


def run(setup: Setup, arm: str, seed: int) -> list[Point]:
    split = split_of(setup, seed)
    pool = [line for example in split.pool for line in _lines(example)] if arm == BY_LINE else split.pool
    budget, batch = (count * len(pool) // len(split.pool) for count in (setup.budget, setup.batch))
    plan = Plan(budget, batch, strategy=partial(Peer, PEERS[arm]) if arm in PEERS else make_strategy)
    strategy = "auto" if arm in (*PEERS, *WITHOUT, BY_LINE) else arm
    config = TrainingConfig("slots", setup.learner, strategy, batch, setup.encoder, seed, options=dict(setup.options))
    with patch(*WITHOUT[arm]) if arm in WITHOUT else nullcontext():
        return run_trial(Trial(make_trainer(config, (), pool).config, Split(pool, split.test), plan))


def recorded(folder: Path, name: str, arm: str, seed: int) -> list[Point]:
    path = folder / f"{name}.{arm}.{seed}.json"
    if not path.exists():
        path.write_text(json.dumps(run(SETUPS[name], arm, seed)))
    return [Point(*point) for point in json.loads(path.read_text())]


def _saved(found: Saving | None) -> str:
    if found is None:
        return "not reached"
    ends = (f"{100 * end:.0f}" if end > float("-inf") else "never" for end in found.interval or ())
    return f"{found.share:.0%} ({' to '.join(ends)})"


def with_margin(values: Numbers) -> str:
    return f"{values.mean():.1f} ± {margin(values) or 0:.1f}"


def show(name: str, arm: str, trials: list[list[Point]], baselines: list[list[Point]]) -> None:
    """A line for the score, and one for each target's."""
    for target in ("", *Curve(trials).targets):
        curve, baseline = (
            Curve([[point._replace(score=point.targets.get(target, point.score)) for point in one] for one in some])
            for some in (trials, baselines)
        )
        cells = [f"{name} {target}", arm, f"{len(trials)} trials", f"ends at {with_margin(curve.scores[:, -1])}"]
        cells += [" ".join(f"{row['examples']}: {row['score']:.1f}" for row in curve.rows(arm)[3::4])]
        if arm == "random":
            cells += [f"pre-filling saves {_saved(saving(curve, curve, 'seconds', baseline_cost=UNAIDED))}"]
        else:
            cells += [f"{cost} saved {_saved(saving(curve, baseline, cost))}" for cost in (*COSTS, UNAIDED)]
            cells += [f"lead by {cost} {with_margin(leads(curve, baseline, cost))}" for cost in COSTS]
        print(" | ".join(cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("setups", nargs="*", default=list(SETUPS))
    parser.add_argument("--arms", help="by default, those of each setup")
    parser.add_argument("--trials", type=int, default=5)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.setups:
        results = {}
        for arm in ("random", *(arguments.arms.split(",") if arguments.arms else SETUPS[name].arms)):
            results[arm] = [recorded(arguments.folder, name, arm, seed) for seed in range(arguments.trials)]
            show(name, arm, results[arm], results["random"])


if __name__ == "__main__":
    main()
