"""What labelling costs in time: so many seconds for each task, for each word read and for each edit made."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tutee.core.data import Part
from tutee.core.errors import TuteeError

FEWEST_TIMED = 20  # Tasks that it takes to fit a pace.
_SPREAD = 0.4  # Of the logarithm of a task's time. One that is much further from its modelled time counts for less.


class Pace(NamedTuple):
    """The seconds that each step of labelling takes. The defaults are assumptions, which `fit_pace` replaces."""

    task: float = 2.0
    word: float = 0.3
    edit: float = 3.0

    @classmethod
    def of(cls, given: str | Sequence[float]) -> Pace:
        """Read a user's three numbers, which may be one string with commas."""
        try:
            seconds = [float(number) for number in (given.split(",") if isinstance(given, str) else given)]
        except ValueError:
            seconds = []
        if len(seconds) != len(cls._fields) or min(seconds) < 0 or not 0 < sum(seconds) < math.inf:
            raise TuteeError(f"--pace takes the seconds for a task, a word and an edit, as in {cls()}, not {given}.")
        return cls(*seconds)

    def __str__(self) -> str:
        return ",".join(f"{round(seconds, 2):g}" for seconds in self)

    def seconds(self, tasks: float, words: float, edits: float) -> float:
        return self.task * tasks + self.word * words + self.edit * edits


class TimedTask(NamedTuple):
    words: int
    edits: int
    seconds: float


def count_edits(suggested: Iterable[Part], labelled: Iterable[Part]) -> int:
    """The parts that were added, removed or given another label. With no suggestion, every part is added."""
    before, after = Counter(suggested), Counter(labelled)
    removed, added = (Counter(part.place for part in parts.elements()) for parts in (before - after, after - before))
    return (removed | added).total()


def fit_pace(timed: Sequence[TimedTask]) -> Pace:
    """The pace that best explains how long some tasks took.

    Times are skewed, and now and then a task is left open over lunch, so the fit is robust and in logarithms. What the
    tasks cannot tell apart, such as a task from its words where all are equally long, keeps the default proportions.
    """
    from scipy.optimize import least_squares

    amounts = np.array([(1, task.words, task.edits) for task in timed], np.float64)
    taken, usual = np.log([task.seconds for task in timed]), np.array(Pace())

    def residuals(changes: np.ndarray) -> np.ndarray:
        errors = (np.log(amounts @ (usual * np.exp(changes))) - taken) / _SPREAD
        return np.append(errors, (changes - changes.mean()) / 2)

    start = np.full(len(usual), np.median(taken - np.log(amounts @ usual)))
    return Pace(*(usual * np.exp(least_squares(residuals, start, loss="cauchy").x)).tolist())
