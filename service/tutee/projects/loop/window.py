"""Plan a project's queue: the window in front, and the spare tasks behind it.

The window is what `plan_queue` makes of the newest ranking. The spare tasks are what is left of earlier windows, as
they stand in Label Studio already, so that keeping them costs no writes. While people label there is a new ranking for
every Submit, and only its first few tasks will be served. So the window takes in only as many as it has lost.
"""

from collections.abc import Sequence
from dataclasses import replace

from tutee.projects.context import ProjectContext
from tutee.projects.loop.demand import Demand
from tutee.projects.loop.ranking import held_for_checks
from tutee.selection.checks import CHECK_SPACING
from tutee.selection.planning import (
    CHECK_REASON,
    LEFT_OVER_REASON,
    CheckSchedule,
    PlannedTask,
    Role,
    count_since_check,
    plan_queue,
)
from tutee.store import queue
from tutee.store.database import Transaction
from tutee.store.tables.queue import RankedTask, Ranking, Standing

_SPARE_SLACK = 8  # Spare tasks are added once this many are missing, so that one write can add them all.
_AUDITED_AT_ONCE = 200


def plan_window(db: Transaction, context: ProjectContext, ranking: Ranking, demand: Demand, *, final: bool) -> bool:
    """Store the queue that a ranking gives. If its head has run short and it is not `final`, only return False."""
    project_id = context.project.id
    entries = queue.live_entries(db, project_id)
    taken = {entry.task_id for entry in queue.taken_entries(db, project_id)}
    audited = queue.open_audited(db, project_id)
    ends = queue.open_ends(db, project_id, 2 * (demand.window + demand.spare) + len(taken) + len(audited))
    known = [*ends, *taken, *(task.id for task in ranking.head), *(entry.task_id for entry in entries)]
    open_roles = queue.open_roles(db, project_id, known)
    roles = {task: role for task, role in open_roles.items() if role}
    free = open_roles.keys() - taken - set(audited)

    def plan(size: int, ranked: Sequence[RankedTask], schedule: CheckSchedule) -> list[PlannedTask]:
        """Plan from the tasks that are still free, and take them."""
        head = [task for task in ranked if task.id in free] if ranking.model else None
        planned = plan_queue(size, [task for task in ends if task in free], head, roles, schedule)
        free.difference_update(task.id for task in planned)
        return planned

    standing = [RankedTask(e.task_id, e.reason) for e in entries if e.standing == Standing.WINDOW and e.task_id in free]
    left = len(standing)
    same_ranking = queue.queue_state(db, project_id).generation == ranking.generation
    taken_checks = sum(roles.get(task) == Role.CHECK for task in taken - set(audited))
    schedule = _check_schedule(db, context, demand, len(audited), taken_checks)
    size = left if same_ranking and left >= demand.least_window else demand.window
    ranked = [task for task in ranking.head if task.id in free]
    # A model that no Submit brought about, as from co-training or a rollback, gets the whole window.
    models = {entry.model for entry in entries if entry.standing == Standing.WINDOW}
    is_steered = left >= size and models != {context.project.serving}
    if demand.busy and not is_steered:
        staying = [task for task in standing if task.reason != LEFT_OVER_REASON]
        ranked = _with_few_newcomers(ranked, staying, max(0, size - len(staying)))
    window = plan(size, ranked, schedule)

    # A check among the spare tasks could be served right after another.
    spare_role = Role.CHOSEN if ranking.model else Role.CHECK
    kept = [entry for entry in entries if entry.task_id in free and roles.get(entry.task_id) == spare_role]
    spare = [PlannedTask(entry.task_id, spare_role, entry.reason) for entry in kept[: demand.spare + _SPARE_SLACK]]
    added = []
    if len(spare) <= demand.spare - _SPARE_SLACK:
        free.difference_update(task.id for task in spare)
        roles = dict.fromkeys(held_for_checks(db, context), Role.CHECK) | roles
        added = plan(demand.spare - len(spare), ranking.head, replace(schedule, limit=0))

    if not (final or ranking.complete) and any(task.reason == LEFT_OVER_REASON for task in window + added):
        return False
    audit = [PlannedTask(task, Role.CHECK, CHECK_REASON) for task in audited if task not in taken]
    queue.replace_entries(db, ranking, audit[:_AUDITED_AT_ONCE] + window, spare + added)
    return True


def _with_few_newcomers(ranked: list[RankedTask], standing: list[RankedTask], most: int) -> list[RankedTask]:
    """The front of a ranking as far as `most` tasks that the window lacks, then the window as it is, then the rest."""
    known = {task.id for task in standing}
    newcomers = [place for place, task in enumerate(ranked) if task.id not in known]
    end = newcomers[most] if most < len(newcomers) else len(ranked)
    return [*ranked[:end], *standing, *ranked[end:]]


def request_audit(db: Transaction, project_id: int, count: int) -> int:
    """Put more check tasks at the front of the queue. Returns how many, which is fewer if the pool has no more."""
    used = {*queue.open_audited(db, project_id), *(entry.task_id for entry in queue.taken_entries(db, project_id))}
    # Tasks that have had a suggestion come last.
    candidates = queue.open_ends(db, project_id, count + len(used))
    roles = queue.open_roles(db, project_id, candidates)
    drawn = sorted((task for task in candidates if task not in used), key=lambda task: roles[task] == Role.CHOSEN)
    queue.add_audit(db, project_id, drawn[:count])
    return len(drawn[:count])


def _check_schedule(
    db: Transaction, context: ProjectContext, demand: Demand, open_audited: int, taken_checks: int
) -> CheckSchedule:
    project_id = context.project.id
    labelled_audits = queue.queue_state(db, project_id).audits - open_audited
    return CheckSchedule(
        first_batch=context.batch(0),
        labelled=queue.count_served(db, project_id),
        checks=queue.count_served(db, project_id, role=Role.CHECK) - labelled_audits + taken_checks,
        since_check=0 if open_audited else count_since_check([label.role for label in demand.recent]),
        limit=_check_limit(db, project_id, demand, taken_checks),
    )


def _check_limit(db: Transaction, project_id: int, demand: Demand, taken_checks: int) -> int | None:
    """The most checks that the window may have, so that nobody finds two among their first five tasks.

    tutee cannot choose who gets a task. So while newcomers may be at work there is one check at a time, and none while
    one of them has had theirs.
    """
    newcomers = [
        person for person in demand.people if queue.count_served(db, project_id, annotator=person) < CHECK_SPACING
    ]
    if not newcomers:
        return None if demand.people else 1
    had_one = any(label.role == Role.CHECK and label.annotator in newcomers for label in demand.recent)
    return 0 if had_one or taken_checks else 1
