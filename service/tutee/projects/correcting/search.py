"""The background job that puts a corpus's likeliest errors first.

Its first run compares the items with one another, which takes seconds. Each later run trains one fold's model and adds
its verdicts. After that it runs again once people have corrected some items, since those no longer speak against their
like. A retrain starts the folds afresh, on the corpus as it has been corrected.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from tutee.core.data import Example
from tutee.core.errors import Unusable
from tutee.core.suspicion import Suspicion
from tutee.evaluation.corpus_errors import corpus_folds, judge_fold, suspicions
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.items import as_shown, items_of
from tutee.projects.correcting.state import Reviews, Search
from tutee.projects.examples import load_extras, load_labels
from tutee.projects.runtime import JobContext
from tutee.store import corpora
from tutee.store.database import Transaction
from tutee.store.state import read_state, write_state
from tutee.store.tables.labels import Source, TaskState
from tutee.store.work import Job, JobName, enqueue

CHECK_SPACING = 10  # One place in so many goes to a task that is drawn at random.
_CORRECTIONS_A_RUN = 10


def start_search_if_due(db: Transaction, context: ProjectContext, corrected: int) -> None:
    project = context.project
    search = read_state(db, project.id, Search) or Search()
    is_stale = abs(corrected - search.corrected) >= _CORRECTIONS_A_RUN or corpora.has_unplaced(db, project.id)
    if (is_stale or not search.is_finished) and project.scan_after is None and not project.paused:
        enqueue(db, Job(project.id, JobName.SEARCH))


def search_again(db: Transaction, project_id: int) -> None:
    """Have every fold's model trained anew. The present order stays until their verdicts replace the old ones."""
    write_state(db, project_id, Search())
    enqueue(db, Job(project_id, JobName.ROUND))


def search_corpus(job: JobContext) -> str | None:
    """Take the search one step further. The round that follows asks for the next."""
    context = ProjectContext(job.project())
    project, trainer = context.project, context.trainer
    with job.runtime.store.session() as db:
        began = read_state(db, project.id, Search) or Search()
        corrected = (read_state(db, project.id, Reviews) or Reviews()).corrected
        tasks = list(corpora.all_tasks(db, project.id))
        reviewed = {label.document.id: label for label in load_labels(db, context)}
        given = load_extras(db, context, [], Source.GIVEN)
    if not context.project.corrects or project.paused:
        return None
    verdicts = {str(task.id): task.suspicion.verdict for task in tasks if task.suspicion and task.suspicion.verdict}
    items = []
    for _, item in items_of(context, tasks):
        with suppress(Unusable):  # Only what the editor shows is doubted.
            items.append(reviewed.get(item.document.id) or Example(item.document, as_shown(context, item)))
    folds = corpus_folds(items, given)
    search = replace(began, corrected=corrected, folds=len(folds))
    with job.stage("doubt"):
        if began.folds is not None and began.done < len(folds):
            verdicts |= judge_fold(trainer, items, folds[began.done])
            search = replace(search, done=began.done + 1)
        found = {int(name): one for name, one in suspicions(trainer, items, verdicts).items()}
    # A second reviewer starts from the file's label, which the doubts about a corrected one would not fit.
    found |= {task.id: task.suspicion for task in tasks if task.state == TaskState.LABELLED and task.suspicion}

    ranked = sorted((task.id for task in tasks), key=lambda task: (task not in found, -_weight(found.get(task))))
    drawn = [task.id for task in sorted(tasks, key=lambda task: task.random_key)]
    with job.lease.session() as db:
        enqueue(db, Job(project.id, JobName.ROUND))
        if (read_state(db, project.id, Search) or Search()) != began:  # It was started afresh meanwhile.
            return None
        if job.project(db).forgotten_revision != project.forgotten_revision:  # The reasons may quote deleted texts.
            return None
        corpora.set_order(db, project.id, with_checks(ranked, drawn), found)
        write_state(db, project.id, search)
    if search.done > began.done:
        return f"tested the labels against model {search.done} of {len(folds)}"
    return f"compared {len(items):,} labels with one another"


def with_checks(ranked: Sequence[int], drawn: Sequence[int]) -> list[int]:
    """The ranking, with the next task of the random order at every tenth place."""
    order: dict[int, None] = {}
    sources = iter(ranked), iter(drawn)
    while len(order) < len(ranked):
        order[next(task for task in sources[is_check(len(order))] if task not in order)] = None
    return list(order)


def is_check(place: int) -> bool:
    return place % CHECK_SPACING == CHECK_SPACING - 1


def _weight(suspicion: Suspicion | None) -> float:
    return suspicion.weight if suspicion else 0.0
