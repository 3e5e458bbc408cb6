"""Trusting or excluding a person, and what that would do to the model."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from tutee.core.data import Example
from tutee.core.errors import TuteeError
from tutee.evaluation.crossfit import make_folds, predict_folds
from tutee.evaluation.estimate import FEWEST_CHECKS, Interval, interval
from tutee.projects.context import ProjectContext
from tutee.projects.examples import examples_of, load_gold, without_gold
from tutee.projects.runtime import JobContext
from tutee.projects.sync.merging import refit
from tutee.projects.sync.reading import SharedTask, read_stored_tasks
from tutee.projects.sync.tasks import reread_tasks
from tutee.projects.team.state import Effect, Proposal
from tutee.projects.training_data import TrainingData
from tutee.store import people, team
from tutee.store.database import Store, Transaction
from tutee.store.labels import StoredLabel, check_ids
from tutee.store.state import delete_state, read_state, write_state
from tutee.store.tables.labels import Source
from tutee.store.tables.team import Standing
from tutee.store.tasks import annotated_ids, load_documents
from tutee.store.work import Job, JobName, enqueue

_FOLDS = 3
_SAMPLED_LABELS = 150


def set_standing(db: Transaction, context: ProjectContext, person: int, standing: Standing) -> None:
    """Change how a person's annotations count. Call this within `Store.changing`."""
    project = context.project
    _check(db, project.id, person)
    team.set_standing(db, project.id, person, standing)
    reread_tasks(db, project, people.tasks_of(db, project.id, person))
    delete_state(db, project.id, Proposal)
    for name in (JobName.ROUND, JobName.LABEL_ISSUES):
        enqueue(db, Job(project.id, name))


def propose(db: Transaction, project_id: int, person: int, standing: Standing) -> None:
    """Have a job work out the effect of a change."""
    _check(db, project_id, person)
    write_state(db, project_id, Proposal(person, standing))
    enqueue(db, Job(project_id, JobName.STANDING))


def weigh_proposal(job: JobContext) -> str | None:
    """The job that `propose` asks for."""
    store = job.runtime.store
    with store.session() as db:
        proposal = read_state(db, job.project_id, Proposal)
    if proposal is None or proposal.effect:
        return None
    effect = effect_of(store, ProjectContext(job.project()), proposal.person, proposal.standing)
    with job.lease.session() as db:
        if read_state(db, job.project_id, Proposal) == proposal:
            write_state(db, job.project_id, replace(proposal, effect=effect))
    return "worked out the effect of a change to a person's standing"


def effect_of(store: Store, context: ProjectContext, person: int, standing: Standing) -> Effect:
    """Train with and without a change, and score both on texts whose labels it leaves as they are."""
    with store.session() as db:
        _check(db, context.project.id, person)
        data, gold = TrainingData.load(db, context), load_gold(db, context)
        after = without_gold(_labels_if(db, context, person, standing), gold)
        checks = set(map(str, check_ids(db, context.project)))
    old, new = ({label.document.id: label for label in labels} for labels in (data.labels, after))
    same = [label for name, label in old.items() if name in new and new[name] == label]

    tests, tested_on = gold, "gold texts"
    if not tests:
        tests, tested_on = [label for label in same if label.document.id in checks], "check tasks"
    if len(tests) < FEWEST_CHECKS:
        tests = Random(0).sample(same, min(len(same), _SAMPLED_LABELS))
        tested_on = "labelled tasks, which are no random sample of the pool"
    scores = (_score(context, [*data.given, *labels], tests, 1 if gold else _FOLDS) for labels in (data.labels, after))
    changed = len(old.keys() & new.keys()) - len(same)
    return Effect(
        changed, len(old.keys() - new), len(new.keys() - old), next(scores), next(scores), f"{len(tests)} {tested_on}"
    )


def describe_effect(effect: Effect) -> str:
    counts = {"change": effect.changed, "be left out": effect.lost, "come back": effect.gained}
    changes = " and ".join(f"{count:,} would {verb}" for verb, count in counts.items() if count)
    if not changes:
        return "No label would change."
    if not (effect.before and effect.after):
        return f"Of the labels, {changes}. Too few stay as they are to estimate the effect on the model."
    before, after = (f"{one.score:.1f} ({one.low:.1f} to {one.high:.1f})" for one in (effect.before, effect.after))
    return f"Of the labels, {changes}. The estimate would go from {before} to {after}, on the same {effect.tested_on}."


def _check(db: Transaction, project_id: int, person: int) -> None:
    if not people.tasks_of(db, project_id, person, limit=1) and person not in team.standings(db, project_id):
        raise TuteeError(f"User {person} has labelled nothing in project {project_id}.")


def _labels_if(db: Transaction, context: ProjectContext, person: int, standing: Standing) -> list[Example[Any]]:
    """The project's labels as they would be, oldest first. Nothing is written."""
    project_id = context.project.id
    ids = annotated_ids(db, project_id)
    verdicts = dict(team.load_decisions(db, project_id, ids).verdicts)
    decisions = team.decisions_of(team.standings(db, project_id) | {person: standing}, verdicts)
    readings = read_stored_tasks(db, context, ids, decisions)
    ballots = {task_id: read.poll.ballot for task_id, read in readings.items() if isinstance(read, SharedTask)}
    consensus, rulings = refit({}, ballots)
    labels = []
    for document in load_documents(db, project_id, ids):
        read = readings.get(int(document.id))
        label = read.label(rulings[int(document.id)]) if isinstance(read, SharedTask) else read
        if label and label.row:
            one = label.annotation
            source = Source.CONVERTED if one.converted else Source.PERSON
            stored = StoredLabel(
                document, label.row, label.digest, source, one.annotator, one.updated_at, label.disputes
            )
            labels.append((one.created_at, stored))
    in_order = [stored for _, stored in sorted(labels, key=lambda pair: pair[0])]
    return examples_of(context, in_order, consensus.blind_spots())


def _score(
    context: ProjectContext, examples: Sequence[Example[Any]], tests: Sequence[Example[Any]], folds: int
) -> Interval | None:
    trainer = context.trainer
    predicted = predict_folds(trainer, make_folds(examples, tests, folds)) if len(tests) >= FEWEST_CHECKS else []
    return interval([trainer.kind.tally(label, guess.value, trainer.resources) for label, guess in predicted])
