"""How likely each label of a finished corpus is to be wrong, so that the likeliest errors are looked at first.

Two sorts of evidence are added up: that of a model that did not learn from the item, and that of the other items, which
mark the same words in another way or are near-copies with another label. A model that can weigh a given label does so
part by part. Of any other, the opinion is that of `contradictions.py`.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from math import log
from typing import Any

from tutee.core.data import Example, Part, Prediction
from tutee.core.learner import WeighsLabels
from tutee.core.suspicion import Finding, Suspicion
from tutee.evaluation.contradictions import EVEN_ODDS, ContradictionFinder
from tutee.evaluation.crossfit import Fold, make_folds, predict_labels
from tutee.evaluation.label_issues import contrast, near_copies, passed_over, worst_first
from tutee.evaluation.variation import Variation, find_variations
from tutee.kinds.base import BaseKind
from tutee.training.trainer import Trainer

_FEWEST_ITEMS = 30  # For a model to be worth asking.
_FOLDS, _FOLDS_OF_MANY, _MANY = 5, 3, 1500
_NOTHING_AGAINST = -8.0  # The weight of a label that nothing speaks against.
_SUREST = 1e-5
# The log odds that a model needs, for each sort of difference, before the label is as likely wrong as the model is.
_OTHER_LABEL = 4.5  # It has another label in the same place.
_ATTACHMENT = 3.0  # Only one of them has a phrase that extends a like one, as a noun phrase does by a modifier.
_LONE_PART, _CROSSING = 8.0, 9.0
_HARD_TEXT = 0.5  # Taken off for the log of the number of differences.
_VARIATION = 0.5  # The share of its weight that adds to a model's verdict on the same words.
_VARIATION_ALONE = 5.0  # Taken off its weight where no model bears it out.
_NEAR_COPY = 1.0  # Likewise, since a few words can rightly change a label.
_NAMED_FROM, _SHOWN_FROM = -4.0, 1.0  # The weights from which a model's difference and a variation are told of.
_STRIKING = 3.0  # A variation that is told of even where its neighbours differ and the model is content.
_MOST_SHOWN = 3


def corpus_folds(items: Sequence[Example[Any]], extras: Sequence[Example[Any]] = ()) -> list[Fold]:
    """Deal the items into folds. Every model also learns from the `extras`."""
    if len(items) + len(extras) < _FEWEST_ITEMS:
        return []
    return make_folds([*extras, *items], items, _FOLDS if len(items) < _MANY else _FOLDS_OF_MANY)


def judge_fold(trainer: Trainer[Any], items: Sequence[Example[Any]], fold: Fold) -> dict[str, Finding]:
    """Train a fold's model, and give its verdict on each item that was held out, by id."""
    kind, model = trainer.kind, trainer.fit(fold.training)
    if isinstance(model, WeighsLabels):
        weighed = zip(fold.held_out, model.part_chances(fold.held_out), strict=True)
        return {item.document.id: weigh_parts(kind, item, chances) for item, chances in weighed}
    finder = ContradictionFinder(trainer, items, items)
    return {
        item.document.id: _contradiction(kind, finder, item, guess)
        for item, guess in predict_labels(kind, model, fold.held_out)
    }


def suspicions(
    trainer: Trainer[Any], items: Sequence[Example[Any]], verdicts: Mapping[str, Finding]
) -> dict[str, Suspicion]:
    """All the evidence on each item, by id. Items need not have a model's verdict yet."""
    kind = trainer.kind
    issues = {issue.name: issue for issue in worst_first(near_copies(trainer, items), passed_over(trainer, items))}
    found = {}
    for item, variations in zip(items, find_variations(kind, items), strict=True):
        verdict, issue = verdicts.get(item.document.id), issues.get(item.document.id)
        findings = [verdict] if verdict and verdict.reason else []
        told = [one for one in variations if _is_worth_telling(one, verdict)]
        findings += [_finding(kind, item, one) for one in told[:_MOST_SHOWN]]
        weight = verdict.weight if verdict else _NOTHING_AGAINST
        borne_out = [one.weight for one in variations if verdict and verdict.words in (None, one.place)]
        weight += _VARIATION * max([0.0, *borne_out])
        weight = max([weight, *(one.weight - _VARIATION_ALONE for one in variations)])
        if issue:
            findings.append(Finding(log(issue.chance / max(1 - issue.chance, _SUREST)), issue.reason))
            weight = max(weight, findings[-1].weight - _NEAR_COPY) + _VARIATION
        found[item.document.id] = Suspicion(weight, findings, verdict)
    return found


