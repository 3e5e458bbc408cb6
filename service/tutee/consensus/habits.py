"""Habits: what one person does to labels, time after time, that the others do not.

A person's labels are set against a reference, such as the consensus or a model's predictions, and so are the others'.
For each possible habit every text gives a number of chances to show it and a number of cases. A habit is named only if
it shows on several texts, in a far greater share of the chances than for the others, and beyond what luck explains.
The test is a permutation test's normal approximation, with whole texts as the units, as errors come in clusters.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import sqrt
from typing import NamedTuple

from tutee.core.data import Part

_FEWEST_TEXTS = 5  # That show the habit.
_FEWEST_OTHERS = 5  # Texts on which the others had the chance.
_LEAST_Z = 3.3  # Luck gives this about one time in 2,000.
_WIDE_GAP, _CARELESS_GAP = 0.5, 0.15  # Between the person's share and the others'.
_ALWAYS = 0.9
_EXAMPLES = 3


class HabitKind(StrEnum):
    """The values are public."""

    OMITS = "omits"
    CLIPS = "clips"
    EXTENDS = "extends"
    CONFUSES = "confuses"
    CARELESS = "careless"
    ACCEPTS = "accepts"


@dataclass(frozen=True)
class Comparison:
    """One person's label of one text, beside a reference. Parts map to the words that they cover."""

    task: str
    marked: Mapping[Part, str]
    reference: Mapping[Part, str]
    sure: Mapping[Part, float]  # How far each part of the reference can be held against someone, in 0-1.


class Illustration(NamedTuple):
    """An example of a habit."""

    task: str
    text: str


@dataclass(frozen=True)
class Habit:
    kind: HabitKind
    summary: str  # What follows the person's name, such as "never marks `company`".
    evidence: str
    cases: list[Illustration]
    label: str | None = None


class _Sighting(NamedTuple):
    """What one text shows of one habit."""

    task: str
    chances: float
    cases: float
    example: str = ""
    parts: tuple[Part, ...] = ()  # Those of the reference that the habit explains.


class _Finding(NamedTuple):
    share: float
    others_share: float
    shown: list[_Sighting]  # The texts that show it, the clearest first.
    texts: int

    def habit(self, kind: HabitKind, summary: str, of_what: str, label: str | None = None) -> Habit:
        evidence = f"{self.share:.0%} of {of_what}, on {self.texts} tasks; for the others, {self.others_share:.0%}."
        return Habit(
            kind, summary, evidence, [Illustration(one.task, one.example) for one in self.shown[:_EXAMPLES]], label
        )


class _Pattern(NamedTuple):
    """A habit to look for. `word` is another label, or the word at the `edge` (0 or -1) of a part."""

    kind: HabitKind
    label: str | None = None
    word: str = ""
    edge: int = 0


def find_habits(own: Sequence[Comparison], others: Sequence[Comparison], reference: str) -> list[Habit]:
    """One person's habits. `reference` names what the labels were set against, such as "the consensus"."""
    habits, explained = [], set()
    patterns = Counter(pattern for comparison in own for pattern in set(_patterns(comparison)))
    for pattern in sorted((pattern for pattern, count in patterns.items() if count >= _FEWEST_TEXTS), key=repr):
        if finding := _test(own, others, _SIGHTINGS[pattern.kind], pattern, _WIDE_GAP):
            habits.append(_described(pattern, finding, reference))
            explained |= {(sighting.task, part) for sighting in finding.shown for part in sighting.parts}

    def slips(comparison: Comparison, _: _Pattern) -> _Sighting:
        sure = {part: weight for part, weight in comparison.sure.items() if (comparison.task, part) not in explained}
        lacking = [part for part in sure if part not in comparison.marked]
        example = "lacks " + ", ".join(f"{part.label} “{comparison.reference[part]}”" for part in lacking[:2])
        return _Sighting(comparison.task, sum(sure.values()), sum(sure[part] for part in lacking), example)

    if finding := _test(own, others, slips, _Pattern(HabitKind.CARELESS), _CARELESS_GAP):
        of_what = f"what {reference} is sure of is missing or changed"
        habits.append(finding.habit(HabitKind.CARELESS, "makes many more slips than the others", of_what))
    return habits


def accepts_everything(own: Mapping[str, bool], others: Sequence[bool]) -> Habit | None:
    """Whether someone submits suggestions unread. Each value says whether a task's suggestion was left unchanged."""
    mine = [_Sighting(task, 1, unchanged, "submitted as suggested") for task, unchanged in own.items()]
    finding = _compare(mine, [_Sighting("", 1, unchanged) for unchanged in others], _CARELESS_GAP)
    if finding is None or finding.share < 0.95:
        return None
    summary = f"accepts {'every' if finding.share == 1 else 'nearly every'} suggestion"
    return finding.habit(HabitKind.ACCEPTS, summary, "the suggestions are submitted unchanged")


def _patterns(comparison: Comparison) -> Iterator[_Pattern]:
    """The habits that one text could be a case of."""
    marked, reference = comparison.marked, comparison.reference
    labels = {part.label for part in marked}
    extra = [part for part in marked if part not in comparison.sure]
    for lacking in (part for part in reference if part not in marked):
        if lacking.label not in labels:
            yield _Pattern(HabitKind.OMITS, lacking.label)
        for part in extra:
            if part.place == lacking.place:
                yield _Pattern(HabitKind.CONFUSES, lacking.label, part.label)
            for edge in (0, -1) if part.label == lacking.label else ():
                if _without_edge(reference[lacking], edge) == marked[part]:
                    yield _Pattern(HabitKind.CLIPS, None, _edge_word(reference[lacking], edge), edge)
                if _without_edge(marked[part], edge) == reference[lacking]:
                    yield _Pattern(HabitKind.EXTENDS, None, _edge_word(marked[part], edge), edge)


