"""Corrected co-training of a live project, in the background.

Part 0 of the job leads: it starts a run, and teaches a round whenever the cache has been labelled. The other parts each
label a shard of the cache, on any worker. All that passes between them is in the store, so a restart loses one step.

At the end the project's learner gets the machine's labels, and its model becomes the candidate, which a round takes
over and the gate judges. The tasks that the learners disagree on most are not taught, but go to people.

Check tasks, and those held back to become checks, are never taught. The teachers do not learn the checks' labels
either, which would reach the cross-fitted models through the machine's, unless most labels are checks.
"""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import Any

from tutee.core.data import Document, Example, Prediction
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_labels, with_extras
from tutee.projects.jobs.dispatch import BACKGROUND
from tutee.projects.jobs.retrain import read_everything, retrain
from tutee.projects.loop.ranking import held_for_checks
from tutee.projects.machine_labels import (
    CotrainingPool,
    CotrainingRun,
    Dispute,
    Guess,
    ShardGuesses,
    abandon_run,
    are_current,
    replace_machine_labels,
)
from tutee.projects.models import add_model
from tutee.projects.runtime import JobContext
from tutee.projects.training_data import TrainingData
from tutee.selection.committee import disagreement
from tutee.semisupervised.cotraining import Cotraining, Guesses, State, drawn, guess
from tutee.semisupervised.pool import teachable
from tutee.semisupervised.saving import dump_state, load_models, load_state
from tutee.semisupervised.settings import make_settings
from tutee.store.database import Transaction, get_project
from tutee.store.heartbeats import alive
from tutee.store.labels import check_ids, revise
from tutee.store.models import propose_model
from tutee.store.state import delete_state, read_attachment, read_state, write_state
from tutee.store.tables.labels import Source, TaskState
from tutee.store.tables.models import Cause
from tutee.store.tasks import drawn_check_ids, load_documents, shuffled_ids
from tutee.store.work import Job, JobName, enqueue
from tutee.training.trainer import Trainer, make_trainer

_MOST_TEXTS = 3_000  # Every later round reads and trains on their labels.
_LARGEST_SHARD = 150
_PAUSED_SECONDS = 5.0


def cotrain(job: JobContext) -> str | None:
    """Do this part's next step of the run, or start a run."""
    context = ProjectContext(job.project())
    with job.runtime.store.session() as db:
        saved = read_state(db, job.project_id, CotrainingRun)
    run = saved if saved and (saved.config_hash, saved.partner) == (context.config_hash, _partner(context)) else None
    if part := job.lease.job.part:
        if run and part <= run.shards:
            _label_shard(job, context, run, part)
        elif saved and not run:  # The learners have changed, so the leading part starts again.
            with job.lease.session() as db:
                enqueue(db, Job(job.project_id, JobName.COTRAIN))
        return None
    if context.project.paused:
        with job.lease.session() as db:
            enqueue(db, job.lease.job, _PAUSED_SECONDS)
        return None
    return _teach_round(job, context, run) if run else _start(job)


def _partner(context: ProjectContext) -> str:
    """The learner to co-train with: by default the kind's default learner, which itself does best alone."""
    return context.project.partner or context.kind.default_learner


def _trainers(context: ProjectContext, sample: Sequence[Document]) -> list[Trainer[Any]]:
    """The project's trainer, and its partner's if that is another. `sample` settles an encoder that only that needs."""
    if _partner(context) == context.trainer.config.learner:
        return [context.trainer]
    settled = context.trainer.learner.capabilities.needs_encoder
    encoder = context.config.encoder if settled else context.project.config["encoder"]
    return [context.trainer, make_trainer(replace(context.config, learner=_partner(context), encoder=encoder), sample)]


