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
from dataclasses import asdict, dataclass, field, replace
from math import ceil
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from tutee.core.data import Document, Example, Json, Prediction
from tutee.projects.context import ProjectContext
from tutee.projects.examples import load_extras, load_labels, with_extras
from tutee.projects.jobs.dispatch import BACKGROUND
from tutee.projects.jobs.retrain import read_everything, retrain
from tutee.projects.loop.ranking import held_for_checks
from tutee.projects.machine_labels import JOB, RUN_NOTES, abandon_run, are_current, replace_machine_labels
from tutee.projects.models import add_model
from tutee.projects.runtime import JobContext
from tutee.selection.committee import disagreement
from tutee.semisupervised.cotraining import Cotraining, Guesses, State, drawn, guess
from tutee.semisupervised.plan import Plan, make_plan
from tutee.semisupervised.pool import teachable
from tutee.semisupervised.saving import dump_state, load_models, load_state
from tutee.store.heartbeats import alive
from tutee.store.labels import check_ids, revise
from tutee.store.notes import read_note, write_note
from tutee.store.tables.labels import Source, Task
from tutee.store.tables.projects import Note, Project
from tutee.store.tasks import document_of, load_documents, stored_form
from tutee.store.work import Job, JobName, enqueue
from tutee.training.trainer import Trainer, make_trainer

_RUN, _POOL, _STATE, _GUESSES = (RUN_NOTES + name for name in ("run", "pool", "state", "guesses "))
_MOST_TEXTS = 3_000  # Every later round reads and trains on their labels.
_LARGEST_SHARD = 150
_PAUSED_SECONDS = 5.0


@dataclass
class _Run:
    name: str
    config_hash: str
    partner: str
    plan: Json
    round: int = 0
    shards: int = 0
    disputes: list[list[Any]] = field(default_factory=list)  # Disagreement and place in the pool, the greatest first.

    def guesses_note(self, part: int) -> str:
        return f"{_GUESSES}{self.name} {self.round} {part}"


def cotrain(job: JobContext) -> str | None:
    context = ProjectContext(job.project())
    with job.runtime.store.session() as db:
        run = _Run(**saved) if (saved := read_note(db, job.project_id, _RUN)) else None
    if run and (run.config_hash, run.partner) != (context.config_hash, _partner(context)):
        run = None
    if part := job.lease.job.part:
        if run and part <= run.shards:
            _label_shard(job, context, run, part)
        elif saved and not run:
            with job.lease.session() as db:
                enqueue(db, Job(job.project_id, JOB))
        return None
    if context.project.paused:
        with job.lease.session() as db:
            enqueue(db, job.lease.job, _PAUSED_SECONDS)
        return None
    return _teach_round(job, context, run) if run else _start(job)


def _partner(context: ProjectContext) -> str:
    """By default the kind's default learner, which itself does best alone."""
    return context.project.partner or context.kind.default_learner


def _trainers(context: ProjectContext, sample: Sequence[Document]) -> list[Trainer[Any]]:
    """A project whose learner has no use for an encoder has not settled on one."""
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
    cotraining = Cotraining(trainers, seeds, make_plan(trainers, len(pool), known))
    with job.stage(JOB):
        data = dump_state(cotraining, pool, cotraining.start())
    with job.lease.session() as db:
        write_note(db, project.id, _POOL, {"texts": [(document.id, stored_form(document)) for document in pool]})
        _next_round(
            db,
            project.id,
            _Run(uuid.uuid4().hex, context.config_hash, _partner(context), asdict(cotraining.plan)),
            data,
        )
    return None


def _examples(db: Session, context: ProjectContext) -> tuple[list[Example[Any]], list[Example[Any]]]:
    """All of people's labels, and those that the teachers learn from."""
    labels = load_labels(db, context)
    examples = with_extras(db, context, labels, Source.GIVEN)
    checks = set(map(str, check_ids(db, context.project)))
    keys = [context.kind.near_key(example.document, context.trainer.resources) for example in examples]
    barred = {key for example, key in zip(examples, keys, strict=True) if example.document.id in checks}
    seeds = [example for example, key in zip(examples, keys, strict=True) if key not in barred]
    return examples, seeds if 2 * len(seeds) >= len(examples) else examples


def _split_pool(db: Session, context: ProjectContext) -> tuple[list[int], list[Document]]:
    """The ids of the tasks that may be taught, from the far end of the random order; and the texts kept for checks."""
    project = context.project
    checks = select(Task.id).where(Task.project_id == project.id, Task.role == "check")
    held = {*held_for_checks(db, context), *db.scalars(checks), *check_ids(db, project)}
    is_open = select(Task.id).where(Task.of(project.id, "open")).order_by(Task.random_key.desc())
    return [task_id for task_id in db.scalars(is_open) if task_id not in held], load_documents(db, project.id, [*held])


def _next_round(db: Session, project_id: int, run: _Run, state: bytes) -> None:
    cache = Plan(**run.plan).cache
    run.shards = min(cache, max(alive(db)[BACKGROUND], ceil(cache / _LARGEST_SHARD)))
    db.execute(delete(Note).where(Note.project_id == project_id, Note.name.startswith(_GUESSES)))
    db.merge(Note(project_id=project_id, name=_STATE, value={}, data=state))
    write_note(db, project_id, _RUN, asdict(run))
    for part in range(1, run.shards + 1):
        enqueue(db, Job(project_id, JOB, part))


