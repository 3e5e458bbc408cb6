"""One trial: the live loop's rounds, with a labelled file in the annotator's place."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tutee.core.data import Example, Prediction
from tutee.core.learner import Model
from tutee.evaluation.effort import count_edits
from tutee.kinds.base import BaseKind
from tutee.selection import make_strategy
from tutee.selection.batches import batch_size
from tutee.selection.planning import Role
from tutee.selection.pool import Pool
from tutee.selection.strategy import QueryContext, Strategy
from tutee.training.trainer import Trainer


@dataclass(frozen=True)
class Plan:
    """How a trial labels."""

    budget: int  # Labels in all, the bootstrap included.
    bootstrap: int = 10  # The first batch, which is drawn at random.
    checks: bool = True  # Whether check tasks are drawn at random later too, as in a live project.
    shortlist: int | None = None  # The most texts that a round ranks.
    strategy: Callable[[QueryContext], Strategy] = make_strategy  # By default, the one that the config names.


@dataclass(frozen=True)
class Round:
    """A trial after one more batch has been learned."""

    context: QueryContext  # Its examples are the head start, then `labelled`.
    labelled: Sequence[Example[Any]]  # In the order of labelling.
    checks: Sequence[bool]  # Which of those were drawn at random.
    edits: int  # Made so far. A check task has no suggestion, so each of its parts is one.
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
    seed = trainer.resources.seed
    tasks = Pool(documents, seed, counts[0], checks=plan.checks, most_ranked=plan.shortlist, strategy=plan.strategy)
    batch = tasks.query(None, counts[0])
    model: Model[Any] | None = None
    edits = 0
    for count, next_count in zip(counts, [*counts[1:], counts[-1] + 1], strict=True):
        shown = [task.id for task in batch if task.role == Role.CHOSEN]
        guesses: dict[int, Prediction[Any]] = {}
        if model:
            guesses = dict(zip(shown, model.predict([documents[task] for task in shown]), strict=True))
        for task in batch:
            edits += _edits(trainer.kind, pool[task.id], guesses.get(task.id))
            tasks.mark_labelled(task.id)
        started = time.process_time()
        labelled = [pool[task] for task in tasks.labelled]
        checks = [role == Role.CHECK for role in tasks.labelled.values()]
        examples = [*head_start, *labelled]
        model = trainer.fit(examples, model)
        context = QueryContext(trainer, model, examples)
        batch = tasks.query(context, next_count - count)
        yield Round(context, labelled, checks, edits, time.process_time() - started)


def _edits(kind: BaseKind[Any], example: Example[Any], guess: Prediction[Any] | None) -> int:
    """What it takes to turn a suggestion into the label. Parts that the label is silent on are left alone."""
    suggested = [] if guess is None or guess.value is None else kind.parts(example.document, guess.value)
    known = [part for part in suggested if kind.knows(example, part)]
    return count_edits(known, kind.parts(example.document, example.value))
