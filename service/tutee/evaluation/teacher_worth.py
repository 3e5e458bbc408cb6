"""What a teacher is worth: its own score, and a model's with and without it, on the same check tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, sqrt
from typing import TYPE_CHECKING, Any

from tutee.core.data import Example
from tutee.core.scoring import Tally
from tutee.evaluation.estimate import FIRM_CHECKS, Interval, interval, jackknife_scores, jackknife_variance

if TYPE_CHECKING:
    from tutee.training.trainer import Trainer

NEGLIGIBLE = 2.0  # Points.
_QUANTILE = 1.28  # One-sided, at 90%.


@dataclass(frozen=True)
class Worth:
    """Scores are in 0-100, on the targets that the teacher answers."""

    checks: int
    teacher: Interval
    with_teacher: Interval
    alone: Interval
    error: float  # The standard error of the gain.

    @property
    def gain(self) -> float:
        return self.with_teacher.score - self.alone.score

    @property
    def needed(self) -> bool | None:
        """False once the gain is surely negligible, True while it is surely there, and else None."""
        if self.checks >= FIRM_CHECKS and self.gain + _QUANTILE * self.error < NEGLIGIBLE:
            return False
        return True if self.gain - _QUANTILE * self.error > 0 else None


def twin_of[A](check: Example[A]) -> Example[A]:
    """The check without its teacher's answer, under an id of its own."""
    return replace(check, document=check.document._replace(id=f"{check.document.id} alone", teacher=None))


def like_the_pool[A](checks: Sequence[Example[A]], share: float) -> list[Example[A]]:
    """The checks, with twins for any answered ones beyond the `share` of the pool that the teacher has answered."""
    answered = [check.document for check in checks if check.document.teacher]
    surplus = set(answered[ceil(share * len(checks)) :])
    return [twin_of(check) if check.document in surplus else check for check in checks]


def teacher_worth(
    trainer: Trainer[Any], checks: Sequence[Example[Any]], labels: Sequence[Example[Any]], guesses: Mapping[str, Any]
) -> Worth | None:
    """Compare on the checks that have a teacher's answer. `guesses` are a model's, for them and their twins, by id."""
    kind, resources = trainer.kind, trainer.resources
    rows = [
        [kind.tally(check, guess, resources) for guess in (answer, guesses[check.document.id], guesses[twin])]
        for check, answer in kind.teacher_guesses(checks, labels, resources)
        if check.document.id in guesses and (twin := twin_of(check).document.id) in guesses
    ]
    of_teacher, taught, untaught = ([row[column] for row in rows] for column in range(3))
    teacher, with_teacher, alone = map(interval, (of_teacher, taught, untaught))
    if not (teacher and with_teacher and alone):
        return None
    return Worth(len(rows), teacher, with_teacher, alone, _error(taught, untaught))


def _error(taught: Sequence[Tally], untaught: Sequence[Tally]) -> float:
    gains = [one - other for one, other in zip(jackknife_scores(taught), jackknife_scores(untaught), strict=True)]
    return sqrt(jackknife_variance(gains))
