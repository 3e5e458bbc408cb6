"""The owner of the annotators' queue: its entries, its rankings and sweeps, and the roles and suggestions of tasks.

Functions that write expect a transaction that has the project to itself.
"""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, select, update

from tutee.core.data import Json
from tutee.selection.planning import PlannedTask, Role
from tutee.store.database import Transaction, count_rows, in_chunks, storable
from tutee.store.tables.labels import Label, Source, Suggestion, Task, TaskState
from tutee.store.tables.queue import QueueEntry, QueueState, Ranking, Standing, SweptShard

_KEPT_SUGGESTIONS = 4


class ServedLabel(NamedTuple):
    """A label of a task that came from the queue."""

    task_id: int
    role: Role
    annotator: int | None
    labelled_at: float  # By Label Studio's clock.
    stored_at: float  # By tutee's.


def queue_state(db: Transaction, project_id: int) -> QueueState:
    """A project's state, or the one that it starts with."""
    return db.get(QueueState, project_id) or QueueState(
        project_id=project_id,
        pool_revision=0,
        audits=0,
        audited=[],
        members=1,
        members_counted_at=0.0,
        sweep_shards=0,
        sweep_after=0.0,
    )


def _changing_state(db: Transaction, project_id: int) -> QueueState:
    state = queue_state(db, project_id)
    db.add(state)
    return state


def set_members(db: Transaction, project_id: int, count: int) -> None:
    state = _changing_state(db, project_id)
    state.members = count
    state.members_counted_at = time.time()


def set_waiting_since(db: Transaction, project_id: int, moment: float | None) -> None:
    _changing_state(db, project_id).waiting_since = moment


# Entries.


def all_entries(db: Transaction, project_id: int) -> Sequence[QueueEntry]:
    return db.scalars(select(QueueEntry).where(QueueEntry.project_id == project_id)).all()


def queued_task_ids(db: Transaction, project_id: int) -> list[int]:
    """Every task that may have a prediction under the queue's version."""
    return [entry.task_id for entry in all_entries(db, project_id)]


def live_entries(db: Transaction, project_id: int) -> Sequence[QueueEntry]:
    """The entries of the tasks that someone can get, in order."""
    return _open_entries(db, project_id, Standing.WINDOW, Standing.SPARE)


def taken_entries(db: Transaction, project_id: int) -> Sequence[QueueEntry]:
    return _open_entries(db, project_id, Standing.TAKEN)


def _open_entries(db: Transaction, project_id: int, *standings: Standing) -> Sequence[QueueEntry]:
    entries = select(QueueEntry).where(QueueEntry.project_id == project_id, QueueEntry.standing.in_(standings))
    its_task = (Task.project_id == QueueEntry.project_id) & (Task.id == QueueEntry.task_id)
    return db.scalars(entries.join(Task, its_task).where(Task.state == TaskState.OPEN).order_by(QueueEntry.place)).all()


def replace_entries(
    db: Transaction, ranking: Ranking, window: Sequence[PlannedTask], spare: Sequence[PlannedTask]
) -> None:
    """Make these the queue, and give their tasks their roles. Every other entry leaves, unless someone holds it."""
    project_id = ranking.project_id
    entries = {entry.task_id: entry for entry in all_entries(db, project_id)}
    planned = [*window, *spare]
    for place, task in enumerate(planned):
        entry = entries.pop(task.id, None) or QueueEntry(project_id=project_id, task_id=task.id)
        entry.standing = Standing.WINDOW if place < len(window) else Standing.SPARE
        entry.place = place
        entry.reason = storable(task.reason)
        entry.taken_at = None
        db.add(entry)
    for entry in taken_entries(db, project_id):
        del entries[entry.task_id]
    for entry in entries.values():
        entry.standing = Standing.LEAVING
    for role in Role:
        set_role(db, project_id, [task.id for task in planned if task.role == role], role)
    _changing_state(db, project_id).generation = ranking.generation


def empty_queue(db: Transaction, project_id: int) -> None:
    """Have every entry leave that nobody holds, so that the next plan starts afresh."""
    for entry in live_entries(db, project_id):
        entry.standing = Standing.LEAVING


def mark_taken(db: Transaction, project_id: int, task_ids: Collection[int]) -> None:
    """Note that someone holds these tasks. Those that were known to be taken keep their time."""
    for entry in live_entries(db, project_id):
        if entry.task_id in task_ids:
            entry.standing = Standing.TAKEN
            entry.taken_at = time.time()


