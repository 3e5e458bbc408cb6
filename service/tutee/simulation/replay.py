"""One trial: the live loop's rounds, with a labelled file in the annotator's place."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from tutee.core.data import Example
from tutee.selection import make_strategy
from tutee.selection.batches import batch_size
from tutee.selection.checks import checks_due
from tutee.selection.random_sampling import random_keys
from tutee.selection.shortlist import shortlist
from tutee.selection.strategy import QueryContext, lowest_first
from tutee.training.trainer import Trainer


@dataclass(frozen=True)
class Plan:
    budget: int  # Labels in all, the bootstrap included.
    bootstrap: int = 10  # The first batch, which is drawn at random.
    checks: bool = True  # Whether one later task in ten is drawn at random too, as in a live project.
    shortlist: int | None = None  # The most texts that a round ranks.


@dataclass(frozen=True)
class Round:
    context: QueryContext  # Its examples are the head start, then `labelled`.
    labelled: Sequence[Example[Any]]  # In the order of labelling.
    checks: Sequence[bool]  # Which of those were drawn at random.
    cpu_seconds: float  # To retrain, rank and choose.


def label_counts(plan: Plan, batch: int | None, pool_size: int) -> list[int]:
    """How many texts are labelled at each round."""
    budget = min(plan.budget, pool_size)
    counts = [min(plan.bootstrap, budget)]
    while counts[-1] < budget:
        counts.append(min(counts[-1] + batch_size(counts[-1], batch), budget))
    return counts


def replay(
    trainer: Trainer[Any], pool: Sequence[Example[Any]], plan: Plan, head_start: Sequence[Example[Any]] = ()
) -> Iterator[Round]:
    """The strategy, batch and seed are the trainer's. With one seed, all strategies share their random draws."""
    documents = [example.document for example in pool]
    rng = np.random.default_rng(trainer.resources.seed % 2**32)
    at_random = lowest_first(random_keys(documents, trainer.resources.seed))
    priorities = np.full(len(pool), np.nan)
    counts = label_counts(plan, trainer.config.batch, len(pool))
    taken = dict.fromkeys(at_random[: counts[0]], True)  # By place in the pool: whether it was a check task.
    # Were the strategy free to take hard texts from the front of the random order, checks would flatter the model.
    held = checks_due(len(pool), counts[0]) if plan.checks else 0
    model = None
    for count, next_count in zip(counts, [*counts[1:], counts[-1] + 1], strict=True):
        started = time.process_time()
        labelled, checks = [pool[place] for place in taken], list(taken.values())
        examples = [*head_start, *labelled]
        model = trainer.fit(examples, model)
        context = QueryContext(trainer, model, examples)

        due = checks_due(next_count, counts[0]) - sum(checks) if plan.checks else 0
        taken |= dict.fromkeys(islice((place for place in at_random if place not in taken), due), True)
        # In random order, so that ties in a ranking do not follow the file's.
        ranked = np.array([place for place in at_random[held:] if place not in taken], np.intp)
        if plan.shortlist:
            ranked = ranked[shortlist(priorities[ranked], max(plan.shortlist, next_count - count), rng)]
        strategy, offered = make_strategy(context), [documents[place] for place in ranked]
        priorities[ranked] = strategy.priorities(offered)
        for choice in strategy.choose(offered, priorities[ranked], max(0, next_count - len(taken))):
            taken[int(ranked[choice.position])] = False
        left_over = (place for place in reversed(at_random) if place not in taken)
        taken |= dict.fromkeys(islice(left_over, max(0, next_count - len(taken))), False)
        yield Round(context, labelled, checks, time.process_time() - started)
