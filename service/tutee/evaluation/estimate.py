"""The score on the check tasks, with its 95% interval.

The parts of one text are right or wrong together, so the score's variance comes from a jackknife over the texts. That
gives the number of independent trials that the checks are worth, at most the number of their parts, and the interval is
Wilson's for so many trials, with Student's t in place of the normal quantile. It keeps its width when no check is
wrong, which a bootstrap does not.

A cross-fitted model has a few labels less than the model that it stands for, so the upper bound gets a small allowance.
It also lacks the only label of a check's near-copies, since strategies spend no second label on those. Where the pool
has such copies, the model has learned them from that very check, so for the upper bound the check counts as right.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import harmonic_mean, pvariance
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from tutee.core.data import Document, Example, Json
from tutee.core.scoring import Tally

if TYPE_CHECKING:
    from tutee.training.trainer import Trainer

FEWEST_CHECKS = 10  # Below this there is no figure,
FIRM_CHECKS = 20  # and below this it is marked as rough.

_FEWEST_PARTS = 5
_JACKKNIFE_GROUPS = 100
_ALLOWANCE = 0.05  # Of the errors that are left at the upper bound.


class Interval(NamedTuple):
    """A score and its bounds, in 0-100."""

    score: float
    low: float
    high: float


class LabelScore(TypedDict):
    score: float
    precision: float
    recall: float
    support: int


@dataclass(frozen=True)
class Estimate:
    """A model's figures on the check tasks, in 0-100. Most models of store format 1 have only the first four."""

    score: float
    low: float
    high: float
    checks: int
    precision: float | None = None
    recall: float | None = None
    labels: dict[str, LabelScore] = field(default_factory=dict)
    targets: Json = field(default_factory=dict)  # As in the kind's report, where a project learns several things.
    unfamiliar: float | None = None  # The score on the checks with no near-copy among the labels, where many have one.


def make_estimate(
    trainer: Trainer[Any],
    checks: Sequence[Example[Any]],
    guesses: Sequence[Any],
    learned: Iterable[Document],
    pool: Iterable[Document],
) -> Estimate | None:
    """Sum up the guesses at the check tasks. None if they are too few.

    `learned` are the texts of the model's examples, and `pool` is a sample of the unlabelled ones.
    """
    kind, resources = trainer.kind, trainer.resources
    tallies = [kind.tally(check, guess, resources) for check, guess in zip(checks, guesses, strict=True)]
    if (bounds := interval(tallies)) is None:
        return None
    key_of_learned = {document: kind.near_key(document, resources) for document in learned}
    among_labels = Counter(key_of_learned.values())
    in_pool = {kind.near_key(document, resources) for document in pool}
    unfamiliar, at_best = [], []
    for check, tally in zip(checks, tallies, strict=True):
        key, is_learned = kind.near_key(check.document, resources), check.document in key_of_learned
        is_alone = among_labels[key] == is_learned
        if is_alone:
            unfamiliar.append(tally)
        taught_its_copies = is_alone and is_learned and key in in_pool
        at_best.append(kind.tally(check, check.value, resources) if taught_its_copies else tally)
    bounds = bounds._replace(high=max(bounds.high, (interval(at_best) or bounds).high))
    report = kind.report(checks, guesses, resources)
    total = Tally.total(tallies).report()
    worth_telling = FEWEST_CHECKS <= len(unfamiliar) <= 0.8 * len(tallies)
    return Estimate(
        *bounds,
        checks=len(tallies),
        precision=total["precision"],
        recall=total["recall"],
        labels=report["labels"],
        targets=report.get("targets", {}),
        unfamiliar=Tally.total(unfamiliar).score if worth_telling else None,
    )


def interval(tallies: Sequence[Tally]) -> Interval | None:
    """The score of the tasks' tallies, with its bounds. None if the tasks are too few, or hold too little to score."""
    from scipy.special import stdtrit  # Slow to import, and the status needs only this module's types.

    total = Tally.total(tallies)
    if len(tallies) < FEWEST_CHECKS or total.gold.total() < _FEWEST_PARTS:
        return None
    share = total.score / 100
    parts = [(predicted + gold) / 2 for _, predicted, gold in total.target_counts.values()]
    trials = len(parts) * harmonic_mean(parts)  # A mean over targets is little surer than its thinnest one.
    if (variance := jackknife_variance(jackknife_scores(tallies)) / 100**2) > 0:
        trials = min(trials, share * (1 - share) / variance)
    low, high = wilson(share, max(trials, 1), float(stdtrit(len(tallies) - 1, 0.975)))
    high += _ALLOWANCE * (1 - high)
    return Interval(total.score, max(0.0, min(100 * low, total.score)), min(100.0, max(100 * high, total.score)))


def jackknife_scores(tallies: Sequence[Tally]) -> list[float]:
    """The score with each task left out in turn. Many tasks are left out in groups, which bounds the cost."""
    count = min(len(tallies), _JACKKNIFE_GROUPS)
    groups = [Tally.total(tallies[start::count]) for start in range(count)]
    return [Tally.total(groups[:left_out] + groups[left_out + 1 :]).score for left_out in range(count)]


def jackknife_variance(figures: Sequence[float]) -> float:
    """The variance of a figure, from its values with each group left out."""
    return (len(figures) - 1) * pvariance(figures)


def wilson(share: float, trials: float, quantile: float) -> tuple[float, float]:
    pull = quantile**2 / trials
    reach = quantile * sqrt(share * (1 - share) / trials + pull / (4 * trials))
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)