def release_taken(db: Transaction, project_id: int, before: float) -> None:
    """Let the tasks that were taken before a moment be ranked and planned again."""
    for entry in taken_entries(db, project_id):
        if (entry.taken_at or 0) < before:
            entry.standing = Standing.LEAVING
            invalidate_ranking(db, project_id)


def mark_published(db: Transaction, project_id: int, task_id: int, model: int | None, inputs: str) -> None:
    entry = db.get_one(QueueEntry, (project_id, task_id))
    entry.model = model
    entry.inputs = inputs


def note_strays(db: Transaction, project_id: int, task_ids: Collection[int]) -> None:
    """Give an entry to tasks in Label Studio's queue that have none, so that the round takes them out."""
    if task_ids:
        strays = set(task_ids) - set(queued_task_ids(db, project_id))
        db.add_all(QueueEntry(project_id=project_id, task_id=task, standing=Standing.LEAVING) for task in strays)


def delete_entries(db: Transaction, project_id: int, task_ids: Sequence[int]) -> None:
    for chunk in in_chunks(task_ids):
        db.execute(delete(QueueEntry).where(QueueEntry.project_id == project_id, QueueEntry.task_id.in_(chunk)))


def clear_queue(db: Transaction, project_id: int) -> None:
    db.execute(delete(QueueEntry).where(QueueEntry.project_id == project_id))


# The pool's random order, and what tasks were queued as.


def open_ids(db: Transaction, project_id: int) -> Iterable[int]:
    """Every open task, in the random order."""
    return db.scalars(select(Task.id).where(Task.of(project_id, TaskState.OPEN)).order_by(Task.random_key))


def open_ends(db: Transaction, project_id: int, count: int) -> list[int]:
    """The two ends of the open tasks' random order: `count` that could be checks, and `count` that could be chosen."""
    tasks = select(Task.random_key, Task.id).where(Task.of(project_id, TaskState.OPEN)).limit(count)
    front = db.execute(tasks.where(Task.role.is_distinct_from(Role.CHOSEN)).order_by(Task.random_key))
    back = db.execute(tasks.where(Task.role.is_distinct_from(Role.CHECK)).order_by(Task.random_key.desc()))
    return [task_id for _, task_id in sorted({*front, *back})]


def _usable(project_id: int) -> ColumnElement[bool]:
    return (Task.project_id == project_id) & (Task.state != TaskState.UNUSABLE)


def count_usable(db: Transaction, project_id: int) -> int:
    return count_rows(db, _usable(project_id))


def first_usable(db: Transaction, project_id: int, count: int) -> list[int]:
    """The front of the random order of the whole pool, labelled tasks included."""
    return list(db.scalars(select(Task.id).where(_usable(project_id)).order_by(Task.random_key).limit(count)))


def open_roles(db: Transaction, project_id: int, task_ids: Collection[int]) -> dict[int, Role | None]:
    """Those of the tasks that are open, each with its role if it has ever been queued."""
    roles: dict[int, Role | None] = {}
    for chunk in in_chunks([*task_ids]):
        # With the state among its conditions, SQLite would walk the whole pool and not look the ids up.
        rows = db.execute(
            select(Task.id, Task.state, Task.role).where(Task.project_id == project_id, Task.id.in_(chunk))
        )
        roles |= {task: Role(role) if role else None for task, state, role in rows if state == TaskState.OPEN}
    return roles


def open_checks(db: Transaction, project_id: int) -> list[int]:
    return list(db.scalars(select(Task.id).where(Task.of(project_id, TaskState.OPEN), Task.role == Role.CHECK)))


def set_role(db: Transaction, project_id: int, task_ids: Sequence[int], role: Role) -> None:
    tasks = update(Task).where(Task.project_id == project_id, Task.role.is_distinct_from(role))
    for chunk in in_chunks(task_ids):
        db.execute(tasks.where(Task.id.in_(chunk)).values(role=role))


def demote_aided_checks(db: Transaction, project_id: int, task_ids: Sequence[int]) -> None:
    """Among these tasks, a check that was labelled with a suggestion on the screen is no check."""
    aided = select(Task.id).join(Label, Label.its_task()).where(Label.annotated(project_id), Label.edits.is_not(None))
    set_role(db, project_id, db.scalars(aided.where(Task.id.in_(task_ids))).all(), Role.CHOSEN)


