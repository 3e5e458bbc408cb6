"""The gate: is a new model clearly worse than the best recent one?

Careless labels do a little damage each round, so the comparison is with the best, not the last. Two kinds of evidence
are added up, each in units of its usual noise:

- the loss on the check tasks, paired, and only on those labelled before the best model, since later ones may be
  careless too;
- the lean of the churn over the pool. A model that learns swaps unsure predictions for surer ones, and a damaged one
  gives up what the best was sure of. A few check tasks cannot show a loss of ten points clearly; hundreds of unlabelled
  texts can.

A model that does better on the check tasks is never stopped by the pool. A deliberate change in how to label looks
just like damage, until the old check tasks are relabelled too.
"""

from enum import StrEnum
from typing import NamedTuple

from tutee.evaluation.changes import churn, paired
from tutee.evaluation.snapshots import Snapshot

FEWEST_PAIRED = 10
_LEAST_ERROR = 1.5  # In points. Where few checks differ, their own spread says too little.
_LEAN_NOISE = 1.5
_FEWEST_PARTS = 50  # In the last few tasks of a pool, one change of mind is a large share, so it counts for less.
_TRIPS, _RECOVERS = 3.0, 1.5
_OUTGROWN = 1.5  # With so many times its labels, a model takes the best's place unless it looks worse.


class GateVerdict(StrEnum):
    """What the gate made of a model. The values are public."""

    SKIPPED = "skipped"
    PASSED = "passed"
    TRIPPED = "tripped"


class GateResult(NamedTuple):
    verdict: GateVerdict
    summary: str
    new_best: bool  # Whether later models are to be compared with this one.
    suspects: tuple[str, ...] = ()  # The labels that were added or changed in between.

    @property
    def tripped(self) -> bool:
        return self.verdict == GateVerdict.TRIPPED


def judge(best: Snapshot | None, new: Snapshot, tripped: bool = False) -> GateResult:
    """Compare a new model with the best one. `tripped` is whether the last verdict was."""
    if best is None:
        summary = f"The gate was skipped: model {new.model} has no earlier one to compare with."
        return GateResult(GateVerdict.SKIPPED, summary, new_best=True)
    checks, pool = paired(best, new), churn(best, new)
    if checks.checks < FEWEST_PAIRED:
        summary = (
            f"The gate was skipped: it needs {FEWEST_PAIRED} check tasks that were labelled before model "
            f"{best.model} and have not changed since, and has {checks.checks}."
        )
        return GateResult(GateVerdict.SKIPPED, summary, new_best=True)
    lean = pool.lean * min(1, pool.parts / _FEWEST_PARTS)
    harm = -checks.gain / max(checks.error, _LEAST_ERROR) - lean / _LEAN_NOISE
    figures = f"{checks.after:.1f} against {checks.before:.1f} on the same {checks.checks} check tasks"
    if pool.parts:
        figures += f", and {pool.changed:.0f}% of the predictions changed"
    grown = len(new.labels) >= _OUTGROWN * len(best.labels)
    # No model can beat one that is perfect on the checks, so a tie must not keep the gate shut for ever.
    tie_counts = not grown and new.labels != best.labels
    if (checks.gain < 0 or (checks.gain == 0 and tie_counts)) and harm >= (_RECOVERS if tripped else _TRIPS):
        suspects = tuple(name for name, stamp in new.labels.items() if best.labels.get(name) != stamp)
        summary = (
            f"Model {new.model} is clearly worse than model {best.model}: {figures}. Model {best.model} serves "
            f"instead, unless another is pinned, until a new one recovers. {_advice(best, new, len(suspects))}"
        )
        return GateResult(GateVerdict.TRIPPED, summary, new_best=False, suspects=suspects)
    outgrown = grown and harm < _RECOVERS
    summary = f"Model {new.model} is not clearly worse than model {best.model}: {figures}."
    return GateResult(GateVerdict.PASSED, summary, new_best=harm <= 0 or outgrown)


def judge_handover(best: Snapshot | None, slow: Snapshot, learner: str, tuned: bool = False) -> GateResult:
    """Compare a slow learner's model with the quick learner's best, on the check tasks alone.

    Two learners' certainties are not on one scale, so the pool says nothing. The quick model is at hand and fresher, so
    less evidence holds the slow one back than would trip the gate. Fine-tuning can go wrong unseen,
    so a `tuned` model does not serve without the comparison.
    """
    name = f"The tuned model {slow.model}" if tuned else f"Model {slow.model} of {learner}"
    if best is None or (checks := paired(best, slow)).checks < FEWEST_PAIRED:
        if tuned:
            summary = (
                f"{name} is held back until it can be compared on {FEWEST_PAIRED} check tasks that it has not learned. "
                "Keep labelling, or queue some with `tutee audit`."
            )
            return GateResult(GateVerdict.TRIPPED, summary, new_best=False)
        summary = f"{name} serves without a comparison, which needs {FEWEST_PAIRED} check tasks."
        return GateResult(GateVerdict.SKIPPED, summary, new_best=False)
    figures = f"{checks.after:.1f} against {checks.before:.1f} for model {best.model}, on {checks.checks} check tasks"
    if -checks.gain >= _RECOVERS * max(checks.error, _LEAST_ERROR):
        return GateResult(GateVerdict.TRIPPED, f"{name} is held back: it scores {figures}.", new_best=False)
    return GateResult(GateVerdict.PASSED, f"{name} serves: it scores {figures}.", new_best=False)


def _advice(best: Snapshot, new: Snapshot, suspects: int) -> str:
    removed = len(best.labels.keys() - new.labels.keys())
    advice = f"Look over the {suspects} labels that came in between." if suspects else "No label came in between."
    return f"{advice} {removed} earlier labels were removed." if removed else advice
