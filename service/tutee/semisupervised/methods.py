"""Selection methods: which of its labels of the cache a teacher hands to its student.

`top` is from Steedman et al., "Bootstrapping Statistical Parsers from Small Datasets" (2003). `above`, `difference`
and `intersection` are from their "Example Selection for Bootstrapping Statistical Parsers" (2003). A score here is the
model's certainty, where theirs was a parse's probability, which favours short sentences.

Under `surer` and `agreement` the teacher of each text is whichever learner is more certain of it, and both learn that
label. Where certainties are calibrated, those labels are better than either learner's own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutee.core.errors import TuteeError
from tutee.semisupervised.settings import CotrainingSettings

Numbers = NDArray[np.float64]
Chosen = NDArray[np.bool_]


class Scores(NamedTuple):
    """Each in 0-1, with one number for each text of the cache."""

    teacher: Numbers
    student: Numbers
    agreement: Numbers


class Method(NamedTuple):
    choose: Callable[[Scores, float], Chosen]
    threshold: float | None = None  # Its default. A method without one takes the share instead.
    compares: bool = True  # Whether it needs two learners.
    by_the_surer: bool = False


def _highest(scores: Numbers, share: float) -> Chosen:
    chosen = np.zeros(len(scores), bool)
    chosen[np.argsort(-scores, kind="stable")[: max(1, round(share * len(scores)))]] = True
    return chosen


def _top(scores: Scores, share: float) -> Chosen:
    return _highest(scores.teacher, share)


def _above(scores: Scores, threshold: float) -> Chosen:
    return scores.teacher >= threshold


def _difference(scores: Scores, threshold: float) -> Chosen:
    return scores.teacher - scores.student > threshold


def _intersection(scores: Scores, share: float) -> Chosen:
    return _highest(scores.teacher, share) & _highest(-scores.student, share)


def _agreement(scores: Scores, threshold: float) -> Chosen:
    return scores.agreement >= threshold


METHODS = {
    "surer": Method(_top, compares=False, by_the_surer=True),
    "top": Method(_top, compares=False),
    "above": Method(_above, threshold=0.8, compares=False),
    "difference": Method(_difference, threshold=0.0),
    "intersection": Method(_intersection),
    "agreement": Method(_agreement, threshold=0.9, by_the_surer=True),
}


def check_method(name: str, learners: int) -> None:
    """Raise unless the method exists and works with so many learners."""
    if name not in METHODS:
        raise TuteeError(f"There is no selection method {name!r}. Choose from {', '.join(METHODS)}.")
    if METHODS[name].compares and learners < 2:
        alone = ", ".join(other for other, method in METHODS.items() if not method.compares)
        raise TuteeError(f"The method {name} compares two learners. Name a second one, or choose from {alone}.")


def select(settings: CotrainingSettings, student: int, certainties: Numbers, agreement: Numbers) -> dict[int, int]:
    """Choose the places in the cache of the texts to teach, each with its teacher.

    `certainties` has a row for each learner. A label that its teacher has no faith in at all, such as a parse in
    fragments, is never chosen.
    """
    method = METHODS[settings.select]
    learners, texts = certainties.shape
    teachers = certainties.argmax(axis=0) if method.by_the_surer else np.full(texts, learners - 1 - student)
    scores = Scores(certainties[teachers, np.arange(texts)], certainties[student], agreement)
    threshold = method.threshold if settings.threshold is None else settings.threshold
    chosen = method.choose(scores, settings.share if method.threshold is None else threshold or 0.0)
    return {at: int(teachers[at]) for at in np.flatnonzero(chosen & (scores.teacher > 0)).tolist()}
