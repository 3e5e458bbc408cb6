"""The round of a project that corrects a corpus. It trains nothing: the queue follows the order of the search."""

from contextlib import suppress

from tutee.core.data import Json
from tutee.core.errors import Unusable
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.items import as_shown, items_of
from tutee.projects.correcting.search import is_check, start_search_if_due
from tutee.projects.correcting.state import Review, Reviews
from tutee.projects.loop.demand import Demand, inspect_queue, measure_demand
from tutee.projects.loop.publishing import publish
from tutee.projects.runtime import JobContext
from tutee.projects.team.second_opinions import tend_second_opinions
from tutee.selection.planning import CHECK_REASON, PlannedTask, Role
from tutee.store import corpora, queue
from tutee.store.database import Transaction
from tutee.store.labels import converted_ids, digests, find_labels
from tutee.store.state import read_state, write_state
from tutee.store.tables.queue import Ranking
from tutee.store.tasks import find_tasks

_UNSEARCHED = "next in the file, until the search has come to it"
_UNDOUBTED = "nothing in particular speaks against its label"
_SPARE_SLACK = 8  # Spare tasks are added once this many are missing, so that one write can add them all.
_AUDITED_AT_ONCE = 200


def correcting_round(job: JobContext, remote: Json) -> str | None:
    """The rest of a round, once the project's tasks have been read."""
    with job.stage("sync"):
        queued = inspect_queue(job, remote)
    context = ProjectContext(job.project())
    with job.lease.session() as db:
        start_search_if_due(db, context, _count_reviews(db, context).corrected)
        demand = measure_demand(db, context)
        _plan(db, context.project.id, demand)
    with job.stage("publish"):
        written = publish(job, context, remote, queued, demand)
        asked = tend_second_opinions(job, context, remote)
    return ", ".join(filter(None, [f"queued {written} tasks" if written else None, asked])) or None


def _plan(db: Transaction, project_id: int, demand: Demand) -> None:
    """Make the front of the order the queue, behind the tasks of any audit."""
    taken = {entry.task_id for entry in queue.taken_entries(db, project_id)}
    size, left = demand.window + demand.spare, len(queue.live_entries(db, project_id))
    size = left if size <= left + _SPARE_SLACK <= size + _SPARE_SLACK else size
    audited = queue.open_audited(db, project_id)
    # The estimate rests on the whole front of the random order, so an audit leaves no gap in it.
    drawn = corpora.open_up_to(db, project_id, audited[-1])[:_AUDITED_AT_ONCE] if audited else []
    planned = {task: PlannedTask(task, Role.CHECK, CHECK_REASON) for task in drawn}
    for task, place, suspicion in corpora.next_in_order(db, project_id, size + len(taken)):
        if place is not None and is_check(place):
            planned.setdefault(task, PlannedTask(task, Role.CHECK, CHECK_REASON))
        else:
            reason = (
                _UNSEARCHED if not suspicion else suspicion.findings[0].reason if suspicion.findings else _UNDOUBTED
            )
            planned.setdefault(task, PlannedTask(task, Role.CHOSEN, reason))
    tasks = [one for one in planned.values() if one.id not in taken][: max(size, len(drawn))]
    ranking = queue.find_ranking(db, project_id) or Ranking(
        project_id=project_id, generation=1, pool_revision=0, head=[], complete=False, unranked=0, stale=0, scores=b""
    )
    queue.save_ranking(db, ranking, ())
    queue.replace_entries(db, ranking, tasks[: demand.window], tasks[demand.window :])


def _count_reviews(db: Transaction, context: ProjectContext) -> Reviews:
    """Note of each new or changed label whether it differs from the file's."""
    project, kind = context.project, context.kind
    old = read_state(db, project.id, Reviews) or Reviews()
    if old.revision == project.revision:
        return old
    converted = set(converted_ids(db, project.id))
    digest_of = {task: digest for task, digest in digests(db, project.id).items() if task not in converted}
    reviews = {task: review for task, review in old.tasks if digest_of.get(task) == review.digest}
    labels = find_labels(db, project.id, digest_of.keys() - reviews.keys())
    tasks = sorted(find_tasks(db, project.id, labels).values(), key=lambda task: labels[task.id].labelled_at or 0)
    for task, item in items_of(context, tasks):
        with suppress(Unusable):
            shown = kind.to_row(item.document, as_shown(context, item))
            reviews[task.id] = Review(digest_of[task.id], labels[task.id].row != shown)
    write_state(db, project.id, new := Reviews(project.revision, list(reviews.items())))
    return new
