"""Second opinions: a share of the labelled tasks goes to another person, blind.

Label Studio serves a task until it has `overlap` annotators, never twice to one person, and shows people only their
own annotations. So tutee raises a task's overlap to two, empties its suggestion, and puts it at the front of the queue.

The tasks that tell most are the doubtful labels, and those of whoever has been compared with others least. The two
sorts take turns. Only a few wait at a time, so that they are chosen on what is known by then.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.label_studio.errors import LabelStudioError
from tutee.label_studio.predictions import Publisher
from tutee.projects.context import ProjectContext
from tutee.projects.correcting.items import starting_point
from tutee.projects.loop.pacing import Pacer, WriteLater
from tutee.projects.runtime import JobContext
from tutee.projects.team.review import doubtful_labels
from tutee.store import people, queue, team
from tutee.store.ballots import count_shared
from tutee.store.database import Transaction
from tutee.store.labels import count_labels
from tutee.store.tables.labels import Source
from tutee.store.tasks import load_documents
from tutee.store.work import Job, JobName, enqueue

_MOST_WAITING = 10
_MOST_FOR_ONE = 5  # Of one person's tasks, which that person cannot take.
_MOST_A_ROUND = 2  # Annotators wait for the next round.
_FRONT = 0.0  # Below every score of the queue.


def set_share(db: Transaction, project_id: int, share: float) -> None:
    """Ask for second opinions on this share of the labels. 0 takes back those that are still waiting."""
    if not 0 <= share <= 1:
        raise TuteeError(f"The share of second opinions must be from 0 to 1, such as 0.1, and is {share}.")
    team.set_second_opinion_share(db, project_id, share)
    enqueue(db, Job(project_id, JobName.ROUND))


def tend_second_opinions(job: JobContext, context: ProjectContext, remote: Json) -> str | None:
    """The round's part: send out those that are due, unless the project has an overlap of its own."""
    if remote["maximum_annotations"] > 1:
        return None
    project_id, studio = job.project_id, job.runtime.label_studio
    with job.runtime.store.session() as db:
        share = team.second_opinion_share(db, project_id)
        documents = load_documents(db, project_id, _due(db, project_id, share)) if share else []
    if share == 0:
        take_back_second_opinions(job)
    if not documents:
        return None
    pacer, tasks = Pacer(job, urgent=False), studio.tasks(project_id, [int(document.id) for document in documents])
    sent = 0
    with suppress(WriteLater):  # The Submit that is on its way starts another round.
        for task in tasks:
            if len({annotation["completed_by"] for annotation in task["annotations"]}) > 1:  # A skip counts there.
                with job.lease.session() as db:
                    team.add_second_opinion(db, project_id, task["id"])
                continue
            document = next(document for document in documents if document.id == str(task["id"]))
            blank = context.kind.editor.to_result(context.targets, document, None, context.trainer.resources)
            if context.project.corrects:  # Blind to the first answer and to the doubts, but not to the file's label.
                blank, _ = starting_point(context, document, task["data"], None)
            written_at = Publisher(studio, pacer.before_write).put(task, blank, _FRONT)
            with job.lease.session() as db:  # Before the overlap is raised, so that it can always be taken back.
                queue.add_suggestion(db, project_id, task["id"], written_at, None)
                team.add_second_opinion(db, project_id, task["id"])
            try:
                studio.set_overlap(task["id"], 2, is_labelled=False)
            except LabelStudioError:
                with job.lease.session() as db:
                    team.remove_second_opinion(db, project_id, task["id"])
                raise
            sent += 1
        pacer.finish()
    return f"asked for {sent} second opinions" if sent else None


def take_back_second_opinions(job: JobContext) -> None:
    """Give the tasks that still wait for one their overlap back."""
    with job.runtime.store.session() as db:
        waiting = team.waiting_second_opinions(db, job.project_id)
    studio = job.runtime.label_studio
    for task in studio.tasks(job.project_id, [*waiting]) if waiting else ():
        is_labelled = any(not annotation["was_cancelled"] for annotation in task["annotations"])
        studio.set_overlap(task["id"], 1, is_labelled)
        with job.lease.session() as db:
            team.remove_second_opinion(db, job.project_id, task["id"])


def _due(db: Transaction, project_id: int, share: float) -> list[int]:
    waiting = team.waiting_second_opinions(db, project_id)
    wanted = int(share * count_labels(db, project_id, Source.PERSON)) - count_shared(db, project_id) - len(waiting)
    room = min(wanted, _MOST_WAITING - len(waiting), _MOST_A_ROUND)
    if room <= 0:
        return []
    asked = team.second_opinion_ids(db, project_id)
    author_of = {
        task_id: author
        for task_id, author in people.sole_annotators(db, project_id, Source.PERSON).items()
        if task_id not in asked
    }
    waiting_for = Counter(waiting.values())
    compared = people.count_shared_by_person(db, project_id) + waiting_for
    doubtful = [issue.task for issue in doubtful_labels(db, project_id)]
    chosen = []
    for turn in range(len(asked), len(asked) + room):
        free = {task_id: author for task_id, author in author_of.items() if waiting_for[author] < _MOST_FOR_ONE}
        if (task_id := next(_candidates(free, compared, doubtful if turn % 2 else []), None)) is not None:
            chosen.append(task_id)
            author = author_of.pop(task_id)
            compared[author] += 1
            waiting_for[author] += 1
    return chosen


def _candidates(author_of: dict[int, int], compared: Counter[int | None], doubtful: list[int]) -> Iterator[int]:
    """The doubtful labels, and then the newest of the person who has been compared least."""
    yield from (task_id for task_id in doubtful if task_id in author_of)
    if author_of:
        least = min(set(author_of.values()), key=lambda author: (compared[author], author))
        yield from (task_id for task_id in reversed(author_of) if author_of[task_id] == least)
