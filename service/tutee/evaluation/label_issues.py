"""Label issues: labels that may be wrong, as found by comparing them with one another or with a trusted model."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from enum import StrEnum
from math import prod
from typing import Any, NamedTuple

import regex

from tutee.core.data import Document, Example, Part, Prediction
from tutee.kinds.base import BaseKind
from tutee.training.trainer import Trainer

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_QUOTED_PARTS, _QUOTED_CHARACTERS = 3, 50


class IssueCause(StrEnum):
    """The values are public."""

    CONTRADICTED = "contradicted"
    NEAR_COPY = "near-copy"
    DISAGREEMENT = "disagreement"
    PASSED_OVER = "passed-over"


class Comparison(NamedTuple):
    """A label beside a trusted model's prediction."""

    agreement: float  # Their F1, in 0-1.
    reason: str
    chance: float  # Roughly, that the label is wrong; 0 where the model's usual errors explain the difference.


class LabelIssue(NamedTuple):
    name: str  # The document's id.
    chance: float  # Roughly, that the label is wrong.
    cause: IssueCause
    reason: str
    other: str | None = None  # The near-copy.


def worst_first(*sources: Iterable[LabelIssue]) -> list[LabelIssue]:
    """Join the issues into one for each text. Several causes make it worse, and their reasons are joined."""
    by_name = defaultdict(list)
    for issue in sorted((issue for source in sources for issue in source), key=_worst_first_key):
        by_name[issue.name].append(issue)
    joined = (
        issues[0]._replace(
            chance=1 - prod(1 - issue.chance for issue in issues),
            reason=" ".join(issue.reason for issue in issues),
            other=next((issue.other for issue in issues if issue.other), None),
        )
        for issues in by_name.values()
    )
    return sorted(joined, key=_worst_first_key)


def disagreement(kind: BaseKind[Any], chosen: Example[Any], others: Sequence[Example[Any]]) -> LabelIssue | None:
    """Compare a label with other people's of the same text. It is worse as more of them differ, and differ more."""
    rivals = [(other, sides) for other in others if any(sides := _differences(kind, chosen, other))]
    if not rivals:
        return None
    rival, (mine, theirs) = max(rivals, key=lambda pair: sum(map(len, pair[1])))
    size = len(kind.parts(chosen.document, chosen.value)) + len(kind.parts(rival.document, rival.value))
    chance = len(rivals) / (len(others) + 1) + 0.3 * (len(mine) + len(theirs)) / size / len(others)
    difference = contrast(kind, chosen.document, mine, "another has", rival.document, theirs)
    return LabelIssue(chosen.document.id, chance, IssueCause.DISAGREEMENT, f"Its annotators disagree: {difference}.")


def near_copies(trainer: Trainer[Any], labels: Sequence[Example[Any]]) -> list[LabelIssue]:
    """Labels that differ from the commonest among their near-copies; on a tie, both sides."""
    groups: dict[Hashable, list[Example[Any]]] = defaultdict(list)
    for label in labels:
        groups[trainer.kind.near_key(label.document, trainer.resources)].append(label)
    return [issue for group in groups.values() if len(group) > 1 for issue in _odd_ones(trainer.kind, group)]


def passed_over(trainer: Trainer[Any], labels: Sequence[Example[Any]]) -> list[LabelIssue]:
    """Labels with a part that is beyond the learner's limits, which is as often as not a slip of the mouse."""
    return [LabelIssue(name, 0.5, IssueCause.PASSED_OVER, remark) for name, remark in trainer.passed_over(labels)]


def against_trusted(
    kind: BaseKind[Any], label: Example[Any], prediction: Prediction[Any], version: int, usual: float
) -> Comparison:
    """Compare a label with a model that did not learn it, and whose F1 with right labels is usually `usual`, in 0-1."""
    if prediction.value is None:
        return Comparison(usual, f"Model {version} has no answer for this text.", 0.0)
    document = label.document
    labelled, predicted = (known_parts(kind, document, value, label) for value in (label.value, prediction.value))
    if labelled == predicted:
        return Comparison(1.0, f"Model {version} agrees with it.", 0.0)
    agreement = 2 * (labelled & predicted).total() / (labelled.total() + predicted.total())
    difference = contrast(kind, document, [*labelled - predicted], "the model has", document, [*predicted - labelled])
    is_contradicted = bool(predicted) and agreement < usual / 2
    reason = f"Model {version}, from before the gate tripped, has another answer: {difference}."
    return Comparison(agreement, reason, 0.9 * (1 - agreement) if is_contradicted else 0.0)