def _unlabelled_shards(db: Session, project_id: int, run: _Run) -> list[int]:
    there = set(db.scalars(select(Note.name).where(Note.project_id == project_id)))
    return [part for part in range(1, run.shards + 1) if run.guesses_note(part) not in there]


def _load(db: Session, project_id: int) -> tuple[list[Document], bytes]:
    pool = [document_of(*text) for text in read_note(db, project_id, _POOL).get("texts", ())]
    return pool, db.scalar(select(Note.data).where(Note.project_id == project_id, Note.name == _STATE)) or b""


def _label_shard(job: JobContext, context: ProjectContext, run: _Run, part: int) -> None:
    project_id, kind = job.project_id, context.kind
    with job.runtime.store.session() as db:
        pool, data = _load(db, project_id)
        if not (pool and data and part in _unlabelled_shards(db, project_id, run)):
            return
    places = drawn(len(pool), Plan(**run.plan).cache, run.round)[part - 1 :: run.shards]
    documents = [pool[at] for at in places]
    rows = [
        [
            (None if one.value is None else kind.to_row(document, one.value), float(one.certainty))
            for document, one in zip(documents, guess(kind, model, documents), strict=True)
        ]
        for model in load_models(data)
    ]
    with job.lease.session() as db:
        if _holds(db, project_id, run):
            write_note(db, project_id, run.guesses_note(part), {"places": places, "rows": rows})
            if not _unlabelled_shards(db, project_id, run):
                enqueue(db, Job(project_id, JOB))


def _holds(db: Session, project_id: int, run: _Run) -> bool:
    """Whether the run is still at this round."""
    now = read_note(db, project_id, _RUN)
    return (now.get("name"), now.get("round")) == (run.name, run.round)


def _teach_round(job: JobContext, context: ProjectContext, run: _Run) -> str | None:
    project_id, kind, plan = job.project_id, context.kind, Plan(**run.plan)
    with job.lease.session() as db:
        if waiting := _unlabelled_shards(db, project_id, run):
            for part in waiting:
                enqueue(db, Job(project_id, JOB, part))
            return None
        pool, data = _load(db, project_id)
        shards = [read_note(db, project_id, run.guesses_note(part)) for part in range(1, run.shards + 1)]
    with job.runtime.store.session() as db:
        examples, seeds = _examples(db, context)
    cotraining = Cotraining(_trainers(context, pool), seeds, plan)
    by_place = {at: rows for shard in shards for at, *rows in zip(shard["places"], *shard["rows"], strict=True)}
    places = drawn(len(pool), plan.cache, run.round)
    guesses = [
        [Prediction(row and kind.from_row(pool[at], row), sure) for at in places for row, sure in [by_place[at][own]]]
        for own in range(len(cotraining.trainers))
    ]
    with job.stage(JOB):
        state = cotraining.teach(load_state(kind, pool, data), [pool[at] for at in places], guesses)
        disputes = sorted([*run.disputes, *_disputes(context, pool, places, guesses)], reverse=True)
        following = replace(run, round=state.round, disputes=disputes[: context.batch(len(examples))])
        if state.round == plan.rounds:
            return _finish(job, context, run, cotraining, state, {pool[at]: rate for rate, at in following.disputes})
        data = dump_state(cotraining, pool, state)
    with job.lease.session() as db:
        if _holds(db, project_id, run):
            _next_round(db, project_id, following, data)
    return None


def _disputes(
    context: ProjectContext, pool: Sequence[Document], places: Sequence[int], guesses: Guesses[Any]
) -> list[list[Any]]:
    rates = (
        [disagreement([[] if one.value is None else context.kind.parts(pool[at], one.value) for one in ballot]), at]
        for at, *ballot in zip(places, *guesses, strict=True)
    )
    return [[rate, at] for rate, at in rates if rate > 0]


def _finish(
    job: JobContext,
    context: ProjectContext,
    run: _Run,
    cotraining: Cotraining[Any],
    state: State[Any],
    disputed: dict[Document, float],
) -> str | None:
    """People have gone on labelling meanwhile, and tasks may have changed or gone."""
    project = context.project
    with job.runtime.store.session() as db:
        labels = load_labels(db, context)
        given = load_extras(db, context, labels, Source.GIVEN)
        free = set(_split_pool(db, context)[0]).intersection(int(document.id) for document in state.taught[0])
        unchanged = set(load_documents(db, project.id, [*free]))
    machine = [one for one in cotraining.examples(state.taught[0]) if one.document in unchanged - disputed.keys()]
    model = context.trainer.fit([*given, *machine, *labels], state.models[0])
    names = " and ".join(str(trainer.config.learner) for trainer in cotraining.trainers)
    reasons = {int(text.id): f"{names} disagree on {rate:.0%} of it" for text, rate in disputed.items()}
    with job.lease.session() as db:
        if not _holds(db, project.id, run):
            return None
        now = db.get_one(Project, project.id)
        revise(now, 1)
        project.revision += 1  # The model's, which equals the project's only if no label has come since.
        now.candidate = version = add_model(db, context, model, JOB, len(labels))
        replace_machine_labels(db, context, machine, reasons, version)
        abandon_run(db, project.id)
        enqueue(db, Job(project.id, JobName.ROUND))
    return f"co-trained {names}: model {version} on {len(labels)} labels and {len(machine)} machine labels"
