"""When to stop: what the rest of the pool, and the next 100 labels, can be expected to add.

History is kept in steps of 15% more labels, so the advice does not depend on how often models are evaluated. The pace
of learning is read from three things:

- Predictions on unlabelled texts that changed over the last three steps, less those that changed over the last one.
  The difference leaves out the flicker that any two fits show, and is about the points gained (compare Bloodgood and
  Vijay-Shanker 2009, who stop when successive models agree).
- The mistakes that the model still expects to make on those texts. They fall smoothly where the changes are jumpy, so
  the two are joined by their geometric mean.
- The curve's slope, paired on the check tasks, weighed against those two by its standard error.

The pace is then projected as a power law. Stopping is advised when the whole of the remaining pool would add little. A
label that is so rare that it hardly moves the score is not noticed.
"""

from dataclasses import dataclass
from enum import StrEnum
from math import log, sqrt
from statistics import fmean
from typing import NamedTuple

from tutee.evaluation.changes import churn, paired
from tutee.evaluation.gate import FEWEST_PAIRED
from tutee.evaluation.snapshots import Snapshot

_GROWTH, _SHORTEST_STEP, _STEPS_BACK = 1.15, 15, 3
_FEWEST_PARTS = 50
_MENDED = 0.35  # The share of its expected mistakes that a model loses as its labels grow e-fold.
_FLICKER = 0.25  # At least this share of a step's changes counts as learning.
_DECAY = 0.6  # The pace falls as the labels to this power.
_LITTLE = 1.5  # In points: it leaves room for error within 2.
_NEXT = 100


class Pace(NamedTuple):
    """How fast learning went in the last steps, in points for an e-fold growth of the labels."""

    labels: float  # At which the paces held: the middle of the steps looked back on.
    changed: float
    pool_pace: float
    check_pace: float | None
    check_error: float


@dataclass(frozen=True)
class History:
    """The last few steps of a project's learning."""

    anchors: tuple[Snapshot, ...] = ()  # The ends of the last steps.
    paces: tuple[Pace, ...] = ()  # The last two.

    def after(self, snapshot: Snapshot) -> History:
        """The history with this snapshot, if it ends a step. When many labels have been removed, it begins again."""
        count = len(snapshot.labels)
        if not self.anchors or count * _GROWTH < (last := len(self.anchors[-1].labels)) or not last:
            return History((snapshot,))
        if count < max(_GROWTH * last, last + _SHORTEST_STEP):
            return self
        pace = _measure_pace(self.anchors[0], self.anchors[-1], snapshot) if len(self.anchors) == _STEPS_BACK else None
        return History((*self.anchors, snapshot)[-_STEPS_BACK:], (*self.paces[-1:], pace) if pace else self.paces)


class Recommendation(StrEnum):
    """Whether to go on labelling. The values are public."""

    UNKNOWN = "unknown"
    CONTINUE = "continue"
    STOP = "stop"


@dataclass(frozen=True)
class Advice:
    advice: Recommendation
    summary: str
    churn: float | None = None  # The share of predictions that the last step changed, in 0-100.
    slope: float | None = None  # Points for 100 labels of late, on the check tasks.
    gain: float | None = None  # Points to expect from the next 100.


NOTHING_LEFT = Advice(Recommendation.UNKNOWN, "Nothing is left to label.")


def advise(history: History, labelled: int, unlabelled: int, tripped: bool = False) -> Advice:
    """Say whether labelling the rest of the pool is worth it."""
    if tripped:
        return Advice(Recommendation.UNKNOWN, "There is no advice while the gate holds the newest models back.")
    if not unlabelled:
        return NOTHING_LEFT
    if not history.paces or not labelled:
        return Advice(
            Recommendation.UNKNOWN, "Too early to say: it takes several rounds of labels, and a pool to watch them on."
        )
    last = history.paces[-1]
    pace = fmean(_combined(each) * (each.labels / labelled) ** _DECAY for each in history.paces)

    def gain(more: int) -> float:
        return float(pace * (1 - (labelled / (labelled + more)) ** _DECAY) / _DECAY)

    soon, rest = gain(min(_NEXT, unlabelled)), gain(unlabelled)
    slope = None if last.check_pace is None else last.check_pace * _NEXT / last.labels
    summary = f"The latest labels changed {last.changed:.1f}% of the predictions. "
    if unlabelled > _NEXT:
        summary += (
            f"Expect about {soon:.1f} points from the next {_NEXT} labels, and {rest:.1f} from all that are left."
        )
    else:
        summary += f"Expect about {rest:.1f} points from the {unlabelled} tasks that are left."
    stop = rest < _LITTLE and len(history.paces) > 1
    summary += " That is little, so you could stop." if stop else " More labels are still worth it."
    return Advice(Recommendation.STOP if stop else Recommendation.CONTINUE, summary, last.changed, slope, soon)


def _measure_pace(first: Snapshot, last: Snapshot, now: Snapshot) -> Pace | None:
    long, short, checks = churn(first, now), churn(last, now), paired(first, now)
    if long.parts < _FEWEST_PARTS:
        return None
    span = log(len(now.labels) / len(first.labels))
    lasting = max(long.changed - short.changed, _FLICKER * short.changed) / span
    expected_mistakes = 100 * fmean([1 - sure for parts in now.probe.values() for sure in parts.values()] or [1])
    return Pace(
        labels=sqrt(len(now.labels) * len(first.labels)),
        changed=short.changed,
        pool_pace=sqrt(lasting * _MENDED * expected_mistakes),
        check_pace=checks.gain / span if checks.checks >= FEWEST_PAIRED else None,
        check_error=max(checks.error, 10 / sqrt(max(checks.checks, 1))) / span,
    )


def _combined(pace: Pace) -> float:
    """Weigh the checks' pace against the pool's, taken to be right to within half of itself and half a point."""
    if pace.check_pace is None:
        return pace.pool_pace
    variance = (0.5 + pace.pool_pace / 2) ** 2
    trust = variance / (variance + pace.check_error**2)
    return max(0.0, pace.pool_pace + trust * (pace.check_pace - pace.pool_pace))
