"""The settings of a run. Their defaults depend on which learner is the stronger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from statistics import mean
from typing import Any

from tutee.core.data import Document
from tutee.training.trainer import Trainer

_SMALLEST_CACHE = 30
_TEXTS_FOR_A_LABEL = 50
_WORDS_FOR_A_TEXT = 35  # Of longer texts, proportionally fewer are drawn.


@dataclass(frozen=True)
class CotrainingSettings:
    rounds: int
    cache: int  # Texts drawn in a round.
    select: str = "surer"
    share: float = 0.9  # Of the cache, for the methods that rank.
    threshold: float | None = None  # For the methods that have one; None is the method's own.
    weight: float = 0.3  # Of a machine's label, where a person's has 1.
    one_way: bool = False  # Only the first learner is taught.

    @property
    def texts(self) -> int:
        return self.rounds * self.cache


_EQUALS = CotrainingSettings(rounds=10, cache=300)
# Whatever the best learner says is worth learning, and it has nothing to learn back.
_FROM_THE_BEST = CotrainingSettings(rounds=10, cache=2500, select="top", share=1.0, weight=0.5, one_way=True)
# The best learner is mostly its own teacher, so it must be choosy.
_BEST_ALONE = CotrainingSettings(rounds=3, cache=1000, share=0.5)
# Its partner may be a rule learner, whose certainty is only an order and cannot be set against a probability.
_FOR_THE_BEST = replace(_BEST_ALONE, select="agreement")


def usual_settings(trainers: Sequence[Trainer[Any]]) -> CotrainingSettings:
    """The defaults for these learners, given an ample pool."""
    first_is_strong, *others = (trainer.learner.capabilities.strong for trainer in trainers)
    if first_is_strong:
        return _FOR_THE_BEST if others else _BEST_ALONE
    return _FROM_THE_BEST if any(others) else _EQUALS


def make_settings(
    trainers: Sequence[Trainer[Any]], pool: int, labelled: Sequence[Document], **given: Any
) -> CotrainingSettings:
    """Fill in defaults for the settings that are not given. `pool` is the number of unlabelled texts."""
    usual = usual_settings(trainers)
    length = max(mean(len(trainers[0].kind.words(document)) for document in labelled), _WORDS_FOR_A_TEXT)
    texts = max(1, min(pool, _TEXTS_FOR_A_LABEL * len(labelled), int(usual.texts * _WORDS_FOR_A_TEXT / length)))
    cache = given.get("cache") or max(ceil(texts / given.get("rounds", usual.rounds)), min(texts, _SMALLEST_CACHE))
    return replace(replace(usual, rounds=ceil(texts / cache), cache=cache), **given)