def _omissions(comparison: Comparison, pattern: _Pattern) -> _Sighting:
    parts = tuple(part for part in comparison.reference if part.label == pattern.label)
    if not parts or any(part.label == pattern.label for part in comparison.marked):
        return _Sighting(comparison.task, bool(parts), 0)
    return _Sighting(comparison.task, 1, 1, f"lacks “{comparison.reference[parts[0]]}”", parts)


def _confusions(comparison: Comparison, pattern: _Pattern) -> _Sighting:
    parts = [part for part in comparison.sure if part.label == pattern.label]
    changed = [
        part for part in parts if part not in comparison.marked and Part(pattern.word, part.place) in comparison.marked
    ]
    example = f"on “{comparison.reference[changed[0]]}”" if changed else ""
    return _Sighting(comparison.task, len(parts), len(changed), example, tuple(changed))


def _clippings(comparison: Comparison, pattern: _Pattern) -> _Sighting:
    """The chances are the parts with that word at their edge, which the person marked with it or without it."""
    marked, reference = comparison.marked, comparison.reference
    parts = [part for part, words in reference.items() if _edge_word(words, pattern.edge) == pattern.word]
    quoted = {(part.label, words) for part, words in marked.items()}
    clipped = [
        part
        for part in parts
        if part not in marked and (part.label, _without_edge(reference[part], pattern.edge)) in quoted
    ]
    example = f"“{_without_edge(reference[clipped[0]], pattern.edge)}” for “{reference[clipped[0]]}”" if clipped else ""
    chances = len(clipped) + sum(part in marked for part in parts)
    return _Sighting(comparison.task, chances, len(clipped), example, tuple(clipped))


def _extensions(comparison: Comparison, pattern: _Pattern) -> _Sighting:
    """The chances are the sure parts of the labels that the person so extends, or marks as they are."""
    marked, reference = comparison.marked, comparison.reference
    longer = {
        (part.label, _without_edge(words, pattern.edge)): words
        for part, words in marked.items()
        if _edge_word(words, pattern.edge) == pattern.word
    }
    extended = [part for part in comparison.sure if part not in marked and (part.label, reference[part]) in longer]
    if not extended:
        return _Sighting(comparison.task, any(part in marked for part in comparison.sure), 0)
    words = reference[extended[0]]
    return _Sighting(comparison.task, 1, 1, f"“{longer[extended[0].label, words]}” for “{words}”", tuple(extended))


_Sight = Callable[[Comparison, _Pattern], _Sighting]
_SIGHTINGS: dict[HabitKind, _Sight] = {
    HabitKind.OMITS: _omissions,
    HabitKind.CONFUSES: _confusions,
    HabitKind.CLIPS: _clippings,
    HabitKind.EXTENDS: _extensions,
}


def _described(pattern: _Pattern, finding: _Finding, reference: str) -> Habit:
    kind, label, word, edge = pattern
    always = finding.share >= _ALWAYS
    if kind == HabitKind.OMITS:
        how = "never marks" if finding.share == 1 else "hardly ever marks" if always else "often leaves out"
        return finding.habit(kind, f"{how} `{label}`", f"the texts in which {reference} has one lack it", label)
    often = "" if always else "often "
    if kind == HabitKind.CONFUSES:
        summary = f"{often}gives `{word}` where others give `{label}`"
        return finding.habit(kind, summary, f"those in {reference} are changed", label)
    where = f"a {'leading' if edge == 0 else 'trailing'} “{word}”"
    if kind == HabitKind.CLIPS:
        return finding.habit(kind, f"{often}leaves out {where}", "the parts that have one are cut short")
    return finding.habit(kind, f"{often}takes in {where}", "the texts have a part that takes it in")


def _test(
    own: Sequence[Comparison], others: Sequence[Comparison], sight: _Sight, pattern: _Pattern, gap: float
) -> _Finding | None:
    return _compare([sight(one, pattern) for one in own], [sight(one, pattern) for one in others], gap)


def _compare(own: Sequence[_Sighting], others: Sequence[_Sighting], gap: float) -> _Finding | None:
    """None unless the person's share of cases is clearly the greater."""
    own, others = ([one for one in side if one.chances] for side in (own, others))
    shown = sorted((one for one in own if one.cases), key=lambda one: -one.cases)
    if len(shown) < _FEWEST_TEXTS or len(others) < _FEWEST_OTHERS:
        return None
    everyone = [*own, *others]
    share, others_share, pooled = (
        sum(one.cases for one in side) / sum(one.chances for one in side) for side in (own, others, everyone)
    )
    excesses = [one.cases - pooled * one.chances for one in everyone]
    variance = len(own) * len(others) / len(everyone) ** 2 * sum(excess**2 for excess in excesses)
    if share - others_share < gap or sum(excesses[: len(own)]) < _LEAST_Z * sqrt(variance):
        return None
    return _Finding(share, others_share, shown, len(own))


def _edge_word(words: str, edge: int) -> str:
    """Empty unless there are several words."""
    split = words.split()
    return split[edge].casefold() if len(split) > 1 else ""


def _without_edge(words: str, edge: int) -> str | None:
    split = words.split(maxsplit=1) if edge == 0 else words.rsplit(maxsplit=1)
    return split[1 + edge] if len(split) > 1 else None
