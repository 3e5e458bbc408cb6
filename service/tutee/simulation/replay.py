"""One trial: the live loop's rounds, with a labelled file in the annotator's place."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tutee.core.data import Example
from tutee.selection.batches import batch_size
from tutee.selection.planning import Role
from tutee.selection.pool import Pool
from tutee.selection.strategy import QueryContext
from tutee.training.trainer import Trainer


@dataclass(frozen=True)
class Plan:
    """How a trial labels."""

    budget: int  # Labels in all, the bootstrap included.
    bootstrap: int = 10  # The first batch, which is drawn at random.
    checks: bool = True  # Whether check tasks are drawn at random later too, as in a live project.
    shortlist: int | None = None  # The most texts that a round ranks.


@dataclass(frozen=True)
class Round:
    """A trial after one more batch has been learned."""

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
    """Yield each round of one trial. The strategy, batch and seed are the trainer's."""
    counts = label_counts(plan, trainer.config.batch, len(pool))
    documents = [example.document for example in pool]
    tasks = Pool(documents, trainer.resources.seed, counts[0], checks=plan.checks, most_ranked=plan.shortlist)
    batch = tasks.query(None, counts[0])
    model = None
    for count, next_count in zip(counts, [*counts[1:], counts[-1] + 1], strict=True):
        started = time.process_time()
        for task in batch:
            tasks.mark_labelled(task.id)
        labelled = [pool[task] for task in tasks.labelled]
        checks = [role == Role.CHECK for role in tasks.labelled.values()]
        examples = [*head_start, *labelled]
        model = trainer.fit(examples, model)
        context = QueryContext(trainer, model, examples)
        batch = tasks.query(context, next_count - count)
        yield Round(context, labelled, checks, time.process_time() - started)
