"""Paired trials of several strategies, spread over processes."""

import multiprocessing
import random
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tutee.core.config import TrainingConfig
from tutee.core.data import Example
from tutee.core.errors import TuteeError
from tutee.core.learner import Progress
from tutee.core.matrix_threads import one_matrix_thread
from tutee.core.scoring import Tally
from tutee.simulation.replay import Plan, Round, label_counts, replay
from tutee.training.trainer import make_trainer

Examples = Sequence[Example[Any]]


class Split(NamedTuple):
    pool: Examples
    test: Examples


class Point(NamedTuple):
    """A trial's state after one round."""

    examples: int
    words: int
    parts: int
    edits: int
    score: float
    round_cpu_s: float
    targets: Mapping[str, float] = {}  # The score of each, where a text has more than spans.


@dataclass(frozen=True)
class Trial:
    """One run of the loop, with one strategy and one seed."""

    config: TrainingConfig  # With its encoder settled.
    split: Split
    plan: Plan
    head_start: Examples = ()
    score_every: int = 1

    @property
    def rounds(self) -> int:
        return len(label_counts(self.plan, self.config.batch, len(self.split.pool)))


def make_splits(examples: Examples, folds: int, seed: int) -> list[Split]:
    """Split the examples for cross-validation: each is tested on in just one fold."""
    if len(examples) < folds:
        raise TuteeError(f"{len(examples)} examples cannot make {folds} folds. Give a test file or fewer --folds.")
    shuffled = random.Random(seed).sample(examples, len(examples))
    return [
        Split([example for n, example in enumerate(shuffled) if n % folds != fold], shuffled[fold::folds])
        for fold in range(folds)
    ]


def measure(round_: Round, test: Examples) -> Point:
    """Score a round's model, and count what its labels cost."""
    trainer = round_.context.trainer
    labelled = round_.labelled
    guesses = round_.context.model.predict([example.document for example in test])
    tallies = (
        trainer.kind.tally(example, guess.value, trainer.resources)
        for example, guess in zip(test, guesses, strict=True)
    )
    total = Tally.total(tallies)
    return Point(
        examples=len(labelled),
        words=sum(len(trainer.kind.words(example.document)) for example in labelled),
        parts=sum(len(trainer.kind.parts(example.document, example.value)) for example in labelled),
        edits=round_.edits,
        score=total.score,
        round_cpu_s=round_.cpu_seconds,
        targets={name: target["score"] for name, target in total.report().get("targets", {}).items()},
    )


@one_matrix_thread
def run_trial(trial: Trial, on_round: Callable[[], None] = lambda: None) -> list[Point]:
    """Replay one trial, and return its learning curve."""
    trainer = make_trainer(trial.config)
    rounds = trial.rounds
    points = []
    trainer.encode([example.document for example in trial.split.pool])  # So that no round pays for reading the cache.
    for number, round_ in enumerate(replay(trainer, trial.split.pool, trial.plan, trial.head_start)):
        if number % trial.score_every == 0 or number == rounds - 1:
            points.append(measure(round_, trial.split.test))
        on_round()
    return points


def compare(
    strategies: Sequence[str], trials: Sequence[Trial], jobs: int = 1, progress: Progress = lambda done, total: None
) -> dict[str, list[list[Point]]]:
    """For each strategy, each trial's curve. The result does not depend on `jobs`, times aside."""
    runs = [replace(trial, config=replace(trial.config, strategy=name)) for name in strategies for trial in trials]
    total = sum(run.rounds for run in runs)
    if min(jobs, len(runs)) > 1:
        curves = _run_in_processes(runs, jobs, lambda done: progress(done, total))
    else:
        done = iter(range(1, total + 1))
        curves = [run_trial(run, lambda: progress(next(done), total)) for run in runs]
    return {name: curves[n * len(trials) : (n + 1) * len(trials)] for n, name in enumerate(strategies)}


def _run_in_processes(runs: Sequence[Trial], jobs: int, report: Callable[[int], None]) -> list[list[Point]]:
    context = multiprocessing.get_context("spawn")
    rounds_done = context.Value("i", 0)
    with ProcessPoolExecutor(min(jobs, len(runs)), context, _share, (rounds_done,)) as processes:
        try:
            futures = [processes.submit(run_trial, run, _count_round) for run in runs]
            waiting = set(futures)
            while waiting:
                finished, waiting = wait(waiting, 0.2, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                report(rounds_done.value)
        finally:
            rounds_done.value = _STOP  # After an error or Ctrl+C, the other trials end with their round.
            processes.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


_STOP = -1
_rounds_done: Any = None  # In a worker: the count that it shares with the others.


def _share(rounds_done: Any) -> None:
    global _rounds_done
    _rounds_done = rounds_done


def _count_round() -> None:
    with _rounds_done.get_lock():
        if _rounds_done.value == _STOP:
            raise TuteeError("The simulation was stopped.")
        _rounds_done.value += 1