def weigh_parts(kind: BaseKind[Any], item: Example[Any], chances: Mapping[Part, float]) -> Finding:
    """A verdict from a model's chances of the label's own parts, and of those that it would have instead.

    It rests on the one place that looks most like a person's slip. A label that the model differs from in many places
    is more often a hard text than a wrong one.
    """
    document = item.document
    own = kind.fine_parts(document, item.value)
    differing = [part for part, chance in chances.items() if (chance < 0.5) == (part in own)]
    if not differing:
        return Finding(_NOTHING_AGAINST)
    words = dict(zip([*own, *differing], kind.words_under(document, [*own, *differing]), strict=True))
    places: defaultdict[Hashable, list[Part]] = defaultdict(list)
    for part in differing:
        places[part.place].append(part)

    def odds(part: Part) -> float:
        """The model's log odds against what the label says of a part."""
        against = min(1 - _SUREST, 1 - chances[part] if part in own else chances[part])
        return log(against / (1 - against))

    def weight(parts: Sequence[Part]) -> float:
        extra, (start, end) = [part for part in parts if part in own], words[parts[0]] or (0, 0)
        if 0 < len(extra) < len(parts):
            return max(map(odds, extra)) - _OTHER_LABEL
        if any(start < s < end < e or s < start < e < end for s, e in filter(None, map(words.get, differing))):
            return max(map(odds, parts)) - _CROSSING
        alike = (words[part] for part in own if part.label == parts[0].label)
        if any(s == start and e < end for s, e in filter(None, alike)):
            return 2 * (max(map(odds, parts)) - _ATTACHMENT)
        return max(map(odds, parts)) - _LONE_PART

    ranked = sorted(places.values(), key=weight, reverse=True)
    total = max(weight(ranked[0]) - _HARD_TEXT * log(len(places)), _NOTHING_AGAINST)
    named = [parts for parts in ranked[:_MOST_SHOWN] if weight(parts) > max(_NAMED_FROM, weight(ranked[0]) - 3)]
    if not named:
        return Finding(total, words=words[ranked[0][0]])
    sides = [([p for p in parts if p in own], [p for p in parts if p not in own]) for parts in named]
    differences = dict.fromkeys(contrast(kind, document, mine, "the model has", document, its) for mine, its in sides)
    reason = f"A model trained without it disagrees: {'; '.join(differences)}."
    return Finding(total, reason, [own.index(part) for mine, _ in sides for part in mine], words[ranked[0][0]])


def _contradiction(
    kind: BaseKind[Any], finder: ContradictionFinder, item: Example[Any], guess: Prediction[Any]
) -> Finding:
    if guess.value is None:
        return Finding(_NOTHING_AGAINST)
    own, guessed = (kind.fine_parts(item.document, value) for value in (item.value, guess.value))
    weight, reason = finder.opinion(item, guess)
    if not reason:  # Of such labels, the one that the model cannot confirm comes first.
        return Finding(_NOTHING_AGAINST + (1.0 if set(own) != set(guessed) else -guess.certainty))
    marks = [at for at, part in enumerate(own) if part not in guessed]
    return Finding(max(weight - EVEN_ODDS, _NOTHING_AGAINST + 1), reason, marks)


def _is_worth_telling(variation: Variation, verdict: Finding | None) -> bool:
    """Many words are rightly marked in several ways. So once a model has spoken, it takes more than that."""
    if variation.weight < _SHOWN_FROM:
        return False
    if verdict is None or variation.same_neighbours or variation.weight >= _STRIKING:
        return True
    return bool(verdict.reason) and verdict.words in (None, variation.place)


def _finding(kind: BaseKind[Any], item: Example[Any], variation: Variation) -> Finding:
    own = kind.fine_parts(item.document, item.value)
    return Finding(variation.weight, variation.reason, [own.index(part) for part in variation.parts], variation.place)