def _start(job: JobContext) -> str | None:
    context = read_everything(job)
    project = context.project
    with job.lease.session() as db:
        abandon_run(db, project.id)
        if are_current(db, project):
            return "nothing changed since the last co-training"
    with job.runtime.store.session() as db:
        examples, seeds = _examples(db, context)
        free, held = _split_pool(db, context)
        known = [example.document for example in examples]
        pool = teachable(context.trainer, load_documents(db, project.id, free[:_MOST_TEXTS]), known, held, _MOST_TEXTS)
    if not (examples and pool) or project.fallback:
        cause = "the gate has tripped" if project.fallback else "it needs both labels and unlabelled tasks"
        return f"no co-training, as {cause}; {retrain(job)}"
    trainers = _trainers(context, pool)
    cotraining = Cotraining(trainers, seeds, make_settings(trainers, len(pool), known))
    with job.stage("cotrain"):
        state = dump_state(cotraining, pool, cotraining.start())
    run = CotrainingRun(uuid.uuid4().hex, project.revision, context.config_hash, _partner(context), cotraining.settings)
    with job.lease.session() as db:
        if get_project(db, project.id).forgotten_revision > project.revision:  # The pool may hold deleted texts.
            enqueue(db, job.lease.job)
        else:
            write_state(db, project.id, CotrainingPool(pool))
            _begin_round(db, project.id, run, state)
    return None


def _examples(db: Transaction, context: ProjectContext) -> tuple[list[Example[Any]], list[Example[Any]]]:
    """All of people's labels, and those that the teachers learn from."""
    labels = load_labels(db, context)
    examples = with_extras(db, context, labels, Source.GIVEN)
    checks = set(map(str, check_ids(db, context.project)))
    keys = [context.kind.near_key(example.document, context.trainer.resources) for example in examples]
    barred = {key for example, key in zip(examples, keys, strict=True) if example.document.id in checks}
    seeds = [example for example, key in zip(examples, keys, strict=True) if key not in barred]
    return examples, seeds if 2 * len(seeds) >= len(examples) else examples


def _split_pool(db: Transaction, context: ProjectContext) -> tuple[list[int], list[Document]]:
    """The ids of the tasks that may be taught, from the far end of the random order; and the texts kept for checks."""
    project = context.project
    held = {*held_for_checks(db, context), *drawn_check_ids(db, project.id), *check_ids(db, project)}
    free = [task_id for task_id in reversed(shuffled_ids(db, project.id, TaskState.OPEN)) if task_id not in held]
    return free, load_documents(db, project.id, [*held])


def _begin_round(db: Transaction, project_id: int, run: CotrainingRun, state: bytes) -> None:
    """Store the run, and ask for the shards of its cache to be labelled."""
    cache = run.settings.cache
    shards = min(cache, max(alive(db)[BACKGROUND], ceil(cache / _LARGEST_SHARD)))
    delete_state(db, project_id, ShardGuesses)
    write_state(db, project_id, replace(run, shards=shards), attachment=state)
    for part in range(1, shards + 1):
        enqueue(db, Job(project_id, JobName.COTRAIN, part))


def _shards(db: Transaction, project_id: int, run: CotrainingRun) -> dict[int, ShardGuesses | None]:
    """Each shard's guesses, or None while it is unlabelled."""
    return {part: read_state(db, project_id, ShardGuesses, str(part)) for part in range(1, run.shards + 1)}


def _load(db: Transaction, project_id: int) -> tuple[list[Document], bytes]:
    """The run's pool and its learners' state. Both are empty if it has been abandoned."""
    pool = read_state(db, project_id, CotrainingPool)
    return pool.documents if pool else [], read_attachment(db, project_id, CotrainingRun) or b""


def _is_at_round(db: Transaction, project_id: int, run: CotrainingRun) -> bool:
    """Whether the stored run is still this one, at this round."""
    now = read_state(db, project_id, CotrainingRun)
    return now is not None and (now.id, now.round) == (run.id, run.round)


def _label_shard(job: JobContext, context: ProjectContext, run: CotrainingRun, part: int) -> None:
    project_id, kind = job.project_id, context.kind
    with job.runtime.store.session() as db:
        pool, state = _load(db, project_id)
        if not (pool and state) or read_state(db, project_id, ShardGuesses, str(part)):
            return
    places = drawn(len(pool), run.settings.cache, run.round)[part - 1 :: run.shards]
    by_place: dict[int, list[Guess]] = {at: [] for at in places}
    for model in load_models(state):
        for at, one in zip(places, guess(kind, model, [pool[at] for at in places]), strict=True):
            row = None if one.value is None else kind.to_row(pool[at], one.value)
            by_place[at].append(Guess(row, float(one.certainty)))
    with job.lease.session() as db:
        if _is_at_round(db, project_id, run):
            write_state(db, project_id, ShardGuesses(by_place), str(part))
            if all(_shards(db, project_id, run).values()):
                enqueue(db, Job(project_id, JobName.COTRAIN))


