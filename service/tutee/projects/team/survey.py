"""The survey of a team: agreement on its shared tasks, and each person's pace, edits and habits."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from statistics import median
from typing import Any, NamedTuple

from tutee.consensus.agreement import krippendorff_alpha, pair_tallies
from tutee.consensus.ballots import LEAD
from tutee.consensus.habits import accepts_everything
from tutee.core.data import Example
from tutee.core.errors import Unusable
from tutee.core.kind import AsksQuestions
from tutee.core.scoring import Tally
from tutee.evaluation.estimate import interval
from tutee.evaluation.people import JUDGED_LABELS, Assessment, judge_by_consensus
from tutee.formats.annotations import Annotation
from tutee.formats.shared import last_words, voter_of
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_gold
from tutee.projects.sync.reading import SharedTask, edits_made, read_answer, read_stored_tasks, suggestion_seen
from tutee.projects.team.state import Agreement, LabelAgreement, PairAgreement, Person
from tutee.store import people
from tutee.store.ballots import latest_rulings
from tutee.store.database import Transaction
from tutee.store.tables.labels import Task
from tutee.store.tasks import document_of, find_tasks, load_annotations

SURVEYED_TASKS = 2000  # The latest shared ones.
_FEWEST_PEERS = 20


class _Work(NamedTuple):
    """One person's annotation of one task."""

    task: Task
    annotation: Annotation
    value: Any
    edits: int | None


def survey_team(db: Transaction, context: ProjectContext) -> tuple[list[Person], Agreement | None]:
    project_id = context.project.id
    rulings = latest_rulings(db, project_id, SURVEYED_TASKS)
    shared = {
        task_id: read
        for task_id, read in read_stored_tasks(db, context, rulings).items()
        if isinstance(read, SharedTask)
        and sum(voter != LEAD for voter in read.poll.ballot.voters) > 1
        and len(read.poll.contested) == len(rulings[task_id])  # Else it was labelled again since the first query.
    }
    on_shared = judge_by_consensus(context.kind, [(read.poll, rulings[task_id]) for task_id, read in shared.items()])

    counts = people.count_by_person(db, project_id)
    work = {
        person: _work_of(db, context, person, people.tasks_of(db, project_id, person, JUDGED_LABELS))
        for person in counts
    }
    on_gold = _judge_by_gold(db, context, [*counts])
    listed = []
    for person, own in work.items():
        times = [one.annotation.lead_time for one in own if one.annotation.lead_time]
        unchanged = {str(one.task.id): one.edits == 0 for one in own if one.edits is not None}
        listed.append(
            Person(
                id=person,
                labels=counts[person],
                seconds=median(times) if times else None,
                suggestions=len(unchanged),
                changed=len(unchanged) - sum(unchanged.values()),
                on_gold=on_gold.get(person),
                on_shared=on_shared.get(person),
                accepts=accepts_everything(unchanged, _peers_meanwhile(work, person)),
            )
        )
    return listed, _agreement(db, context, shared) if shared else None


def _work_of(db: Transaction, context: ProjectContext, person: int, task_ids: Sequence[int]) -> list[_Work]:
    """Without the annotations that cannot be read."""
    annotations, work = load_annotations(db, context.project.id, task_ids), []
    for task in find_tasks(db, context.project.id, task_ids).values():
        own = last_words([one for one in annotations[task.id] if voter_of(one) == person])
        if own and task.document:
            with suppress(Unusable):
                document = document_of(task.id, task.document)
                value = read_answer(context, document, own[0]).value
                edits = edits_made(context, task, own[0], context.kind.to_row(document, value))
                work.append(_Work(task, own[0], value, edits))
    return work


def _peers_meanwhile(work: Mapping[int, list[_Work]], person: int) -> list[bool]:
    """Whether the others left their suggestions unchanged while this person worked, since suggestions get better."""
    times = [one.annotation.created_at for one in work[person] if one.edits is not None]
    if not times:
        return []
    first, last = min(times), max(times)
    theirs = sorted(
        (max(first - one.annotation.created_at, one.annotation.created_at - last, 0), one.task.id, one.edits == 0)
        for other, its in work.items()
        for one in its
        if other != person and one.edits is not None
    )
    return [unchanged for at, (distance, _, unchanged) in enumerate(theirs) if not distance or at < _FEWEST_PEERS]


def _judge_by_gold(db: Transaction, context: ProjectContext, persons: Sequence[int]) -> dict[int, Assessment]:
    """Score people on the tasks whose texts are in the gold file."""
    gold: dict[str, Example[Any]] = {example.document.text: example for example in load_gold(db, context)}
    task_ids = people.labelled_with_texts(db, context.project.id, gold) if gold else []
    assessments = {}
    for person in persons if task_ids else ():
        tallies = [
            context.kind.tally(gold[one.task.document[0]], one.value, context.trainer.resources)
            for one in _work_of(db, context, person, task_ids)
            if one.task.document and one.task.document[0] in gold
        ]
        assessments[person] = Assessment(interval(tallies), len(tallies), [])
    return assessments


def _agreement(db: Transaction, context: ProjectContext, shared: Mapping[int, SharedTask]) -> Agreement:
    ballots = [read.poll.ballot for read in shared.values()]
    by_pair = pair_tallies(ballots)
    totals = {pair: Tally.total(tallies) for pair, tallies in by_pair.items()}
    alphas, answer_labels = _alphas(context, shared)
    total = Tally.total(totals.values())
    marks = total.among({*total.gold, *total.predicted} - answer_labels)
    labels = [
        LabelAgreement(
            label, marks.gold[label] + marks.predicted[label] - marks.true_positives[label], figures["score"]
        )
        for label, figures in marks.report()["labels"].items()
    ]
    pairs = [PairAgreement(pair, len(by_pair[pair]), _f1(tally)) for pair, tally in totals.items()]
    not_blind = sum(
        sum(suggestion_seen(task, one.annotation) is not None for one in shared[task.id].answers.counted) > 1
        for task in find_tasks(db, context.project.id, shared).values()
    )
    return Agreement(
        tasks=len(shared),
        measure="Same answer" if ballots[0].is_whole else "F1",
        score=_f1(marks) if labels or not alphas else None,
        labels=[] if ballots[0].is_whole else sorted(labels, key=lambda one: one.score),
        pairs=sorted(pairs, key=lambda one: one.score),
        alphas=alphas,
        not_blind=not_blind,
    )


def _f1(tally: Tally) -> float:
    """Over all parts. Two people who both marked nothing agree."""
    both, first, second = tally.counts
    return 200 * both / (first + second) if first + second else 100.0


def _alphas(context: ProjectContext, shared: Mapping[int, SharedTask]) -> tuple[dict[str, float | None], set[str]]:
    """Krippendorff's alpha for each question, and the labels of the answers' parts."""
    kind = context.kind
    if not isinstance(kind, AsksQuestions):
        return {}, set()
    units: dict[str, dict[Hashable, list[Hashable]]] = defaultdict(lambda: defaultdict(list))
    labels = set()
    for task_id, read in shared.items():
        for opinion in (opinion for opinion in read.poll.opinions if opinion.voter != LEAD):
            for question, subject, parts in kind.given_answers(opinion.value):
                units[question][task_id, subject].append(parts)
                labels |= {part.label for part in parts}
    return {question: krippendorff_alpha(its.values()) for question, its in sorted(units.items())}, labels
