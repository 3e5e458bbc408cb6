"""A pool of texts in memory, which hands them out as a live project's queue would."""

from collections.abc import Callable, Sequence

import numpy as np

from tutee.core.data import Document
from tutee.selection import make_strategy
from tutee.selection.checks import held_back
from tutee.selection.planning import CheckSchedule, PlannedTask, Role, count_since_check, plan_queue
from tutee.selection.random_sampling import random_keys
from tutee.selection.shortlist import shortlist
from tutee.selection.strategy import QueryContext, Strategy, lowest_first


class Pool:
    """A task's id is its index in `documents`. With one seed, all strategies share their random draws."""

    def __init__(
        self,
        documents: Sequence[Document],
        seed: int,
        first_batch: int,
        *,
        checks: bool = True,
        most_ranked: int | None = None,
        strategy: Callable[[QueryContext], Strategy] = make_strategy,
    ) -> None:
        """Open a pool. `checks` go on being drawn once there is a model, and `most_ranked` bounds a query's work."""
        self.documents = documents
        self.labelled: dict[int, Role | None] = {}  # In the order of labelling. None for a task that no query gave.
        self._first_batch = first_batch
        self._checks = checks
        self._most_ranked = most_ranked
        self._strategy = strategy
        self._random_order = lowest_first(random_keys(documents, seed))
        self._held_back = held_back(len(documents), first_batch) if checks else 0
        self._roles: dict[int, Role] = {}
        self._priorities = np.full(len(documents), np.nan)
        self._rng = np.random.default_rng(seed % 2**32)

    def query(self, context: QueryContext | None, size: int) -> list[PlannedTask]:
        """The next `size` unlabelled tasks. `context` is None while there is no model."""
        served = [role for role in self.labelled.values() if role]
        schedule = CheckSchedule(
            self._first_batch,
            labelled=len(served),
            checks=served.count(Role.CHECK),
            since_check=count_since_check(served),
            limit=None if self._checks else 0,
        )
        unlabelled = [task for task in self._random_order if task not in self.labelled]
        plan = plan_queue(size, unlabelled, self._rank(context, size) if context else None, self._roles, schedule)
        self._roles.update((task.id, task.role) for task in plan)
        return plan

    def mark_labelled(self, task: int) -> None:
        """Take a task out of the pool."""
        self.labelled.setdefault(task, self._roles.get(task))

    def _rank(self, context: QueryContext, size: int) -> list[tuple[int, str]]:
        # In random order, so that ties in a ranking do not follow the file's.
        rankable = self._random_order[self._held_back :]
        tasks = np.array([task for task in rankable if task not in self.labelled], np.intp)
        if self._most_ranked:
            tasks = tasks[shortlist(self._priorities[tasks], max(self._most_ranked, size), self._rng)]
        strategy = self._strategy(context)
        documents = [self.documents[task] for task in tasks]
        self._priorities[tasks] = strategy.priorities(documents)
        choices = strategy.choose(documents, self._priorities[tasks], size)
        return [(int(tasks[choice.position]), choice.reason) for choice in choices]