def in_words(kind: BaseKind[Any], label: Example[Any]) -> str:
    """A label's first few parts, for a table cell."""
    return _quoted(kind, label.document, kind.parts(label.document, label.value)) or "nothing"


def contrast(
    kind: BaseKind[Any],
    document: Document,
    mine: Sequence[Part],
    other_has: str,
    other: Document,
    theirs: Sequence[Part],
) -> str:
    """The parts that only one side has, in words."""
    if not theirs:
        return f"only this label has {_quoted(kind, document, mine)}"
    if not mine:
        return f"{other_has} {_quoted(kind, other, theirs)}, which this label lacks"
    if (said := _quoted(kind, document, mine)) == (answered := _quoted(kind, other, theirs)):
        return f"{other_has} {answered} in another way"
    return f"this label has {said} where {other_has} {answered}"


def words_in(text: str) -> list[str]:
    words: list[str] = _WORD.findall(text.casefold())
    return words


def known_parts(kind: BaseKind[Any], document: Document, value: Any, *labels: Example[Any]) -> Counter[Part]:
    """The parts of a value that the annotators of all these labels could have chosen."""
    return Counter(part for part in kind.parts(document, value) if all(kind.knows(label, part) for label in labels))


def _worst_first_key(issue: LabelIssue) -> float:
    return -issue.chance


def _differences(kind: BaseKind[Any], one: Example[Any], other: Example[Any]) -> tuple[list[Part], list[Part]]:
    mine, theirs = (known_parts(kind, label.document, label.value, one, other) for label in (one, other))
    return list(mine - theirs), list(theirs - mine)


def _odd_ones(kind: BaseKind[Any], group: Sequence[Example[Any]]) -> list[LabelIssue]:
    """Find the labels in a group of near-copies that are not in its majority.

    Unless the texts are identical, parts are compared by label and letters. Those on words in which the texts differ
    may rightly differ too, as a city does from a state, so they are only counted.
    """
    identical = len({label.document.text for label in group}) == 1
    vocabularies = [set(words_in(label.document.text)) for label in group]
    varying = set.union(*vocabularies) - set.intersection(*vocabularies)
    choices = list({label.known_labels: label for label in group}.values())

    def shape(document: Document, part: Part) -> Hashable:
        if identical:
            return part
        words = words_in(kind.describe(document, part))
        return (part.label, "".join(words)) if varying.isdisjoint(words) else None

    camps: dict[Hashable, list[tuple[Example[Any], dict[Hashable, Part]]]] = defaultdict(list)
    for label in group:
        parts: dict[Hashable, Part] = {}
        seen = Counter[Hashable]()
        for part in known_parts(kind, label.document, label.value, *choices).elements():
            seen[key := shape(label.document, part)] += 1
            parts[key, seen[key]] = part
        camps[frozenset(parts)].append((label, parts))

    by_size, issues = sorted(camps.values(), key=len, reverse=True), []
    for camp in by_size if len(by_size) > 1 else ():
        rivals = by_size[1] if camp is by_size[0] else by_size[0]
        rival, theirs = rivals[0]
        for label, mine in camp if len(rivals) >= len(camp) else ():
            only_mine = [part for key, part in mine.items() if key not in theirs]
            only_theirs = [part for key, part in theirs.items() if key not in mine]
            difference = contrast(kind, label.document, only_mine, "that has", rival.document, only_theirs)
            reason = f"{'The same' if identical else 'A near-identical'} text is labelled differently: {difference}."
            chance = len(rivals) / (len(rivals) + len(camp)) * (1 if identical else 0.6)
            issues.append(LabelIssue(label.document.id, chance, IssueCause.NEAR_COPY, reason, rival.document.id))
    return issues


def _quoted(kind: BaseKind[Any], document: Document, parts: Sequence[Part]) -> str:
    """Quote some parts. One that covers the whole text says least, so it is named only if it is alone."""
    described = [(part.label, kind.describe(document, part)) for part in parts]
    described = [(label, words) for label, words in described if words != document.text] or described
    quotes = [
        f"{label} “{words if len(words) <= _QUOTED_CHARACTERS else words[: _QUOTED_CHARACTERS - 1] + '…'}”"
        for label, words in described[:_QUOTED_PARTS]
    ]
    return ", ".join(quotes) + (f" and {more} more" if (more := len(described) - len(quotes)) else "")
