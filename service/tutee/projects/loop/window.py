"""The window: the head of the ranking that is in Label Studio's queue, with check tasks among it."""

import time

from sqlalchemy import Select, func, select, update
from sqlalchemy.orm import Session

from tutee.projects.context import ProjectContext
from tutee.selection.checks import checks_due
from tutee.store.database import count_rows
from tutee.store.queue import live_entries
from tutee.store.tables.labels import Label, Source, Task
from tutee.store.tables.queue import QueueEntry, Ranking
from tutee.store.tables.work import Run
from tutee.store.work import JobName

CHECK_REASON = "a check task, drawn at random"
_SMALLEST, _LARGEST = 16, 200  # The smallest lets a whole team start at the same moment.
_ACTIVE_SECONDS = 600
_RATE_SECONDS = 30
_RECENT_ROUNDS = 10


def window_size(db: Session, context: ProjectContext) -> int:
    """Two batches, a task for each active annotator, and what they label during a round and the wait for it.

    It must not run out: while every task in it is open on someone's screen, Label Studio tells the next annotator that
    there is nothing left to label.
    """
    project = context.project
    labelled = Task.of(project.id, "labelled")
    now = (project.cursor or 0) + time.time() - project.synced_at  # By Label Studio's clock, like `labelled_at`.
    recent = db.execute(
        select(Label.annotator, Label.labelled_at)
        .join(Task, Label.its_task())
        .where(labelled, Task.role.is_not(None), Label.labelled_at > now - _ACTIVE_SECONDS)
    ).all()
    rate = sum((at or 0) > now - _RATE_SECONDS for _, at in recent) / _RATE_SECONDS
    rounds = select(Run.seconds).where(Run.project_id == project.id, Run.job == JobName.ROUND, Run.error.is_(None))
    round_seconds = max(db.scalars(rounds.order_by(Run.started_at.desc()).limit(_RECENT_ROUNDS)), default=0)
    batch = context.batch(count_rows(db, labelled))
    demand = 2 * batch + len({annotator for annotator, _ in recent}) + 2 * rate * round_seconds
    return int(min(_LARGEST, max(_SMALLEST, demand)))


def fill_window(db: Session, context: ProjectContext, ranking: Ranking, size: int) -> bool:
    """Top the queue up from the ranking's head. False if the head ran out while the pool has more."""
    project_id = context.project.id
    queued = {entry.task_id for entry in live_entries(db, project_id)}
    this_ranking = (QueueEntry.project_id == project_id, QueueEntry.generation == ranking.generation)
    last_place = db.scalar(select(func.max(QueueEntry.place)).where(*this_ranking)) or 0
    for place, (task_id, reason) in enumerate(_additions(db, context, ranking, queued, size).items(), last_place + 1):
        queued.add(task_id)
        db.merge(
            QueueEntry(
                project_id=project_id, task_id=task_id, generation=ranking.generation, place=place, reason=reason
            )
        )
        role = "check" if reason == CHECK_REASON else "chosen"
        db.execute(update(Task).where(Task.project_id == project_id, Task.id == task_id).values(role=role))
    return len(queued) >= size or db.scalar(_choosable(project_id).where(Task.id.not_in(queued)).limit(1)) is None


def _additions(db: Session, context: ProjectContext, ranking: Ranking, queued: set[int], size: int) -> dict[int, str]:
    """Tasks with their reasons, in order: the ranking's, and a check wherever one is due. A check that was drawn for
    an earlier window stays in the queue until it is labelled, even past `size`."""
    project, added = context.project, dict[int, str]()
    labelled, is_check = Task.of(project.id, "labelled"), Task.role == "check"
    drawn = db.scalars(select(Task.id).where(Task.of(project.id, "open"), is_check).order_by(Task.random_key)).all()
    waiting = [task_id for task_id in drawn if task_id not in queued]
    # A task that has been offered with a suggestion may be open on someone's screen, so it cannot become a check.
    fresh = db.scalars(_choosable(project.id).where(Task.role.is_(None)).order_by(Task.random_key).limit(size)).all()
    choosable = set(db.scalars(_choosable(project.id).where(Task.id.in_(dict(ranking.head))))) - queued
    draws = (task_id for task_id in (*waiting, *fresh) if task_id not in added)
    choices = ((task_id, reason) for task_id, reason in ranking.head if task_id in choosable and task_id not in added)

    served = count_rows(db, labelled, Task.role.is_not(None))
    checks = (
        count_rows(db, labelled, is_check, Label.its_task(), Label.source == Source.PERSON) + len(drawn) - len(waiting)
    )
    for length in range(len(queued) + 1, size + 1):
        if checks < checks_due(served + length, context.batch(0)) + project.audits and (check := next(draws, None)):
            added[check] = CHECK_REASON
            checks += 1
        elif choice := next(choices, None):
            added.update([choice])
        else:
            break
    return added | dict.fromkeys(waiting, CHECK_REASON)


def _choosable(project_id: int) -> Select[int]:
    return select(Task.id).where(Task.of(project_id, "open"), Task.role.is_distinct_from("check"))
