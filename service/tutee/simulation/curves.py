"""What the trials say: mean curves with 95% intervals, their areas, the savings against a baseline, paired t-tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from tutee.core.data import Json
from tutee.evaluation.effort import Pace
from tutee.simulation.experiment import Point

Numbers = NDArray[np.float64]

COSTS = ("examples", "words", "seconds")
UNAIDED = "unaided_seconds"  # What the same labels would take with no suggestions.
_COUNTS = ("examples", "words", "parts", "edits")
_STEPS = 200  # At which two curves are compared.
_DEFAULT_PACE = Pace()
_RESAMPLES = 1000


class Saving(NamedTuple):
    """What a strategy and the baseline each spend to reach one score."""

    cost: float
    baseline_cost: float
    interval: tuple[float, float] | None  # Of the share saved. A resample that misses the score counts as -inf.

    @property
    def share(self) -> float:
        return 1 - self.cost / self.baseline_cost


class Curve:
    """One strategy's learning curve: each field of `Point` and the modelled times, as an array of trials by rounds."""

    def __init__(self, trials: Sequence[Sequence[Point]], pace: Pace = _DEFAULT_PACE) -> None:
        self.fields: dict[str, Numbers] = {
            name: np.array([[getattr(point, name) for point in trial] for trial in trials], np.float64)
            for name in (*_COUNTS, "score", "round_cpu_s")
        }
        for name, edits in (("seconds", "edits"), (UNAIDED, "parts")):
            amounts = (self.fields[count] for count in ("examples", "words", edits))
            self.fields[name] = np.vectorize(pace.seconds)(*amounts)
        self.pace = pace
        names = sorted({name for trial in trials for point in trial for name in point.targets})
        self.targets: dict[str, Numbers] = {
            name: np.array([[point.targets.get(name, 0.0) for point in trial] for trial in trials])
            for name in (names if len(names) > 1 else ())
        }
        self.scores = self.fields["score"]

    def mean(self, field: str) -> Numbers:
        means: Numbers = self.fields[field].mean(axis=0)
        return means

    def areas(self) -> Numbers:
        """Each trial's area under its curve, over the range of examples: a mean score."""
        examples = self.mean("examples")
        if len(examples) == 1:
            return self.scores[:, 0]
        return np.asarray(np.trapezoid(self.scores, examples, axis=1) / (examples[-1] - examples[0]))

    def rows(self, strategy: str) -> list[Json]:
        """A row for each round, with the means over the trials and the score's 95% interval."""
        means = {field: self.mean(field).tolist() for field in self.fields}
        return [
            {
                "strategy": strategy,
                **{name: round(means[name][n]) for name in (*_COUNTS, "seconds", UNAIDED)},
                "score": round(score, 2),
                "low": None if reach is None else round(max(score - reach, 0.0), 2),
                "high": None if reach is None else round(min(score + reach, 100.0), 2),
                "round_cpu_s": round(means["round_cpu_s"][n], 3),
            }
            | self._target_scores(n)
            for n, (score, reach) in enumerate(zip(means["score"], map(margin, self.scores.T), strict=True))
        ]

    def _target_scores(self, n: int) -> Json:
        means = {name: round(float(scores[:, n].mean()), 2) for name, scores in self.targets.items()}
        return {"targets": means} if means else {}


def margin(values: Numbers) -> float | None:
    """Half the width of the 95% t interval of the values' mean; None for a single value."""
    if len(values) < 2:
        return None
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))


def paired_p_value(values: Numbers, baseline: Numbers) -> float | None:
    """A two-tailed paired t-test. None where it is undefined: with one trial, or the same difference in all."""
    differences = values - baseline
    if np.ptp(differences) < 1e-9:
        return None
    statistic = differences.mean() / differences.std(ddof=1) * np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(statistic)))


def leads(curve: Curve, baseline: Curve, cost: str) -> Numbers:
    """For each trial, the area between two curves as a mean lead in score, over the costs that both curves cover."""
    found = []
    for trial in range(len(curve.scores)):
        both = [(one.fields[cost][trial], one.scores[trial]) for one in (curve, baseline)]
        steps = np.linspace(max(costs[0] for costs, _ in both), min(costs[-1] for costs, _ in both), _STEPS)
        found.append(np.mean(np.interp(steps, *both[0]) - np.interp(steps, *both[1])))
    return np.array(found, np.float64)


def cost_to_reach(costs: Numbers, scores: Numbers, target: float) -> float | None:
    """Where a curve first gets to `target`, by straight lines between its rounds."""
    reached = np.flatnonzero(scores >= target - 1e-9)
    if not len(reached):
        return None
    around = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return float(np.interp(target, scores[around], costs[around]))


def saving(curve: Curve, baseline: Curve, cost: str, level: float = 1.0, baseline_cost: str = "") -> Saving | None:
    """What a strategy saves in reaching `level` times the baseline's final score. None if its mean curve never does.

    The baseline is charged only up to where it first gets there, in `baseline_cost` if that is another measure. The
    interval is a bootstrap over paired trials.
    """

    def spent(trials: NDArray[np.int64]) -> tuple[float, float] | None:
        target = level * float(baseline.scores[trials, -1].mean())
        ours, theirs = (
            cost_to_reach(one.fields[field][trials].mean(axis=0), one.scores[trials].mean(axis=0), target)
            for one, field in ((curve, cost), (baseline, baseline_cost or cost))
        )
        return (ours, theirs) if ours is not None and theirs else None

    count = len(curve.scores)
    if not (costs := spent(np.arange(count))):
        return None
    if count < 2:
        return Saving(*costs, None)
    resampled = map(spent, np.random.default_rng(0).integers(count, size=(_RESAMPLES, count)))
    shares = sorted(1 - pair[0] / pair[1] if pair else -np.inf for pair in resampled)
    return Saving(*costs, (shares[_RESAMPLES // 40], shares[-_RESAMPLES // 40]))
