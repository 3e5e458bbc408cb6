"""Replaying labelled data as a pool, to measure the labels that a strategy saves."""

import io
import time
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

from rich.console import Console

from tutee.core.data import Example, Json
from tutee.core.errors import TuteeError
from tutee.core.scoring import Tally
from tutee.evaluation.effort import Pace
from tutee.library.consulting import Consultant
from tutee.library.inputs import Data, StrPath, prepare_trainer, split_options
from tutee.library.monitor import LOGGING, Monitor
from tutee.selection import check_strategy
from tutee.simulation import report
from tutee.simulation.curves import Curve
from tutee.simulation.experiment import Split, Trial, compare, make_splits
from tutee.simulation.replay import Plan
from tutee.training.configuring import committee_members
from tutee.training.model_info import ModelInfo
from tutee.training.trainer import Trainer, make_trainer

_DEFAULT_TRIALS = 5


@dataclass(frozen=True, repr=False)
class Simulation:
    """The learning curve of each strategy. It prints as tables, and in a notebook it draws itself."""

    metric: str
    curves: dict[str, Curve]

    def rows(self) -> list[Json]:
        """A row for each strategy and round, as `tutee simulate --json` prints them."""
        return [row for name, curve in self.curves.items() for row in curve.rows(name)]

    def plot(self, path: StrPath) -> None:
        """Draw the curves in a file: .png, .svg or .pdf."""
        report.figure(self.curves, self.metric).savefig(Path(path), dpi=130)

    def __repr__(self) -> str:
        text = io.StringIO()
        console = Console(file=text, highlight=False, markup=False, width=200, force_jupyter=False)
        for table in report.tables(self.curves, self.metric):
            console.print(table, "")
        return text.getvalue()

    def _repr_html_(self) -> str:
        image = io.BytesIO()
        report.figure(self.curves, self.metric).savefig(image, format="png", dpi=130)
        source = f"data:image/png;base64,{b64encode(image.getvalue()).decode()}"
        return f'<img alt="Learning curves" style="max-width: 100%" src="{source}"><pre>{escape(repr(self))}</pre>'


def simulate(
    kind: str,
    train: Data,
    test: Data | None = None,
    *,
    strategy: str | Sequence[str] = "auto",
    baseline: bool = True,
    bootstrap: int = 10,
    budget: int = 300,
    trials: int | None = None,
    folds: int | None = None,
    checks: bool = True,
    shortlist: int | None = None,
    score_every: int = 1,
    pace: str | Sequence[float] | None = None,
    jobs: int = 1,
    labelled: Data | None = None,
    monitor: Monitor = LOGGING,
    **options: Any,
) -> Simulation:
    """Replay `train` as a pool, with each strategy and in random order. Score on `test`, or else on held-out folds.

    The options are those of `tutee simulate`. More than one job needs a script's `if __name__ == "__main__":` guard.
    """
    if test is not None and folds:
        raise TuteeError("--folds takes its test examples from TRAIN. Leave out either TEST or --folds.")
    if budget < bootstrap:
        raise TuteeError(f"--budget {budget} is less than --bootstrap {bootstrap}, which it includes. Raise it.")
    seconds = Pace() if pace is None else Pace.of(pace)
    listed = strategy if isinstance(strategy, str) else ",".join(strategy)
    asked = [name.strip() for name in listed.split(",")]
    names = list(dict.fromkeys([*asked, report.BASELINE] if baseline else asked))
    teacher = Consultant(options, monitor)
    reader, config = split_options(kind, options, monitor, [one for name in names for one in committee_members(name)])
    for name in names:
        check_strategy(make_trainer(replace(config, strategy=name)))
    pool, held_out, head_start = map(reader.examples, (train, test, labelled))

    started = time.process_time()
    trainer = prepare_trainer(config, [*head_start, *pool], [example.document for example in held_out], monitor)
    encoding_seconds = time.process_time() - started
    config = trainer.config
    teacher.open(trainer, ModelInfo.of(trainer, [*head_start, *pool]).labels)
    # The teacher is shown the head start alone, since the pool's labels are not known yet.
    held_out, head_start, pool = (teacher.examples(some, head_start) for some in (held_out, head_start, pool))
    _report_teacher(trainer, held_out or pool, pool, monitor)
    splits = [Split(pool, held_out)] if held_out else make_splits(pool, folds or _DEFAULT_TRIALS, config.seed)
    plan = Plan(min(budget, *(len(split.pool) for split in splits)), bootstrap, checks, shortlist)
    runs = [
        Trial(replace(config, seed=(config.seed + n) % 2**32), splits[n % len(splits)], plan, head_start, score_every)
        for n in range(trials or folds or _DEFAULT_TRIALS)
    ]
    monitor.inform(
        f"Learner {config.learner}, encoder {config.encoder}; trials: {len(runs)}, labels: up to {plan.budget:,}. "
        f"Encoding took {encoding_seconds:.1f} CPU s, which no round includes."
    )
    with monitor.progress("Simulating") as progress:
        results = compare(names, runs, jobs, progress)
    metric = trainer.resources.schema.metric or trainer.kind.metric
    return Simulation(metric, {name: Curve(points, seconds) for name, points in results.items()})


def _report_teacher(
    trainer: Trainer[Any], test: Sequence[Example[Any]], labels: Sequence[Example[Any]], monitor: Monitor
) -> None:
    kind, resources = trainer.kind, trainer.resources
    if pairs := kind.teacher_guesses(test, labels, resources):
        score = Tally.total(kind.tally(*pair, resources) for pair in pairs).score
        monitor.inform(f"The teacher itself scores {score:.1f}, on the {len(pairs):,} test texts that it answered.")