def _teach_round(job: JobContext, context: ProjectContext, run: CotrainingRun) -> str | None:
    project_id, kind = job.project_id, context.kind
    with job.lease.session() as db:
        shards = _shards(db, project_id, run)
        if waiting := [part for part, shard in shards.items() if shard is None]:
            for part in waiting:
                enqueue(db, Job(project_id, JobName.COTRAIN, part))
            return None
        pool, saved = _load(db, project_id)
    with job.runtime.store.session() as db:
        examples, seeds = _examples(db, context)
    cotraining = Cotraining(_trainers(context, pool), seeds, run.settings)
    by_place = {at: guesses for shard in shards.values() if shard for at, guesses in shard.by_place.items()}
    places = drawn(len(pool), run.settings.cache, run.round)

    def prediction(at: int, learner: int) -> Prediction[Any]:
        row, certainty = by_place[at][learner]
        return Prediction(None if row is None else kind.from_row(pool[at], row), certainty)

    guesses = [[prediction(at, learner) for at in places] for learner in range(len(cotraining.trainers))]
    with job.stage("cotrain"):
        state = cotraining.teach(load_state(kind, pool, saved), [pool[at] for at in places], guesses)
        disputes = sorted([*run.disputes, *_disputes(context, pool, places, guesses)], reverse=True)
        following = replace(run, round=state.round, disputes=disputes[: context.batch(len(examples))])
        if state.round == run.settings.rounds:
            disputed = {pool[dispute.place]: dispute.disagreement for dispute in following.disputes}
            return _finish(job, context, run, cotraining, state, disputed)
        saved = dump_state(cotraining, pool, state)
    with job.lease.session() as db:
        if _is_at_round(db, project_id, run):
            _begin_round(db, project_id, following, saved)
    return None


def _disputes(
    context: ProjectContext, pool: Sequence[Document], places: Sequence[int], guesses: Guesses[Any]
) -> list[Dispute]:
    disputes = []
    for at, *ballot in zip(places, *guesses, strict=True):
        votes = [[] if one.value is None else context.kind.parts(pool[at], one.value) for one in ballot]
        if (rate := float(disagreement(votes))) > 0:
            disputes.append(Dispute(rate, at))
    return disputes


def _finish(
    job: JobContext,
    context: ProjectContext,
    run: CotrainingRun,
    cotraining: Cotraining[Any],
    state: State[Any],
    disputed: dict[Document, float],
) -> str | None:
    """Train and propose the project's model. People have gone on labelling, and tasks may have changed or gone."""
    project, trainer = context.project, context.trainer
    with job.runtime.store.session() as db:
        data = TrainingData.load(db, context)
        free = set(_split_pool(db, context)[0]).intersection(int(document.id) for document in state.taught[0])
        teachable_now = set(load_documents(db, project.id, [*free])) - disputed.keys()
    machine = [example for example in cotraining.examples(state.taught[0]) if example.document in teachable_now]
    data = replace(data, machine=machine)
    is_unchanged = project.revision == run.revision  # Else the run's model may have learned labels that are gone.
    model = trainer.fit(data.examples, state.models[0] if is_unchanged else None)
    names = " and ".join(str(each.config.learner) for each in cotraining.trainers)
    reasons = {int(text.id): f"{names} disagree on {rate:.0%} of it" for text, rate in disputed.items()}
    with job.lease.session() as db:
        if not _is_at_round(db, project.id, run):
            return None
        revise(get_project(db, project.id), 1)
        project.revision += 1  # The model's, which equals the stored one only if no label has come since.
        version = add_model(db, project, (trainer, model), Cause.COTRAIN, data)
        propose_model(db, project.id, version)
        replace_machine_labels(db, context, machine, reasons, version)
        abandon_run(db, project.id)
    return f"co-trained {names}: model {version} on {len(data.labels)} labels and {len(machine)} machine labels"
