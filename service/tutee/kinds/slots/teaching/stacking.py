"""Logistic regression over a few options, from measures of each option and from cues that hold for the whole case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import logsumexp

Doubles = NDArray[np.float64]
Cells = NDArray[np.bool_]


class Takes(StrEnum):
    """How many of its options a case takes."""

    ONE = "one"
    ONE_OR_NONE = "one or none"
    ANY = "any"


class Cue(NamedTuple):
    """Something that holds of a case. It has a weight for all options alike and one for each, with these spreads."""

    name: str
    shared_spread: float
    own_spread: float


class Cases(NamedTuple):
    measures: Doubles  # (cases, options, measures)
    cues: Sequence[Sequence[Cue]]


@dataclass(frozen=True)
class Stacker:
    takes: Takes
    slopes: list[float]  # One for each measure.
    cues: dict[str, list[float]]  # By name: what the cue adds to the score of each option.

    def probabilities(self, cases: Cases) -> Doubles:
        names = dict.fromkeys(cue.name for cues in cases.cues for cue in cues if cue.name in self.cues)
        added = np.array([self.cues[name] for name in names]).reshape(len(names), cases.measures.shape[1])
        scores = cases.measures @ np.array(self.slopes) + _indicators(cases, _numbered(names)) @ added
        probabilities: Doubles = np.exp(scores - _log_totals(scores, self.takes))
        return probabilities


class Fitted(NamedTuple):
    stacker: Stacker
    loss: float  # The negative log of the likelihood times the prior.


def fit_stacker(takes: Takes, cases: Cases, right: Cells, known: Cells, means: Doubles, spreads: Doubles) -> Fitted:
    """The likeliest weights under Gaussian priors. `means` and `spreads` are the slopes'; a cue's mean is zero.

    `right` and `known` are (cases, options). An option that is not known says nothing either way.
    """
    cues = list(dict.fromkeys(cue for some in cases.cues for cue in some))
    indicators = _indicators(cases, _numbered(dict.fromkeys(cue.name for cue in cues)))
    options = cases.measures.shape[1]
    shared, own = np.array([cue[1:] for cue in cues]).reshape(-1, 2).T[:, :, None]

    def weights(point: Doubles) -> tuple[Doubles, Doubles]:
        """The slopes and the cues' weights. The optimiser's point has them in the priors' units."""
        of_cues = point[len(means) :].reshape(len(cues), 1 + options)
        return means + spreads * point[: len(means)], shared * of_cues[:, :1] + own * of_cues[:, 1:]

    def loss(point: Doubles) -> tuple[float, Doubles]:
        slopes, added = weights(point)
        scores = np.where(known, cases.measures @ slopes + indicators @ added, -1e4)
        totals = _log_totals(scores, takes)
        residuals = np.exp(scores - totals) - right
        by_cue = indicators.T @ residuals
        of_cues = np.hstack([shared * by_cue.sum(axis=1, keepdims=True), own * by_cue])
        gradient = np.concatenate([spreads * np.tensordot(residuals, cases.measures, 2), of_cues.ravel()])
        return float(totals.sum() - scores[right].sum() + point @ point / 2), gradient + point

    point = np.zeros(len(means) + len(cues) * (1 + options))
    if len(right):
        point = minimize(loss, point, jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-6}).x
    slopes, added = weights(point)
    by_name = dict(zip((cue.name for cue in cues), added.round(4).tolist(), strict=True))
    return Fitted(Stacker(takes, slopes.tolist(), by_name), loss(point)[0])


def _numbered(names: Mapping[str, None]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


def _indicators(cases: Cases, columns: Mapping[str, int]) -> csr_array:
    rows = [[columns[cue.name] for cue in cues if cue.name in columns] for cues in cases.cues]
    indices = np.array([column for row in rows for column in row], np.int64)
    return csr_array((np.ones(len(indices)), indices, np.cumsum([0, *map(len, rows)])), (len(rows), len(columns)))


def _log_totals(scores: Doubles, takes: Takes) -> Doubles:
    """What normalises the scores. Taking none has the score 0."""
    totals: Doubles = scores if takes == Takes.ANY else logsumexp(scores, axis=1, keepdims=True)
    return totals if takes == Takes.ONE else np.logaddexp(totals, 0)
