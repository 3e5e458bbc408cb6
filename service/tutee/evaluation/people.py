"""Judging people: against the consensus on the tasks that they share, and against models on those that they do not.

The models that judge a person learn only from the others, so they cannot have learned the person's faults. They make
errors of their own, so the same models also predict labels of the others that they did not learn. What counts is the
difference. Each model is trained without a third of the others' latest labels.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from tutee.consensus.ballots import LEAD, Vote
from tutee.consensus.habits import Comparison, Habit, find_habits
from tutee.consensus.polls import Poll
from tutee.core.data import Document, Example, Part
from tutee.core.scoring import Tally
from tutee.evaluation.crossfit import Fold, Predicted, make_folds, predict_folds
from tutee.evaluation.estimate import Interval, interval
from tutee.evaluation.snapshots import certainties
from tutee.kinds.base import BaseKind
from tutee.training.trainer import Trainer

FEWEST_LABELS = 15  # Of a person, and of the others, for models to judge by.
JUDGED_LABELS = 100  # A person's latest.
_HELD_OUT = 150
_FOLDS = 3
_TRAINING_CHARACTERS = 80_000
_SURE_SHARE = 0.6  # Of the predicted parts, the surest so many are held against people.
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Assessment:
    """What some evidence says of one person."""

    accuracy: Interval | None
    tasks: int
    habits: list[Habit]


def judge_by_consensus(kind: BaseKind[Any], ruled: Iterable[tuple[Poll[Any], str]]) -> dict[int, Assessment]:
    """Judge everyone who has an opinion in some polls, each given with its ruling."""
    comparisons, tallies = defaultdict(list), defaultdict(list)
    for poll, ruling in ruled:
        document, (value, _) = poll.document, poll.merge(ruling)
        sure = [] if value is None else kind.parts(document, value)
        disputed = [part for part, vote in zip(poll.contested, ruling, strict=True) if vote == Vote.UNKNOWN]
        reference = _quoted(kind, document, sure if poll.ballot.is_whole else sure + disputed)
        for opinion in (opinion for opinion in poll.opinions if opinion.voter != LEAD):
            marked = _quoted(kind, document, kind.parts(document, opinion.value))
            label = Example(document, opinion.value)
            known = {part: words for part, words in reference.items() if kind.knows(label, part)}
            weights = {part: 1.0 for part in sure if part in known}
            comparisons[opinion.voter].append(Comparison(document.id, marked, known, weights))
            # Their own vote must not vouch for them, so in a pair or a dispute a colleague stands for the consensus.
            colleague = next(other.value for other in poll.opinions if other is not opinion)
            truth = kind.parts(document, colleague) if len(poll.opinions) == 2 or Vote.UNKNOWN in ruling else sure
            tallies[opinion.voter].append(Tally.of((part for part in truth if kind.knows(label, part)), [*marked]))

    assessments = {}
    for person, own in comparisons.items():
        tasks = {comparison.task for comparison in own}
        others = [one for other, its in comparisons.items() if other != person for one in its if one.task in tasks]
        assessments[person] = Assessment(interval(tallies[person]), len(own), find_habits(own, others, "the consensus"))
    return assessments


def judge_by_models(
    trainer: Trainer[Any], own: Sequence[Example[Any]], others: Sequence[Example[Any]], given: Sequence[Example[Any]]
) -> Assessment:
    """Judge a person's latest labels. `others` are those that they had no hand in. Both come oldest first."""
    own = own[-JUDGED_LABELS:]
    training = _latest([*given, *others])
    folds = make_folds(training, others[-min(_HELD_OUT, len(training)) :], _FOLDS)
    folds = [Fold([*fold.held_out, *own[at :: len(folds)]], fold.training) for at, fold in enumerate(folds)]
    return judge_predictions(trainer, predict_folds(trainer, folds), {label.document.id for label in own})


def judge_predictions(trainer: Trainer[Any], predicted: Sequence[Predicted], own_ids: set[str]) -> Assessment:
    """Judge the labels with these ids, beside the rest."""
    kind = trainer.kind
    guessed = [
        {
            part: certainty
            for part, certainty in certainties(kind, label.document, prediction).items()
            if kind.knows(label, part)
        }
        for label, prediction in predicted
    ]
    ranked = sorted((certainty for parts in guessed for certainty in parts.values()), reverse=True)
    least = ranked[int(_SURE_SHARE * len(ranked))] if ranked else 1.0
    own: list[Comparison] = []
    others: list[Comparison] = []
    for (label, _), parts in zip(predicted, guessed, strict=True):
        document = label.document
        marked = _quoted(kind, document, kind.parts(document, label.value))
        sure = {part: certainty for part, certainty in parts.items() if certainty >= least}
        (own if document.id in own_ids else others).append(
            Comparison(document.id, marked, _quoted(kind, document, parts), sure)
        )
    tallies = [
        kind.tally(label, prediction.value, trainer.resources)
        for label, prediction in predicted
        if label.document.id in own_ids
    ]
    return Assessment(interval(tallies), len(own), find_habits(own, others, "a model"))


def _latest(examples: Sequence[Example[Any]]) -> Sequence[Example[Any]]:
    """As many of the last examples as train quickly, but enough to learn from."""
    sizes = accumulate(len(example.document.text) for example in reversed(examples))
    return examples[-max(4 * FEWEST_LABELS, sum(size <= _TRAINING_CHARACTERS for size in sizes)) :]


def _quoted(kind: BaseKind[Any], document: Document, parts: Iterable[Part]) -> dict[Part, str]:
    return {part: kind.describe(document, part)[:_LONGEST_QUOTE] for part in parts}
