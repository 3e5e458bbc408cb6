"""Learners that teach each other on unlabelled text."""

from collections.abc import Sequence
from dataclasses import fields, replace
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from tutee.core.data import Json
from tutee.core.errors import TuteeError
from tutee.core.matrix_threads import one_matrix_thread
from tutee.library.inputs import Data, StrPath, name_of, prepare_trainer, split_options
from tutee.library.model import Model
from tutee.library.monitor import LOGGING, Monitor
from tutee.semisupervised.cotraining import Cotraining
from tutee.semisupervised.methods import METHODS, check_method
from tutee.semisupervised.pool import shuffled, teachable
from tutee.semisupervised.run import Point, Run
from tutee.semisupervised.settings import CotrainingSettings, make_settings
from tutee.training.model_info import ModelInfo

_ROUNDS_SCORED = 10


class CotrainingResult(NamedTuple):
    model: Model  # The first learner's, from the best round.
    curve: Sequence[Point]
    best: Point


@one_matrix_thread
def cotrain(
    kind: str,
    labelled: Data,
    unlabelled: Data,
    *,
    learners: str | Sequence[str],
    dev: Data | None = None,
    exclude: Sequence[Data] = (),
    score_every: int | None = None,
    checkpoint: StrPath | None = None,
    monitor: Monitor = LOGGING,
    **options: Any,
) -> CotrainingResult:
    """Train one or two learners on `labelled`, and let them label the texts of `unlabelled` for each other.

    The options are those of `tutee cotrain`. A run saves itself in the file `checkpoint`, and goes on from there.
    """
    names = list(dict.fromkeys(map(str.strip, learners.split(",") if isinstance(learners, str) else learners)))
    if not 1 <= len(names) <= 2:
        raise TuteeError(f"--learners names {len(names)} learners. Give two, or one that teaches itself.")
    given = {
        field.name: value
        for field in fields(CotrainingSettings)
        if (value := options.pop(field.name, None)) is not None
    }
    reader, config = split_options(kind, options | {"learner": names[0]}, monitor, names)
    examples, held_out = reader.examples(labelled), reader.examples(dev)
    texts = [item.document for item in reader.pool(unlabelled)]
    known = [example.document for example in examples]
    barred = [one.document for one in held_out] + [item.document for data in exclude for item in reader.pool(data)]
    trainers = [prepare_trainer(replace(config, learner=name), examples, [], monitor) for name in names]

    settings = make_settings(trainers, len(texts), known, **given)
    _check_selection(settings.select, given, len(names))
    pool = teachable(trainers[0], shuffled(texts, config.seed), known, barred, settings.texts)
    if not pool:
        raise TuteeError(
            f"{name_of(unlabelled)} has no usable text that is neither labelled nor held out. Give other texts."
        )
    settings = make_settings(trainers, len(pool), known, **given)
    monitor.inform(
        f"{' with '.join(names)}: {len(examples):,} labelled examples and {len(pool):,} of {len(texts):,} unlabelled "
        f"texts, in {settings.rounds} rounds of {settings.cache:,}, selected by {settings.select}, "
        f"at weight {settings.weight}."
    )
    for trainer in trainers:
        with monitor.progress("Encoding") as progress:
            trainer.encode(pool, progress)

    run = Run(
        Cotraining(trainers, examples, settings), pool, held_out, score_every or ceil(settings.rounds / _ROUNDS_SCORED)
    )
    saved = Path(checkpoint) if checkpoint else None
    if saved and saved.exists():
        if run.resume(saved):
            monitor.inform(f"Resuming after round {run.curve[-1].round}.")
        else:
            monitor.warn(f"Starting afresh: {saved} is damaged, or is of a run with other files or options.")
    for number, taught, score in run.rounds(saved):
        scored = "" if score is None else f", {reader.kind.metric} {score:.1f}"
        monitor.inform(f"Round {number} of {settings.rounds}: {taught:,} machine labels{scored}.")
    return CotrainingResult(Model(trainers[0], run.model, ModelInfo.of(trainers[0], examples)), run.curve, run.best)


def _check_selection(method: str, given: Json, learners: int) -> None:
    check_method(method, learners)
    own, other = ("share", "threshold") if METHODS[method].threshold is None else ("threshold", "share")
    if other in given:
        raise TuteeError(f"The method {method} has no --{other}. Set its --{own}, or --select another.")
