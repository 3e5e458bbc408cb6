"""Plan the next tasks to label, for a live project, the simulator and `ActiveLearner` alike.

A pool has one fixed random order. Check tasks come from its front, which strategies never rank (`checks.held_back`).
Before the first model every task is one. Afterwards the ranking fills the queue, with a check wherever one is due, and
when the ranking runs out the back of the random order tops the queue up.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from tutee.selection.checks import CHECK_SPACING, checks_due

CHECK_REASON = "a check task, drawn at random"
LEFT_OVER_REASON = "drawn at random, as no ranked task is left"


class Role(StrEnum):
    """What a task was put in the queue as."""

    CHECK = "check"  # Drawn at random and shown with no suggestion.
    CHOSEN = "chosen"  # Shown with a suggestion, and so of no use for estimating quality.


class PlannedTask(NamedTuple):
    id: int
    role: Role
    reason: str  # For the person who leads the labelling.


@dataclass(frozen=True)
class CheckSchedule:
    """Where the labelling stands, as far as it decides when the next check task comes."""

    first_batch: int
    labelled: int = 0  # Tasks that came from the queue.
    checks: int = 0  # The checks among them that count towards the usual share.
    since_check: int = 0  # Tasks labelled after the last check.
    limit: int | None = None  # The most checks that one plan may have.


def plan_queue(
    size: int,
    random_order: Sequence[int],
    ranking: Iterable[tuple[int, str]] | None,
    roles: Mapping[int, Role],
    schedule: CheckSchedule,
) -> list[PlannedTask]:
    """The next `size` tasks in order, or all that are left.

    `random_order` has the tasks that are still to be had; of a large pool its two ends are enough. `ranking` has such
    tasks with their reasons, most useful first, and is None while there is no model. A task keeps the role that
    `roles` gives it, as it may be open on someone's screen.
    """
    plan: dict[int, PlannedTask] = {}
    draws = (
        PlannedTask(task, Role.CHECK, CHECK_REASON)
        for task in random_order
        if task not in plan and roles.get(task) != Role.CHOSEN
    )
    choices = (
        PlannedTask(task, Role.CHOSEN, reason)
        for source in (ranking or (), ((task, LEFT_OVER_REASON) for task in reversed(random_order)))
        for task, reason in source
        if task not in plan and roles.get(task) != Role.CHECK
    )
    checks, since_check = 0, schedule.since_check
    while len(plan) < size:
        due = checks_due(schedule.labelled + len(plan) + 1, schedule.first_batch) > schedule.checks + checks
        allowed = since_check >= CHECK_SPACING - 1 and (schedule.limit is None or checks < schedule.limit)
        first, second = (draws, choices) if ranking is None or (due and allowed) else (choices, draws)
        task = next(first, None) or next(second, None)
        if task is None:
            break
        plan[task.id] = task
        if task.role == Role.CHECK:
            checks += 1
            since_check = 0
        else:
            since_check += 1
    return list(plan.values())


def count_since_check(roles: Sequence[Role]) -> int:
    """How many tasks follow the last check, given their roles in the order of labelling."""
    return next((count for count, role in enumerate(reversed(roles)) if role == Role.CHECK), len(roles))
