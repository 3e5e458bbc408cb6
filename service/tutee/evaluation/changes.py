"""Two measures of how one model differs from an earlier one: on the check tasks, and over the pool."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.evaluation.snapshots import Counts, Snapshot


class Paired(NamedTuple):
    """Cross-fitted scores on the same check tasks, in 0-100."""

    checks: int
    before: float
    after: float
    error: float  # The standard error of their difference.

    @property
    def gain(self) -> float:
        return self.after - self.before


class Churn(NamedTuple):
    """Each figure is a share, in 0-100, of the parts that the two models predict for the same unlabelled texts."""

    parts: int
    changed: float  # Predicted by only one of them.
    lean: float  # The new parts less the dropped ones, each counted by its own model's certainty.


def paired(before: Snapshot, after: Snapshot) -> Paired:
    """Compare two models on the checks that the earlier one knew of, and whose labels have stayed as they were."""
    names = [
        name for name in before.checks if name in after.checks and before.labels.get(name) == after.labels.get(name)
    ]
    targets = sorted(before.by_target.keys() & after.by_target.keys())  # Each weighs alike, as in the score.
    scores, influences = [], []
    for snapshot in (before, after):
        figures = [_f1(counts, names) for counts in [snapshot.by_target[t] for t in targets] or [snapshot.checks]]
        scores.append(fmean(score for score, _ in figures))
        influences.append(np.mean([influence for _, influence in figures], axis=0))
    return Paired(len(names), scores[0], scores[1], float(np.linalg.norm(influences[1] - influences[0])))


def _f1(counts: Mapping[str, Counts], names: Sequence[str]) -> tuple[float, NDArray[np.float64]]:
    """The F1 on some checks, in 0-100, and each one's influence on it."""
    rows = np.array([counts.get(name, (0, 0, 0)) for name in names], float)
    true_positives, predicted, gold = rows.reshape(-1, 3).T
    parts = max(1.0, (predicted + gold).sum())
    score = float(200 * true_positives.sum() / parts)
    return score, (200 * true_positives - score * (predicted + gold)) / parts


def churn(before: Snapshot, after: Snapshot) -> Churn:
    """Compare two models' predictions for the unlabelled texts that both have probed."""
    parts = 0
    dropped: list[float] = []
    added: list[float] = []
    for name, old in before.probe.items():
        if (new := after.probe.get(name)) is not None:
            parts += len(old) + len(new)
            dropped += [certainty for part, certainty in old.items() if part not in new]
            added += [certainty for part, certainty in new.items() if part not in old]
    share = 100 / max(parts, 1)
    return Churn(parts // 2, share * (len(dropped) + len(added)), 2 * share * (sum(added) - sum(dropped)))