def add_audit(db: Transaction, project_id: int, task_ids: Sequence[int]) -> None:
    """Make these tasks checks beyond the usual share, which come before all other tasks."""
    state = _changing_state(db, project_id)
    state.audited = [*open_audited(db, project_id), *task_ids]
    state.audits += len(task_ids)
    set_role(db, project_id, task_ids, Role.CHECK)
    invalidate_ranking(db, project_id)


def open_audited(db: Transaction, project_id: int) -> list[int]:
    """The tasks that audits asked for and that are still to be labelled, in order."""
    audited = queue_state(db, project_id).audited
    still_open = open_roles(db, project_id, audited)
    return [task_id for task_id in audited if task_id in still_open]


def add_suggestion(db: Transaction, project_id: int, task_id: int, written_at: float, row: Json | None) -> None:
    """Record what a task's prediction held from a moment on, to tell later how much its annotator changed."""
    task = db.get(Task, (project_id, task_id))
    if task and (row is not None or task.suggestions):
        task.suggestions = [*task.suggestions, Suggestion(written_at, row)][-_KEPT_SUGGESTIONS:]


def _served(project_id: int) -> ColumnElement[bool]:
    return (
        Label.its_task() & (Label.project_id == project_id) & (Label.source == Source.PERSON) & Task.role.is_not(None)
    )


def count_served(db: Transaction, project_id: int, *, role: Role | None = None, annotator: int | None = None) -> int:
    """How many tasks from the queue people have labelled; if asked, only those of one role or of one person."""
    conditions = [_served(project_id)]
    if role:
        conditions.append(Task.role == role)
    if annotator is not None:
        conditions.append(Label.annotator == annotator)
    return count_rows(db, *conditions)


def last_served(db: Transaction, project_id: int, count: int) -> list[ServedLabel]:
    """The last tasks from the queue that people have labelled, oldest first."""
    columns = select(Task.id, Task.role, Label.annotator, Label.labelled_at, Task.stored_at).where(_served(project_id))
    rows = db.execute(columns.order_by(Label.labelled_at.desc()).limit(count)).all()
    return [ServedLabel._make(row) for row in reversed(rows)]


# Rankings and sweeps.


def find_ranking(db: Transaction, project_id: int) -> Ranking | None:
    return db.get(Ranking, project_id)


def has_ranking(db: Transaction, project_id: int) -> bool:
    return find_ranking(db, project_id) is not None


def invalidate_ranking(db: Transaction, project_id: int) -> None:
    """Have the next round rank the pool again. A new model does that by itself."""
    _changing_state(db, project_id).pool_revision += 1


def swept_scores(db: Transaction, project_id: int) -> dict[int, bytes]:
    """The scores that no ranking has taken in yet, by shard."""
    shards = db.scalars(select(SweptShard).where(SweptShard.project_id == project_id))
    return {shard.shard: shard.scores for shard in shards}


def save_ranking(db: Transaction, ranking: Ranking, merged_shards: Collection[int]) -> None:
    db.merge(ranking)
    db.execute(
        delete(SweptShard).where(SweptShard.project_id == ranking.project_id, SweptShard.shard.in_(merged_shards))
    )


def open_shards(db: Transaction, project_id: int) -> Sequence[int]:
    return db.scalars(select(Task.shard).where(Task.of(project_id, TaskState.OPEN)).distinct()).all()


def open_in_shard(db: Transaction, project_id: int, shard: int) -> Sequence[int]:
    return db.scalars(select(Task.id).where(Task.shard == shard, Task.of(project_id, TaskState.OPEN))).all()


def begin_sweep(db: Transaction, project_id: int, model: int | None, characters: int, shards: int) -> None:
    state = _changing_state(db, project_id)
    state.swept_model = model
    state.swept_characters = characters
    state.sweep_shards = shards
    state.sweep_after = time.time()


def save_swept_scores(db: Transaction, project_id: int, shard: int, scores: bytes) -> None:
    db.merge(SweptShard(project_id=project_id, shard=shard, scores=scores))


def postpone_next_sweep(db: Transaction, project_id: int, earliest: float, seconds: float) -> None:
    """Put the next sweep off by `seconds`, counted from `earliest` if it could have begun by then."""
    state = _changing_state(db, project_id)
    state.sweep_after = max(state.sweep_after, earliest) + seconds


def forget_reasons(db: Transaction, project_id: int) -> None:
    """Blank the reasons for the tasks' places, which quote texts, until the next ranking."""
    db.execute(update(QueueEntry).where(QueueEntry.project_id == project_id).values(reason=""))
    db.execute(update(Ranking).where(Ranking.project_id == project_id).values(head=[], complete=False))
    invalidate_ranking(db, project_id)
